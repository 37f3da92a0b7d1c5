"""Decoding some of a video's frames, exactly as a reading of the whole would give them.

That is possible only in a regular file, in which each packet is one sound frame. Every frame is
checked against the packets' timestamps, so a file that is not regular is always found out.
"""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from padma_gpu.video.frames import Frame
from padma_gpu.video.pyav import PyAVRecording, cut_off, open_video

_CONTAINERS = {"mov", "matroska"}


class IrregularError(Exception):
    """The video must be read from its start to its end."""


class Index(NamedTuple):
    stamps: np.ndarray
    """Each frame's timestamp, in the order in which they are shown."""
    keys: np.ndarray
    """The numbers of the frames from which decoding can begin."""


def index_of(path: Path, tick: Callable[[int], None]) -> Index:
    """It reads every packet, and decodes none. `tick` is told how many frames it has found."""
    container, stream = open_video(path)
    stamps: list[int] = []
    keys: list[int] = []
    ends: dict[int, int] = {}
    with container:
        if container.format.name.partition(",")[0] not in _CONTAINERS:
            raise IrregularError
        try:
            for packet in container.demux():
                stamp, number = packet.pts, packet.stream_index
                if packet.size and stamp is not None:
                    ends[number] = max(stamp + (packet.duration or 0), ends.get(number, stamp))
                if packet.size and number == stream.index and not packet.is_discard:
                    if stamp is None or packet.is_corrupt:
                        raise IrregularError
                    stamps.append(stamp)
                    if packet.is_keyframe:
                        keys.append(stamp)
                    tick(len(stamps))
        except av.FFmpegError as error:
            raise IrregularError from error
        if cut_off(container, ends) or not stamps or len(set(stamps)) < len(stamps):
            raise IrregularError
    ordered = np.sort(stamps)
    return Index(ordered, ordered.searchsorted(np.sort(keys)))


class RangeRecording(PyAVRecording):
    """The frames from `first` up to `stop`. Reading them may raise `IrregularError`."""

    def __init__(self, path: Path, threads: int, index: Index, first: int, stop: int) -> None:
        super().__init__(path, threads)
        self._index, self._first, self._stop = index, first, stop

    def frames(self) -> Iterator[Frame]:
        # The file's first frame is always decoded: it sets the clock, the size and the way up.
        return itertools.islice(super().frames(), 1 if self._first else 0, None)

    def _decode(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        stamps, keys = self._index
        frames = self._onward(container, stream)
        opening = self._checked(next(frames, None), 0)
        yield opening
        second = max(1, self._first)
        if (key := keys[keys <= second].max(initial=0)) > 0:
            try:
                container.seek(int(stamps[key]), stream=stream)
            except av.FFmpegError as error:
                raise IrregularError from error
            frames = self._onward(container, stream)
        frames = itertools.dropwhile(lambda f: f.pts is not None and f.pts < stamps[second], frames)
        for number in range(second, self._stop):
            frame = self._checked(next(frames, None), number)
            if (frame.width, frame.height) != (opening.width, opening.height):
                raise IrregularError
            yield frame
        if self._stop == len(stamps) and (next(frames, None) is not None or self.damage):
            raise IrregularError

    def _onward(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    yield from self._decode_packet(stream, packet)
        except av.FFmpegError as error:
            raise IrregularError from error
        yield from self._decode_packet(stream, None)

    def _checked(self, frame: av.VideoFrame | None, number: int) -> av.VideoFrame:
        if frame is None or frame.pts != self._index.stamps[number] or self.damage:
            raise IrregularError
        return frame
