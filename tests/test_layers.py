"""Imports point down the list in docs/architecture.md, and never up."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pytest_gpuinterop"
LAYERS = [
    {"__init__", "__main__", "plugin", "options", "hooks", "session", "fixtures"},
    {"cli"},
    {"repro"},
    {"reports"},
    {"doctor"},
    {"capabilities"},
    {"results"},
    {"isolation"},
    {"suite"},
    {"routes"},
    {"apis"},
    {"oracle"},
    {"formats"},
    {"emulator"},
    {"errors", "causes", "last_call", "names", "records", "trace", "version"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
MODULES = [path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py"))]


def imports(module):
    for node in ast.walk(ast.parse((PACKAGE / module).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def own_imports(module):
    return [parts[1:] for parts in imports(module) if parts[0] == PACKAGE.name and parts[1:]]


def test_imports_point_down():
    upward = [
        f"{module} imports {'.'.join(parts)}"
        for module in MODULES
        for parts in own_imports(module)
        if DEPTH[parts[0]] < DEPTH[module.with_suffix("").parts[0]]
    ]
    assert not upward


def test_a_side_knows_no_other_api():
    sides = {path.parent.name for path in PACKAGE.glob("apis/*/__init__.py")}
    for module in (module for module in MODULES if module.parent.parent.name == "apis"):
        reached = {parts[1] for parts in own_imports(module) if parts[0] == "apis"}
        assert reached & sides <= {module.parent.name}, module


@pytest.mark.parametrize("layer", ["formats", "oracle"])
def test_the_oracle_loads_no_gpu_library(layer):
    bindings = {"OpenGL", "glfw", "pyopencl", "vulkan", "cuda", "pycuda", "ctypes"}
    for module in (module for module in MODULES if module.parts[0] == layer):
        assert not bindings & {parts[0] for parts in imports(module)}, module
