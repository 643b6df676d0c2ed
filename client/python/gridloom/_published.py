"""Arrays that outlive their client, and the service."""

from __future__ import annotations

from typing import Any

from ._array import Array, checked
from ._connection import current
from ._creation import loaded
from .v1 import gridloom_pb2 as wire


def publish(name: str, x: Array) -> None:
    """When it returns, the values are on disk, in place of any that had this name."""
    checked(x)._connection.ask(wire.Step(publish=wire.Published(array=x._name, name=name)))


def attach(name: str, **placement: Any) -> Array:
    """A published array's values. Writing to them changes nothing that is published."""
    step = wire.Step(attach=wire.Published(name=name))
    return loaded(step, step.attach, **placement)


def unpublish(name: str) -> None:
    current().ask(wire.Step(unpublish=name))


def published() -> dict[str, dict[str, Any]]:
    """The `dtype`, `shape` and `bytes` of each published array, by name."""
    return {
        entry.name: {"dtype": entry.dtype, "shape": tuple(entry.shape), "bytes": entry.bytes}
        for entry in current().ask(wire.Step(list=wire.Empty())).catalogue.arrays
    }
