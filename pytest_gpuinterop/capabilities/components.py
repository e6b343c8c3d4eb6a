"""The four components that a shader sees of a colour format, stored or not."""

from collections.abc import Collection

import numpy as np

from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array

# The components of a typed read that each channel fills. A write takes the first.
_COMPONENTS = {"r": [0], "g": [1], "b": [2], "a": [3], "l": [0, 1, 2], "i": [0, 1, 2, 3]}
_NAMES = ("red", "green", "blue", "alpha")


class ComponentView(View):
    """A view of a colour image that gives values in the format's channel order, for the oracle.

    A shader has the one channel of an alpha format in its fourth component, and the oracle in its
    first. Components that the format does not store are checked on the way.
    """

    blemish = ""  # What a read got wrong in a component that is not stored.

    def __init__(self, inner: View, fmt: Format, typed_methods: Collection[str]) -> None:
        self._inner, self._typed_methods = inner, typed_methods
        self.spec, self.format = inner.spec, fmt
        self._filled = [_COMPONENTS[channel] for channel in fmt.channels]

    @property
    def native(self) -> object:
        return self._inner.native

    def write(self, method: str, box: Box, data: Array) -> None:
        if method in self._typed_methods:
            data = self._spread(data).astype(codecs.value_dtype(self._inner.format))
        self._inner.write(method, box, data)

    def read(self, method: str, box: Box) -> Array:
        data = self._inner.read(method, box)
        if method not in self._typed_methods:
            return data
        values = np.zeros_like(data)
        values[..., : len(self._filled)] = data[..., [places[0] for places in self._filled]]
        wanted = self._spread(values)
        wrong = ((wanted != data) & ~np.isnan(wanted)).any(axis=-1)
        if wrong.any():
            got, due = (tuple(each[wrong][0].tolist()) for each in (data, wanted))
            n = int(np.argmax(np.not_equal(got, due)))
            self.blemish = f"{_NAMES[n]}, which is not stored, reads as {got[n]:g}, not {due[n]:g}"
        return values

    def _spread(self, values: Array) -> Array:
        spread = np.zeros_like(values)
        spread[..., 3] = 1
        for channel, places in enumerate(self._filled):
            spread[..., places] = values[..., channel, None]
        return spread

    def close(self) -> None:
        self._inner.close()
