"""One format case as one C file, with no driver to ask."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pytest_gpuinterop.repro import c_file
from pytest_gpuinterop.repro.portable import exchange, opengl
from pytest_gpuinterop.repro.portable.scope import PEER_MODULES
from pytest_gpuinterop.suite.case import Case

PEERS: dict[str, Any] = {
    route: import_module(f"{__package__}.{name}") for route, name in PEER_MODULES.items()
}


def c_source(case: Case, about: Mapping[str, str], source_name: str) -> tuple[str, str]:
    """The source and its compile line."""
    common, peer = exchange.facts(case), PEERS[case.route]
    build = c_file.compile_line(source_name, [c_file.LIBRARIES[peer.MACRO], c_file.DESKTOP_GL])
    facts = {**common, **opengl.facts(case, common["gl_methods"]), "peer": peer.facts(case)}
    facts |= {"has_gl": True, "desktop": True, "angle": False, "windows": False}
    return c_file.render("portable/main.c.j2", case.id, about, source_name, build, **facts), build
