"""What the specification promises or forbids."""

from ctypes import byref, c_uint, c_void_p

import numpy as np
import pytest

from pytest_gpuinterop.apis.gl.calls import generate, gl
from tests.emulator.inside import opencl
from tests.emulator.inside.opencl import READ_WRITE, fails_with, words

COMMAND_TYPE = 0x11D1


@pytest.fixture
def image(queue, texture):
    view, _ = texture()
    memory = queue.share(view.target, view.name)
    yield memory
    queue.cl.ReleaseMemObject(memory)


def test_the_extensions_are_listed_once_in_both_forms(cl):
    entries = cl.info("DeviceInfo", cl.device, 0x1060, [("version", "u4"), ("name", "S64")])
    for names in (cl.extensions(), [name.split(b"\0")[0].decode() for name in entries["name"]]):
        assert names.count("cl_khr_gl_sharing") == names.count("cl_khr_gl_event") == 1


def test_the_device_behind_gl_is_found(cl, sharing):
    properties = words(opencl.PLATFORM, cl.platform, *sharing, 0)
    assert list(cl.info("GLContextInfoKHR", properties, 0x2006)) == [cl.device]
    assert cl.device in cl.info("GLContextInfoKHR", properties, 0x2007)
    with fails_with(opencl.INVALID_VALUE):
        cl.info("GLContextInfoKHR", properties, 0x2008)


def test_a_context_reports_the_properties_that_it_was_given(cl, queue, sharing):
    given = [opencl.PLATFORM, cl.platform, *sharing, 0]
    assert list(cl.info("ContextInfo", queue.context, 0x1082)) == given


def test_bad_context_properties(cl, sharing):
    both_displays = (opencl.EGL_DISPLAY + opencl.GLX_DISPLAY - sharing[2], 1)
    for properties, code in [
        (sharing[:2], opencl.INVALID_SHAREGROUP),
        ((*sharing, *both_displays), opencl.INVALID_OPERATION),
        ((*sharing[:2], opencl.WGL_HDC, 1), opencl.INVALID_OPERATION),
        ((*sharing, 0x1085, 1), opencl.INVALID_PROPERTY),
        ((*sharing, *sharing[:2]), opencl.INVALID_PROPERTY),
    ]:
        with fails_with(code):
            cl.context(*properties)


def test_an_ordinary_context_cannot_share(cl, texture, image):
    plain = opencl.Queue(cl, cl.context())
    view, _ = texture()
    with fails_with(opencl.INVALID_CONTEXT):
        plain.share(view.target, view.name)
    with fails_with(opencl.INVALID_CONTEXT):
        plain.acquire(image)
    plain.close()


def test_bad_requests_to_share(cl, queue, texture):
    flat, cube, mipmapped = (texture(target)[0].name for target in ("2d", "cube", "2d-mip0"))
    two_d = gl.GL_TEXTURE_2D
    for arguments, code in [
        ((two_d, flat, 0, READ_WRITE | 8), opencl.INVALID_VALUE),
        ((gl.GL_TEXTURE_CUBE_MAP, cube), opencl.INVALID_VALUE),
        ((gl.GL_TEXTURE_2D_MULTISAMPLE, flat), opencl.INVALID_VALUE),
        ((two_d, 0), opencl.INVALID_GL_OBJECT),
        ((two_d, 99999), opencl.INVALID_GL_OBJECT),
        ((two_d, cube), opencl.INVALID_GL_OBJECT),
        ((two_d, flat, -1), opencl.INVALID_MIP_LEVEL),
        ((two_d, mipmapped, 3), opencl.INVALID_MIP_LEVEL),
        ((two_d, texture(fmt="rgb8")[0].name), opencl.INVALID_FORMAT),
        ((two_d, texture(fmt="rgba4")[0].name), opencl.INVALID_FORMAT),
    ]:
        with fails_with(code):
            queue.share(*arguments)
    with fails_with(opencl.INVALID_VALUE):
        cl.CreateFromGLTexture3D(queue.context, READ_WRITE, two_d, 0, flat)


def test_objects_without_storage_and_multisample_renderbuffers(cl, queue):
    buffer, renderbuffer = generate(gl.glGenBuffers), generate(gl.glGenRenderbuffers)
    gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer)
    gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, renderbuffer)
    with fails_with(opencl.INVALID_GL_OBJECT):
        cl.CreateFromGLBuffer(queue.context, READ_WRITE, buffer)
    with fails_with(opencl.INVALID_GL_OBJECT):
        cl.CreateFromGLRenderbuffer(queue.context, READ_WRITE, renderbuffer)
    gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, 4, gl.GL_RGBA8, 8, 8)
    with fails_with(opencl.INVALID_OPERATION):
        cl.CreateFromGLRenderbuffer(queue.context, READ_WRITE, renderbuffer)


@pytest.mark.parametrize(
    ("internal", "pixels", "shrink", "grow", "code"),
    [
        ("RGBA8", "RGBA", "NEAREST_MIPMAP_LINEAR", "LINEAR", opencl.INVALID_GL_OBJECT),
        ("RGBA8", "RGBA", "LINEAR", "LINEAR", 0),
        ("RGBA8UI", "RGBA_INTEGER", "NEAREST", "LINEAR", opencl.INVALID_GL_OBJECT),
        ("RGBA8UI", "RGBA_INTEGER", "NEAREST", "NEAREST", 0),
    ],
)
def test_a_texture_must_be_complete(queue, internal, pixels, shrink, grow, code):
    internal, pixels, shrink, grow = (
        getattr(gl, f"GL_{name}") for name in (internal, pixels, shrink, grow)
    )
    target, name = gl.GL_TEXTURE_2D, generate(gl.glGenTextures)
    gl.glBindTexture(target, name)
    gl.glTexImage2D(target, 0, internal, 8, 8, 0, pixels, gl.GL_UNSIGNED_BYTE, None)
    gl.glTexParameteri(target, gl.GL_TEXTURE_MIN_FILTER, shrink)
    gl.glTexParameteri(target, gl.GL_TEXTURE_MAG_FILTER, grow)
    with fails_with(code):
        queue.share(target, name)


def test_an_object_tells_what_it_was_made_from(cl, queue, texture):
    view, _ = texture("2d-mip1")
    memory, kind, name = queue.share(view.target, view.name, 1), c_uint(), c_uint()
    cl.GetGLObjectInfo(memory, byref(kind), byref(name))
    assert (kind.value, name.value) == (0x2001, view.name)
    asked = [cl.info("GLTextureInfo", memory, key, np.uint32)[0] for key in (0x2004, 0x2005)]
    assert asked == [view.target, 1]
    assert cl.info("ImageInfo", memory, 0x1114)[0] == view.spec.box().width
    with fails_with(opencl.INVALID_GL_OBJECT):
        cl.GetGLObjectInfo(cl.CreateBuffer(queue.context, READ_WRITE, 4, None), None, None)


def test_ownership_is_enforced_and_explained(queue, image, capfd):
    texel = np.zeros((1, 1, 1, 4), np.uint8)
    kernel = queue.kernel("kernel void run(read_only image2d_t image) {}")
    uses = [
        lambda: queue.read(image, texel),
        lambda: queue.write(image, texel),
        lambda: queue.launch(kernel, image),
    ]
    for use in [*uses, lambda: queue.release(image)]:
        with fails_with(opencl.INVALID_OPERATION):
            use()
    assert "missing-acquire: clEnqueueNDRangeKernel is given GL texture" in capfd.readouterr().err
    with queue.acquired(image):
        for use in uses:
            use()
        with fails_with(opencl.INVALID_OPERATION):
            queue.acquire(image)


def test_bad_requests_to_acquire(cl, queue, image):
    ordinary = cl.CreateBuffer(queue.context, READ_WRITE, 4, None)
    for arguments, code in [
        ((0, None, 0, None), 0),
        ((1, None, 0, None), opencl.INVALID_VALUE),
        ((0, words(image), 0, None), opencl.INVALID_VALUE),
        ((1, words(0), 0, None), opencl.INVALID_MEM_OBJECT),
        ((2, words(image, ordinary), 0, None), opencl.INVALID_GL_OBJECT),
        ((1, words(image), 1, None), opencl.INVALID_EVENT_WAIT_LIST),
    ]:
        with fails_with(code):
            cl.EnqueueAcquireGLObjects(queue.handle, *arguments, None)
    with fails_with(opencl.INVALID_COMMAND_QUEUE):
        cl.EnqueueAcquireGLObjects(None, 1, words(image), 0, None, None)
    with queue.acquired(image):  # None of the failures left it acquired.
        pass


def test_a_fence_becomes_an_event_that_only_acquire_takes(cl, queue, image):
    fence = gl.glFenceSync(gl.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)
    event = cl.CreateEventFromGLsyncKHR(queue.context, fence)
    gl.glDeleteSync(fence)
    with fails_with(opencl.INVALID_GL_OBJECT):
        cl.CreateEventFromGLsyncKHR(queue.context, fence)
    with fails_with(opencl.INVALID_EVENT):
        cl.EnqueueMarkerWithWaitList(queue.handle, 1, words(event), None)
    acquired, released = c_void_p(), c_void_p()
    cl.EnqueueAcquireGLObjects(queue.handle, 1, words(image), 1, words(event), byref(acquired))
    cl.EnqueueReleaseGLObjects(queue.handle, 1, words(image), 0, None, byref(released))
    cl.WaitForEvents(1, byref(released))
    types = [
        cl.info("EventInfo", e, COMMAND_TYPE, np.uint32)[0] for e in (event, acquired, released)
    ]
    assert types == [0x200D, 0x11FF, 0x1200]


@pytest.mark.parametrize("size", [(512, 512), (2, 2)])
def test_a_texture_that_got_another_size_is_refused_and_not_copied(queue, side, capfd, size):
    name = generate(gl.glGenTextures)
    gl.glBindTexture(gl.GL_TEXTURE_2D, name)
    gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
    layout = (0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, None)
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA8, 4, 4, *layout)
    image = queue.share(gl.GL_TEXTURE_2D, name)
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA8, *size, *layout)
    with fails_with(opencl.INVALID_GL_OBJECT):
        queue.acquire(image)
    assert "got another size while it was shared" in capfd.readouterr().err
    queue.cl.ReleaseMemObject(image)
