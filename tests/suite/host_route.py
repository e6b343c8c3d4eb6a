"""A route whose other API is numpy arrays, which tests can make misbehave."""

from contextlib import ExitStack, contextmanager

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.gl import state
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.routes.gl.route import Pair, Route

HOST = Api(
    "np", "numpy", "numpy", (Method("copy"),), (Method("copy"), Method("values", typed=True))
)


class HostView(View):
    native = None

    def __init__(self, route, spec):
        self.route, self.spec, self.format = route, spec, spec.format
        self.codes = codecs.unpack(spec.format, codecs.empty_memory(spec.format, spec.box().shape))
        self.written = False

    def write(self, method, box, data):
        self.codes[box.slices], self.written = data, True

    def read(self, method, box):
        codes = self.codes[box.slices]
        return codes if method == "copy" else self.route.convert(self.format, codes)

    def close(self):
        pass


class HostSide(Side):
    def __init__(self, route):
        self.route = route

    def create(self, spec):
        return HostView(self.route, spec)

    def close(self):
        pass


class HostRoute(Route):
    name, peers, targets = "np-gl", (HOST,), ("2d", "2d-mip1", "2d-array")
    convert = staticmethod(codecs.to_values)

    def side(self, peer=""):
        return HostSide(self)

    def share(self, spec, before=None):
        cleanup, source = ExitStack(), self.gl.create(spec)
        cleanup.callback(source.close)
        if before:
            before(source)
        return Pair(self, source, HostView(self, spec), cleanup)

    def take(self, pair):
        pair.peer.codes = pair.gl.read("download", pair.gl.spec.box())

    def give(self, pair):
        pair.gl.write("upload", pair.gl.spec.box(), pair.peer.codes)

    @contextmanager
    def acquired(self, resources, sync=""):
        with state.neutral():
            for pair in resources:
                self.take(pair)
        yield [pair.peer for pair in resources]
        with state.neutral():
            for pair in resources:
                if pair.peer.written:
                    self.give(pair)
