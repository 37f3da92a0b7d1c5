"""Extraction within one process: recordings in, tracks out, through one shared engine."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from padma_gpu import __version__
from padma_gpu.compute.channels import inherited
from padma_gpu.errors import InputError
from padma_gpu.extraction.choices import Choice, choose
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.foreign import ForeignReading
from padma_gpu.extraction.jobs import Allotment, JobState
from padma_gpu.extraction.splitting.parts import Split
from padma_gpu.extraction.spool import Spool
from padma_gpu.extraction.store import settings_of
from padma_gpu.extraction.video import VideoReading
from padma_gpu.face.following import STRETCH
from padma_gpu.face.people import Person
from padma_gpu.face.requests import Engine
from padma_gpu.face.tracking import Tracker
from padma_gpu.features.appearance import Texture
from padma_gpu.files.faces import RULES
from padma_gpu.files.sources import IMAGES, Source
from padma_gpu.files.track import Track
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.video.frames import Recording

if TYPE_CHECKING:
    from padma_gpu.extraction.splitting.leader import Leader
    from padma_gpu.extraction.splitting.member import Member


@dataclass
class Watch:
    """How far one recording has come. Another thread may look at any time."""

    frames: int = 0
    tracker: "Tracker | Member | None" = None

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
    from padma_gpu.face.gpu.engine import GpuEngine

    if allotment.line is not None:
        return GpuEngine(inherited(allotment.line))
    from padma_gpu.face.gpu.owner import Owner

    owner = Owner(allotment.machine.device, landmarker)
    return GpuEngine(owner.connect(), owner.close)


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

    def tracks(
        self,
        fingerprint: Fingerprint,
        wanted: Sequence[Source],
        options: Extraction,
        watch: Watch,
        folder: OutputFolder | None = None,
        split: Split | None = None,
    ) -> Iterator[tuple[Choice, Iterator[Track]]]:
        """From one reading: each wanted face, and its track in parts, to be taken before the next.

        `options` may differ from the extractor's in the descriptors that they ask for. Without a
        `folder` for scratch files, all is held in memory. Helpers leave their parts at `split`.
        """
        source = fingerprint.source
        photographs = {s.photograph: self._photographed(s) for s in wanted if s.photograph}
        with closing(Spool(folder)) as spool:
            reading: ForeignReading | VideoReading
            if source.is_table:
                reading = ForeignReading(source.path, settings_of(source, options)["fps"])
            else:
                reading = self._read(source, options, watch, spool, split)
            frames = watch.frames = len(reading.seen.times)
            common = {"frames": frames, "release": __version__, "source": fingerprint.describe()}
            for choice in choose(reading.seen, wanted, photographs.__getitem__):
                known, person = choice.metadata, choice.person
                known.update(common, faces=person.frames if person else 0)
                known["settings"] = settings_of(choice.source, options)
                yield choice, reading.blocks(person, known)

    def assist(self, source: Source, split: Split, watch: Watch) -> None:
        """Track parts of a recording for the process that makes its tracks."""
        from padma_gpu.extraction.splitting.helper import Helper

        watch.tracker = Helper(split, self._tracker(source, self.options))
        watch.tracker.run()

    def _read(
        self, source: Source, options: Extraction, watch: Watch, spool: Spool, split: Split | None
    ) -> VideoReading:
        def through(tracker: "Tracker | Leader") -> VideoReading:
            watch.tracker, watch.frames = tracker, 0
            reading = VideoReading(tracker, spool, self.allotment.machine.device)
            for count in reading.read():
                watch.frames += count
            return reading

        if split:
            from padma_gpu.extraction.splitting.leader import Leader
            from padma_gpu.video.ranges import IrregularError

            with closing(split), suppress(IrregularError):
                if options == self.options:  # or else the helpers' descriptors would not do
                    return through(Leader(split, self._tracker(source, options)))
        return through(self._tracker(source, options))

    def _tracker(self, source: Source, options: Extraction, everyone: bool = False) -> Tracker:
        rule = source.face if source.face in RULES and not everyone else None
        threads = min(8, max(1, self.allotment.machine.cores // self.sharing))
        recording = open_recording(source, options, threads)
        texture = Texture(options.described, options.cell) if options.described else None
        return Tracker(recording, self.engine, rule, options.landmarker, self._share, texture)

    def _photographed(self, wanted: Source) -> Person:
        """The one face in the photograph that names whom to follow."""
        if wanted.is_table:
            raise InputError(f"{wanted.path}: it has no pixels to compare with a photograph")
        assert wanted.photograph is not None
        if wanted.photograph.suffix.lower() not in IMAGES:
            raise InputError(f"{wanted.photograph}: not a photograph, such as a JPEG or PNG")
        photograph = Source(wanted.photograph, wanted.name)
        tracker = self._tracker(photograph, Extraction(appearance=False), everyone=True)
        list(tracker)
        if len(faces := tracker.watcher.sightings) != 1:
            raise InputError(f"{wanted.photograph}: it must show one face, and shows {len(faces)}")
        return Person(faces)

    def _share(self, lookahead: int) -> int:
        if self.options.batch_size:
            lookahead = min(lookahead, -(-self.options.batch_size // STRETCH))
        return lookahead // self.sharing
