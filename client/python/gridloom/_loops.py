"""Loops that run on the server."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _values
from ._array import Array, checked
from ._connection import current
from ._errors import ArgumentTypeError, Error, InvalidRequest
from .v1 import gridloom_pb2 as wire


def repeat(
    n: int, body: Callable[..., Any], *state: Array, until: Callable[..., Array] | None = None
) -> Any:
    connection = checked(state[0])._connection if state else current()
    counter = Array(connection)._describe(np.dtype(np.int64), (), "step")
    variables = [Array(connection)._describe(checked(x).dtype, x.shape) for x in state]
    loop = wire.Loop(count=_count(n), step=counter._name)
    for variable, initial in zip(variables, state, strict=True):
        loop.state.add(array=variable._name, initial=initial._name_on(connection))

    with connection.lock:
        connection.submit(wire.Step(begin_loop=loop), ("begin", loop.count < 0))
        first = len(connection.recorded)
        connection.counters.append(counter)
        try:
            if until is not None:
                condition = checked(until(*variables))
                test = wire.Step(until=condition._name_on(connection))
                connection.submit(test, ("until", condition._likeness))
            following = _as_state(body(*variables), variables)
            end = wire.EndLoop(next=[x._name_on(connection) for x in following])
        except BaseException:
            with contextlib.suppress(Error):
                connection.ask(wire.Step(end_loop=wire.EndLoop(abandon=True)))
            raise
        finally:
            connection.counters.pop()
            recorded = tuple(connection.recorded[first:])
            del connection.recorded[first:]
        roots = [x._root for x in (*state, *variables, *following)]
        likeness = [(x._likeness, roots.index(x._root), x._path) for x in (*state, *following)]
        connection.submit(wire.Step(end_loop=end), ("end", recorded, *likeness))

    final = tuple(
        initial if last is variable else variable
        for initial, variable, last in zip(state, variables, following, strict=True)
    )
    return final[0] if len(final) == 1 else final or None


def step() -> Array:
    """In the body of `repeat`: the number of the innermost loop's step, as a 0-d int64 array."""
    counters = current().counters
    if not counters:
        raise InvalidRequest("gridloom.step() belongs in the body of gridloom.repeat")
    return counters[-1]


def _count(n: Any) -> int:
    return _values.extents([int(n) if isinstance(n, float) and n.is_integer() else n])[0]


def _as_state(result: Any, variables: list[Array]) -> list[Array]:
    arrays = list(result) if isinstance(result, tuple | list) else [result]
    if all(x is None for x in arrays):  # as from `lambda u: (first(u), second(u))`
        return variables
    if len(arrays) != len(variables):
        raise ArgumentTypeError(
            f"the loop's state has {len(variables)} arrays, but its body returns {len(arrays)}"
        )
    return [checked(x) for x in arrays]
