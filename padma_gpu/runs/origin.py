"""What a file was made from, and whether a newer one may take its place."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from padma_gpu.files.sources import digest
from padma_gpu.files.study import Row


class Basis(NamedTuple):
    """A file that results were computed from: a track, or a video that they show."""

    content: str
    """The same for the same recording, wherever it lies."""
    stamp: str
    """Its size, time and path."""

    @classmethod
    def of(cls, path: Path, content: str | None) -> "Basis":
        """Where the `content` is unknown, the stamp stands for it."""
        stamp = _stamp(os.path.abspath(path))  # noqa: PTH100 (thousands are taken in a rerun)
        return cls(content or short_digest(stamp), stamp)


@dataclass(frozen=True)
class Origin:
    """With no fields, it is that of a log, which the next one always replaces."""

    command: str = ""
    tables: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    """Digests of the tables' places, of the people, and of each row's frames and label."""
    bases: dict[str, str] = field(default_factory=dict)
    """Each `Basis`, as its stamp by its content."""

    @classmethod
    def of(cls, command: str, tables: list[str], bases: dict[Row, Basis]) -> "Origin":
        rows = {
            short_digest(basis.content, row.source.face, row.span, row.subject, row.label)
            for row, basis in bases.items()
        }
        subjects = sorted(map(short_digest, {row.subject for row in bases}))
        return cls(command, tables, subjects, sorted(rows), dict(bases.values()))

    def showing(self, videos: Iterable[Basis]) -> "Origin":
        """Of a file with pictures from these videos, which their tracks could not give again."""
        return replace(self, bases=self.bases | {f"video {v.content}": v.stamp for v in videos})

    @property
    def contents(self) -> set[str]:
        """Of the recordings behind it."""
        return {content.removeprefix("video ") for content in self.bases}

    def without(self, names: set[str], is_theirs: Callable[[str], bool]) -> "Origin":
        """Less one person, given as their names' digests and a test of a content or path."""
        subjects = [each for each in self.subjects if each not in names]
        bases = {
            content: stamp
            for content, stamp in self.bases.items()
            if not is_theirs(content.removeprefix("video ")) and not is_theirs(_path_in(stamp))
        }
        if self.bases and not bases and self.subjects:
            return replace(self, subjects=subjects, rows=[], bases={})
        # A track, an export or an overlay has its recording's content for its one row.
        rows = [row for row in self.rows if self.subjects or not is_theirs(row)]
        return replace(self, subjects=subjects, rows=rows, bases=bases)

    def shares_recordings(self, other: "Origin") -> bool:
        return not self.bases.keys().isdisjoint(other.bases)

    def continues(self, old: "Origin") -> bool:
        """Whether this is the same work again: with rows added, or from the same table edited."""
        if self.command != old.command:
            return False
        same_table = bool(self.tables) and self.tables == old.tables and self.shares_recordings(old)
        return same_table or set(old.rows) <= set(self.rows)

    def can_remake(self, old: "Origin") -> bool:
        """Whether all that the old file was computed from is still there."""
        dropped = (stamp for content, stamp in old.bases.items() if content not in self.bases)
        return all(_stamp(_path_in(stamp)) == stamp for stamp in dropped)


def table_places(tables: Iterable[Path], folder: Path) -> list[str]:
    """As seen from the output folder, so that the two can be moved together."""
    places = []
    for table in tables:
        try:
            place = os.path.relpath(table.resolve(), folder.resolve())
        except ValueError:  # on another drive
            place = str(table.resolve())
        places.append(short_digest(place))
    return sorted(places)


def short_digest(*parts: object) -> str:
    return digest("\n".join(map(str, parts)))[:16]


def _path_in(stamp: str) -> str:
    return stamp.split(" ", 2)[2]


def _stamp(path: str) -> str:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return f"absent now {path}"
    return f"{stat.st_size} {stat.st_mtime_ns} {path}"
