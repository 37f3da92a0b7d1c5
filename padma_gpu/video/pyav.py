"""Decoding video files with PyAV."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace, VideoReformatter

from padma_gpu.errors import InputError
from padma_gpu.video.frames import UPRIGHT, Frame, Recording, yuv_colour

_PLANAR = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)}
STANDARDS = {1: Colorspace.ITU709, 4: Colorspace.FCC, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020}
"""The colour spaces that can be read, by FFmpeg's AVColorSpace. Each is a plain matrix."""
STANDARDS |= dict.fromkeys((0, 2, 3, 5, 6), Colorspace.ITU601)  # 0, 2 and 3 name no YUV matrix
_RED_AND_BLUE = {  # their weights in the luma
    Colorspace.ITU601: (0.299, 0.114),
    Colorspace.ITU709: (0.2126, 0.0722),
    Colorspace.FCC: (0.30, 0.11),
    Colorspace.SMPTE240M: (0.212, 0.087),
    Colorspace.BT2020: (0.2627, 0.0593),
}
_OTHER_SPACES = {
    8: "YCgCo",
    10: "BT.2020 with constant luminance",
    11: "SMPTE 2085",
    12: "a chroma-derived space",
    13: "a chroma-derived space with constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}
_FULL_RANGE = 2
_TRACKING = 500_000  # pixels that H.264 decodes in the time that one face takes
_SLACK = 0.25  # of a thread, by which decoding may fall short before another is worth its cost
_MOST_THREADS = 16
# PyAV 18, the last for Python 3.11, must be told to put up with tags that are not UTF-8.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_TEXT_FORMATS = {"tty", "bin", "xbin", "idf", "adf"}  # FFmpeg renders text files as video


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    """Open a file and pick its video stream, or say why it has none."""
    try:
        # An absolute path is never read as a URL; the whitelist keeps playlists off the network.
        container = av.open(
            str(path.absolute()), options={"protocol_whitelist": "file"}, **_LENIENT
        )
    except av.FFmpegError as error:
        cause = f"not a video that can be read ({error.strerror})"
        with suppress(OSError), path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                cause = "an MP4 or MOV that is cut off or damaged: its index cannot be read"
        raise InputError(f"{path}: {cause}") from error
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover]
    if container.format.name in _TEXT_FORMATS:
        cause = "a text file, not a video"
    elif not streams:
        cause = "has no video, only sound" if container.streams.audio else "has no video"
    elif streams[0].codec_context is None:
        cause = "its video codec is not supported"
    else:
        return container, streams[0]
    container.close()
    raise InputError(f"{path}: {cause}")


def upright_turn(frame: av.VideoFrame) -> np.ndarray:
    """The quarter turns and flips that the frame's display matrix asks for, as a 2×2 matrix."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return UPRIGHT
    matrix = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].T
    keep = UPRIGHT if abs(matrix[0, 0]) >= abs(matrix[0, 1]) else 1 - UPRIGHT
    return np.where(matrix < 0, -keep, keep)


def check_colour(path: Path, frame: av.VideoFrame) -> None:
    """Refuse a frame that one of the `STANDARDS` would give the wrong colours."""
    if frame.colorspace not in STANDARDS and not frame.format.is_rgb:
        space = _OTHER_SPACES.get(frame.colorspace, f"colour space {frame.colorspace}")
        raise InputError(
            f"{path}: its colours are stored in {space}, which cannot be read; "
            "convert the video to BT.709"
        )


def cut_off(container: InputContainer, ends: dict[int, int]) -> str:
    """Says so if the streams, whose last packets end at `ends`, stop short of the header's word."""
    if not ends or not container.duration:
        return ""
    reached = float(max(end * (container.streams[n].time_base or 0) for n, end in ends.items()))
    promised = container.duration / av.time_base
    return f"cut off at {reached:.1f} s of {promised:.1f} s" if reached < promised - 0.25 else ""


def decoder_threads(cores: int, pixels: int) -> int:
    """As few as keep the `cores` busy, because FFmpeg's threads add a fifth or more to its work."""
    share = pixels / (pixels + _TRACKING) if pixels else 1
    return min(_MOST_THREADS, math.ceil(cores * share - _SLACK) or 1)


class Start(NamedTuple):
    """Where a stream's timestamps begin, or are reset."""

    time: float
    origin: float
    """The timestamp that stands for time 0 from here on."""


class Clock:
    """Turns a stream's timestamps into seconds that start at 0 and always advance."""

    def __init__(self, rate: float) -> None:
        self.step = 1 / rate
        self.now = -self.step
        self.starts: list[Start] = []

    def tick(self, stamp: float | None) -> float:
        if stamp is None:
            self.now += self.step
        elif not self.starts or stamp - self.starts[-1].origin <= self.now:
            self.now += self.step
            self.starts.append(Start(self.now, stamp - self.now))
        else:
            self.now = stamp - self.starts[-1].origin
        return self.now


class PyAVRecording(Recording):
    """Every decodable frame of a video file, once, in order."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        super().__init__(str(path))
        self.path, self.threads = path, threads
        self.starts: list[Start] = []
        """Its `Clock`'s, as far as it has been read. Sound is placed by them."""

    def frames(self) -> Iterator[Frame]:
        container, stream = open_video(self.path)
        with container:
            if stream.width:
                self.check_size(stream.width, stream.height)
            stream.thread_count = decoder_threads(self.threads, stream.width * stream.height)
            stream.thread_type = "AUTO"
            rate = float(stream.guessed_rate or stream.average_rate or 25)
            self.expected = stream.frames or round((container.duration or 0) / av.time_base * rate)
            clock, unit = Clock(rate), float(stream.time_base or 0)
            self.starts = clock.starts
            # AVI stores no presentation times: with B-frames, FFmpeg's guesses are out of order.
            by_decode_time = container.format.name == "avi"
            converter, seen, layout = VideoReformatter(), None, None
            turn, aspect = UPRIGHT, stream.sample_aspect_ratio
            for frame in self._decode(container, stream):
                stamp = frame.dts if by_decode_time else frame.pts
                if seen is None:
                    turn = upright_turn(frame)
                check_colour(self.path, frame)
                if frame.format.name not in _PLANAR:
                    frame = _to_planar(frame, converter)
                kind = (frame.width, frame.height, frame.colorspace, frame.color_range)
                if layout is None or kind != seen:
                    if seen is not None and kind[:2] != seen[:2]:
                        aspect = stream.codec_context.sample_aspect_ratio or aspect
                    seen = kind
                    colour = standard_colour(frame.colorspace, is_full_range(frame))
                    layout = self.layout(*kind[:2], colour, turn, (float(aspect or 1), 1))
                planes: tuple[int, ...] = ()
                for plane in frame.planes:
                    planes += (plane.buffer_ptr, plane.line_size, plane.width, plane.height)
                yield Frame(
                    clock.tick(None if stamp is None else stamp * unit), planes, layout, frame
                )
            if seen is None:
                raise InputError(f"{self.path}: no frame could be decoded")

    def _decode(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        ends: dict[int, int] = {}  # of every stream: the header's duration is that of the longest
        try:
            for packet in container.demux():
                if not packet.size:
                    continue
                if packet.pts is not None:
                    end = packet.pts + (packet.duration or 0)
                    ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
                if packet.stream_index == stream.index:
                    yield from self._decode_packet(stream, packet)
        except av.FFmpegError as error:
            self.damage = f"reading stopped early ({error.strerror})"
        yield from self._decode_packet(stream, None)
        self.damage = cut_off(container, ends) or self.damage

    def _decode_packet(
        self, stream: av.VideoStream, packet: av.Packet | None
    ) -> list[av.VideoFrame]:
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            self.damage = f"some frames could not be decoded ({error.strerror})"
            return []
        if (packet is not None and packet.is_corrupt) or any(f.is_corrupt for f in frames):
            self.damage = "some frames are damaged"
        return frames


def _to_planar(frame: av.VideoFrame, converter: VideoReformatter) -> av.VideoFrame:
    if frame.format.is_rgb or frame.format.has_palette:
        return converter.reformat(
            frame, format="yuv444p", dst_colorspace=Colorspace.ITU601, dst_color_range=_FULL_RANGE
        )
    return converter.reformat(frame, format="yuv420p")


def is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")


def standard_colour(space: int, full_range: bool) -> np.ndarray:
    """The 3×4 colour matrix of one of the `STANDARDS`."""
    return yuv_colour(*_RED_AND_BLUE[STANDARDS[space]], full_range)
