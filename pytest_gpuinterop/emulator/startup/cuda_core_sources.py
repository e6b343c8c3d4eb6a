"""Makes `cuda.core.Program` keep its source in a file, from which the stand-in runs the kernels."""

from __future__ import annotations

import atexit
import dataclasses
import os
import tempfile
from typing import Any

MODULE = "cuda.core"


def change(core: Any) -> None:
    class Program(core.Program):  # type: ignore[misc]
        """A program whose cubin names its source."""

        def __init__(self, code: Any, code_type: str, options: Any = None) -> None:
            if str(code_type).lower() == "c++":
                descriptor, path = tempfile.mkstemp(".cu")
                atexit.register(os.unlink, path)
                with open(descriptor, "w", encoding="utf-8") as file:
                    file.write(code)
                given = options or core.ProgramOptions()
                options = dataclasses.replace(given, name=path, lineinfo=True)
            super().__init__(code, code_type, options)

    core.Program = Program
