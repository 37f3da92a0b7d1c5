"""Extraction within one process: recordings in, tracks out, through one shared engine."""

import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from padma_gpu import __version__
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import free_memory
from padma_gpu.errors import InputError
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.jobs import Allotment, JobState
from padma_gpu.extraction.store import settings_of
from padma_gpu.face.flaws.verdicts import flaws_of
from padma_gpu.face.following import STRETCH
from padma_gpu.face.requests import Engine
from padma_gpu.face.tracking import Tracker
from padma_gpu.features.appearance import Texture
from padma_gpu.features.geometry import measure
from padma_gpu.features.measures import MEASURE_NAMES
from padma_gpu.files.sources import IMAGES, Source
from padma_gpu.files.track import Track
from padma_gpu.options import Extraction
from padma_gpu.video.frames import Recording

_ROW_GROUP = 128  # stretches


@dataclass
class Watch:
    """How far one recording has come. Another thread may look at any time."""

    frames: int = 0
    tracker: Tracker | None = None

    def state(self) -> JobState:
        expected = self.tracker.recording.expected if self.tracker else 0
        share = min(self.frames / expected, 0.99) if expected else 0.0
        return JobState(self.frames, share, self.tracker.awaited if self.tracker else None)


def open_recording(source: Source, options: Extraction, threads: int) -> Recording:
    """Each decoder's library is imported only if it is used."""
    if source.path.is_dir() or source.path.suffix.lower() in IMAGES:
        from padma_gpu.video.images import ImageRecording

        fps = source.fps or options.fps
        if source.path.is_dir() and fps is None:
            raise InputError(f"{source.path}: a folder of frames needs its frame rate (--fps)")
        return ImageRecording(str(source.path), source.files(), fps or 1)
    if options.decoder == "decord":
        from padma_gpu.video.decord import DecordRecording

        return DecordRecording(source.path, threads)
    from padma_gpu.video.pyav import PyAVRecording

    return PyAVRecording(source.path, threads)


def open_engine(allotment: Allotment, landmarker: str) -> Engine:
    if allotment.machine.device == "cpu" and landmarker == "mesh":
        from padma_gpu.face.cpu.engine import CpuEngine

        return CpuEngine(allotment.machine.cores)
    from padma_gpu.face.batched_engine import GPU_BATCHES, BatchedEngine

    if allotment.machine.device == "cpu":
        return BatchedEngine("cpu", landmarker, 1 << 29, dict.fromkeys(GPU_BATCHES, 1))
    # A quarter of what is free, because every frame on its way also holds pinned host memory.
    memory = min(free_memory(allotment.machine.device) // (4 * allotment.neighbours), 4 << 30)
    return BatchedEngine(allotment.machine.device, landmarker, memory)


class Extractor:
    """Turns recordings into tracks. Several threads may use it at once."""

    def __init__(self, options: Extraction, allotment: Allotment) -> None:
        self.options, self.allotment = options, allotment
        self.sharing = allotment.recordings
        """How many recordings are being read."""
        self._engine: Engine | None = None
        self._starting = threading.Lock()

    @property
    def engine(self) -> Engine:
        """Started when first needed: other tools' tables need none."""
        with self._starting:
            self._engine = self._engine or open_engine(self.allotment, self.options.landmarker)
            return self._engine

    def close(self) -> None:
        if self._engine:
            self._engine.close()

    def blocks(
        self, fingerprint: Fingerprint, options: Extraction, metadata: dict[str, Any], watch: Watch
    ) -> Iterator[Track]:
        """The track in parts. `metadata` is whole after the last.

        `options` may differ from the extractor's in the descriptors that they ask for.
        """
        source, settings = fingerprint.source, settings_of(fingerprint.source, self.options)
        if source.is_table:
            from padma_gpu.extraction.foreign import foreign_blocks

            blocks = foreign_blocks(source.path, source.face, settings["fps"], metadata)
        else:
            blocks = self._tracked(source, options, metadata, watch)
        frames = faces = 0
        for block in blocks:
            frames, faces = frames + len(block), faces + int(block.found.sum())
            watch.frames = frames
            yield block
        metadata.update(frames=frames, faces=faces, settings=settings)
        metadata.update(release=__version__, source=fingerprint.describe())

    def _tracked(
        self, source: Source, options: Extraction, metadata: dict[str, Any], watch: Watch
    ) -> Iterator[Track]:
        engine, landmarker = self.engine, self.options.landmarker
        recording = open_recording(
            source, self.options, min(8, max(1, self.allotment.machine.cores // self.sharing))
        )
        kinds, cell = options.described, options.cell
        texture = Texture(kinds, cell) if kinds else None
        tracker = Tracker(recording, engine, source.face, landmarker, self._share, texture)
        watch.tracker = tracker
        stretches = iter(tracker)
        while True:
            start, parts = watch.frames, []
            for part in itertools.islice(stretches, _ROW_GROUP):
                parts.append(part)
                watch.frames += len(part.time)
            if not parts:
                break
            *columns, futures = zip(*parts, strict=True)
            time, confidence, landmarks, measured, evidence = map(np.concatenate, columns)
            features, pose = map(to_numpy, measure(engine.to_device(landmarks)))
            described: Any = {
                k: np.concatenate([each.result()[k] for each in futures]) for k in kinds
            }
            frames = np.arange(start, watch.frames)
            measures = dict(zip(MEASURE_NAMES, measured.T.copy(), strict=True))
            yield Track(
                frames,
                time,
                confidence,
                landmarks,
                pose,
                features,
                {},
                **described,
                measures=measures,
                flaw=flaws_of(evidence, time),
            )
        metadata.update({"cell": cell} if options.sift else {})
        metadata.update(
            landmarker=landmarker, device=self.allotment.machine.device.partition(":")[0]
        )
        metadata.update(width=recording.width, height=recording.height)
        metadata.update(others=tracker.memory.crowd, partial=recording.damage)

    def _share(self, lookahead: int) -> int:
        if self.options.batch_size:
            lookahead = min(lookahead, -(-self.options.batch_size // STRETCH))
        return lookahead // self.sharing
