"""Progress and cancellation, shared between processes through a small mapped file."""

from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import numpy as np


class Board:
    """For each job, its frames so far and the share of it that is done."""

    def __init__(self, path: Path, jobs: int, mode: Any = "w+") -> None:
        self._arguments = path, jobs
        cells = np.asarray(np.memmap(path, np.float64, mode, shape=(2, jobs + 1)))
        self.frames, self.shares = cells[:, :-1]
        self._cancelled = cells[0, -1:]

    def __reduce__(self) -> tuple[Any, ...]:
        return Board, (*self._arguments, "r+")

    def report(self, job: int, done: int, expected: int) -> None:
        """Raises CancelledError once the run has been called off."""
        if self._cancelled[0]:
            raise CancelledError
        self.frames[job] = done
        self.shares[job] = min(done / expected, 0.99) if expected else 0

    def finish(self, job: int) -> None:
        self.shares[job] = 1

    def cancel(self) -> None:
        self._cancelled[0] = 1
