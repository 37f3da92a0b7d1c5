"""Tracking a whole recording, many stretches at a time.

The result is defined by following the stretches one after another. To use many cores or a GPU,
each stretch is first run ahead of its turn, from a guess at what the stretches before it will have
shown. That only fills a table of answers: when its turn comes, the stretch is run again from the
true state, and whatever the table lacks is computed then. So neither batch size nor workers can
change a landmark.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.face.details import Details
from padma_gpu.face.flaws.evidence import Evidence, evidence_of
from padma_gpu.face.following import STRETCH, Follower, Piece, scheduled
from padma_gpu.face.measuring import measures_of
from padma_gpu.face.regions import Face, fan_region
from padma_gpu.face.requests import Engine, Request, Script
from padma_gpu.face.searching import Picture
from padma_gpu.face.sightings import Glimpse, Sighting
from padma_gpu.face.watching import Watcher
from padma_gpu.features.appearance import Texture
from padma_gpu.features.light import light_of
from padma_gpu.features.measures import EXPRESSIONS
from padma_gpu.video.frames import Frame, Recording
from padma_gpu.video.stillness import uneventful


@dataclass
class _Stretch:
    start: int
    length: int
    frames: list[Frame]
    uneventful: frozenset[int]
    answers: dict[Request, Any] = field(default_factory=dict)

    def unanswered(self, script: Script[Any]) -> Script[Any]:
        answer = None
        try:
            while True:
                request = script.send(answer)
                if request not in self.answers:
                    self.answers[request] = yield request
                answer = self.answers[request]
        except StopIteration as stop:
            return stop.value


class Digest(NamedTuple):
    """All that is kept of the mesh's details for one piece."""

    columns: dict[str, np.ndarray]
    """Its `measures` and `evidence`, and the `light` of its first frame alone."""
    glimpse: Glimpse


def digest(faces: list[Face], before: Face | None, size: tuple[int, int]) -> Digest:
    """It depends on its arguments alone, which are those of `evidence_of`."""
    measures, evidence = measures_of(faces), evidence_of(faces, before, size)
    glimpse = Glimpse.of(faces, measures[:, : len(EXPRESSIONS)], Evidence(*evidence.T))
    light = light_of(Details.gather([faces[0].details], "thumbnail")[0])[None]
    return Digest({"measures": measures, "evidence": evidence, "light": light}, glimpse)


class Measured(NamedTuple):
    """One face through consecutive frames of a stretch."""

    sighting: Sighting
    columns: dict[str, np.ndarray]
    """`confidence`, `landmarks` (frames, 68, 3), and `measures` in the order of `MEASURE_NAMES`,
    which are the mesh's even with FAN, as are the `tilt` in degrees and a `Digest`'s columns."""
    described: Future[dict[str, np.ndarray]] | None
    """Its `Texture.measure`, which is worked out while later stretches are tracked."""


class Tracked(NamedTuple):
    """One stretch."""

    time: np.ndarray
    faces: list[Measured]


class Tracker:
    """Yields each stretch as it is settled.

    With no `rule` for whom to follow, everyone is. `share` turns the engine's lookahead, in
    stretches, into this recording's. With a later `start`, the recording gives the frames from the
    one before that.
    """

    def __init__(
        self,
        recording: Recording,
        engine: Engine,
        rule: str | None = "largest",
        landmarker: str = "mesh",
        share: Callable[[int], int] = int,
        texture: Texture | None = None,
        start: int = 0,
    ) -> None:
        self.recording, self.engine, self.share, self._start = recording, engine, share, start
        self.landmarker, self.texture, self.watcher = landmarker, texture, Watcher(rule)
        self.awaited: int | None = None
        """The number of the frame that the decoder is being waited for, if it is."""
        self._ahead: deque[tuple[_Stretch, Future[Any]]] = deque()

    def __iter__(self) -> Iterator[Tracked]:
        source, start = self._decoded(), self._start
        before = [next(source)] if start else []
        while frames := list(itertools.islice(source, STRETCH)):
            while True:
                try:
                    staged = self.engine.stage(frames + before)
                    break
                except MemoryError:
                    if not self._ahead:
                        raise
                yield self._settle()
            quiet = uneventful(frames, scheduled(len(frames)))
            stretch = _Stretch(start, len(frames), staged, quiet)
            self._ahead.append((stretch, self._follow(stretch, guessing=bool(self._ahead))))
            start, before = start + len(frames), frames[-1:]
            limit = max(1, self.share(self.engine.lookahead(frames)))
            del frames, staged, stretch
            while self._ahead and (len(self._ahead) >= limit or self._ahead[0][1].done()):
                yield self._settle()
        while self._ahead:
            yield self._settle()

    def _decoded(self) -> Iterator[Frame]:
        self.awaited = 0
        for number, frame in enumerate(self.recording.frames(), 1):
            self.awaited = None
            yield frame
            self.awaited = number
        self.awaited = None

    def _follow(self, stretch: _Stretch, guessing: bool = False) -> Future[Any]:
        picture, watcher = Picture(self.recording.width, self.recording.height), self.watcher
        thorough = watcher.rule != "largest"
        rules = Follower(stretch.start, stretch.length, picture, watcher.memory, thorough, guessing)
        script = stretch.unanswered(rules.run(stretch.uneventful))
        try:
            first = next(script)
        except StopIteration as stop:
            done: Future[Any] = Future()
            done.set_result(stop.value)
            return done
        return self.engine.submit(stretch.frames, script, first)

    def _settle(self) -> Tracked:
        stretch, guess = self._ahead.popleft()
        guess.result()
        followed: Follower = self._follow(stretch).result()
        lasts, size = self.watcher.memory.faces, (self.recording.width, self.recording.height)
        befores = [None if p.continues is None else lasts[p.continues] for p in followed.pieces]
        digests = [digest(p.faces, b, size) for p, b in zip(followed.pieces, befores, strict=True)]
        owners = self.watcher.add(followed, [each.glimpse for each in digests])
        parts = zip(owners, followed.pieces, (each.columns for each in digests), strict=True)
        times = np.array([frame.time for frame in stretch.frames[: stretch.length]])
        return Tracked(times, [self._measure(stretch.frames, *part) for part in parts])

    def _measure(
        self, frames: list[Frame], sighting: Sighting, piece: Piece, known: dict[str, np.ndarray]
    ) -> Measured:
        frames, faces = frames[piece.first : piece.stop], piece.faces
        confidence = np.array([face.confidence for face in faces], np.float32)
        tilt = np.degrees([face.region.angle for face in faces])
        if self.landmarker == "fan":
            faces = self._ask_fan(frames, faces)
        landmarks = np.array([face.landmarks for face in faces]).reshape(-1, 68, 3)
        columns = {"confidence": confidence, "landmarks": landmarks, "tilt": tilt, **known}
        described = self.engine.describe(frames, landmarks, self.texture) if self.texture else None
        return Measured(sighting, columns, described)

    def _ask_fan(self, frames: list[Frame], faces: list[Face]) -> list[Face]:
        """The mesh has said where the face is, at a thousandth of FAN's cost."""

        def ask(frame: int, face: Face) -> Script[Face]:
            return (yield Request("fan", frame, fan_region(*face.box)))

        scripts = [ask(frame, face) for frame, face in enumerate(faces)]
        futures = [self.engine.submit(frames, script, next(script)) for script in scripts]
        return [future.result() for future in futures]
