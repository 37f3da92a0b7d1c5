"""Extraction within one process: recordings in, tracks out, through one shared engine."""

import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu import __version__
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import free_memory
from padma_gpu.errors import InputError
from padma_gpu.face.following import STRETCH
from padma_gpu.face.requests import Engine
from padma_gpu.face.tracking import Tracker
from padma_gpu.features.geometry import measure
from padma_gpu.files.sources import IMAGES, Source
from padma_gpu.files.store import Fingerprint
from padma_gpu.files.track import Track, track_writer
from padma_gpu.options import Extraction
from padma_gpu.pipeline.board import Board
from padma_gpu.pipeline.outcome import Outcome
from padma_gpu.video.frames import Recording

_ROW_GROUP = 128  # stretches


@dataclass(frozen=True)
class Job:
    number: int
    fingerprint: Fingerprint
    target: Path


@dataclass(frozen=True)
class Seat:
    """The share of the machine that one process has."""

    device: str
    threads: int
    neighbours: int = 1
    """Processes on the device, this one included."""


def settings_of(source: Source, options: Extraction) -> dict[str, Any]:
    """The settings that can change a track."""
    fps = options.fps if source.path.is_dir() else None
    names = ("landmarker", "decoder")
    return {**{name: getattr(options, name) for name in names}, "face": source.face, "fps": fps}


def open_recording(source: Source, options: Extraction, threads: int) -> Recording:
    """Each decoder's library is imported only if it is used."""
    files = source.files()
    if source.path.is_dir() or source.path.suffix.lower() in IMAGES:
        from padma_gpu.video.images import ImageRecording

        if source.path.is_dir() and options.fps is None:
            raise InputError(f"{source.path}: a folder of frames needs its frame rate (--fps)")
        return ImageRecording(str(source.path), files, options.fps or 1)
    if options.decoder == "decord":
        from padma_gpu.video.decord import DecordRecording

        return DecordRecording(source.path, threads)
    from padma_gpu.video.pyav import PyAVRecording

    return PyAVRecording(source.path, threads)


def open_engine(seat: Seat, landmarker: str) -> Engine:
    if seat.device == "cpu" and landmarker == "mesh":
        from padma_gpu.face.cpu_engine import CpuEngine

        return CpuEngine(seat.threads)
    from padma_gpu.face.batched_engine import GPU_BATCHES, BatchedEngine

    if seat.device == "cpu":
        return BatchedEngine("cpu", landmarker, 1 << 29, dict.fromkeys(GPU_BATCHES, 1))
    # A quarter of what is free, because every frame on its way also holds pinned host memory.
    memory = min(free_memory(seat.device) // (4 * seat.neighbours), 4 << 30)
    return BatchedEngine(seat.device, landmarker, memory)


class Extractor:
    """Turns recordings into tracks. Several threads may use it at once."""

    def __init__(self, options: Extraction, seat: Seat) -> None:
        self.options, self.seat = options, seat
        self.engine = open_engine(seat, options.landmarker)
        self.sharing = 1
        """How many recordings are being read."""

    def close(self) -> None:
        self.engine.close()

    def blocks(
        self,
        fingerprint: Fingerprint,
        metadata: dict[str, Any],
        advance: Callable[[int, int], None] = lambda done, expected: None,
    ) -> Iterator[Track]:
        """The track in parts. `metadata` is filled in after the last."""
        source = fingerprint.source
        threads = min(8, max(1, self.seat.threads // self.sharing))
        recording = open_recording(source, self.options, threads)
        tracker = Tracker(recording, self.engine, source.face, self.options.landmarker, self._share)
        stretches, frames, faces = iter(tracker), 0, 0
        while True:
            start, parts = frames, []
            for part in itertools.islice(stretches, _ROW_GROUP):
                parts.append(part)
                frames += len(part[0])
                advance(frames, recording.expected)
            if not parts:
                break
            time, confidence, landmarks = map(np.concatenate, zip(*parts, strict=True))
            features, pose = map(to_numpy, measure(self.engine.to_device(landmarks)))
            block = Track(np.arange(start, frames), time, confidence, landmarks, pose, features)
            faces += int(block.found.sum())
            yield block
        metadata.update(
            release=__version__,
            source=fingerprint.describe(),
            settings=settings_of(source, self.options),
            device=self.seat.device.partition(":")[0],
            width=recording.width,
            height=recording.height,
            frames=frames,
            faces=faces,
            others=tracker.memory.crowd,
            partial=recording.damage,
        )

    def _share(self, lookahead: int) -> int:
        if self.options.batch_size:
            lookahead = min(lookahead, -(-self.options.batch_size // STRETCH))
        return lookahead // self.sharing


def extract_batch(jobs: list[Job], options: Extraction, seat: Seat, board: Board) -> list[Outcome]:
    """Write each job's track. One that fails costs no other."""
    left, lock = len(jobs), threading.Lock()

    def run(job: Job) -> Outcome:
        nonlocal left
        metadata: dict[str, Any] = {}

        def advance(done: int, expected: int) -> None:
            board.report(job.number, done, expected)

        try:
            advance(0, 0)
            with track_writer(job.target, metadata) as writer:
                for block in extractor.blocks(job.fingerprint, metadata, advance):
                    writer.append(block)
            return Outcome(job.fingerprint.source, job.target, metadata)
        except CancelledError:
            raise
        except Exception as error:
            return Outcome.of_error(job.fingerprint.source, error)
        finally:
            board.finish(job.number)
            with lock:
                left -= 1
                extractor.sharing = max(1, min(extractor.sharing, left))

    with closing(Extractor(options, seat)) as extractor:
        extractor.sharing = min(len(jobs), extractor.engine.recordings)
        with ThreadPoolExecutor(extractor.sharing, "padma-decode") as pool:
            return list(pool.map(run, jobs))
