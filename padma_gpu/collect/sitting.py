"""One person's way through the clips. The study table says how far they are."""

import itertools
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from padma_gpu.collect.checking import Fault
from padma_gpu.collect.consent import CONSENTS, Consent
from padma_gpu.collect.copies import Copies
from padma_gpu.collect.stimuli import Stimulus
from padma_gpu.collect.table import (
    PROBLEM,
    VIEWING,
    add_to_log,
    as_cell,
    now,
    read_table,
    write_row,
)
from padma_gpu.errors import InputError, PadmaError
from padma_gpu.files.answers import STUDY, path_key
from padma_gpu.files.atomic import naming_failures
from padma_gpu.files.editing import locked, rewrite, write_through
from padma_gpu.files.names import recordings_name
from padma_gpu.files.sources import RECORDINGS, SUPERSEDED, VIDEOS, digest
from padma_gpu.forgetting.command import Forgotten, carry_out
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.survey import Survey
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.video.pyav import PyAVRecording

CHANGES = "changes.csv"
_OURS = {STUDY, CHANGES, f"{CONSENTS}.csv", RECORDINGS, SUPERSEDED}
_MATROSKA = b"\x1a\x45\xdf\xa3"


class NotAVideoError(InputError):
    """An upload is not what a browser records."""


class WithdrawnError(Exception):
    """Something arrived after the person withdrew."""


class Saved(NamedTuple):
    """A row of the study."""

    number: int
    cells: dict[str, str]

    @property
    def problem(self) -> str:
        return self.cells.get(PROBLEM, "")

    @property
    def viewing(self) -> int:
        return int(text) if (text := self.cells.get(VIEWING, "")).isdecimal() else 1


class Sitting:
    def __init__(self, folder: OutputFolder, subject: str, stimuli: Iterable[Stimulus]) -> None:
        out, self._output = folder.path, folder
        self.out, self.subject, self.study = out, subject, out / STUDY
        self.folder = out / RECORDINGS / recordings_name(subject)
        self._shelf = out / SUPERSEDED / RECORDINGS / self.folder.name
        self.key = digest(repr((os.path.realpath(out), subject)))[:16]
        """The same after a restart, but not for another person or study."""
        self.clips = {digest(repr((self.key, s.name, s.repeat)))[:16]: s for s in stimuli}
        """By ids that tell the person nothing, and that another sitting's page does not have."""
        self.rest = digest(repr((self.key, "rest")))[:16]
        """The id of the resting recording, which is saved like a clip's."""
        self._turn, self._withdrawn = threading.Lock(), False
        self._copies = Copies(self.study, folder.scratch)
        self.warnings: list[str] = []
        """Each has been logged."""

    def mend(self) -> None:
        """Put back what a spreadsheet has dropped from the study."""
        if self.study.exists():
            with self._turn, locked(self.study):
                self._put_back()

    def saved(self) -> dict[str, Saved]:
        """The row of each clip that has one, in order, after that of the rest."""
        rows = defaultdict(list)
        for number, cells in read_table(self.study).rows:
            if as_cell(cells["subject"]) == self.subject:
                rows[as_cell(cells.get("stimulus", ""))].append(Saved(number, cells))
        resting = [row for row in rows[""] if row.cells.get("baseline", "").casefold() == "yes"]
        return ({self.rest: resting[0]} if resting else {}) | {
            clip: rows[stimulus.name][stimulus.repeat]
            for clip, stimulus in self.clips.items()
            if stimulus.repeat < len(rows[stimulus.name])
        }

    def unanswered(self) -> list[str]:
        """The clips that have no row, in order."""
        saved = self.saved()
        return [clip for clip in self.clips if clip not in saved]

    def name_of(self, clip: str) -> str:
        return "the resting face" if clip == self.rest else self.clips[clip].name

    def strays(self) -> list[Path]:
        """This person's recordings that no row names."""
        listed = self._listed()
        videos = sorted(path for path in self.folder.glob("*") if path.suffix in VIDEOS)
        return [path for path in videos if self._cell(path).casefold() not in listed]

    def agree(self, consent: Consent) -> None:
        text = self.out / CONSENTS / f"{consent.digest[:12]}.txt"
        row = {"subject": self.subject, "agreed": now(), "text": self._cell(text)}
        with self._writing():
            rewrite(text, consent.text, self._output.scratch)
            log = self.out / f"{CONSENTS}.csv"
            add_to_log(log, row | {"sha256": consent.digest}, self._output.scratch)

    def save(
        self,
        clip: str,
        answer: Mapping[str, str],
        viewing: int,
        chunks: Iterable[bytes],
        check: Callable[[Path], Fault | None],
    ) -> tuple[Path, Fault | None] | None:
        """Keep a recording and its row, or neither. Returns None if that viewing has a row.

        A later viewing takes the row of one that had a problem.
        """
        with self._output.draft(self._cell(self.folder)) as draft:
            write_through(draft, chunks)
            try:
                suffix, fault = _suffix_of(draft), check(draft)
            except InputError as error:
                raise NotAVideoError(str(error).removeprefix(f"{draft}: ")) from error
            with self._writing():
                old = self.saved().get(clip)
                if old and (viewing <= old.viewing or not old.problem):
                    return None
                self.folder.mkdir(parents=True, exist_ok=True)
                path = draft.replace(self._free_name(clip, suffix))
                try:
                    self._put_row(clip, path, answer, fault, old)
                except PadmaError:
                    path.unlink()  # the page still holds it, and will send it again
                    raise
                if old and (first := self._recording_of(old)):
                    self._shelf.mkdir(parents=True, exist_ok=True)
                    first.rename(self._shelf / first.name)
        return path, fault

    def correct(self, clip: str, answer: Mapping[str, str]) -> bool:
        """Change a saved answer. Returns whether it was different."""
        with self._writing():
            old = self.saved().get(clip)
            return old is not None and self._amend(old, answer, old.cells["path"], "corrected")

    def withdraw(self) -> Forgotten:
        """Remove what was recorded here. The folder may also hold another study with their name."""
        with self._turn:
            self._withdrawn = True
        with suppress(PadmaError):  # the survey reports a table that cannot be read
            self.mend()
        out = self.out.resolve()
        linked = [path for path in (out / RECORDINGS, self.folder) if path.is_symlink()]
        folders = Folders([out, *linked], lambda path: path.parent != out or path.name in _OURS)
        return carry_out(Survey(self.subject, folders))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._turn, locked(self.study), naming_failures(self.folder):
            if self._withdrawn:
                raise WithdrawnError
            self._put_back()
            yield

    def _put_back(self) -> None:
        if count := self._copies.put_back():
            self.warnings.append(
                f"{self.study}: {count} row(s) were lost or undone, as when a spreadsheet saves an "
                "older copy, and have been put back. To be rid of a row, move or delete its "
                "recording too."
            )
            logging.getLogger("padma_gpu").warning(self.warnings[-1])

    def _put_row(
        self,
        clip: str,
        path: Path,
        answer: Mapping[str, str],
        fault: Fault | None,
        old: Saved | None,
    ) -> None:
        row = {"path": self._cell(path), "affect": "", **answer, "recorded": now()}
        row |= {PROBLEM: str(fault or "")} if fault or old else {}
        if old:
            first = self._recording_of(old)
            kept = self._cell(self._shelf / first.name) if first else old.cells["path"]
            self._amend(old, row | {VIEWING: str(old.viewing + 1)}, kept, "recorded again")
            return
        if clip == self.rest:
            row |= {"subject": self.subject, "baseline": "yes"}
        else:
            stimulus = self.clips[clip]
            row |= {"subject": self.subject, "stimulus": stimulus.name, **stimulus.extra}
        self._copies.add(row)
        write_row(self.study, row, self._output.scratch)

    def _amend(self, old: Saved, cells: Mapping[str, str], path: str, reason: str) -> bool:
        """The change goes on record first, so that a crash cannot hide it."""
        before = {title: old.cells.get(title.casefold(), "") for title in cells}
        changed = {title: text for title, text in cells.items() if text != before[title]}
        common = {"subject": self.subject, "changed": now(), "reason": reason}
        common |= {"stimulus": old.cells.get("stimulus", ""), "path": path}
        for title, text in changed.items():
            line = common | {"column": title, "before": before[title], "after": text}
            add_to_log(self.out / CHANGES, line, self._output.scratch)
        if changed:
            self._copies.change(old.cells["path"], {t: before[t] for t in changed}, changed)
            write_row(self.study, changed, self._output.scratch, old.number)
        return bool(changed)

    def _recording_of(self, row: Saved) -> Path | None:
        """Only a file that we recorded may be moved."""
        path = self.out / row.cells["path"]
        is_free = not (self._shelf / path.name).exists()
        return path if path.parent == self.folder and path.is_file() and is_free else None

    def _cell(self, path: Path) -> str:
        return path.relative_to(self.out).as_posix()

    def _listed(self) -> set[str]:
        rows = read_table(self.study).rows
        return {path_key(cells["path"]) for _, cells in rows}

    def _free_name(self, clip: str, suffix: str) -> Path:
        """The first number that no file and no row has, whatever its suffix."""
        files = [*self.folder.iterdir(), *self._shelf.glob("*")]
        taken = self._listed() | {self._cell(self.folder / path.name).casefold() for path in files}
        stems = {name.rpartition(".")[0] for name in taken}
        endings: Iterable[str] = (f"{n:02}" for n in itertools.count(1))
        if clip == self.rest:
            endings = itertools.chain(["rest"], (f"rest-{n}" for n in itertools.count(2)))
        names = (self.folder / f"{self.folder.name}-{ending}" for ending in endings)
        return Path(f"{next(n for n in names if self._cell(n).casefold() not in stems)}{suffix}")


def _suffix_of(path: Path) -> str:
    """Whether a recording is WebM or MP4. No other format gets as far as the decoder."""
    with path.open("rb") as file:
        head = file.read(8)
    if head[:4] != _MATROSKA and head[4:] != b"ftyp":
        raise InputError("it is not a WebM or MP4 video")
    next(PyAVRecording(path).frames())
    return ".webm" if head[:4] == _MATROSKA else ".mp4"
