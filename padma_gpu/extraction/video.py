"""From a recording's tracked stretches to one person's track."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from padma_gpu.compute.arrays import to_numpy
from padma_gpu.extraction.choices import Seen
from padma_gpu.extraction.spool import Columns, Spool
from padma_gpu.face.flaws.evidence import Evidence
from padma_gpu.face.flaws.verdicts import flaws_of
from padma_gpu.face.following import STRETCH
from padma_gpu.face.people import Person
from padma_gpu.face.tracking import Measured, Tracker
from padma_gpu.features.appearance import WIDTHS
from padma_gpu.features.gaze import turned_gaze
from padma_gpu.features.geometry import measure
from padma_gpu.features.light import LIGHT, light_by_second
from padma_gpu.features.measures import GAZE_NAMES, MEASURE_NAMES
from padma_gpu.files.track import Track

if TYPE_CHECKING:
    from padma_gpu.extraction.splitting.leader import Leader

_ROW_GROUP = 128  # stretches
_WAITING = 64  # pieces whose descriptors may be under way
_TURNED = 70  # degrees; a roll past this is the camera's, and not the head's


class VideoReading:
    def __init__(self, tracker: "Tracker | Leader", spool: Spool, device: str) -> None:
        self._tracker, self._spool, self._device = tracker, spool, device
        self._kinds = tracker.texture.kinds if tracker.texture else ()
        self.seen: Seen

    def read(self) -> Iterator[int]:
        """Track the recording, and yield the number of frames in each stretch."""
        times, waiting = [np.zeros(0)], deque[Measured]()
        for stretch in self._tracker:
            times.append(stretch.time)
            waiting += stretch.faces
            while len(waiting) > _WAITING:
                self._store(waiting.popleft())
            yield len(stretch.time)
        for measured in waiting:
            self._store(measured)
        watcher, width = self._tracker.watcher, self._tracker.recording.width
        seen = watcher.sightings, np.concatenate(times), width, watcher.crowd, watcher.subject
        self.seen = Seen(*seen)

    def blocks(self, person: Person | None, metadata: dict[str, Any]) -> Iterator[Track]:
        """The person's track in parts. It adds to `metadata`."""
        tracker, times, size = self._tracker, self.seen.times, _ROW_GROUP * STRETCH
        tilt, recording = np.degrees(person.region.angle if person else 0), tracker.recording
        quarters = int(_quarters(tilt, 0))
        metadata.update(landmarker=tracker.landmarker, device=self._device.partition(":")[0])
        metadata.update(width=recording.width, height=recording.height, turned=90 * quarters)
        metadata.update(partial=recording.damage)
        if tracker.texture and "sift" in self._kinds:
            metadata["cell"] = tracker.texture.cell
        shapes: dict[str, Any] = {"landmarks": (68, 3), "measures": (len(MEASURE_NAMES),)}
        shapes |= {"confidence": (), "tilt": ()}
        blank = {name: np.full(shape, np.nan, np.float32) for name, shape in shapes.items()}
        blank |= {kind: np.zeros(WIDTHS[kind], np.uint8) for kind in self._kinds}
        whole = self._whole(person)
        metadata["light"] = light_by_second(whole["light"], times)
        flaws = flaws_of(whole["evidence"], times)  # each frame is judged against all the others
        for n, block in enumerate(self._spool.blocks(person, blank, len(times), size)):
            frames = n * size + np.arange(len(block["confidence"]))
            yield self._track(frames, block | {"flaw": flaws[frames]}, quarters)

    def _whole(self, person: Person | None) -> Columns:
        """All frames of the columns that are read as one."""
        frames = len(self.seen.times)
        widths = {"evidence": len(Evidence._fields), "light": len(LIGHT)}
        blank = {name: np.full(width, np.nan, np.float32) for name, width in widths.items()}
        (whole,) = self._spool.blocks(person, blank, frames, frames or 1)
        return whole

    def _store(self, measured: Measured) -> None:
        described = measured.described.result() if measured.described else {}
        self._spool.add(measured.sighting, measured.columns | described)

    def _track(self, frames: np.ndarray, block: Columns, usual: int) -> Track:
        """Pose and gaze are those of the picture set upright. The landmarks stay where they are."""
        landmarks = upright = block["landmarks"]
        measures = dict(zip(MEASURE_NAMES, block["measures"].T.copy(), strict=True))
        if (quarters := _quarters(block["tilt"], usual)).any():
            plane = (landmarks[..., 0] + 1j * landmarks[..., 1]) * (-1j) ** quarters[:, None]
            upright = np.stack([plane.real, plane.imag, landmarks[..., 2]], 2, dtype=np.float32)
            yaw, pitch = (measures[name] for name in GAZE_NAMES)
            measures.update(zip(GAZE_NAMES, turned_gaze(yaw, pitch, -90 * quarters), strict=True))
        features, pose = map(to_numpy, measure(self._tracker.engine.to_device(upright)))
        described: Any = {kind: block[kind] for kind in self._kinds}
        first = frames, self.seen.times[frames], block["confidence"], landmarks, pose, features
        return Track(*first, {}, **described, measures=measures, flaw=block["flaw"])


def _quarters(degrees: np.ndarray, usual: int) -> np.ndarray:
    """By how many quarters the picture lies turned, for faces at these tilts.

    It is the `usual` number unless a face is far from that, as when a telephone is turned round.
    """
    degrees = np.nan_to_num(degrees, nan=90 * usual)
    astray = np.cos(np.radians(degrees - 90 * usual)) < np.cos(np.radians(_TURNED))
    return np.where(astray, np.round(degrees / 90), usual).astype(int) % 4
