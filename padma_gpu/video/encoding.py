"""Writing upright frames at their true times, with their sound, as H.264 and AAC in an MP4."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter

from padma_gpu.errors import OutputError
from padma_gpu.video.frames import Frame, Recording
from padma_gpu.video.pyav import (
    STANDARDS,
    PyAVRecording,
    Start,
    is_full_range,
    open_video,
    standard_colour,
)

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Y, U and V of a 4:2:0 picture in limited range."""

_TICK = Fraction(1, 90_000)
# The next preset halves the file and nearly the speed. Deblocking gains 0.7 dB for next to nothing.
_X264 = {"preset": "ultrafast", "crf": "23", "g": "60", "x264-params": "deblock=0,0"}
_LIMITED, _UNSPECIFIED = 1, 2
_BLACK = (16, 128, 128)
_LAG = 5.0  # seconds by which sound is written after the picture, whose resets are then known
_DRIFT, _JUMP = 0.03, 0.25  # seconds: of jitter in sound's timestamps, and of a reset in them


class Look(NamedTuple):
    """A video's size, which is even, and FFmpeg's codes for its colours."""

    width: int
    height: int
    zoom: float = 1.0
    """Its pixels to one of the recording's."""
    space: int = 1
    primaries: int = 1
    transfer: int = 1

    @classmethod
    def within(cls, width: int, height: int, most: int) -> "Look":
        """For pictures of this size, shrunk if a side is above `most`."""
        zoom = min(1.0, most / max(width, height))
        width, height = (max(2, round(side * zoom) & ~1) for side in (width, height))
        return cls(width, height, zoom)

    def like(self, frame: Frame) -> "Look":
        """With a video's own colour tags, so that a player shows the two alike."""
        if not isinstance(picture := frame.owner, av.VideoFrame):
            return self
        tags = ("colorspace", "color_primaries", "color_trc")
        space, primaries, transfer = (getattr(picture, tag) or _UNSPECIFIED for tag in tags)
        return self._replace(space=int(space), primaries=int(primaries), transfer=int(transfer))

    @property
    def colour(self) -> np.ndarray:
        """The 3×4 map from the planes' values to RGB in 0..1."""
        return standard_colour(self.space, False)


class VideoWriter:
    """Draw on `planes`, and `write` them. Times must rise."""

    def __init__(self, container: OutputContainer, look: Look, step: float, threads: int) -> None:
        self._container, self._look, self._step = container, look, step
        rate = Fraction(min(max(1 / step, 1), 240)).limit_denominator(1001)  # a hint, no more
        self._stream: Any = container.add_stream("libx264", rate, _X264)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt = look.width, look.height, "yuv420p"
        codec.colorspace, codec.color_range = look.space, _LIMITED
        codec.color_primaries, codec.color_trc = look.primaries, look.transfer
        codec.sample_aspect_ratio = Fraction(1)
        codec.thread_count, codec.thread_type = threads, "FRAME"
        self._stream.time_base = codec.time_base = _TICK
        # The encoder copies each picture that it is given, so one buffer serves for all.
        self._buffer = np.empty((look.height * 3 // 2, look.width), np.uint8)
        chroma = self._buffer[look.height :].reshape(2, look.height // 2, -1)
        self.planes: Planes = self._buffer[: look.height], chroma[0], chroma[1]
        self.sound: Sound | None = None
        self._converter, self._last = VideoReformatter(), -1

    def fill(self, values: tuple[int, ...] = _BLACK) -> None:
        for plane, value in zip(self.planes, values, strict=True):
            plane.fill(value)

    def show(self, frame: Frame) -> None:
        """Put a decoded frame on the planes: upright, with square pixels, and in their middle."""
        back = frame.layout[:6].reshape(2, 3)[:, :2]
        sizes = np.divide(frame.planes[2:4], abs(back).sum(1)) * self._look.zoom
        picture = self._converted(frame, *(max(2, round(side)) for side in sizes.tolist()))
        swapped = abs(back[0, 1]) > abs(back[0, 0])
        across, down = (1 if sign > 0 else -1 for sign in back.sum(1).tolist())
        width, height = picture.width, picture.height
        if swapped:
            width, height = height, width
        if width < self._look.width or height < self._look.height:
            self.fill()
        left, top = max(0, self._look.width - width) // 4, max(0, self._look.height - height) // 4
        for plane, source, step in zip(self.planes, picture.planes, (2, 1, 1), strict=True):
            stored = np.frombuffer(memoryview(source), np.uint8).reshape(source.height, -1)
            turned = stored[:, : source.width][::down, ::across]
            room = plane[top * step :, left * step :]
            upright = (turned.T if swapped else turned)[: room.shape[0], : room.shape[1]]
            room[: upright.shape[0], : upright.shape[1]] = upright

    def _converted(self, frame: Frame, width: int, height: int) -> av.VideoFrame:
        """At this size and in the video's colours, but still turned as it was stored."""
        picture: Any = frame.owner
        changes: dict[str, Any] = {}
        if isinstance(picture, np.ndarray):
            picture = av.VideoFrame.from_ndarray(np.dstack(list(picture)), "rgb24")
        if picture.format.is_rgb or is_full_range(picture):
            changes |= {"src_color_range": 2, "dst_color_range": _LIMITED}
        given, wanted = STANDARDS[picture.colorspace], STANDARDS[self._look.space]
        if picture.format.is_rgb or given != wanted:
            changes |= {"src_colorspace": given, "dst_colorspace": wanted}
        return self._converter.reformat(picture, width, height, "yuv420p", **changes)

    def write(self, time: float) -> None:
        frame = av.VideoFrame.from_numpy_buffer(self._buffer, "yuv420p")
        self._last = max(round(time * _TICK.denominator), self._last + 1)
        frame.pts, frame.time_base = self._last, _TICK
        self._mux(frame)
        if self.sound:
            self.sound.write_until(int(time) - _LAG)  # whole seconds, for fewer calls

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's duration counts: the others last until the next.
            packet.duration = max(1, round(self._step * _TICK.denominator))
            self._container.mux(packet)

    def finish(self) -> None:
        self._mux(None)
        if self.sound:
            self.sound.finish(float(self._last * _TICK) + self._step)


class Sound:
    """A recording's first sound track, encoded anew on the picture's clock.

    Gaps become silence and overlaps are cut, because players run samples end to end.
    """

    def __init__(self, source: av.AudioStream, recording: PyAVRecording, out: OutputContainer):
        self._recording, self._container, self._run = recording, out, 0
        self._rate = 44100 if source.rate == 44100 else 48000
        self._channels, self._layout = (1, "mono") if source.channels == 1 else (2, "stereo")
        options = {"aac_coder": "fast", "b": str(64_000 * self._channels)}
        self._stream: Any = out.add_stream("aac", self._rate, options, layout=self._layout)
        self._blocks, self._waiting = self._placed(source), np.empty((self._channels, 0), "f4")
        self._taken = self._written = 0  # samples
        self.damage = ""

    def write_until(self, time: float) -> None:
        while (room := min(round(time * self._rate) - self._written, self._rate)) > 0:
            parts = [self._waiting]
            while self._taken < self._written + room:
                if (block := next(self._blocks, None)) is None:
                    break
                parts.append(block)
                self._taken += block.shape[1]
            samples, self._waiting = np.hsplit(np.hstack(parts), [room])
            if not samples.size:
                return
            samples = np.ascontiguousarray(np.nan_to_num(samples).clip(-1, 1))
            frame = av.AudioFrame.from_ndarray(samples, "fltp", self._layout)
            frame.sample_rate, frame.time_base = self._rate, Fraction(1, self._rate)
            frame.pts, self._written = self._written, self._written + samples.shape[1]
            self._container.mux(self._stream.encode(frame))

    def finish(self, end: float) -> None:
        self.write_until(end)
        self._container.mux(self._stream.encode(None))

    def _placed(self, source: av.AudioStream) -> Iterator[np.ndarray]:
        """Blocks of samples that run end to end from time 0."""
        kind = None
        for frame in self._decoded(source):
            if kind != (kind := (frame.format.name, frame.layout.name, frame.rate)):
                resampler = av.AudioResampler("fltp", self._layout, self._rate)
            late = 0 if frame.time is None else self._lateness(frame.time)
            for start in range(0, late, self._rate):
                yield np.zeros((self._channels, min(self._rate, late - start)), np.float32)
            frame.pts = None
            try:
                blocks = [part.to_ndarray() for part in resampler.resample(frame)]
            except (av.FFmpegError, ValueError):
                self.damage = "its sound could not be converted"
                return
            if blocks:
                yield np.hstack(blocks)[:, max(0, -late) :]

    def _lateness(self, stamp: float) -> int:
        """By how many samples a timestamp lies after the end of what has been taken."""
        starts, now = self._recording.starts or [Start(0.0, 0.0)], self._taken / self._rate
        for following in starts[self._run + 1 :]:
            went_back = stamp - starts[self._run].origin < now - _JUMP and self._taken
            if not (went_back or following.time <= stamp - following.origin < now + _JUMP):
                break
            self._run += 1
        late = stamp - starts[self._run].origin - now
        return round(late * self._rate) if abs(late) > _DRIFT or not self._taken else 0

    def _decoded(self, source: av.AudioStream) -> Iterator[av.AudioFrame]:
        container: Any = source.container
        try:
            for packet in container.demux(source):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self.damage = "some of its sound could not be decoded"
        except (av.FFmpegError, IndexError):  # the latter for a stream that begins mid-file
            self.damage = "its sound could not be read to the end"


@contextmanager
def video_writer(
    path: Path, look: Look, step: float, threads: int = 1, heard: Recording | None = None
) -> Iterator[VideoWriter]:
    """Write a video whose last frame lasts `step` seconds, with any sound that `heard` has.

    That recording must be the one whose frames are being written.
    """
    with ExitStack() as inputs:
        try:
            with av.open(str(path.absolute()), "w", "mp4", {"movflags": "+faststart"}) as out:
                writer = VideoWriter(out, look, step, threads)
                if isinstance(heard, PyAVRecording):
                    streams = inputs.enter_context(open_video(heard.path)[0]).streams.audio
                    if source := next((each for each in streams if each.codec_context), None):
                        writer.sound = Sound(source, heard, out)
                yield writer
                writer.finish()
        except av.FFmpegError as error:
            raise OutputError(f"{path}: cannot be written: {error.strerror}") from error
