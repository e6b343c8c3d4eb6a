"""CUDA on one device."""

from contextlib import ExitStack

from pytest_gpuinterop.apis.cuda import devices
from pytest_gpuinterop.apis.cuda.context import CUDAContext
from pytest_gpuinterop.apis.cuda.image import CUDAImage
from pytest_gpuinterop.apis.cuda.storage import OwnStorage, Storage
from pytest_gpuinterop.apis.cuda.view import CUDABuffer, CUDAView
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import Format


class CUDASide(CUDAContext, Side):
    """CUDA on one device."""

    def view(self, spec: Spec, fmt: Format, storage: Storage) -> CUDAView:
        """A view that is not attached yet. `fmt` is the precision that `storage` really has."""
        return (CUDAImage if spec.target.is_image else CUDABuffer)(self, spec, fmt, storage)

    def create(self, spec: Spec) -> CUDAView:
        if spec.target.samples > 1 or spec.target.is_texture_buffer:
            raise Unsupported(f"CUDA has no {spec.target} arrays")
        self.make_current()
        view = self.view(spec, spec.format, OwnStorage(self.bindings, spec))
        with ExitStack() as undo:
            undo.callback(view.close)
            try:
                view.attach()
            except DriverError as error:
                if error.sticky:
                    raise
                raise Unsupported(f"CUDA cannot make such an object: {error}") from None
            undo.pop_all()
        return view


def open_side(opening: Opening) -> CUDASide:
    found = {device: devices.describe(device).device for device in devices.all_devices()}
    for index, (device, name) in enumerate(found.items()):
        if opening.chooses(index, name):
            recording.note("cu.choosing_device")
            return CUDASide(device)
    choices = ", ".join(f"{index} ({name})" for index, name in enumerate(found.values()))
    remedy = f"Give --gpu-device one of: {choices}"
    raise Unavailable(f"CUDA has no device {opening.device!r}", remedy, Cause.OTHER_DEVICE)
