"""Right and wrong ways to hand an object over."""

import ctypes
from contextlib import contextmanager
from ctypes import byref, c_void_p

import numpy as np
import pytest
from OpenGL import EGL, GL

from tests.emulator.inside import opencl
from tests.emulator.inside.opencl import fails_with, words

emulator = pytest.mark.gpu_emulator
FLUSH, SECOND = GL.GL_SYNC_FLUSH_COMMANDS_BIT, 10**9


def fence():
    return GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)


def poll_a_fence(app):
    made, status = fence(), ctypes.c_int()
    GL.glFlush()
    while status.value != GL.GL_SIGNALED:
        GL.glGetSynciv(made, GL.GL_SYNC_STATUS, 1, ctypes.c_int(), status)


def make_an_event(app):
    app.cl.CreateEventFromGLsyncKHR(app.context, ctypes.cast(fence(), c_void_p))


@pytest.mark.parametrize(
    "wait",
    [
        lambda app: GL.glFinish(),
        lambda app: GL.glClientWaitSync(fence(), FLUSH, 60 * SECOND),
        lambda app: GL.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE),
        poll_a_fence,
        make_an_event,
    ],
)
def test_gl_has_finished(app, wait):
    for _ in range(2):
        app.upload()
        wait(app)
        app.compute()


@emulator(expect="missing-finish")
@pytest.mark.parametrize(
    "wait",
    [
        lambda app: None,
        lambda app: GL.glFlush(),
        lambda app: fence(),
        lambda app: GL.glWaitSync(fence(), 0, GL.GL_TIMEOUT_IGNORED),
        lambda app: app.finish(),
    ],
)
def test_gl_has_not_finished(app, wait):
    app.upload()
    wait(app)
    app.compute()


@emulator(expect="missing-finish")
def test_a_fence_covers_only_earlier_work(app):
    early = fence()
    app.upload()
    GL.glClientWaitSync(early, FLUSH, 60 * SECOND)
    app.compute()


@emulator(expect="missing-finish")
def test_an_upload_before_the_object_is_shared(app):
    memory = app.cl.CreateFromGLBuffer(app.context, opencl.READ_WRITE, app.new_buffer())
    with app.acquired(memory):
        pass


def test_work_on_other_objects_need_not_finish(app):
    app.new_buffer()
    app.upload(level=1)
    app.compute()


def poll_the_event(app, event):
    while app.cl.info("EventInfo", event, 0x11D3, np.int32)[0]:
        app.cl.Flush(app.handle)


def read_something_else(app, event):
    app.read(app.cl.CreateBuffer(app.context, opencl.READ_WRITE, 4, None), np.zeros(4, np.uint8))


def finish_a_queue_that_waits(app, event):
    other = opencl.Queue(app.cl, app.context)
    app.cl.EnqueueMarkerWithWaitList(other.handle, 1, byref(event), None)
    app.cl.Flush(app.handle)
    app.cl.Finish(other.handle)


@pytest.mark.parametrize(
    "wait",
    [
        lambda app, event: app.finish(),
        lambda app, event: app.cl.WaitForEvents(1, byref(event)),
        poll_the_event,
        read_something_else,
        finish_a_queue_that_waits,
    ],
)
def test_the_release_has_finished(app, wait):
    app.take()
    wait(app, app.give_back())
    app.upload()


@emulator(expect="missing-wait")
@pytest.mark.parametrize(
    "wait",
    [
        lambda app: None,
        lambda app: app.cl.Flush(app.handle),
        lambda app: GL.glFinish(),
        lambda app: app.cl.Finish(opencl.Queue(app.cl, app.context).handle),
    ],
)
def test_the_release_has_not_finished(app, wait):
    app.take()
    app.finish()
    app.give_back()
    wait(app)
    app.upload()


def test_a_release_needs_no_wait_if_opencl_is_next(app):
    app.take()
    app.give_back()
    app.compute()


def frames_without_waits(app):
    for _ in range(2):
        app.upload()
        app.take()
        app.give_back()


@emulator(gl_event=True)
def test_gl_event_orders_one_context(app):
    assert "cl_khr_gl_event" in app.cl.extensions()
    frames_without_waits(app)


@emulator(expect="missing-finish, missing-wait")
def test_gl_event_is_withheld_unless_it_is_asked_for(app):
    assert "cl_khr_gl_event" not in app.cl.extensions()
    frames_without_waits(app)


@emulator(allow=["missing-finish", "missing-wait"])
def test_misuse_can_be_allowed(app):
    frames_without_waits(app)


@contextmanager
def another_context(gl_context):
    """Of the same share group."""
    display, first = EGL.eglGetCurrentDisplay(), EGL.eglGetCurrentContext()
    second = EGL.eglCreateContext(display, EGL.EGLConfig(), first, None)
    EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, second)
    yield
    gl_context.make_current()


@emulator(gl_event=True, expect="missing-finish, missing-wait")
def test_gl_event_does_not_order_another_context_on_egl(app, gl_context):
    with another_context(gl_context):
        app.upload()
    GL.glFinish()
    app.take()
    app.give_back()
    with another_context(gl_context):
        app.upload()


def test_a_fence_of_another_context_on_egl(app, gl_context):
    with another_context(gl_context):
        app.upload()
        theirs = fence()
        GL.glFlush()
    GL.glClientWaitSync(theirs, 0, 60 * SECOND)
    app.compute()


@emulator(expect="missing-acquire")
def test_use_without_acquire_counts_even_if_the_error_is_ignored(app):
    with fails_with(opencl.INVALID_OPERATION):
        app.read(app.memory, np.zeros(4, np.uint8))


@emulator(expect="missing-release")
def test_acquiring_twice(app):
    with app.acquired(app.image), fails_with(opencl.INVALID_OPERATION):
        app.cl.EnqueueAcquireGLObjects(app.handle, 1, words(app.image), 0, None, None)


@emulator(expect="missing-release")
def test_freeing_what_is_acquired(app):
    app.acquire(app.image)
    app.cl.ReleaseMemObject(app.image)


@emulator(expect="missing-release")
def test_ending_with_something_acquired(app):
    app.take()


@pytest.mark.parametrize("sync", ["finish", "implicit", "gl-event"])
def test_each_sync_of_the_fixtures_is_clean(cl_gl_texture, sync):
    texture = cl_gl_texture()
    for _ in range(2):
        texture.gl.write(texture.pattern())
        with texture.acquired(sync):
            data = texture.peer.read()
        assert (texture.gl.read() == data).all()
