"""Tracking parts of a recording ahead of its leader."""

from dataclasses import replace
from typing import Any

import numpy as np

from padma_gpu.extraction.splitting.member import RUN_UP, Filed, Member, summary
from padma_gpu.face.following import STRETCH, Follower, Memory
from padma_gpu.face.sightings import Glimpse, Sighting
from padma_gpu.face.tracking import Measured, Tracked, Tracker
from padma_gpu.face.watching import Watcher


class _Guesser(Watcher):
    """It knows only its part. It leaves open whether someone who is alone is the subject."""

    latest: tuple[Follower, list[Glimpse]]

    def add(self, stretch: Follower, glimpses: list[Glimpse]) -> list[Sighting]:
        owners = super().add(stretch, glimpses)
        self.latest = stretch, glimpses
        if stretch.crowd <= 1:
            self.memory = replace(self.memory, settled=False)
        return owners


class _Scout(Tracker):
    """A tracker that notes what each stretch rests on."""

    watcher: _Guesser

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.watcher = _Guesser(self.watcher.rule)
        self.notes: list[Filed] = []
        """Still without their columns."""

    def _settle(self) -> Tracked:
        memory = self.watcher.memory
        if_subject = self._as_the_subjects(memory)
        tracked = super()._settle()
        followed, glimpses = self.watcher.latest
        guesses = {summary(memory)}
        if if_subject and _outline(if_subject) == _outline(followed):
            guesses.add(summary(if_subject.memory))
        self.notes.append(Filed(guesses, _lightened(followed), glimpses, tracked.time, []))
        return tracked

    def _as_the_subjects(self, memory: Memory) -> Follower | None:
        """The next stretch, if the one face in view were the subject. It needs no new answers."""
        if not self.watcher.rule or memory.settled or len(memory.faces) != 1:
            return None
        stretch, guess = self._ahead[0]
        guess.result()
        self.watcher.memory = replace(memory, settled=True)
        followed: Follower = self._follow(stretch).result()
        self.watcher.memory = memory
        return followed


def _outline(followed: Follower) -> object:
    """Two runs of a stretch share its table of answers, so equal faces are the same objects."""
    pieces = [vars(piece) | {"faces": list(map(id, piece.faces))} for piece in followed.pieces]
    return followed.crowd, pieces


def _lightened(followed: Follower) -> Follower:
    """With no more of its faces than a `Watcher` reads."""
    pieces = [replace(each, faces=each.faces[-1:] * len(each.faces)) for each in followed.pieces]
    return replace(followed, memory=Memory(), pieces=pieces)


class Helper(Member):
    def run(self) -> None:
        """Track one part after another, until none is left. The first is the leader's."""
        for part in self.split.claims(self.parts()[1:]):
            scout: Any = self.tracker(_Scout, part.start - RUN_UP, part.stop)
            stretches = list(scout)
            filed = [
                note._replace(columns=[_finished(each) for each in tracked.faces])
                for note, tracked in zip(scout.notes, stretches, strict=True)
            ]
            self.split.put(part.start, filed[RUN_UP // STRETCH :])


def _finished(measured: Measured) -> dict[str, np.ndarray]:
    return measured.columns | (measured.described.result() if measured.described else {})
