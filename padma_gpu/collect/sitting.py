"""One person's way through the clips. The study table is the only record of how far they are."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from padma_gpu.collect.stimuli import Stimulus
from padma_gpu.collect.table import append_row, as_cell, locked, read_table, write_through
from padma_gpu.errors import InputError, PadmaError
from padma_gpu.files.atomic import atomic
from padma_gpu.files.names import SUFFIX, model_names
from padma_gpu.files.sources import VIDEOS, digest
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.video.pyav import PyAVRecording

STUDY, RECORDINGS = "study.csv", "recordings"
_MATROSKA = b"\x1a\x45\xdf\xa3"


class NotAVideoError(InputError):
    """An upload is not what a browser records."""


class _AnsweredError(Exception):
    """Unwinds the saving of a second answer to one clip."""


class Sitting:
    def __init__(self, folder: OutputFolder, subject: str, stimuli: Iterable[Stimulus]) -> None:
        out, self._scratch = folder.path, folder.scratch
        self.out, self.subject, self.study = out, subject, out / STUDY
        self.folder = out / RECORDINGS / model_names([subject])[subject].removesuffix(SUFFIX)
        self.key = digest(repr((os.path.realpath(out), subject)))[:16]
        """The same after a restart, but not for another person or study."""
        self.clips = {digest(repr((self.key, s.name, s.repeat)))[:16]: s for s in stimuli}
        """By ids that tell the person nothing, and that another sitting's page does not have."""

    def unanswered(self) -> list[str]:
        """The clips that have no row, in order."""
        answers = Counter(
            as_cell(cells.get("stimulus", ""))
            for _, cells in read_table(self.study).rows
            if as_cell(cells["subject"]) == self.subject
        )
        return [clip for clip, s in self.clips.items() if s.repeat >= answers[s.name]]

    def strays(self) -> list[Path]:
        """This person's recordings that no row names."""
        listed = self._listed()
        videos = sorted(path for path in self.folder.glob("*") if path.suffix in VIDEOS)
        return [path for path in videos if self._cell(path).casefold() not in listed]

    def save(self, clip: str, affect: str, chunks: Iterable[bytes]) -> Path | None:
        """Keep a recording and its row, or neither. Returns None if the clip has an answer."""
        stimulus = self.clips[clip]
        with suppress(_AnsweredError), ExitStack() as held:
            with atomic(self.folder / self.folder.name, lambda: path, self._scratch) as scratch:
                write_through(scratch, chunks)
                suffix = _suffix_of(scratch)
                held.enter_context(locked(self.study))
                if clip not in self.unanswered():
                    raise _AnsweredError
                path: Path = self._free_name(suffix)
            row = {"path": self._cell(path), "subject": self.subject, "affect": affect}
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            row |= {"stimulus": stimulus.name, "recorded": now, **stimulus.extra}
            try:
                append_row(self.study, row, self._scratch)
            except PadmaError:
                path.unlink()  # the page still holds it, and will send it again
                raise
            return path
        return None

    def _cell(self, path: Path) -> str:
        return path.relative_to(self.out).as_posix()

    def _listed(self) -> set[str]:
        rows = read_table(self.study).rows
        return {cells["path"].replace("\\", "/").casefold() for _, cells in rows}

    def _free_name(self, suffix: str) -> Path:
        """The first number that no file and no row has, whatever its suffix."""
        taken = self._listed() | {self._cell(path).casefold() for path in self.folder.iterdir()}
        stems = {name.rpartition(".")[0] for name in taken}
        names = (self.folder / f"{self.folder.name}-{n:02}" for n in itertools.count(1))
        return Path(f"{next(n for n in names if self._cell(n).casefold() not in stems)}{suffix}")


def _suffix_of(path: Path) -> str:
    """Whether a recording is WebM or MP4. No other format gets as far as the decoder."""
    with path.open("rb") as file:
        head = file.read(8)
    if head[:4] != _MATROSKA and head[4:] != b"ftyp":
        raise NotAVideoError("it is not a WebM or MP4 video")
    try:
        next(PyAVRecording(path).frames())
    except InputError as error:
        raise NotAVideoError(str(error).removeprefix(f"{path}: ")) from error
    return ".webm" if head[:4] == _MATROSKA else ".mp4"
