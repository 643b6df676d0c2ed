"""One exception for each kind of failure."""

from __future__ import annotations

from .v1 import gridloom_pb2 as wire


class Error(Exception):
    """The base of everything that Gridloom raises."""


class InvalidRequest(Error, ValueError):
    """A request that makes no sense. Nothing has changed."""


class ArgumentTypeError(Error, TypeError):
    """The wrong number of arguments, or one of the wrong type."""


class ShapeError(Error, ValueError):
    """Shapes that do not go together."""


class IndexingError(Error, IndexError):
    """A subscript outside an array."""


class AxisError(ShapeError, IndexingError):
    """An axis that the array does not have."""


class CompileError(Error):
    """A kernel does not compile."""


class KernelError(Error):
    """A running kernel made a bad access, failed an assert, or divided an integer by zero."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemory(Error, MemoryError):
    """The workers have no room for this."""


class Cancelled(Error):
    """The work was cancelled. `step` is how many steps a running loop had done."""

    step: int | None = None


class ServiceLost(Error, ConnectionError):
    """The service has ended, or cannot be reached."""


_BY_KIND: dict[int, type[Error]] = {
    wire.Error.INVALID: InvalidRequest,
    wire.Error.TYPE: ArgumentTypeError,
    wire.Error.SHAPE: ShapeError,
    wire.Error.INDEX: IndexingError,
    wire.Error.COMPILE: CompileError,
    wire.Error.KERNEL: KernelError,
    wire.Error.FILE: FileError,
    wire.Error.OUT_OF_MEMORY: OutOfMemory,
    wire.Error.CANCELLED: Cancelled,
}


def from_wire(error: wire.Error) -> Error:
    result = _BY_KIND.get(error.kind, Error)(error.message)
    if isinstance(result, Cancelled) and error.HasField("step"):
        result.step = error.step
    return result
