"""Starts or finds a service, and speaks to the current one."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from ._connection import Connection, as_dict, current
from ._errors import ServiceLost
from .v1 import gridloom_pb2 as wire

_START_SECONDS = 120
_STOP_SECONDS = 15


def connect(connection_file: str | os.PathLike[str] | None = None) -> Connection:
    """Connects to a running service.

    The default is $GRIDLOOM_CONNECTION, then connection.json in the user's state directory.
    """

    path = Path(connection_file or os.environ.get("GRIDLOOM_CONNECTION") or _default_state_dir())
    return _open(path / "connection.json" if path.is_dir() else path)


def local(
    ranks: int = 1, device: str = "auto", state_dir: str | os.PathLike[str] | None = None
) -> Connection:
    """Starts a private service on this machine, which ends with the connection."""
    with contextlib.ExitStack() as stack:
        store = _default_state_dir() if state_dir is None else os.fspath(state_dir)
        if state_dir is None:
            state_dir = stack.enter_context(tempfile.TemporaryDirectory(prefix="gridloom-"))
        connection_file = Path(state_dir, "connection.json")
        earlier = _read_if_there(connection_file)
        log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
        command = ["gridloomd", f"--ranks={ranks}", f"--device={device}", "--exit-with-stdin"]
        try:
            # In a session of its own, so that Ctrl-C reaches the client alone.
            daemon = subprocess.Popen(
                [*command, f"--state-dir={os.fspath(state_dir)}", f"--store={store}"],
                stdin=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise ServiceLost(f"cannot run gridloomd; is it on PATH? ({error})") from None
        stack.callback(_stop, daemon)

        deadline = time.monotonic() + _START_SECONDS
        while _read_if_there(connection_file) in (None, earlier):
            if daemon.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise ServiceLost(f"the service did not start:\n{log.read()[:4000]}")
            time.sleep(0.005)
        cleanup = contextlib.ExitStack()
        connection = _open(connection_file, cleanup.close)
        cleanup.push(stack.pop_all())
        return connection


def sync() -> None:
    """Waits for all queued work, and raises the first failure that nothing has raised yet."""
    current().sync()


def cancel() -> None:
    """Stops the work queued so far. The next `sync` raises `Cancelled`, with the loop's step."""
    current().cancel()


def tune(
    fusion: str = "auto",
    *,
    depth: int = 0,
    thread_rows: int = 0,
    thread_columns: int = 0,
    warps: int = 0,
    rebalance: bool = False,
) -> None:
    """Overrides how later launches are fused, which changes no result. `tune()` resets all.

    `fusion` is auto, off or eager. `depth` is the steps of a loop per pass. The rest shapes a GPU's
    tiles. 0 leaves a number to the cost model. `rebalance` moves arrays to match measured speeds.
    """
    tuning = wire.Tuning(
        fusion=fusion,
        depth=depth,
        thread_rows=thread_rows,
        thread_columns=thread_columns,
        warps=warps,
        rebalance=rebalance,
    )
    current().ask(wire.Step(tune=tuning))


def status() -> dict[str, Any]:
    """The service's ranks, each with its host, pid, devices and memory."""
    return current().status()


def costs() -> dict[str, float]:
    """Waits for all queued work, and says where this connection's seconds and bytes have gone."""
    spent = as_dict(current().ask(wire.Step(costs=wire.Empty())).costs)
    del spent["queued"]
    return spent


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "gridloom")


def _open(path: Path, on_close: Callable[[], None] | None = None) -> Connection:
    try:
        text = path.read_text("utf-8-sig")
        target = json_format.Parse(text, wire.Connection(), ignore_unknown_fields=True)
    except OSError as error:
        raise ServiceLost(
            f"cannot read {path} ({error.strerror}); start a service with `gridloom up`, "
            "or use gridloom.local()"
        ) from None
    except (ValueError, json_format.ParseError):
        target = wire.Connection()
    if not target.address or not target.token:
        raise ServiceLost(f"{path} is not a connection file")
    return Connection(target, on_close)


def _read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _stop(daemon: subprocess.Popen[bytes]) -> None:
    try:
        daemon.communicate(timeout=_STOP_SECONDS)  # closes its input
    except subprocess.TimeoutExpired:
        daemon.terminate()
        daemon.wait()
