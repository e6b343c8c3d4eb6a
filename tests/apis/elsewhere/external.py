"""An importer with everything that is optional, for the other process to open."""

from dataclasses import replace

from pytest_gpuinterop import Driver, Side, View
from pytest_gpuinterop.apis.external import Importer


class OddView(View):
    native = write = read = None
    flaw = "it is called blue"

    def __init__(self, spec):
        self.spec, self.format = spec, replace(spec.format, bits=(16,) * 4)

    def close(self):
        pass


class OddSide(Side):
    driver = Driver("odd", "Nobody", "a device", "1", software=True)

    def create(self, spec):
        return OddView(spec)

    def memory_in_use(self):
        return {"odd memory": 7}

    def close(self):
        pass


class OddImporter(Importer):
    semaphores = ()
    release = acquire = None

    def __init__(self, side):
        self.side = side

    @staticmethod
    def open_beside(other, apart):
        return OddSide()

    def adapt(self, spec):
        return replace(spec, linear=True)

    def check_layout(self, spec, export):
        pass

    def adopt(self, spec, memory, cleanup):
        return OddView(spec)


SHARER = OddImporter
