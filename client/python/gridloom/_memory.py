"""How much a download may take."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ._errors import OutOfMemory


def check_room(size: int) -> None:
    import psutil  # which few programs come to need

    room = min([psutil.virtual_memory().available, *_control_group_limits()])
    if size > room:
        raise OutOfMemory(
            f"this download takes {size / 2**30:.1f} GiB, the client has {room / 2**30:.1f} GiB: "
            "fetch a part of the array, or use gridloom.save"
        )


def _control_group_limits() -> list[int]:
    limits = []
    with contextlib.suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        for group in (Path(own), *Path(own).parents):
            with contextlib.suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", group, "memory.max").read_text()))
    return limits
