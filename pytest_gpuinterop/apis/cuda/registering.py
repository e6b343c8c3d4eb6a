"""CUDA as the peer of OpenGL or Direct3D, whose objects it registers as graphics resources."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from pytest_gpuinterop.apis.cuda import CUDA, PYCUDA, devices
from pytest_gpuinterop.apis.cuda.binding import CUDABinding
from pytest_gpuinterop.apis.cuda.side import CUDASide
from pytest_gpuinterop.apis.cuda.storage import Registration, needs_surface
from pytest_gpuinterop.apis.external import no_such_adapter
from pytest_gpuinterop.apis.registering import Registrar
from pytest_gpuinterop.apis.resource import OTHER_CALL, Access, Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported, on_linux

_CHOOSE_NVIDIA = (
    "choose it with --gpu-device, or set __NV_PRIME_RENDER_OFFLOAD=1 and "
    "__GLX_VENDOR_LIBRARY_NAME=nvidia on a hybrid laptop, or NVIDIA_DRIVER_CAPABILITIES=all in a "
    "container"
)


class _CUDARegistrar(Registrar):
    """What is the same whichever API an object comes from: mapping it."""

    side: CUDASide
    declines_late = True

    def __init__(self, home: Side, device: int, apart: bool) -> None:
        self._home, self.side = home, CUDASide(device, private=apart)
        self.emulated = devices.is_stand_in()

    def prepare(self, spec: Spec) -> None:
        if spec.access is Access.WRITE_ONLY and spec.levels > 1:
            raise Unsupported("CUDA's write-discard flag would give up the other levels too")
        self._binding(spec)
        self.side.make_current()

    def _binding(self, spec: Spec) -> CUDABinding:
        return self.side.pycuda if spec.variant == PYCUDA else self.side.bindings

    @contextmanager
    def acquired(self, views: Sequence[Any], sync: str) -> Iterator[Sequence[View]]:
        """cuda.h promises that map and unmap order the two APIs."""
        self.side.make_current()
        if any(view.attached for view in views):
            raise RuntimeError("this object is acquired already")
        for view in views:
            view.release_temporaries()
        if sync == "finish":
            self._home.finish()
        with ExitStack() as give_back:
            for binding in dict.fromkeys(view.binding for view in views):
                batch = [view.storage.resource for view in views if view.binding is binding]
                binding.map(batch)
                give_back.callback(binding.unmap, batch)
            for view in views:
                give_back.callback(view.detach)
                view.attach()
            yield views
        if sync == "finish":
            self.side.finish()


class CUDAGLRegistrar(_CUDARegistrar):
    """CUDA on the device of the GL context that is current."""

    def __init__(self, home: Side, apart: bool) -> None:
        try:
            found, answer = devices.graphics_devices(), "cuGLGetDevices names none"
        except DriverError as error:
            found, answer = [], str(error)
        if not found:
            how = on_linux(_CHOOSE_NVIDIA) or "choose it for this Python in the graphics settings"
            raise Unavailable(
                f"OpenGL runs on {home.driver.device}, which is not a CUDA device ({answer})",
                f"Put OpenGL on the NVIDIA GPU: {how}",
                Cause.OTHER_DEVICE,
            )
        super().__init__(home, found[0], apart)

    def register(self, source: Any, cleanup: ExitStack) -> View:
        spec, binding = source.spec, self._binding(source.spec)
        if spec.target.is_buffer:
            resource = binding.register_buffer(source.name, spec.access)
        else:
            surface = needs_surface(spec)
            resource = binding.register_image(source.name, source.target, spec.access, surface)
        storage = Registration(binding, resource, spec.variant == OTHER_CALL)
        view = self.side.view(spec, source.format, storage)
        return cleanup.enter_context(closing(view))


class CUDAD3D11Registrar(_CUDARegistrar):
    """CUDA on the adapter of a Direct3D device."""

    def __init__(self, home: Any, apart: bool) -> None:
        luids = {device: devices.luid(device) for device in devices.all_devices()}
        device = next((it for it, luid in luids.items() if luid == home.luid), None)
        if device is None:
            found = ((devices.describe(it).device, luid) for it, luid in luids.items())
            raise no_such_adapter(CUDA.title, found, home.identity())
        recording.note("cu.choosing_device")
        super().__init__(home, device, apart)

    def register(self, source: Any, cleanup: ExitStack) -> View:
        spec = replace(source.spec, format=replace(source.format, cuda_required=True))
        binding, surface = self.side.bindings, spec.target.is_image and needs_surface(spec)
        resource = binding.register_direct3d(source.resource, spec.access, surface)
        view = self.side.view(spec, spec.format, Registration(binding, resource))
        return cleanup.enter_context(closing(view))
