"""Runs plain C++ functions over arrays that span a cluster's GPUs, or a laptop's CPU."""

from numpy import bool_ as bool
from numpy import (
    complex64,
    complex128,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

from ._array import Array
from ._connection import Connection
from ._errors import (
    ArgumentTypeError,
    Cancelled,
    CompileError,
    Error,
    FileError,
    IndexingError,
    InvalidRequest,
    KernelError,
    OutOfMemory,
    ServiceLost,
    ShapeError,
)
from ._functions import asarray, full, load, max, min, permute_dims, save, sum, zeros, zeros_like
from ._kernel import Kernel, padded
from ._loops import repeat, step
from ._service import cancel, connect, local, status, sync, tune

__all__ = [
    "ArgumentTypeError",
    "Array",
    "Cancelled",
    "CompileError",
    "Connection",
    "Error",
    "FileError",
    "IndexingError",
    "InvalidRequest",
    "Kernel",
    "KernelError",
    "OutOfMemory",
    "ServiceLost",
    "ShapeError",
    "asarray",
    "bool",
    "cancel",
    "complex64",
    "complex128",
    "connect",
    "float32",
    "float64",
    "full",
    "int8",
    "int16",
    "int32",
    "int64",
    "load",
    "local",
    "max",
    "min",
    "padded",
    "permute_dims",
    "repeat",
    "save",
    "status",
    "step",
    "sum",
    "sync",
    "tune",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "zeros",
    "zeros_like",
]
