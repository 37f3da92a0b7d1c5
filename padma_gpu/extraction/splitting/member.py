"""What the leader and the helpers of a recording have in common."""

import hashlib
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from padma_gpu.extraction.splitting.parts import Split
from padma_gpu.face.following import STRETCH, Follower, Memory
from padma_gpu.face.sightings import Glimpse
from padma_gpu.face.tracking import Tracker
from padma_gpu.video.frames import Recording
from padma_gpu.video.pyav import PyAVRecording
from padma_gpu.video.ranges import Index, IrregularError, RangeRecording, index_of

RUN_UP = 2 * STRETCH
"""Frames before its part that a helper tracks, to learn who is in view."""
# Frames from a part's start, after which the next key frame ends it.
_SHORTEST, _LONGEST = 512, 2048


class Filed(NamedTuple):
    """A stretch that a helper has tracked and measured."""

    guesses: set[bytes]
    """The `summary` of each memory from which tracking gives just this."""
    followed: Follower
    glimpses: list[Glimpse]
    times: np.ndarray
    columns: list[dict[str, np.ndarray]]
    """Of each piece, with its descriptors."""


def summary(memory: Memory) -> bytes:
    """Equal only for memories that are the same to the last bit."""
    digest = hashlib.sha256(bytes([memory.settled]))
    for face in memory.faces:
        for numbers in (face.region, face.landmarks, face.details):
            digest.update(np.asarray(numbers).tobytes())
    return digest.digest()


def parts_of(index: Index, helpers: int) -> list[range]:
    """Whole stretches. Each begins so soon after a key frame that little is decoded twice."""
    frames, starts = len(index.stamps), [0]
    length = min(max(frames // (helpers + 1), _SHORTEST), _LONGEST)
    for key in index.keys.tolist():
        start = (key // STRETCH + 1) * STRETCH + RUN_UP
        if starts[-1] + length <= start <= frames - length // 4:
            starts.append(start)
    return [range(*ends) for ends in itertools.pairwise([*starts, frames])]


class Member:
    """`plain` is the tracker that would read the whole recording, and gives the settings."""

    def __init__(self, split: Split, plain: Tracker) -> None:
        assert isinstance(plain.recording, PyAVRecording)
        self.split, self._plain = split, plain
        self._path, self._threads = plain.recording.path, plain.recording.threads
        self.recording: Recording = plain.recording
        self._indexed: int | None = None
        self._current: Tracker | None = None
        self._index: Index

    @property
    def awaited(self) -> int | None:
        """As the tracker's. While the file is being indexed, it is how far that has come."""
        current = self._current
        return current.awaited if current else self._indexed

    def parts(self) -> list[range]:
        """Raises `IrregularError` if the recording cannot be split."""
        index = self.split.once("index", self._make_index)
        if index is None or len(parts := parts_of(index, self.split.helpers)) < 2:
            raise IrregularError
        self._index = index
        return parts

    def tracker(self, kind: Callable[..., Tracker], start: int, stop: int) -> Tracker:
        plain = self._plain
        recording = RangeRecording(self._path, self._threads, self._index, max(0, start - 1), stop)
        settings = plain.watcher.rule, plain.landmarker, plain.share, plain.texture
        self._current = kind(recording, plain.engine, *settings, start=start)
        return self._current

    def _make_index(self) -> Index | None:
        def tick(frames: int) -> None:
            self._indexed = frames

        try:
            tick(0)
            return index_of(self._path, tick)
        except IrregularError:
            return None
        finally:
            self._indexed = None
