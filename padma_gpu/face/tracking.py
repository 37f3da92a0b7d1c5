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

from padma_gpu.face.flaws.evidence import evidence_of
from padma_gpu.face.following import STRETCH, Follower, Memory
from padma_gpu.face.measuring import measures_of
from padma_gpu.face.regions import Face, fan_region
from padma_gpu.face.requests import Engine, Request, Script
from padma_gpu.features.appearance import Texture
from padma_gpu.video.frames import Frame, Recording


@dataclass
class _Stretch:
    start: int
    length: int
    frames: list[Frame]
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


class Tracked(NamedTuple):
    """One stretch. Measurements are NaN where there is no face."""

    time: np.ndarray
    confidence: np.ndarray
    landmarks: np.ndarray
    """(frames, 68, 3)."""
    measures: np.ndarray
    """(frames, measures) in the order of `MEASURE_NAMES`. They are the mesh's, even with FAN."""
    evidence: np.ndarray
    """(frames, columns) that flaws are judged by."""
    described: Future[dict[str, np.ndarray]] | None
    """Its `Texture.measure`, which is worked out while later stretches are tracked."""


class Tracker:
    """Yields each stretch as it is settled.

    `share` turns the engine's lookahead, in stretches, into this recording's.
    """

    def __init__(
        self,
        recording: Recording,
        engine: Engine,
        rule: str = "largest",
        landmarker: str = "mesh",
        share: Callable[[int], int] = int,
        texture: Texture | None = None,
    ) -> None:
        self.recording, self.engine, self.share = recording, engine, share
        self.rule, self.landmarker, self.texture = rule, landmarker, texture
        self.memory = Memory()
        self.awaited: int | None = None
        """The number of the frame that the decoder is being waited for, if it is."""
        self._last_face: Face | None = None
        self._ahead: deque[tuple[_Stretch, Future[Any]]] = deque()

    def __iter__(self) -> Iterator[Tracked]:
        source, start = self._decoded(), 0
        before: list[Frame] = []
        while frames := list(itertools.islice(source, STRETCH)):
            while True:
                try:
                    staged = self.engine.stage(frames + before)
                    break
                except MemoryError:
                    if not self._ahead:
                        raise
                yield self._settle()
            stretch = _Stretch(start, len(frames), staged)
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
        size = (self.recording.width, self.recording.height)
        rules = Follower(stretch.start, stretch.length, size, self.rule, self.memory, guessing)
        script = stretch.unanswered(rules.run())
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
        faces, self.memory = self._follow(stretch).result()
        measures = measures_of(faces)
        size = self.recording.width, self.recording.height
        evidence, self._last_face = evidence_of(faces, self._last_face, size), faces[-1]
        if self.landmarker == "fan":
            faces = self._measure_with_fan(stretch.frames, faces)
        confidence = np.array([face.confidence if face else np.nan for face in faces], np.float32)
        nobody = np.full(68 * 3, np.nan, np.float32)
        landmarks = np.array([face.landmarks if face else nobody for face in faces])
        times = np.array([frame.time for frame in stretch.frames[: stretch.length]])
        landmarks = landmarks.reshape(-1, 68, 3)
        if self.texture is None:
            return Tracked(times, confidence, landmarks, measures, evidence, None)
        described = self.engine.describe(stretch.frames, landmarks, self.texture)
        return Tracked(times, confidence, landmarks, measures, evidence, described)

    def _measure_with_fan(self, frames: list[Frame], faces: list[Face | None]) -> list[Face | None]:
        """The mesh has said where the face is, at a thousandth of FAN's cost."""

        def measure(frame: int, face: Face) -> Script[Face]:
            fan = yield Request("fan", frame, fan_region(*face.box))
            return face._replace(landmarks=fan.landmarks)

        scripts = {frame: measure(frame, face) for frame, face in enumerate(faces) if face}
        futures = {n: self.engine.submit(frames, each, next(each)) for n, each in scripts.items()}
        return [futures[n].result() if face else None for n, face in enumerate(faces)]
