"""Element types, and what the array API asks about a namespace."""

from __future__ import annotations

import builtins
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ._array import Array
from ._connection import Connection, current, opened

__all__ = [
    "Inspection",
    "bool",
    "can_cast",
    "complex64",
    "complex128",
    "e",
    "finfo",
    "float32",
    "float64",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]
bool = np.bool
int8 = np.int8
int16 = np.int16
int32 = np.int32
int64 = np.int64
uint8 = np.uint8
uint16 = np.uint16
uint32 = np.uint32
uint64 = np.uint64
float32 = np.float32
float64 = np.float64
complex64 = np.complex64
complex128 = np.complex128
e = np.e
inf = np.inf
nan = np.nan
newaxis = np.newaxis
pi = np.pi
isdtype = np.isdtype


def _type_of(x: Any) -> Any:
    return x.dtype if isinstance(x, Array) else x


def can_cast(from_: DTypeLike | Array, to: DTypeLike, /) -> builtins.bool:
    return np.can_cast(_type_of(from_), to)


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: np.dtype[Any]


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """With Python's floats, which unlike NumPy's adapt to an array's type."""
    info = np.finfo(_type_of(type))
    return FloatInfo(
        info.bits,
        float(info.eps),
        float(info.max),
        float(info.min),
        float(info.smallest_normal),
        info.dtype,
    )


def iinfo(type: DTypeLike | Array, /) -> np.iinfo[Any]:
    return np.iinfo(_type_of(type))


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    return np.result_type(*map(_type_of, arrays_and_dtypes))


class Inspection:
    """The array API's `__array_namespace_info__`. A device is a connection."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 6}

    def default_device(self) -> Connection:
        return current()

    def devices(self) -> tuple[Connection, ...]:
        return tuple(opened)

    def default_dtypes(self, *, device: Connection | None = None) -> dict[str, Any]:
        return dict(np.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: Connection | None = None, kind: Any = None) -> dict[str, Any]:
        return dict(np.__array_namespace_info__().dtypes(kind=kind))
