"""Naming a class or function so that a fresh process finds it, even in a conftest.py."""

import importlib
import importlib.util
import sys
from functools import cache, reduce
from typing import Any


def reference_to(target: Any) -> list[str]:
    """The arguments of `resolve` for something defined at the top level of a module."""
    file = getattr(sys.modules.get(target.__module__), "__file__", "")
    return [target.__module__, target.__qualname__, file or ""]


@cache
def resolve(module_name: str, qualified_name: str, file: str) -> Any:
    return reduce(getattr, qualified_name.split("."), _module(module_name, file))


@cache
def _module(name: str, file: str) -> Any:
    if not file or _file_on_path(name) == file:
        return importlib.import_module(name)
    # pytest imports a conftest.py by its location, under a name that `import` may not find.
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python module")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _file_on_path(module_name: str) -> str | None:
    try:
        spec = importlib.util.find_spec(module_name)
    except (ImportError, ValueError):
        return None
    return spec.origin if spec else None
