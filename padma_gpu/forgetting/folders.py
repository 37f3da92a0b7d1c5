"""The folders that the user named, outside which nothing is changed. No link is followed."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.files.sources import RECORD, SUPERSEDED
from padma_gpu.runs.origin import Origin
from padma_gpu.runs.record import Entry, entry_name, file_digest, read_entries

CACHES = (".folds", ".shards")
_SIGNS_OF_OUTPUT = {RECORD, *CACHES, "inputs.csv"}  # folders of early releases have no record


class Recorded(NamedTuple):
    """What an output folder's record says of one name."""

    folder: Path
    name: str
    entries: list[Entry]


class Folders:
    def __init__(
        self, named: Iterable[str | Path], searched: Callable[[Path], bool] = bool
    ) -> None:
        """Files and folders that are not `searched` are passed over."""
        self._searched = searched
        self.roots: list[Path] = []
        for folder in map(Path, named):
            if not folder.is_dir():
                raise InputError(f"{folder}: {'not a' if folder.exists() else 'no such'} folder")
            self.roots.append(folder.resolve())
        if not self.roots:
            raise InputError("name the folders that hold the study and its results")
        self.files: list[Path] = []
        self.links: list[Path] = []
        self.outputs: set[Path] = set()
        self.errors: list[str] = []
        for root in sorted(set(self.roots)):
            if not any(other in root.parents for other in self.roots):
                self._walk(root)
        self.digest = cache(file_digest)
        self._outputs_around = cache(self._find_outputs_around)

    def _walk(self, folder: Path) -> None:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            self.errors.append(f"{folder}: cannot be searched: {error.strerror}")
            return
        for entry in entries:
            if not self._searched(Path(entry.path)):
                continue
            if entry.name in _SIGNS_OF_OUTPUT:
                self.outputs.add(folder)
            if entry.is_symlink():
                self.links.append(Path(entry.path))
            elif entry.is_file():
                self.files.append(Path(entry.path))
            elif entry.is_dir() and entry.name not in (RECORD, *CACHES, ".git"):
                self._walk(Path(entry.path))

    def holds(self, path: Path) -> bool:
        """Whether this very file, or link, lies in one of them."""
        return any(map((path.parent.resolve() / path.name).is_relative_to, self.roots))

    def output_of(self, path: Path) -> Path:
        """The nearest output folder around a file, or else the file's own."""
        return next(iter(self._outputs_around(path.parent)), path.parent)

    def _find_outputs_around(self, folder: Path) -> list[Path]:
        return [each for each in (folder, *folder.parents) if each in self.outputs]

    def name_of(self, path: Path) -> tuple[str, ...]:
        """The parts of a file's name in its output folder, as they were before it was shelved."""
        parts = path.parts[len(self.output_of(path).parts) :]
        if parts[0] == SUPERSEDED and parts[1:]:
            return parts[2:] if parts[1].isdigit() and parts[2:] else parts[1:]
        return parts

    def within_root(self, path: Path) -> str:
        """A file's path from the outermost of the named folders."""
        return path.relative_to(min(filter(path.is_relative_to, self.roots))).as_posix()

    def is_result(self, path: Path) -> bool:
        """Whether a command wrote it. In a folder that has no record, any file may be one."""
        output = self.output_of(path)
        has_no_record = output in self.outputs and not (output / RECORD).exists()
        return has_no_record or path.suffix == ".safetensors" or self.recorded(path) is not None

    def recorded(self, path: Path) -> Recorded | None:
        for folder in self._outputs_around(path.parent):
            name = "/".join(path.parts[len(folder.parts) :])
            if entries := read_entries(folder / RECORD / entry_name(name)):
                return Recorded(folder, name, entries)
        return None

    def origin(self, path: Path, edited: bool = False) -> Origin | None:
        """What a file was made from, if it is as we wrote it or, with `edited`, once was."""
        if not (recorded := self.recorded(path)):
            return None
        if edited and len(recorded.entries) == 1:  # so the file need not be read
            return recorded.entries[0].origin
        for entry in recorded.entries:
            if path.is_file() and self.digest(path) in entry.digests:
                return entry.origin
        return recorded.entries[0].origin if edited else None

    @staticmethod
    def shown(path: Path) -> str:
        """As short as it can be typed from here."""
        here = Path.cwd()
        return str(path.relative_to(here) if path.is_relative_to(here) else path)
