"""CUDA's part in a test's `with acquired():` block: its stream, and the life of its tensors."""

import gc
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_size_t, c_uint64
from typing import Any

from pytest_gpuinterop.apis.cuda import devices
from pytest_gpuinterop.apis.cuda.context import CUDAContext
from pytest_gpuinterop.apis.cuda.dlpack import DLPackExporter
from pytest_gpuinterop.apis.cuda.tensors import stream_number


def _tell_stand_in(exporters: Sequence[DLPackExporter], is_forbidden: bool) -> None:
    for it in exporters if devices.is_stand_in() else ():
        size = c_size_t(it.nbytes if is_forbidden else 0)
        devices.library().gpuinterop_forbid(c_uint64(it.address), size)


def _has_tensor(exporters: Sequence[DLPackExporter]) -> bool:
    return any(tensor() is not None for it in exporters for tensor in it.given)


@contextmanager
def lent(side: CUDAContext, exporters: Sequence[DLPackExporter], stream: Any) -> Iterator[None]:
    ours = side.bindings.stream
    theirs = ours if stream is None else stream_number(stream)
    side.order(theirs, after=ours)
    _tell_stand_in(exporters, False)
    try:
        yield
    finally:
        for exporter in exporters:
            exporter.is_valid = False
        _tell_stand_in(exporters, True)
        side.make_current()
        side.order(ours, after=theirs)
    if _has_tensor(exporters):
        gc.collect()
    if _has_tensor(exporters):
        warnings.warn(
            "a tensor outlives the `with acquired():` block that its memory belongs to: "
            "`del` it there, or copy it",
            RuntimeWarning,
            stacklevel=1,
        )
