"""Users' C++, as a connection comes to know it."""

from __future__ import annotations

import linecache
import os
import sys
from pathlib import Path

from ._connection import Connection
from .v1 import gridloom_pb2 as wire


class Source:
    _step: str  # the kind that defines it

    def __init__(
        self, source: str | os.PathLike[str], name: str, *, fast_math: bool = False
    ) -> None:
        """`source` is the text, or the path of a file. `name` may be an instance: "f<double>"."""
        if isinstance(source, str):
            file, line = _place_of(source, sys._getframe(1).f_code.co_filename)
        else:
            file, line = os.fspath(source), 1
            source = Path(source).read_text(encoding="utf-8", errors="replace")
        self.name = name
        step = wire.Step()
        getattr(step, self._step).CopyFrom(
            wire.Kernel(name=name, source=source, file=file, first_line=line, fast_math=fast_math)
        )
        self._definition = step.SerializeToString()

    def __repr__(self) -> str:
        return f"gridloom.{type(self).__name__}({self.name!r})"

    def _id_on(self, connection: Connection) -> str:
        if known := connection.kernels.get(self._definition):
            return known
        step = wire.Step.FromString(self._definition)
        getattr(step, self._step).id = name = connection.new_name()
        connection.ask(step)
        return connection.kernels.setdefault(self._definition, name)


def _place_of(source: str, file: str) -> tuple[str, int]:
    """Where the text stands in the caller's file, if it does so word for word, and once."""
    text = "".join(linecache.getlines(file))
    if text.count(source) != 1:
        return "", 1
    return file, text.count("\n", 0, text.index(source)) + 1
