"""The one owner of an output folder, which every command writes through.

It replaces a file only if it wrote it, nobody has changed it, and it can be made again. Any other
is kept under a new name, which the user is told.
"""

import hashlib
import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock

from padma_gpu.errors import InputError, OutputError
from padma_gpu.files.atomic import atomic, naming_failures, rename
from padma_gpu.files.sources import RECORD, SUPERSEDED
from padma_gpu.runs.origin import Origin
from padma_gpu.runs.record import Entry, entry_name, file_digest, pack_entries, read_entry
from padma_gpu.runs.scratch import Scratch, sweep

_PATIENCE = 600  # seconds to wait for another run's turn


class OutputFolder:
    """Threads and processes may share one. `tell` is given a message for each file that is kept."""

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self.path, self.record, self._tell = path, path / RECORD, tell
        self._turn = threading.RLock()
        self._lock = FileLock(self.record / "lock", _PATIENCE, thread_local=False)
        self._scratch: Scratch | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Clear this run's unfinished files, and those of any that was killed."""
        if self._scratch:
            self._scratch.remove()
            self._scratch = None
        with suppress(OSError):
            if any((self.record / "scratch").iterdir()):
                with self.locked():
                    sweep(self.record / "scratch")

    def prepare(self, names: Iterable[str] = (), inputs: Iterable[str] = ()) -> None:
        """Find out before the work that it can be written, and that no input is among `names`.

        `inputs` are real paths.
        """
        real, root = set(inputs), os.path.realpath(self.path)
        folded = {path.casefold(): path for path in real}  # as on Windows and macOS
        for name in ("inputs.csv", *names):
            result = os.path.normpath(f"{root}/{name}")
            if result in real or _same_file(result, folded.get(result.casefold())):
                raise InputError(
                    f"{self.path / name}: a result would replace this input; choose another -o"
                )
        if self.path.is_file():
            raise OutputError(f"{self.path}: cannot be written: it is a file, not a folder")
        with naming_failures(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()

    def origin_of(self, name: str) -> Origin | None:
        """None unless the file is as we wrote it."""
        with suppress(OSError):
            if entry := read_entry(self.record, name, [file_digest(self.path / name)]):
                return entry.origin
        return None

    def concerns(self, study: Origin, name: str) -> bool:
        """Whether a file was made from any of a study's recordings, or may have been."""
        origin = self.origin_of(name)
        return origin is None or origin.shares_recordings(study)

    def write(self, name: str, data: bytes, origin: Origin, shelve: bool = False) -> Path:
        """See `commit`."""
        with suppress(OSError):  # what a rerun mostly finds
            if (self.path / name).read_bytes() == data:
                entry = read_entry(self.record, name, [hashlib.sha256(data).hexdigest()])
                if entry and entry.origin == origin:
                    return self.path / name
        with self.staged(name, origin, shelve) as draft:
            draft.write_bytes(data)
        return self.path / name

    @contextmanager
    def staged(self, name: str, origin: Origin, shelve: bool = False) -> Iterator[Path]:
        """Yield a path to write at, which is committed if the block ends without an error."""
        with self.draft(name) as draft:
            yield draft
            self.commit([name], [draft], origin, shelve)

    @contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """Yield a path in an empty folder that is removed afterwards. Errors speak of `name`."""
        with naming_failures(self.path / name):
            room = Path(tempfile.mkdtemp(dir=self.scratch()))
            try:
                yield room / f"draft{Path(name).suffix}"
            finally:
                shutil.rmtree(room, ignore_errors=True)

    def commit(
        self, names: Sequence[str], drafts: Sequence[Path], origin: Origin, shelve: bool = False
    ) -> None:
        """Put finished files in place. The first is the main one, and those after it go with it.

        What is in the way and may not be replaced gets a number, as in `segments.1.csv`. With
        `shelve` it goes under `superseded/` instead, where no command will take it for an input.
        """
        with self.locked():
            new = Entry([file_digest(draft) for draft in drafts if draft.exists()], origin)
            digests = self._digests(names)
            old = read_entry(self.record, names[0], digests) if digests else None
            if not set(digests) <= set(new.digests) and (why := self._worth(names[0], old, origin)):
                self.keep(names, why, shelve)
                old = None
            self.save_note(entry_name(names[0]), pack_entries([new, old] if old else [new]))
            # The main file comes last, so that it never speaks of one that is still to come.
            for name, draft in reversed(list(zip(names, drafts, strict=True))):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                if draft.exists():
                    rename(draft, self.path / name)
                else:
                    (self.path / name).unlink(missing_ok=True)

    def keep(self, names: Sequence[str], why: str, shelve: bool) -> None:
        """Move files out of the way, to the first names that are free or that hold the same."""
        with naming_failures(self.path / names[0]), self.locked():
            present = {name: d for name in names for d in self._digests([name])}
            entry = read_entry(self.record, names[0], list(present.values()))
            for number in itertools.count(1):
                aside = {name: kept_name(name, number, shelve) for name in names}
                if all(self._free(aside[name], present.get(name)) for name in names):
                    break
            if entry:
                self.save_note(entry_name(aside[names[0]]), pack_entries([entry]))
            for name in present:
                (self.path / aside[name]).parent.mkdir(parents=True, exist_ok=True)
                rename(self.path / name, self.path / aside[name])
            for name in list(present)[:1]:
                self._tell(f"{self.path / name} {why}, and is now {self.path / aside[name]}")

    def save_note(self, name: str, data: bytes) -> None:
        """Write a file of the record."""
        self.save_cache(f"{RECORD}/{name}", data)

    def save_cache(self, name: str, data: bytes) -> None:
        """Write a hidden file that is ours alone, and so needs no record."""
        with atomic(self.path / name, within=self.scratch) as scratch:
            scratch.write_bytes(data)

    def scratch(self) -> Path:
        """A folder for this run's unfinished files."""
        with self._turn:
            if self._scratch is None:
                with self.locked():
                    self._scratch = Scratch(self.record / "scratch")
                    sweep(self.record / "scratch")
            return self._scratch.path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from changing the folder. It may be nested."""
        with self._turn:
            self.record.mkdir(parents=True, exist_ok=True)
            with self._lock.acquire(poll_interval=0.005):
                yield

    def _digests(self, names: Sequence[str]) -> list[str]:
        return [file_digest(self.path / name) for name in names if (self.path / name).exists()]

    def _free(self, name: str, digest: str | None) -> bool:
        path = self.path / name
        return not os.path.lexists(path) or (path.is_file() and file_digest(path) == digest)

    def _worth(self, name: str, old: Entry | None, origin: Origin) -> str:
        """Why the file that is there must be kept, if it must."""
        if old is None:
            known = (self.record / entry_name(name)).exists()
            return "had been edited" if known else "was not in this folder's record"
        if not origin.continues(old.origin):
            return "was made from other inputs"
        return "" if origin.can_remake(old.origin) else "was made from files that are gone"


def _same_file(path: str, other: str | None) -> bool:
    with suppress(OSError):
        return other is not None and Path(path).samefile(other)
    return False


def kept_name(name: str, number: int, shelve: bool) -> str:
    """
    >>> kept_name("a/b.mp4.eaf", 1, False), kept_name("ana.padma", 2, True)
    ('a/b.mp4.1.eaf', 'superseded/2/ana.padma')
    """
    if shelve:
        return f"{SUPERSEDED}/{name}" if number == 1 else f"{SUPERSEDED}/{number}/{name}"
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    return f"{stem}.{number}{suffix}"
