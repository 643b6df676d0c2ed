"""The ordered stream of steps to a service, and its replies."""

from __future__ import annotations

import collections
import functools
import itertools
import queue
import threading
import time
from collections.abc import Iterator
from typing import Any

import grpc

from . import _errors
from .v1 import gridloom_pb2 as wire

_MAX_UNSENT_BYTES = 2 << 20
_CONNECT_SECONDS = 10
_YIELD_SECONDS = 0.0005
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # often set on clusters, where it would lead nowhere
    ("grpc.keepalive_time_ms", 10_000),  # finds a frozen service
    ("grpc.http2.max_pings_without_data", 0),
]


def _channel_to(target: wire.Connection) -> grpc.Channel:
    if not target.certificate:
        return grpc.insecure_channel(target.address, _CHANNEL_OPTIONS)
    named = [("grpc.ssl_target_name_override", target.name)] if target.name else []
    trust = grpc.ssl_channel_credentials(target.certificate.encode())
    return grpc.secure_channel(target.address, trust, [*_CHANNEL_OPTIONS, *named])


@functools.lru_cache(8)
def _data_prefix(size: int) -> bytes:
    """What precedes the bytes of a `data` step. Protobuf would copy them four times."""
    return wire.Request(steps=[wire.Step(data=bytes(size))]).SerializeToString()[:-size]


class Stream:
    """Steps are written by a thread of gRPC's, which sends as one message all that has piled up.

    Callers take turns among themselves, except for `free`, `cancel` and `call`.
    """

    def __init__(self, target: wire.Connection) -> None:
        self._address = target.address
        self._metadata = (("authorization", f"Bearer {target.token}"),)
        self._channel = _channel_to(target)
        self._tickets = itertools.count(1)
        self._room = threading.Condition()
        # Serialised requests, and whether each has a ticket. Concatenated, they are one request.
        self._unsent: collections.deque[tuple[bytes, bool]] = collections.deque()
        self._unsent_bytes = 0
        self._steps = 0
        self._next_yield = 0.0
        self._freed: collections.deque[str] = collections.deque()
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[wire.Reply | None] = queue.SimpleQueue()
        self._lost: str | None = None
        self.loss_was_raised = False

        start: Any = self._channel.stream_stream(
            "/gridloom.v1.Gridloom/Session", response_deserializer=wire.Reply.FromString
        )
        self._call = start(self._requests(), metadata=self._metadata)
        self._receiver = threading.Thread(target=self._receive, name="gridloom-reply", daemon=True)
        self._receiver.start()
        try:
            self._session = self._next_reply(_CONNECT_SECONDS).session
        except queue.Empty:
            self.close()
            raise _errors.ServiceLost(f"no service answers at {target.address}") from None

    def post(self, step: wire.Step | memoryview, ticket: int = 0) -> None:
        """Bytes stand for a `data` step."""
        if isinstance(step, memoryview):
            request = _data_prefix(step.nbytes) + step
        else:
            request = wire.Request(
                steps=[step], ticket=ticket, wants_progress=ticket > 0
            ).SerializeToString()
        with self._room:
            while self._unsent_bytes > _MAX_UNSENT_BYTES and not self._lost:
                self._room.wait()
            if self._lost:
                raise self._loss()
            self._queue_frees()
            self._queue(request, ticket != 0)
        self._wake.put(None)
        # gRPC's threads need the interpreter several times for a message. Python would hand it over
        # only every 5 ms, while the devices idle.
        if not ticket and time.monotonic() > self._next_yield:
            time.sleep(0)
            self._next_yield = time.monotonic() + _YIELD_SECONDS

    def ask(self, step: wire.Step) -> Iterator[wire.Reply]:
        """Yields the step's replies and loops' progress, and raises its error."""
        ticket = next(self._tickets)
        self.post(step, ticket)
        while True:
            reply = self._next_reply()
            if reply.HasField("progress"):
                yield reply
            if reply.ticket != ticket:  # progress, or for a wait that was interrupted
                continue
            if reply.HasField("error"):
                raise _errors.from_wire(reply.error)
            yield reply
            if not reply.more:
                return

    def free(self, array: str) -> None:
        """Takes no lock, because a finaliser may run anywhere."""
        self._freed.append(array)
        self._wake.put(None)

    def cancel(self) -> None:
        if self._steps > 0:
            self.call("Cancel", wire.CancelRequest(session=self._session, steps=self._steps))

    def call(self, method: str, request: Any) -> bytes:
        function: Any = self._channel.unary_unary(f"/gridloom.v1.Gridloom/{method}")
        try:
            if not self._lost:
                return bytes(function(request.SerializeToString(), metadata=self._metadata))
        except grpc.RpcError as error:
            self._end(self._describe(error))
        raise self._loss()

    def close(self) -> None:
        self._end("this connection is closed")
        self._call.cancel()
        self._channel.close()
        # The call's finaliser takes a lock. Left until Python's exit, which freezes gRPC's threads
        # where they are, it could wait for ever.
        self._receiver.join()
        del self._call

    def _queue(self, request: bytes, has_ticket: bool) -> None:
        self._unsent.append((request, has_ticket))
        self._unsent_bytes += len(request)
        self._steps += 1

    def _queue_frees(self) -> None:
        while self._freed:
            request = wire.Request(steps=[wire.Step(free=self._freed.popleft())])
            self._queue(request.SerializeToString(), False)

    def _requests(self) -> Iterator[bytes]:
        while not self._lost:
            parts: list[bytes] = []
            size = 0
            with self._room:
                self._queue_frees()
                has_ticket = False
                while self._unsent and not has_ticket and size < _MAX_UNSENT_BYTES // 4:
                    request, has_ticket = self._unsent.popleft()
                    parts.append(request)
                    size += len(request)
                self._unsent_bytes -= size
                self._room.notify_all()
            if parts:
                yield b"".join(parts)
            else:
                self._wake.get()
                while not self._wake.empty():
                    self._wake.get()

    def _receive(self) -> None:
        try:
            for reply in self._call:
                if reply.error.kind == wire.Error.LOST:
                    self._end(reply.error.message)
                self._replies.put(reply)
            self._end(f"the service at {self._address} has ended")
        except grpc.RpcError as error:
            error.__traceback__ = None  # the error is the call, which this cycle would keep
            self._end(self._describe(error))

    def _describe(self, error: Any) -> str:
        return f"the service at {self._address} is lost: {error.details()}"

    def _end(self, cause: str) -> None:
        with self._room:
            self._lost = self._lost or cause
            self._room.notify_all()
        self._wake.put(None)
        self._replies.put(None)

    def _loss(self) -> _errors.ServiceLost:
        self.loss_was_raised = True
        return _errors.ServiceLost(self._lost)

    def _next_reply(self, timeout: float | None = None) -> wire.Reply:
        reply = self._replies.get(timeout=timeout)
        if reply is None:
            self._replies.put(None)
            raise self._loss()
        self._next_yield = time.monotonic() + _YIELD_SECONDS  # a few steps then share a message
        return reply
