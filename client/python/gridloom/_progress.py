"""A tqdm bar that appears once work has taken a while."""

from __future__ import annotations

import time
from typing import Any

_PATIENCE_SECONDS = 1


class Bar:
    """It shows on a terminal and in a notebook."""

    def __init__(self, what: str, unit: str) -> None:
        self.done = 0
        self._what, self._unit = what, unit
        self._start = time.monotonic()
        self._bar: Any = None

    def show(self, done: int, total: int) -> None:
        self.done = done
        if self._bar is None and time.monotonic() - self._start > _PATIENCE_SECONDS:
            from tqdm.auto import tqdm  # which takes longer to import than most work to run

            self._bar = tqdm(
                desc=self._what,
                unit=self._unit,
                unit_scale=True,
                initial=done,
                total=total,
                leave=False,
                disable=None,
            )
        if self._bar is not None:
            self._bar.total = total
            self._bar.update(done - self._bar.n)

    def __enter__(self) -> Bar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
