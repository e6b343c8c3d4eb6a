"""A plugin that adds an API of its own, `libtoy.so`, with only the public names.

TOY_FOLDER has the library. TOY_FAULT makes that lose writes, and TOY_UNDECLARED makes this module
use a call that it has no dialect for.
"""

import ctypes
import os
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from pytest_gpuinterop import (
    Api,
    BasePair,
    BaseRoute,
    Dialect,
    Driver,
    Handles,
    Method,
    Side,
    View,
    driver_call,
)

FOLDER = os.environ["TOY_FOLDER"]


@cache
def library():
    toy = ctypes.CDLL(f"{FOLDER}/libtoy.so")
    toy.toyWrite.argtypes = toy.toyRead.argtypes = [
        *(ctypes.c_int, ctypes.c_int),
        *(np.ctypeslib.ndpointer(), ctypes.c_int),
    ]
    return toy


def call(name, *arguments):
    return driver_call(name, getattr(library(), name), *arguments)


class ToyHandles(Handles):
    @property
    def ball(self):
        return self.side.ball


class ToyDialect(Dialect):
    preamble = '#include "toy.h"'

    def call(self, name, make, function, given, named):
        script = self.script
        if name == "toyCreate":
            variable = script.variable("toy", "int")
            made = script.make(f"CALL({variable} = toyCreate({given[0]}));", make, variable)
            script.bind(made, variable)
            return made
        toy, offset, array, size = given
        memory = script.host(array, write=name == "toyWrite")
        return script.make(f"CALL({name}({self.handle(toy)}, {offset}, {memory}, {size}));", make)


COPY = Method("copy")
TOY = Api(
    "toy",
    "toy",
    "Toy",
    (COPY,),
    (COPY,),
    handles=ToyHandles,
    bindings=("pluggy",),
    variables=("TOY_",),
    dialects={"toy[A-Z]": f"{__name__}:ToyDialect", "chatter": ""},
    libraries=lambda uses: f"-I{FOLDER} -L{FOLDER} -Wl,-rpath,{FOLDER} -ltoy",
)


class ToyView(View):
    native = None

    def __init__(self, spec, toy):
        self.spec, self.format, self.toy = spec, spec.format, toy

    def write(self, method, box, data):
        driver_call("rattle" if "TOY_UNDECLARED" in os.environ else "chatter", int)
        call("toyWrite", self.toy, box.x, np.ascontiguousarray(data), box.width)

    def read(self, method, box):
        codes = np.empty((*box.shape, 1), np.uint8)
        call("toyRead", self.toy, box.x, codes, box.width)
        return codes

    def close(self):
        pass


class ToySide(Side):
    driver = Driver("toy", "Nobody", "a toy", "1", software=True)

    def __init__(self, ball):
        self.ball = ball

    def create(self, spec):
        return ToyView(spec, call("toyCreate", spec.size[0]))

    def close(self):
        pass


class ToyRoute(BaseRoute):
    name = "toy"
    home = TOY
    peers = (replace(TOY, prefix="toy2"),)
    targets = ("buffer",)

    @classmethod
    def open_home(cls, opening):
        return ToySide("the home's")

    @classmethod
    def covers(cls, fmt, target):
        return fmt.name == "r8ui"

    def side(self, peer=""):
        return ToySide("the peer's")

    def share(self, spec, before=None):
        home = self.home_side.create(spec)
        if before:
            before(home)
        return BasePair(self, home, ToyView(spec, home.toy), ExitStack())

    @contextmanager
    def acquired(self, resources, sync=""):
        yield [pair.peer for pair in resources]


class SilentRoute(ToyRoute):
    name = "silent"
    peers = (replace(TOY, prefix="toy2", title="Mime", dialects={}),)


def pytest_gpuinterop_routes():
    return [ToyRoute, SilentRoute]
