"""Making a dataclass from JSON data, which is checked against its annotations."""

import sys
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, partial
from typing import Any, TypeVar

_R = TypeVar("_R")
_Reader = Callable[[Any], object]


class WrongType(ValueError):
    """A field whose data does not fit its annotation."""

    def __init__(self, name: str, in_list: bool) -> None:
        super().__init__(f'"{name}" has the wrong type')
        self.in_list = in_list  # The list is there, and one of its items is wrong.


class _Misfit(Exception):
    """A value of the wrong type, on its way up to the record that knows the field's name."""

    in_list = False


def record_from(kind: type[_R], data: Mapping[str, object]) -> _R:
    """Raises ValueError on wrong data. Keys that a later release adds are passed over."""
    known = {}
    for name, required, plain, read in _schema(typing.cast(type, kind)):
        if name in data:
            value = data[name]
            try:
                # Most values are plain, and a results file has too many to make a call for each.
                known[name] = value if type(value) in plain else read(value)
            except _Misfit as misfit:
                raise WrongType(name, misfit.in_list) from None
        elif required:
            raise ValueError(f'"{name}" is missing')
    return kind(**known)


@cache
def _schema(kind: type) -> list[tuple[str, bool, set[type], _Reader]]:
    """For each field: its name, whether it is required, types that need no check, a reader."""
    return [
        (
            each.name,
            each.default is each.default_factory is MISSING,
            _plain_types(each.type),
            _reader(each.type),
        )
        for each in fields(kind)
    ]


def _plain_types(annotation: object) -> set[type]:
    choices = annotation.__args__ if isinstance(annotation, types.UnionType) else (annotation,)
    return {str, int, bool, types.NoneType} & set(choices)


def _reader(annotation: object) -> _Reader:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        present = _reader(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is list:
        return partial(_list, _reader(arguments[0]))
    if origin is dict:
        entry = _reader(arguments[1])
        return lambda value: {key: entry(each) for key, each in _plain(dict, value).items()}
    if annotation is float:
        return _number
    if annotation is Any:
        return lambda value: value
    kind = typing.cast(type, annotation)
    if is_dataclass(kind):
        return lambda value: record_from(kind, _plain(dict, value))
    return partial(_plain, kind)


def _plain(kind: type[_R], value: object) -> _R:
    if not isinstance(value, kind):
        raise _Misfit
    return value


def _number(value: Any) -> object:
    if type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return value
    raise _Misfit


def _list(item: _Reader, value: object) -> list[object]:
    items = _plain(list, value)
    try:
        return list(map(item, items))
    except _Misfit as misfit:
        misfit.in_list = True
        raise
