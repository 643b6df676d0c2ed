"""Users' kernels."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from . import _values
from ._array import Array, Padded, set_arguments
from ._connection import Connection, current
from ._errors import ArgumentTypeError
from ._functions import checked
from .v1 import gridloom_pb2 as wire


def padded(
    array: Array,
    mode: str | Sequence[str] = "constant",
    value: complex = 0,
    *,
    constant_values: complex | None = None,
) -> Padded:
    """Chooses what a `Near` parameter reads beyond the array's edge.

    `mode` is one of numpy.pad's constant, edge, reflect, symmetric and wrap, or one for each axis.
    `constant_values` is NumPy's name for `value`.
    """
    modes = (mode,) if isinstance(mode, str) else tuple(mode)
    return Padded(checked(array), modes, value if constant_values is None else constant_values)


class Kernel:
    """A C++ function for one point. It is compiled when it is first called.

    `source` is the text, or the path of a file. `name` may name an instance: "heat<double>".
    """

    def __init__(
        self, source: str | os.PathLike[str], name: str, *, fast_math: bool = False
    ) -> None:
        if isinstance(source, str):
            file, line = _place_of(source, sys._getframe(1).f_code.co_filename)
        else:
            file, line = os.fspath(source), 1
            source = Path(source).read_text(encoding="utf-8", errors="replace")
        self.name = name
        self._definition = wire.Kernel(
            name=name, source=source, file=file, first_line=line, fast_math=fast_math
        ).SerializeToString()

    def __repr__(self) -> str:
        return f"gridloom.Kernel({self.name!r})"

    def __call__(self, *args: Any, over: Any = None) -> None:
        """Queues a launch. `over` is a shape, or slices of the arguments' shape."""
        connection = _connection_of(args)
        step = wire.Step()
        launch = step.launch
        launch.kernel = connection.kernels.get(self._definition) or self._define(connection)
        likeness = set_arguments(connection, launch.args, args)
        points = None if over is None else _set_over(launch.over, over)
        connection.submit(step, (launch.kernel, likeness, points))

    def _define(self, connection: Connection) -> str:
        kernel = wire.Kernel.FromString(self._definition)
        kernel.id = connection.new_name()
        connection.ask(wire.Step(kernel=kernel))
        return connection.kernels.setdefault(self._definition, kernel.id)


def _connection_of(args: Sequence[Any]) -> Connection:
    for argument in args:
        if isinstance(argument, Array):
            return argument._connection
    return current()


def _set_over(target: wire.Over, over: Any) -> Hashable:
    parts = over if isinstance(over, tuple | list) else (over,)
    if not any(isinstance(part, slice) for part in parts):
        target.shape.extend(_values.extents(parts))
    elif all(isinstance(part, slice) for part in parts):
        for part in parts:
            _values.set_slice(target.slices.add(), part)
    else:
        raise ArgumentTypeError(f"over= takes a shape or slices, not the mixture {over!r}")
    return target.SerializeToString()


def _place_of(source: str, file: str) -> tuple[str, int]:
    """Where the text stands in the caller's file, if it does so word for word, and once."""
    text = "".join(linecache.getlines(file))
    if text.count(source) != 1:
        return "", 1
    return file, text.count("\n", 0, text.index(source)) + 1
