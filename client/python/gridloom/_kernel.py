"""Users' kernels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from . import _values
from ._array import Array, Padded, checked, connection_of, set_arguments
from ._errors import ArgumentTypeError
from ._source import Source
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


class Kernel(Source):
    """A C++ function for one point. It is compiled when it is first called."""

    _step = "kernel"

    def __call__(self, *args: Any, over: Any = None) -> None:
        """Queues a launch. `over` is a shape, or slices of the arguments' shape."""
        connection = connection_of(args)
        step = wire.Step()
        launch = step.launch
        launch.kernel = self._id_on(connection)
        likeness = set_arguments(connection, launch.args, args)
        points = None if over is None else _set_over(launch.over, over)
        connection.submit(step, (launch.kernel, likeness, points))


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
