import ctypes

import numpy as np
import pytest

from pytest_gpuinterop.apis.cuda.dlpack import DLPackExporter

ADDRESS = 0xDEAD0000  # Reading it would crash.


def exporter(waits, dtype=np.int16):
    return DLPackExporter(
        ADDRESS, (2, 3), np.dtype(dtype), 5, lambda: waits.append(1), lambda: True
    )


class Tensor(ctypes.Structure):
    """The start of DLTensor, in dlpack.h."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
    )


@pytest.mark.parametrize(
    ("max_version", "name", "start"), [(None, b"dltensor", 0), ((1, 0), b"dltensor_versioned", 32)]
)
def test_both_kinds_of_capsule_name_the_device(max_version, name, start):
    capsule = exporter([]).capsule(max_version=max_version)
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    tensor = Tensor.from_address(pointer + start)
    assert (tensor.data, list(tensor.device), tensor.ndim) == (ADDRESS, [2, 5], 2)


@pytest.mark.parametrize(("stream", "count"), [(None, 0), (-1, 0), (1, 0), (2, 1), (0x7000, 1)])
def test_only_another_stream_has_to_wait(stream, count):
    exporter(waits := []).capsule(stream=stream)
    assert len(waits) == count


def test_dlpack_has_no_structured_types():
    with pytest.raises(BufferError):
        exporter([], "f4,i4").capsule()
