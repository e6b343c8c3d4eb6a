"""A conftest.py with a whole route between two APIs that are only host memory.

The home, "array", holds every format. The peer, "cursor", also converts values, and has a
binding and a setting. HOST_FAULT names one way for them to go wrong.
"""

import os
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from pytest_gpuinterop import (
    Api,
    BasePair,
    BaseRoute,
    Driver,
    Method,
    Side,
    StatefulSide,
    Tolerance,
    Variant,
    View,
)
from pytest_gpuinterop.formats import codecs

FAULT = os.environ.get("HOST_FAULT")
MODIFIERS = os.environ.get("HOST_MODIFIERS", "linear").split()
COPY = Method("copy")
VALUES = Method("values", typed=True, tolerance=lambda fmt: Tolerance(codes=0.5))


def holds(fmt, target):
    return not fmt.is_depth and (target.is_image or fmt.is_plain)


ARRAY = Api("array", "arrays", "Arrays", (COPY,), (COPY,), holds)
CURSOR = Api("cursor", "cursors", "Cursors", (COPY,), (COPY, VALUES), holds, stateful=True)


def allocate(spec):
    """For each plane, each level's memory."""
    planes = [spec.plane(n) for n in range(len(spec.format.planes))] or [spec]
    return [
        [codecs.empty_memory(plane.format, plane.box(level).shape) for level in range(spec.levels)]
        for plane in planes
    ]


class MemoryView(View):
    def __init__(self, spec, memory):
        self.spec, self.format, self.memory = spec, spec.format, memory

    @property
    def native(self):
        return self.memory[0][self.spec.level]

    def plane(self, index):
        return MemoryView(self.spec.plane(index), self.memory[index : index + 1])

    def write(self, method, box, data):
        self.memory[0][box.level][box.slices] = codecs.pack(self.format, data)

    def read(self, method, box):
        codes = codecs.unpack(self.format, self.memory[0][box.level][box.slices].copy())
        if method == "copy":
            return codes
        return codecs.to_values(self.format, codes // 2 if FAULT == "halved-values" else codes)

    def close(self):
        self.memory = None


class ArraySide(Side):
    driver = Driver(ARRAY.name, "NumPy", "host memory", np.__version__, software=True)

    def create(self, spec):
        return MemoryView(spec, allocate(spec))

    def close(self):
        pass


class CursorSide(ArraySide, StatefulSide):
    driver = Driver(CURSOR.name, "NumPy", "host memory", np.__version__, software=True)
    current, step = None, 1

    @contextmanager
    def bound(self, view):
        self.current = view
        yield
        self.current = None

    @contextmanager
    def unusual_state(self):
        self.step = 7
        yield lambda: {"the step": str(self.step)}
        self.step = 1


class HostRoute(BaseRoute):
    name = "array-cursor"
    home = ARRAY
    peers = (CURSOR,)
    targets = ("2d", "2d-mip1", "3d", "buffer")
    outlives_home = True
    variants = (Variant("modifiers", ("2d",), {"each_modifier": True}),)

    @classmethod
    def open_home(cls, opening):
        return ArraySide()

    @classmethod
    def covers(cls, fmt, target):
        return fmt.name in ("r8", "rgba8", "bgra8", "rgb565", "r32ui", "nv12", "bc1")

    def __init__(self, home_side):
        super().__init__(home_side)
        self.cursors = CursorSide()

    def side(self, peer=""):
        return self.cursors

    def modifiers(self, spec):
        return {name: n for n, name in enumerate(MODIFIERS)} if spec.each_modifier else {}

    def share(self, spec, before=None):
        home = self.home_side.create(spec)
        if before:
            before(home)
        peer = MemoryView(spec, home.memory)
        if FAULT == "order-ignored" and spec.format.order:
            peer.format = replace(spec.format, order="")
        if FAULT == "second-modifier" and spec.modifier == 1:
            peer.memory = allocate(spec)
        if FAULT == "one-plane":
            peer.memory = [home.memory[0], *allocate(spec)[1:]]
        return BasePair(self, home, peer, ExitStack())

    @contextmanager
    def acquired(self, resources, sync=""):
        if FAULT == "state-reset":
            self.cursors.step = 1
        if FAULT == "bound-cleared" and self.cursors.current:
            self.cursors.current.native[...] = 0
        yield [pair.peer for pair in resources]


def pytest_gpuinterop_routes():
    return [HostRoute]
