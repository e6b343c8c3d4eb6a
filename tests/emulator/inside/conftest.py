"""The checks in this folder need the layer loaded, so test_layer.py runs them in a subprocess."""

import ctypes
import os

import numpy as np
import pytest

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import TARGETS, format_named
from tests.emulator.inside import opencl


@pytest.fixture(scope="session")
def side():
    from pytest_gpuinterop import Opening
    from pytest_gpuinterop.apis.gl.side import open_side

    return open_side(Opening(os.environ["CHECK_WINDOW"]))


@pytest.fixture(scope="session")
def cl():
    if os.environ["CHECK_LOADER"] == "system":
        return opencl.OpenCL(ctypes.CDLL("libOpenCL.so.1"))
    from pyopencl import _cl

    return opencl.OpenCL(ctypes.CDLL(_cl.__file__))


@pytest.fixture(scope="session")
def sharing(side):
    return opencl.sharing_properties(side)


@pytest.fixture(scope="session")
def queue(cl, sharing):
    queue = opencl.Queue(cl, cl.context(*sharing))
    yield queue
    queue.close()


@pytest.fixture
def noise():
    """Random codes, none of which is a NaN."""
    random = np.random.default_rng(0)

    def make(shape, dtype=np.uint8):
        dtype = np.dtype(dtype)
        codes = random.integers(0, 256, (*shape[:-1], shape[-1] * dtype.itemsize), np.uint8)
        if dtype.itemsize > 1:
            codes[..., dtype.itemsize - 1 :: dtype.itemsize] &= 0xBF
        return codes.view(dtype)

    return make


@pytest.fixture
def texture(side, noise):
    """Makes a GL object, and returns it with the random codes that its shared level holds."""
    made = []

    def make(target="2d", fmt="rgba8"):
        spec = Spec.default(format_named(fmt), TARGETS[target])
        made.append(view := side.create(spec))
        zeros = view.read("readpixels" if spec.target.is_renderbuffer else "download", spec.box())
        if spec.target.is_renderbuffer:
            return view, zeros
        data = noise(zeros.shape, zeros.dtype)
        view.write("upload", spec.box(), data)
        return view, data

    yield make
    for view in made:
        view.close()
