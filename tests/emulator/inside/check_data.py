"""Data crosses unchanged, for every kind of object."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from OpenGL.platform import PLATFORM

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.calls import delete, generate, gl, query
from pytest_gpuinterop.formats import TARGETS, format_named
from tests.emulator.inside import opencl
from tests.emulator.inside.opencl import READ_ONLY, READ_WRITE, WRITE_ONLY, fails_with, words

FORMATS = ("r8", "r16i", "rgba8", "rgba8_snorm", "rgba16_snorm", "rgba16f", "rgba32ui", "rgba32f")
PAIRS = [
    (name, fmt)
    for name, target in TARGETS.items()
    for fmt in FORMATS
    if target.samples == 1 and name != "cube" and GL.holds(format_named(fmt), target)
]


def share(queue, view, flags=READ_WRITE):
    if view.spec.target.is_buffer:
        return queue.cl.CreateFromGLBuffer(queue.context, flags, view.name)
    if view.spec.target.is_renderbuffer:
        return queue.cl.CreateFromGLRenderbuffer(queue.context, flags, view.name)
    return queue.share(view.target, view.name, view.spec.level, flags)


def held_by_gl(view):
    method = "readpixels" if view.spec.target.is_renderbuffer else "download"
    return view.read(method, view.spec.box())


def assert_same_bits(actual, expected):
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize(("target", "fmt"), PAIRS)
def test_both_directions_keep_every_bit(queue, texture, noise, target, fmt):
    view, from_gl = texture(target, fmt)
    memory = share(queue, view)
    for _ in range(2):
        from_cl = noise(from_gl.shape, from_gl.dtype)
        with queue.acquired(memory):
            assert_same_bits(queue.read(memory, from_gl), from_gl)
            queue.write(memory, from_cl)
        assert_same_bits(held_by_gl(view), from_cl)
        from_gl = from_cl
    queue.cl.ReleaseMemObject(memory)


def test_each_cube_face_is_an_image_of_its_own(queue, texture):
    view, data = texture("cube")
    for face in range(6):
        memory = queue.share(gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, view.name)
        one = data[face : face + 1]
        with queue.acquired(memory):
            assert_array_equal(queue.read(memory, one), one)
            one ^= 0xFF
            queue.write(memory, one)
        assert_array_equal(held_by_gl(view), data)
        queue.cl.ReleaseMemObject(memory)


@pytest.mark.parametrize("target", ["2d", "3d", "buffer", "texture-buffer", "renderbuffer"])
def test_storage_outlives_its_name_and_a_reused_name_is_another_object(queue, texture, target):
    view, data = texture(target)
    memory = share(queue, view)
    with queue.acquired(memory):
        queue.write(memory, ~data)
    view.close()
    newcomer, newcomer_data = texture(target)
    for held, written in ((~data, data), (data, ~data)):
        with queue.acquired(memory):
            assert_array_equal(queue.read(memory, data), held)
            queue.write(memory, written)
    assert_array_equal(held_by_gl(newcomer), newcomer_data)
    queue.cl.ReleaseMemObject(memory)


def test_what_gl_wrote_just_before_deleting_the_name_arrives(queue, texture):
    view, data = texture()
    memory = share(queue, view)
    view.write("upload", view.spec.box(), ~data)
    view.close()
    with queue.acquired(memory):
        assert_array_equal(queue.read(memory, data), ~data)
    queue.cl.ReleaseMemObject(memory)


def test_more_objects_than_one_context_has_texture_units(queue, texture):
    textures = [texture("1d") for _ in range(200)]
    objects = [share(queue, view) for view, _ in textures]
    with queue.acquired(*objects):
        for memory, (_, data) in zip(objects, textures, strict=True):
            assert_array_equal(queue.read(memory, data), data)
    for memory in objects:
        queue.cl.ReleaseMemObject(memory)


def test_a_thread_with_no_gl_context_can_acquire(queue, texture):
    view, data = texture()
    memory = share(queue, view)
    gl.glFinish()

    def invert():
        with queue.acquired(memory):
            queue.write(memory, ~queue.read(memory, data))

    with ThreadPoolExecutor() as pool:
        pool.submit(invert).result()
    assert_array_equal(held_by_gl(view), ~data)


def test_gl_state_and_the_error_flag_are_untouched(queue, texture):
    (view, data), (decoy, _) = texture(), texture()
    pack_buffer = generate(gl.glGenBuffers)
    gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, pack_buffer)
    gl.glBindTexture(gl.GL_TEXTURE_2D, decoy.name)
    PLATFORM.GL.glEnable(0)  # Leaves GL_INVALID_ENUM pending.
    memory = share(queue, view)
    with queue.acquired(memory):
        assert_array_equal(queue.read(memory, data), data)
        queue.write(memory, data)
    queue.cl.ReleaseMemObject(memory)
    assert gl.glGetError() == gl.GL_INVALID_ENUM
    assert query(gl.glGetIntegerv, gl.GL_TEXTURE_BINDING_2D) == decoy.name
    assert query(gl.glGetIntegerv, gl.GL_PIXEL_PACK_BUFFER_BINDING) == pack_buffer
    delete(gl.glDeleteBuffers, pack_buffer)


def test_a_kernel_writes_through_a_sub_buffer(queue, texture):
    view, data = texture("buffer", "r8")
    memory = share(queue, view)
    part = queue.cl.CreateSubBuffer(memory, 0, 0x1220, words(512, 16))
    kernel = queue.kernel("kernel void run(global uchar *bytes) { bytes[1] = ~bytes[1]; }")
    with fails_with(opencl.INVALID_OPERATION):
        queue.launch(kernel, part)
    with queue.acquired(memory):
        queue.launch(kernel, part)
    data[0, 0, 513] ^= 0xFF
    assert_array_equal(held_by_gl(view), data)
    queue.cl.ReleaseMemObject(memory)
    queue.cl.ReleaseMemObject(part)


@pytest.mark.parametrize("flags", [READ_ONLY, WRITE_ONLY])
def test_access_flags_bind_kernels_and_not_the_host(queue, texture, flags):
    view, data = texture()
    memory = share(queue, view, flags)
    with queue.acquired(memory):
        assert_array_equal(queue.read(memory, data), data)
        queue.write(memory, ~data)
        forbidden = "write_only" if flags == READ_ONLY else "read_only"
        kernel = queue.kernel(f"kernel void run({forbidden} image2d_t image) {{}}")
        with fails_with(opencl.INVALID_ARG_VALUE):
            queue.launch(kernel, memory)
    assert_array_equal(held_by_gl(view), ~data)


@pytest.mark.parametrize("fmt", ["depth_component16", "depth_component32f", "depth24_stencil8"])
def test_depth_is_shared_only_where_the_driver_has_depth_images(cl, queue, texture, fmt):
    view, _ = texture(fmt=fmt)
    view.write("clear", view.spec.box(), np.full((*view.spec.box().shape, 4), 0.25, np.float32))
    offered = "cl_khr_gl_depth_images" in cl.extensions()
    assert offered == ("cl_khr_depth_images" in cl.extensions())
    if not offered:
        with fails_with(opencl.INVALID_FORMAT):
            share(queue, view)
        return
    memory, depth = share(queue, view, READ_ONLY), np.zeros(1, np.float32)
    result = cl.CreateBuffer(queue.context, READ_WRITE, 4, None)
    kernel = queue.kernel(
        "kernel void run(read_only image2d_depth_t image, global float *depth)"
        "{ *depth = read_imagef(image, (int2)(3, 2)); }"
    )
    with queue.acquired(memory):
        queue.launch(kernel, memory, result)
    assert queue.read(result, depth)[0] == pytest.approx(0.25, abs=2**-16)
