"""Python's numbers, types and subscripts in their wire form."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from ._errors import ArgumentTypeError, AxisError, IndexingError, ShapeError
from .v1 import gridloom_pb2 as wire

_FLOAT32_LIMIT = 2.0**128 - 2.0**103  # what rounds to infinity
_INT64_MAX = 2**63 - 1


def type_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind != "V":
        return dtype.name
    fields = f"({','.join(_field_types(dtype))})" if dtype.names else ""
    return f"record{dtype.itemsize}{fields}"


def _field_types(dtype: np.dtype[Any]) -> Iterator[str]:
    if dtype.subdtype:
        yield from list(_field_types(dtype.base)) * (dtype.itemsize // dtype.base.itemsize)
    elif dtype.names:
        for name in dtype.names:
            yield from _field_types(dtype[name])
    else:
        yield dtype.name


def named_type(name: str, known: Iterable[np.dtype[Any]] = ()) -> np.dtype[Any]:
    """A record is the first of `known` that has this name, or else gets the fields f0, f1..."""
    if not name.startswith("record"):
        return np.dtype(name)
    for dtype in known:
        if dtype.kind == "V" and type_name(dtype) == name:
            return dtype
    size, _, fields = name.removeprefix("record").rstrip(")").partition("(")
    plain = np.dtype([("", field) for field in fields.split(",") if field], align=True)
    return plain if plain.itemsize == int(size) else np.dtype(f"V{size}")


def extents(shape: Any) -> tuple[int, ...]:
    try:
        result = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    except TypeError:
        raise ArgumentTypeError(f"a shape is made of integers, unlike {shape!r}") from None
    if any(abs(extent) > _INT64_MAX for extent in result):
        raise ShapeError(f"the shape {result} is beyond 64 bits")
    return result


def axes_of(ndim: int, axis: Any) -> tuple[int, ...]:
    """None is all of them."""
    given = tuple(range(ndim)) if axis is None else extents(axis)
    if not all(-ndim <= each < ndim for each in given):
        raise AxisError(f"axis {axis} is out of bounds for {ndim} axes")
    axes = tuple(each % ndim for each in given)
    if len(set(axes)) < len(axes):
        raise ShapeError(f"the axes {axis} repeat one")
    return axes


def set_number(target: wire.Number, value: Any) -> Hashable:
    """Returns a class of numbers that all fit the same types."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        target.boolean = value
    elif isinstance(value, float):
        target.real = value
        if not value.is_integer():
            return float
    elif isinstance(value, complex):
        target.complex.real, target.complex.imag = value.real, value.imag
        return complex, any(_FLOAT32_LIMIT <= abs(x) < np.inf for x in (value.real, value.imag))
    elif not isinstance(value, int):
        raise ArgumentTypeError(
            f"this takes gridloom arrays, numbers and records, not {type(value).__name__}"
            + ("; upload it with gridloom.asarray" if isinstance(value, np.ndarray) else "")
        )
    elif -(2**63) <= value < 2**63:
        target.integer = value
    elif 0 < value < 2**64:
        target.large_integer = value
    elif value.bit_length() < 1024:
        target.real = float(value)
        return object()  # rounding may have moved it into another class
    else:
        raise ArgumentTypeError(f"an integer of {value.bit_length()} bits fits no type")
    whole = int(value)
    return whole < 0, (~whole if whole < 0 else whole).bit_length(), abs(whole) < _FLOAT32_LIMIT


def is_record(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.void):
        return value.ndim == 0 and value.dtype.names is not None
    return isinstance(value, tuple | list) or dataclasses.is_dataclass(value)


def flattened(record: Any) -> Iterator[Any]:
    if isinstance(record, np.ndarray | np.void):
        record = record.tolist()
    elif dataclasses.is_dataclass(record) and not isinstance(record, type):
        record = dataclasses.astuple(record)
    if isinstance(record, tuple | list):
        for field in record:
            yield from flattened(field)
    else:
        yield record


def _position(value: Any) -> int:
    try:
        if not isinstance(value, bool | np.bool_):
            return max(-_INT64_MAX, min(operator.index(value), _INT64_MAX))
    except TypeError:
        pass
    raise IndexingError(
        f"an index is made of integers, slices, None and ..., not {type(value).__name__}"
    )


def set_slice(target: wire.Slice, value: slice) -> None:
    target.SetInParent()
    for field in ("start", "stop", "step"):
        if (bound := getattr(value, field)) is not None:
            setattr(target, field, _position(bound))


def set_index(targets: Any, index: Any) -> None:
    for subscript in index if isinstance(index, tuple) else (index,):
        _set_subscript(targets.add(), subscript)


def _set_subscript(target: wire.Subscript, value: Any) -> None:
    if isinstance(value, slice):
        set_slice(target.slice, value)
    elif value is None:
        target.new_axis.SetInParent()
    elif value is Ellipsis:
        target.ellipsis.SetInParent()
    else:
        target.at = _position(value)
