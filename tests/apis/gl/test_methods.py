"""GL alone, against numpy. The controls that find blame depend on this being right."""

import numpy as np
import pytest

from pytest_gpuinterop.apis.gl import GL, state
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import DriverError, Refused, Unsupported
from pytest_gpuinterop.formats import ALL_FORMATS, FORMATS, TARGETS
from pytest_gpuinterop.oracle.patterns import flat
from pytest_gpuinterop.suite.contents import Contents, middle_of
from pytest_gpuinterop.suite.exchange import owning
from tests.support import raising


def write_and_read_every_way(side, spec):
    """Each writer against the first reader, and the last write through each reader."""
    writers, readers = (
        [method for method in methods if method.reaches(spec.format, spec.target)]
        for methods in (GL.writers, GL.readers)
    )
    with owning(side.create(spec)) as view:
        contents = Contents(view, spec.level, seed=1)
        for writer in (*writers, writers[0]):
            contents.write(view, writer)
            contents.check(view, readers[0])
        for writer in writers if spec.variant == "partial" else writers[-1:]:
            in_part = writer.partial and spec.variant == "partial"
            contents.write(view, writer, middle_of if in_part else None)
            contents.check(view, readers[0])
        for reader in readers:
            if reader.constant:
                contents.write(view, writers[0], look=flat)
            contents.check(view, reader)


@pytest.mark.parametrize("fmt", [fmt for fmt in ALL_FORMATS.values() if fmt.gl], ids=str)
def test_every_format_survives_every_method(side, fmt):
    if fmt.legacy != (side.context.profile == "compatibility"):
        pytest.skip("tested on the other profile")
    write_and_read_every_way(side, Spec.default(fmt, TARGETS["2d"]))


@pytest.mark.parametrize("name", ["rgba8", "r32i"])
@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_part_of_every_target_can_be_written(side, target, name):
    spec = Spec(FORMATS[name], target, target.size, target.levels, target.level, variant="partial")
    write_and_read_every_way(side, spec)


def test_halves_are_uploaded_as_bits_and_read_as_values(side):
    spec = Spec(FORMATS["r16f"], TARGETS["2d"], (1, 1, 1))
    with owning(side.create(spec)) as view:
        view.write("upload", spec.box(), np.array([[[[0x3C00]]]], np.uint16).view(np.float16))
        assert view.read("sample", spec.box()).tolist() == [[[[1, 0, 0, 1]]]]


def test_the_format_has_the_bits_that_gl_really_stores(side):
    with owning(side.create(Spec.default(FORMATS["rgba12"], TARGETS["2d"]))) as view:
        assert (view.format.name, view.format.bits) == ("rgba12", (16, 16, 16, 16))


def test_an_object_past_gls_limits_is_unsupported(side):
    with pytest.raises(Unsupported, match="larger than GL_MAX_TEXTURE_SIZE"):
        side.create(Spec(FORMATS["r8"], TARGETS["2d"], (1 << 20, 1, 1)))


@pytest.mark.parametrize(
    ("call", "name", "target", "outcome"),
    [
        ("glTexStorage2D", "rgba8", "2d", DriverError),
        ("glTexStorage3D", "rgb8_snorm", "3d", DriverError),
        ("glBufferStorage", "r8", "buffer", DriverError),
        ("glTexStorage2DMultisample", "rgba8", "2d-ms", DriverError),
        ("glRenderbufferStorageMultisample", "rgba16f", "renderbuffer", DriverError),
        ("glRenderbufferStorageMultisample", "rgb8_snorm", "renderbuffer", Unsupported),
    ],
)
def test_an_error_in_making_an_object_is_a_skip_only_where_gl_may_decline(
    side, monkeypatch, call, name, target, outcome
):
    monkeypatch.setattr(gl, call, raising(DriverError(call, 0x502, "GL_INVALID_OPERATION")))
    with pytest.raises(outcome):
        side.create(Spec.default(FORMATS[name], TARGETS[target]))


@pytest.mark.parametrize(("new_one_works", "outcome"), [(True, Refused), (False, Unsupported)])
@pytest.mark.parametrize("target", ["2d", "renderbuffer"])
def test_an_incomplete_framebuffer_is_a_skip_only_if_a_new_object_gives_one_too(
    side, monkeypatch, target, new_one_works, outcome
):
    spec = Spec.default(FORMATS["rgba8"], TARGETS[target])
    with owning(side.create(spec)) as view:
        monkeypatch.setattr(view if new_one_works else type(view), "_attach", lambda *_: None)
        with pytest.raises(outcome, match="cannot render to rgba8"):
            view.read("readpixels", spec.box())


def test_an_error_names_its_call(side):
    with pytest.raises(DriverError, match=r"glBindTexture failed with GL_INVALID_ENUM \(1280\)"):
        gl.glBindTexture(1, 0)


def test_neutral_state_lets_methods_work_and_gives_the_old_state_back(side):
    with state.unusual():
        before = state.snapshot()
        with state.neutral():
            assert state.snapshot() != before
            write_and_read_every_way(side, Spec.default(FORMATS["rgba8"], TARGETS["2d"]))
        assert state.snapshot() == before
