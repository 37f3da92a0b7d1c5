"""Room for unfinished files, which is cleared however its process ends.

A process holds a lock on its room. The system lets go of that when the process dies, which a
process's number does not tell: it lingers after a kill, and is given out again.
"""

import platform
import secrets
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_ABANDONED = 24 * 3600  # seconds with no write; another machine's lock may not be seen from here


class Scratch:
    """Make one, and `sweep`, only while holding the output folder's lock."""

    def __init__(self, parent: Path) -> None:
        self.path = parent / f"{_HOST}-{secrets.token_hex(6)}"
        self.path.mkdir(parents=True)
        self._alive = FileLock(self.path / "alive", thread_local=False)
        self._alive.acquire()

    def remove(self) -> None:
        self._alive.release()
        shutil.rmtree(self.path, ignore_errors=True)


def sweep(parent: Path) -> None:
    """Remove the rooms of dead processes."""
    for room in parent.iterdir():
        with suppress(OSError):  # among them, the timeout of a lock that is held
            if not room.name.startswith(_HOST):
                written = max(path.stat().st_mtime for path in (room, *room.rglob("*")))
                if time.time() - written < _ABANDONED:
                    continue
            with FileLock(room / "alive", timeout=0):
                pass
            shutil.rmtree(room)
