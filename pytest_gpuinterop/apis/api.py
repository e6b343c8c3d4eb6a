"""How an API is declared. A declaration asks no driver, so cases are the same on every machine."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.oracle.rule import EXACT, Tolerance


@dataclass(frozen=True, eq=False)
class Method:
    """One way to write or to read.

    A raw method moves codes, and a typed one moves values (see `formats.codecs`).
    `applies` says where the API defines the method at all; it decides which cases exist, so it
    must not ask a driver.
    """

    name: str
    typed: bool = False
    applies: Callable[[Format, Target], bool] = lambda fmt, target: True
    tolerance: Callable[[Format], Tolerance] = lambda fmt: EXACT
    constant: bool = False  # It writes one value everywhere, as a clear does, or can read no more.
    partial: bool = True  # It can write less than a whole level.
    extra: bool = False  # It meets only the other side's plainest method, and on few resources.
    draws: bool = False  # A shader or a kernel writes: a GPU compresses that, and may not a copy.
    converts: bool = False  # It reads all planes at once, as RGB. Only a variant asks for it.
    on_request: bool = False  # It can read only the data of a variant that names it.
    queued: bool = False  # It is a reader with `View.start_read`.
    only_shared: bool = False  # No unshared object has it, so its faults are those of the sharing.

    def reaches(self, fmt: Format, target: Target) -> bool:
        """`applies`, except that only raw methods reach a compressed format's blocks."""
        return self.applies(fmt, target) and not (self.typed and fmt.is_compressed)


def on_images(fmt: Format, target: Target) -> bool:
    return target.is_image


def on_buffers(fmt: Format, target: Target) -> bool:
    return target.is_buffer


def holds_vectors(fmt: Format, target: Target) -> bool:
    """Whether it is a buffer that a shader can take as an array of `uvec4`."""
    return target.is_buffer and fmt.name == "rgba32ui"


def holds_separate_texels(fmt: Format, target: Target) -> bool:
    """What an API can hold unless it says more or less: no planes, no blocks, no odd buffers."""
    return fmt.has_separate_texels if target.is_image else fmt.is_plain


Lent = tuple[Any, tuple[int, ...], Any]  # A peer's `View`, and its arrays' shape and dtype.


class Handles:
    """What a test gets of an API: a subclass's members join a route's context, or its home."""

    @property
    def side(self) -> Any:
        """The API's open `Side`."""
        raise NotImplementedError

    def _native(self, view: View, shape: tuple[int, ...], dtype: Any) -> object:
        """What `acquired` gives, for an object whose arrays have this shape and dtype."""
        return view.native

    @contextmanager
    def _lent(self, objects: Sequence[Lent], stream: Any) -> Iterator[list[Any]]:
        """Around a test's `with acquired():` block, to which it gives each `_native`."""
        if stream is not None:
            raise TypeError("only a route whose peer is CUDA, in this process, takes a stream")
        yield [self._native(*each) for each in objects]

    def _after_test(self) -> None:
        """Forget whatever would keep the side alive."""


@dataclass(frozen=True, eq=False)
class Api:
    """What is known of an API without loading it. List the plainest methods first."""

    prefix: str  # In case ids: "cl".
    name: str  # In `blame`: "opencl".
    title: str  # In sentences: "OpenCL".
    writers: tuple[Method, ...]
    readers: tuple[Method, ...]
    holds: Callable[[Format, Target], bool] = holds_separate_texels  # Whether it has such objects.
    format_name: Callable[[Format], str | None] = lambda fmt: None  # Its own, with the prefix.
    setups: tuple[str, ...] = ()  # The ways to open it, where there are several.
    stateful: bool = False  # It works through bindings and settings: its side is a `StatefulSide`.
    mutable_storage: bool = False  # `Spec.mutable` means something to it.
    package: str = ""  # A built-in API's folder, for `load`.
    queues: bool = False  # Its side has `switch_queue`.
    opener: str = "open_side"  # The function in its `side` that opens it as a home.
    handles: type[Handles] = Handles
    bindings: tuple[str, ...] = ()  # The Python packages that `doctor` names.
    variables: tuple[str, ...] = ()  # How the environment variables begin that steer its drivers.
    # By a pattern for the start of a call's name: "module:Class" of the `Dialect` that says it in
    # a reproducer, or "" for calls that no reproducer needs.
    dialects: Mapping[str, str] = field(default_factory=dict)
    # A reproducer's compiler options. It gets a function that tells if the program has some word.
    libraries: Callable[[Callable[..., bool]], str] = lambda uses: ""

    def __post_init__(self) -> None:
        DECLARED.append(self)

    def load(self, module: str) -> ModuleType:
        """Import a module such as "side" or "probe" from its folder, and with that its binding."""
        try:
            return import_module(f"{self.package}.{module}")
        except (ImportError, OSError) as error:
            raise Unavailable(
                f"{self.title}'s Python binding did not load: {error}",
                f"Install pytest-gpuinterop's dependencies again, and a driver for {self.title}",
                Cause.BAD_BINDING,
            ) from None

    def open(self, opening: Opening) -> Side:
        """Open a built-in API by itself, as a route's home. Raises `Unavailable`."""
        side: Side = getattr(self.load("side"), self.opener)(opening)
        return side


DECLARED: list[Api] = []  # Every one that this process has imported, so those of added routes too.
