"""Runs plain C++ functions over arrays that span a cluster's GPUs, or a laptop's CPU.

It is also a namespace of the Python array API standard.
"""

# ruff: noqa: F403
from . import (
    _calls as _calls,
    _creation as _creation,
    _display as _display,
    _indexing as _indexing,
    _types as _types,
    random as random,
)
from ._algorithms import *
from ._array import Array as Array
from ._calls import Function as Function
from ._connection import Connection as Connection
from ._creation import *
from ._elementwise import *
from ._errors import (
    ArgumentTypeError as ArgumentTypeError,
    AxisError as AxisError,
    Cancelled as Cancelled,
    CompileError as CompileError,
    Error as Error,
    FileError as FileError,
    IndexingError as IndexingError,
    InvalidRequest as InvalidRequest,
    KernelError as KernelError,
    OutOfMemory as OutOfMemory,
    ServiceLost as ServiceLost,
    ShapeError as ShapeError,
)
from ._files import *
from ._footprints import follow as follow, footprint as footprint
from ._kernel import Kernel as Kernel, padded as padded
from ._loops import step as step
from ._manipulation import *
from ._published import (
    attach as attach,
    publish as publish,
    published as published,
    unpublish as unpublish,
)
from ._selection import *
from ._service import (
    cancel as cancel,
    connect as connect,
    costs as costs,
    local as local,
    status as status,
    sync as sync,
    tune as tune,
)
from ._statistics import *
from ._types import *

__version__ = "0.1.0"
__array_api_version__ = "2025.12"
__array_namespace_info__ = _types.Inspection
