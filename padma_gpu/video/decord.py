"""Decoding video files with Decord.

Decord gives no sign when it returns wrong frames, so PyAV first reads the file's packets, without
decoding them, and files of the kinds that Decord gets wrong are refused.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import av
import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.video.frames import Frame, Pixel, Recording
from padma_gpu.video.pyav import check_colour, cut_off, open_video, upright_turn

_CONTAINERS = {"mov", "matroska"}
_CODECS = {"h264", "hevc", "mpeg4", "vp8", "vp9", "mjpeg"}
_BATCH_BYTES = 128 << 20
_MAX_KEY_GAP = 1200  # each batch is decoded from the key frame before it


class DecordRecording(Recording):
    """The frames of an intact MP4, MOV or indexed Matroska file."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        super().__init__(str(path))
        self.path, self.threads = path, threads

    def frames(self) -> Iterator[Frame]:
        times, pixel, frame_bytes = self._survey()
        import decord  # only now, after the engine has started CUDA: the other order can crash

        try:
            reader = decord.VideoReader(str(self.path.absolute()), num_threads=self.threads)
            if len(reader) != len(times):
                self._refuse(f"it counts {len(reader)} frames where there are {len(times)}")
            edges = sorted({0, *reader.get_key_indices(), len(times)})
            if np.diff(edges).max() > _MAX_KEY_GAP:
                self._refuse(f"its key frames are more than {_MAX_KEY_GAP} frames apart")
            for batch in _batches(edges, max(1, _BATCH_BYTES // frame_bytes)):
                pictures = reader.get_batch(list(batch)).asnumpy()
                reader.seek(0)  # stops its thread, which would decode on into an unbounded queue
                for n, picture in zip(batch, pictures, strict=True):
                    yield self.rgb_frame(times[n], picture, pixel)
        except (decord.DECORDError, RuntimeError) as error:
            self._refuse(str(error).strip().splitlines()[0])

    def _survey(self) -> tuple[list[float], Pixel, int]:
        """The frames' times, the pixel once turned upright, and the bytes of one frame."""
        container, stream = open_video(self.path)
        with container:
            kind = container.format.name.partition(",")[0]
            if kind not in _CONTAINERS or stream.codec_context.name not in _CODECS:
                self._refuse(f"it is unreliable on {stream.codec_context.name} in {kind}")
            if not container.duration:
                self._refuse("the file has no index, like the WebM that browsers record")
            self.check_size(stream.width, stream.height)
            stamps, ends = [], {}
            try:
                for packet in container.demux():
                    if packet.pts is not None:
                        ends[packet.stream_index] = packet.pts + (packet.duration or 0)
                        if packet.stream_index == stream.index:
                            if packet.is_discard or packet.is_corrupt:
                                self._refuse("the file was trimmed without encoding, or is damaged")
                            stamps.append(packet.pts)
                container.seek(0)
                first = next(container.decode(stream))
            except (av.FFmpegError, StopIteration):
                self._refuse("the file is damaged")
            check_colour(self.path, first)
            turn = upright_turn(first)
            if cut_off(container, ends):
                self._refuse("the file is cut off")
            if np.linalg.det(turn) < 0:
                self._refuse("it ignores the file's mirror tag")
            stamps.sort()
            self.expected, unit = len(stamps), float(stream.time_base or 0)
            aspect = float(stream.sample_aspect_ratio or 1)
            times = [stamp * unit - stamps[0] * unit for stamp in stamps]
            pixel = (aspect, 1.0) if turn[0, 0] else (1.0, aspect)
            return times, pixel, 3 * stream.width * stream.height

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(
            f"{self.path}: Decord cannot be trusted with this file: {cause}. "
            "Use the default decoder, pyav."
        )


def _batches(edges: list[int], most: int) -> Iterator[range]:
    """Ranges of at most `most` frames, which begin at key frames (`edges`) where they can."""
    start = 0
    for key, following in itertools.pairwise(edges):
        if following - start > most and key > start:
            yield range(start, key)
            start = key
        while following - start > most:
            yield range(start, start + most)
            start += most
    yield range(start, edges[-1])
