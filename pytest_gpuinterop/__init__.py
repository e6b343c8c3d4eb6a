"""Tests for GPU drivers that share textures and buffers between APIs.

The names here are the whole public Python interface. Every pytest run imports this module, so
each name is loaded only when it is asked for.

PYTEST_DONT_REWRITE: the child of isolated tests imports this before it starts pytest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.api import Api as Api
    from pytest_gpuinterop.apis.api import Handles as Handles
    from pytest_gpuinterop.apis.api import Method as Method
    from pytest_gpuinterop.apis.resource import Access as Access
    from pytest_gpuinterop.apis.resource import Box as Box
    from pytest_gpuinterop.apis.resource import Spec as Spec
    from pytest_gpuinterop.apis.side import Driver as Driver
    from pytest_gpuinterop.apis.side import Opening as Opening
    from pytest_gpuinterop.apis.side import Side as Side
    from pytest_gpuinterop.apis.side import StatefulSide as StatefulSide
    from pytest_gpuinterop.apis.side import View as View
    from pytest_gpuinterop.apis.side import driver_call as driver_call
    from pytest_gpuinterop.base.causes import Cause as Cause
    from pytest_gpuinterop.base.cost import Cost as Cost
    from pytest_gpuinterop.base.errors import DriverError as DriverError
    from pytest_gpuinterop.base.errors import Mismatch as Mismatch
    from pytest_gpuinterop.base.errors import Refused as Refused
    from pytest_gpuinterop.base.errors import Unavailable as Unavailable
    from pytest_gpuinterop.base.errors import Unsupported as Unsupported
    from pytest_gpuinterop.fixtures.assertions import WrongTexels as WrongTexels
    from pytest_gpuinterop.fixtures.assertions import assert_texels_equal as assert_texels_equal
    from pytest_gpuinterop.fixtures.assertions import make_pattern as make_pattern
    from pytest_gpuinterop.fixtures.contexts import RouteContext as RouteContext
    from pytest_gpuinterop.fixtures.contexts import SharedObject as SharedObject
    from pytest_gpuinterop.fixtures.gl.context import GLContext as GLContext
    from pytest_gpuinterop.fixtures.gl.routes import CLGLContext as CLGLContext
    from pytest_gpuinterop.fixtures.gl.routes import CUDAGLContext as CUDAGLContext
    from pytest_gpuinterop.fixtures.gl.routes import VKGLContext as VKGLContext
    from pytest_gpuinterop.fixtures.own_memory import DmaBufImage as DmaBufImage
    from pytest_gpuinterop.fixtures.own_memory import VulkanMemory as VulkanMemory
    from pytest_gpuinterop.formats import Format as Format
    from pytest_gpuinterop.formats import Kind as Kind
    from pytest_gpuinterop.formats import Shape as Shape
    from pytest_gpuinterop.formats import Target as Target
    from pytest_gpuinterop.formats.codecs import code_dtype as code_dtype
    from pytest_gpuinterop.oracle.rule import Tolerance as Tolerance
    from pytest_gpuinterop.repro.script import Dialect as Dialect
    from pytest_gpuinterop.routes.base import BasePair as BasePair
    from pytest_gpuinterop.routes.base import BaseRoute as BaseRoute
    from pytest_gpuinterop.routes.base import BaseShared as BaseShared
    from pytest_gpuinterop.routes.base import Variant as Variant
    from pytest_gpuinterop.routes.gl.route import Pair as Pair
    from pytest_gpuinterop.routes.gl.route import Route as Route
    from pytest_gpuinterop.routes.gl.route import Shared as Shared
else:
    _NAMES = {
        "apis.api": "Api Handles Method",
        "apis.resource": "Access Box Spec",
        "apis.side": "Driver Opening Side StatefulSide View driver_call",
        "base.causes": "Cause",
        "base.cost": "Cost",
        "base.errors": "DriverError Mismatch Refused Unavailable Unsupported",
        "fixtures.assertions": "WrongTexels assert_texels_equal make_pattern",
        "fixtures.contexts": "RouteContext SharedObject",
        "fixtures.gl.context": "GLContext",
        "fixtures.gl.routes": "CLGLContext CUDAGLContext VKGLContext",
        "fixtures.own_memory": "DmaBufImage VulkanMemory",
        "formats": "Format Kind Shape Target",
        "formats.codecs": "code_dtype",
        "oracle.rule": "Tolerance",
        "repro.script": "Dialect",
        "routes.base": "BasePair BaseRoute BaseShared Variant",
        "routes.gl.route": "Pair Route Shared",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
