"""Changing a module when it is imported. Like its neighbours, it uses only the standard library."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from typing import Any


def when_imported(name: str, change: Callable[[Any], None]) -> None:
    """Change it now, if it is there already."""
    if name in sys.modules:
        change(sys.modules[name])
    else:
        sys.meta_path.insert(0, _AfterImport(name, change))


class _AfterImport:
    """A finder that leaves the finding to the others, and changes the module once it has run."""

    def __init__(self, name: str, change: Callable[[Any], None]) -> None:
        self._name, self._change = name, change

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        spec: Any = importlib.util.find_spec(name)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_change(module: Any) -> None:
                is_ours = module.__name__ == name  # Some loaders serve many modules.
                execute(module)
                if is_ours:
                    self._change(module)

            spec.loader.exec_module = execute_and_change
        return spec
