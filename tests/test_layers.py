"""Imports point down the list in docs/development/architecture.md, and never up."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pytest_gpuinterop"
LAYERS = [
    {"__init__", "__main__", "plugin", "hooks"},
    {"session"},
    {"own_tests"},
    {"fixtures"},
    {"plan"},
    {"options", "pytest_internals"},
    {"cli"},
    {"reports"},
    {"repro"},
    {"capabilities"},
    {"triage"},
    {"gate"},
    {"results"},
    {"runner"},
    {"suite"},
    {"routes"},
    {"apis"},
    {"oracle"},
    {"formats"},
    {"emulator"},
    {"base", "version"},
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


def test_no_module_imports_itself_through_others():
    """Late imports and those for type checking count too: a reader has to follow them."""
    names = {module.with_suffix("").parts: module for module in MODULES}
    names = {parts[:-1] if parts[-1] == "__init__" else parts: it for parts, it in names.items()}

    def imported(parts):
        return next(parts[:n] for n in range(len(parts), -1, -1) if parts[:n] in names)

    graph = {
        name: {imported(tuple(parts)) for parts in own_imports(module)} - {name}
        for name, module in names.items()
    }
    TopologicalSorter(graph).prepare()  # It raises CycleError, which names the modules.


# GL's own folder, and what is about the routes that use it: their code, their fixtures, their
# reproducers and the emulator of one.
ABOUT_GL = ("apis/gl/", "routes/gl/", "fixtures/gl/", "repro/", "emulator/")
GL_NAMES = {"GL", "GLES", "gl", "is_gl", "gl_type"}
GL_WORDS = re.compile(r"gl|gles|gl2|opengl(-es)?|egl|glfw|glx|GL_\w*|\w+-gl|egl-image")


def is_about_gl(node):
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name in GL_NAMES
        case ast.Constant(value=str(text)):
            return bool(GL_WORDS.fullmatch(text))
    return False


def conditions(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Compare() | ast.BoolOp():
                yield node
            case ast.If(test=test) | ast.IfExp(test=test) | ast.While(test=test):
                yield test
            case ast.comprehension(ifs=tests):
                yield from tests
            case ast.Subscript(slice=key, ctx=ast.Load()) | ast.MatchValue(value=key):
                yield key
            case ast.Call(func=ast.Attribute(attr="get" | "startswith" | "endswith"), args=given):
                yield from given


def conditions_on_gl(source):
    found = (
        test for test in conditions(ast.parse(source)) if any(map(is_about_gl, ast.walk(test)))
    )
    return sorted({ast.unparse(test) for test in found})


def test_only_code_about_gl_tests_for_it():
    assert conditions_on_gl("x = 1 if end.api is GL else T.get(target.gl) or name == 'opengl'")
    found = {
        module.as_posix(): conditions_on_gl((PACKAGE / module).read_text())
        for module in MODULES
        if not module.as_posix().startswith(ABOUT_GL)
    }
    fills_in_a_default = {"formats/format.py": ["self.gl == ''"]}
    assert {module: tests for module, tests in found.items() if tests} == fills_in_a_default


def test_a_class_says_what_it_is():
    bare = [
        f"{module}: {node.name}"
        for module in MODULES
        for node in ast.walk(ast.parse((PACKAGE / module).read_text()))
        if isinstance(node, ast.ClassDef) and not ast.get_docstring(node)
    ]
    assert not bare


def test_no_folder_outside_the_apis_has_more_than_16_modules():
    counts = Counter(module.parent for module in MODULES if module.parts[0] != "apis")
    assert max(counts.values()) <= 16, counts


def test_no_two_classes_have_one_name():
    names = Counter(
        node.name
        for module in MODULES
        for node in ast.parse((PACKAGE / module).read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
