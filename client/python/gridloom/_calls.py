"""Sends the service's built-in operations, and users' functions for them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _values
from ._array import Array, connection_of, set_arguments
from ._connection import Connection
from ._errors import ArgumentTypeError
from ._source import Source
from .v1 import gridloom_pb2 as wire

Axes = int | Sequence[int] | None


class Function(Source):
    """C++ for an algorithm to call: a function, or a struct with `operator()`."""

    _step = "function"


def call(function: str, *args: Any, **options: Any) -> Array:
    """Has a built-in make an array. The options are those of `_request`."""
    given = [argument for argument in args if argument is not None]
    connection, step, likeness = _request(function, given, **options)
    result = Array(connection)
    step.call.array = result._name
    info = connection.submit(step, likeness)
    known = (x.dtype for x in reversed(given) if isinstance(x, Array))
    return result._describe(_values.named_type(info.dtype, known), info.shape)


def run(function: str, *args: Any, **options: Any) -> None:
    """Has a built-in change its first argument."""
    connection, step, likeness = _request(function, args, **options)
    connection.submit(step, likeness)


def _request(
    function: str,
    given: Sequence[Any],
    op: Function | str | None = None,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    near: Array | Connection | None = None,
    **options: Any,
) -> tuple[Connection, wire.Step, Hashable]:
    """`options` go to the wire API's Call. `near` gives the connection, if no argument does."""
    connection = connection_of([*given, near])
    request = wire.Call(function=function, **options)
    if axis is not None:
        request.axes.extend(_values.extents(axis))
        request.no_axes = not request.axes
    if isinstance(op, Function):
        request.op = op._id_on(connection)
    elif isinstance(op, str):
        request.op = op
    elif op is not None:
        raise ArgumentTypeError(f"an operator is a gridloom.Function or a name, not {op!r:.60}")
    if dtype is not None:
        request.dtype = _values.type_name(np.dtype(dtype))
    likeness = (request.SerializeToString(), set_arguments(connection, request.args, given))
    return connection, wire.Step(call=request), likeness
