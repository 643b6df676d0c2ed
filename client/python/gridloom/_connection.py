"""A connection to a service, and which one is current."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import threading
from collections.abc import Callable, Hashable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING, Any

from ._errors import Error, InvalidRequest
from ._progress import Bar
from ._stream import Stream
from .v1 import gridloom_pb2 as wire

if TYPE_CHECKING:
    from ._array import Array

_MAX_VERDICTS = 1 << 14
opened: list[Connection] = []


def current() -> Connection:
    if not opened:
        raise InvalidRequest("there is no connection; call gridloom.local() or gridloom.connect()")
    return opened[-1]


class Connection:
    """From `local` or `connect`. It is the current one until it closes, or another is made."""

    def __init__(self, target: wire.Connection, on_close: Callable[[], None] | None = None) -> None:
        self._stream = Stream(target)
        self._on_close = on_close
        self._names = itertools.count(1)
        self._verdicts: dict[Hashable, wire.ArrayInfo] = {}
        # The rest is for the package's other modules.
        self.lock = threading.RLock()  # held across steps that must not be parted
        self.counters: list[Array] = []  # of the loops being recorded, outermost first
        self.recorded: list[Hashable] = []  # the likeness of each of their steps
        self.kernels: dict[Hashable, str] = {}
        opened.append(self)
        atexit.register(self.close)

    def sync(self) -> None:
        """Waits for all queued work, and raises the first failure that nothing has raised yet."""
        self.ask(wire.Step(sync=wire.Empty()))

    def cancel(self) -> None:
        """Stops the work queued so far. Any thread may call it."""
        self._stream.cancel()

    def status(self) -> dict[str, Any]:
        return as_dict(wire.ServiceStatus.FromString(self._stream.call("Status", wire.Empty())))

    def close(self) -> None:
        """Drops unfinished work and all arrays, and ends a private service."""
        if self not in opened:
            return
        opened.remove(self)
        atexit.unregister(self.close)
        self._stream.close()
        if self._on_close:
            self._on_close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if kind is None and self in opened and not self._stream.loss_was_raised:
                self.sync()
        finally:
            self.close()

    def new_name(self) -> str:
        return f"a{next(self._names)}"

    def free(self, name: str) -> None:
        self._stream.free(name)

    def post(self, step: wire.Step | memoryview) -> None:
        """Queues a step that the service is known to accept."""
        with self.lock, self._interruptible():
            self._stream.post(step)

    def ask(self, step: wire.Step, take: Callable[[bytes], None] | None = None) -> wire.Reply:
        """Waits for a step's last reply. `take` gets the data of each."""
        with self.lock, self._interruptible(), Bar("loop", "step") as bar:
            for reply in self._stream.ask(step):
                if reply.HasField("progress"):
                    bar.show(reply.progress.step, reply.progress.count)
                elif take:
                    take(reply.data)
        return reply

    def submit(self, step: wire.Step, likeness: Hashable) -> wire.ArrayInfo:
        """Waits for the service's verdict only if no step of this likeness has had one."""
        with self.lock:
            return self._submit(step, likeness)

    def _submit(self, step: wire.Step, likeness: Hashable) -> wire.ArrayInfo:
        key = (likeness, len(self.counters))
        if self.counters:
            self.recorded.append(likeness)
        verdict = self._verdicts.get(key)
        if verdict is not None:
            self.post(step)
            return verdict
        reply = self.ask(step)
        if len(self._verdicts) >= _MAX_VERDICTS:
            self._verdicts.clear()
        if reply.repeatable:
            self._verdicts[key] = reply.array
        return reply.array

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            with contextlib.suppress(Error):
                self.cancel()
            raise


def as_dict(message: Any) -> dict[str, Any]:
    """Unlike protobuf's JSON form, this keeps zeros, and leaves 64-bit integers as numbers."""
    result = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type:
            value = [as_dict(item) for item in value]
        result[field.name] = value if isinstance(value, str | int | float | list) else tuple(value)
    return result
