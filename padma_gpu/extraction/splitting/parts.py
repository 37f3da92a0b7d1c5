"""The parts of a recording, and the scratch folder through which processes share them out."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from padma_gpu.files.atomic import atomic

_POLL = 0.01  # seconds


@dataclass(frozen=True)
class Split:
    """Parts are named by their first frame. Whoever works on one holds its lock.

    The locks only keep work from being done twice: a part's file appears whole, or not at all.
    """

    folder: Path
    helpers: int

    def once(self, name: str, make: Callable[[], Any]) -> Any:
        """The first process to ask makes the value, and the others wait for it."""
        with self._lock(name).acquire(poll_interval=_POLL):
            if not (self.folder / name).exists():
                self.put(name, make())
        return pickle.loads((self.folder / name).read_bytes())

    def put(self, name: object, value: object) -> None:
        with atomic(self.folder / str(name)) as scratch:
            scratch.write_bytes(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def claims(self, parts: list[range]) -> Iterator[range]:
        """For a helper: each part that nobody has begun. It is held until the next is asked for."""
        for part in parts:
            if (self.folder / "ended").exists():
                return
            if self._taken(part).exists():
                continue
            with suppress(Timeout, FileExistsError), self._lock(part.start).acquire(timeout=0):
                self._taken(part).touch(exist_ok=False)
                yield part

    def collect(self, part: range) -> Any:
        """For the leader: what a helper has made of it, or None. One at work is waited for."""
        path = self.folder / str(part.start)
        with self._lock(part.start).acquire(poll_interval=_POLL):
            self._taken(part).touch()
        if not path.exists():
            return None
        value = pickle.loads(path.read_bytes())
        path.unlink()
        return value

    def close(self) -> None:
        """No more help is wanted."""
        with suppress(OSError):
            (self.folder / "ended").touch()

    def _lock(self, name: object) -> FileLock:
        return FileLock(self.folder / f"{name}.lock")

    def _taken(self, part: range) -> Path:
        return self.folder / f"{part.start}.taken"
