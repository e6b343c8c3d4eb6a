"""Makes what pytest and xdist do not document look removed or changed, to this package alone."""

import sys
from types import ModuleType

import _pytest.config.findpaths
import _pytest.runner
import _pytest.terminal
import pytest

from pytest_gpuinterop.fixtures import definitions

OF_CLASSES = {
    pytest.Parser: {"_anonymous", "_groups"},
    pytest.Config: {"known_args_namespace", "get_terminal_writer"},
    _pytest.terminal.TerminalReporter: {"stats"},
}
OF_MODULES = {
    _pytest.runner: {"runtestprotocol"},
    _pytest.config.findpaths: {"get_common_ancestor", "get_dirs_from_args", "locate_config"},
}
OF_FIXTURES = {"_pytestfixturefunction", "name"}
OF_WORKERS = {"nextitem_index", "torun"}


def lookup(kind, names, removed):
    usual = kind.__getattribute__

    def find(self, name):
        if name in names and sys._getframe(1).f_globals["__name__"].startswith("pytest_gpuinterop"):
            if removed:
                raise AttributeError(name)
            return lambda: None
        return usual(self, name)

    return find


def hide_in_class(patch, kind, names, removed):
    patch.setattr(kind, "__getattribute__", lookup(kind, names, removed), raising=False)


def hide_all(patch, removed):
    for kind, names in OF_CLASSES.items():
        hide_in_class(patch, kind, names, removed)
    for module, names in OF_MODULES.items():
        members = {"__getattribute__": lookup(ModuleType, names, removed)}
        stand_in = type("Module", (ModuleType,), members)(module.__name__)
        vars(stand_in).update(vars(module))
        patch.setitem(sys.modules, module.__name__, stand_in)
    if pytest.version_tuple >= (8, 4):  # A plain function's attributes cannot be hidden.
        hide_in_class(patch, type(definitions.gl_context), OF_FIXTURES, removed)


def pytest_sessionstart(session):
    """As a plugin, for an xdist worker."""
    for plugin in session.config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "WorkerInteractor":
            patch = pytest.MonkeyPatch()
            hide_all(patch, removed=True)
            hide_in_class(patch, type(plugin), OF_WORKERS, removed=True)
