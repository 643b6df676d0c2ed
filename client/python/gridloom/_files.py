"""Files that the ranks read and write."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from . import _values
from ._array import Array, checked
from ._connection import current
from ._creation import loaded
from .v1 import gridloom_pb2 as wire

__all__ = ["load", "save", "trace"]


def load(
    path: str | os.PathLike[str], dataset: str = "", *, index: Any = (), **placement: Any
) -> Array:
    """Reads an .npy or HDF5 file that every rank can see, or only its part `index`."""
    step = wire.Step(load=wire.File(path=_absolute(path), dataset=dataset))
    _values.set_index(step.load.index, index)
    return loaded(step, step.load, **placement)


def save(
    path: str | os.PathLike[str],
    x: Array,
    dataset: str = "",
    *,
    chunks: Sequence[int] = (),
    compression: int = 0,
) -> None:
    """Writes an .npy file, or a dataset of an HDF5 file. It is changed whole, or not at all.

    `compression` is gzip's level.
    """
    file = wire.File(
        array=checked(x)._name,
        path=_absolute(path),
        dataset=dataset,
        chunks=_values.extents(chunks),
        compression=compression,
    )
    x._connection.ask(wire.Step(save=file))


@contextlib.contextmanager
def trace(path: str | os.PathLike[str]) -> Iterator[None]:
    """Writes a timeline of the work within, on all ranks, as JSON that Perfetto opens."""
    connection = current()
    connection.ask(wire.Step(trace=_absolute(path)))
    try:
        yield
    finally:
        connection.ask(wire.Step(trace=""))


def _absolute(path: str | os.PathLike[str]) -> str:
    return os.path.join(os.getcwd(), os.path.expanduser(path))
