"""What a report is made from, and the file that keeps it for drawing again."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, pack_arrays

NAME = "report.data"
_FORMAT = 1
STEP = np.dtype(
    [("end", "<f4"), ("affect", "<i2"), ("truth", "<i2"), ("height", "u1"), ("flag", "?")]
)
"""A stretch of a timeline. `end` is in seconds from the segment's start, and `height` from 0 to
`TALLEST`. `affect` and `truth` are places among the study's affects, or below 0. `flag` is whether
it is indicative."""
TALLEST = 20
NOTHING, NO_FACE = -1, -2


class Segment(NamedTuple):
    """One held-out segment."""

    subject: str
    name: str
    row: int
    start: float
    reported: list[str]
    predicted: list[str]
    steps: np.ndarray
    """Of `STEP`."""

    @property
    def end(self) -> float:
        return self.start + float(self.steps["end"][-1])

    @property
    def right(self) -> bool | None:
        """None if it has no label."""
        return bool(set(self.predicted[:1]) & set(self.reported)) if self.reported else None


class Strip(NamedTuple):
    """A few faces through one gesture."""

    subject: str
    affect: str
    name: str
    description: str
    times: list[float]
    peak: int
    """The strongest of the faces."""
    faces: np.ndarray
    """(faces, 68, 2), with the head's pose removed."""
    usual: np.ndarray
    """(68, 2), the person's median face."""
    photos: list[bytes]
    """A JPEG for each face, or none."""


class Mistake(NamedTuple):
    """A segment that was labelled wrongly, and what may say why."""

    segment: int
    """Its place among the contents' segments."""
    scores: dict[str, float]
    """Of the likeliest affects and the reported ones: probabilities, if the method has those."""
    doubt: str
    face_share: float
    turned_share: float
    flaws: str
    strongest: int | None
    """The place among the `closeups` of its strongest moment."""
    typical: dict[str, int]
    """By affect, the place there of a middling one of the person's other segments of it."""


class Rated(NamedTuple):
    """One held-out segment that has a rating and a prediction."""

    subject: str
    name: str
    row: int
    start: float
    rating: float
    predicted: float
    low: float
    high: float
    """The prediction's 95% interval."""
    doubt: str
    face_share: float
    flaws: str


class WriteUp(NamedTuple):
    paragraph: str
    references: list[str]


@dataclass(frozen=True)
class Contents:
    """Of affects or of a rating. Release 0.2.0 wrote nothing after `strips`."""

    study: str
    metrics: dict[str, Any]
    notes: list[str]
    inputs: list[dict[str, Any]]
    """Each recording's `name`, and some columns of its line of `inputs.csv`."""
    subjects: dict[str, dict[str, Any]]
    """Each person's `frames`, the `faces` in them, how many of those were `turned` away, and how
    many had each of the `flaws`. What earlier releases wrote says nothing of flaws."""
    segments: list[Segment] = field(default_factory=list)
    strips: list[Strip] = field(default_factory=list)
    untested: dict[str, str] = field(default_factory=dict)
    """Each person for whom nothing was predicted, with the cause."""
    mistakes: list[Mistake] = field(default_factory=list)
    closeups: list[Strip] = field(default_factory=list)
    rated: list[Rated] = field(default_factory=list)
    write_up: WriteUp | None = None

    @property
    def affects(self) -> list[str]:
        return self.metrics.get("confusion", {}).get("affects", [])

    def to_bytes(self) -> bytes:
        """Equal contents give equal bytes."""
        steps = np.concatenate([np.zeros(0, STEP), *(each.steps for each in self.segments)])
        arrays = {"steps": _packed(steps.tobytes())}
        for n, strip in enumerate([*self.strips, *self.closeups]):
            arrays[f"faces{n}"] = np.concatenate([strip.usual[None], strip.faces])
            for m, photo in enumerate(strip.photos):
                arrays[f"photo{n}.{m}"] = np.frombuffer(photo, np.uint8)
        document = vars(self) | {
            "segments": [[*each[:-1], len(each.steps)] for each in self.segments],
            "strips": [[*each[:-3], len(each.photos)] for each in self.strips],
            "closeups": [[*each[:-3], len(each.photos)] for each in self.closeups],
        }
        arrays["document"] = _packed(json.dumps(document).encode())
        return pack_arrays(arrays, {"report": _FORMAT})

    @classmethod
    def load(cls, folder: Path) -> "Contents":
        if not (path := folder / NAME).exists():
            raise InputError(f"{folder}: holds no {NAME}; `run` and `evaluate` write one")
        arrays, metadata = load_arrays(path, "a report's data")
        if metadata.get("report") != _FORMAT:
            raise InputError(f"{path}: not written by this release's report; evaluate again")
        document = json.loads(zlib.decompress(arrays["document"].tobytes()))
        steps = np.frombuffer(zlib.decompress(arrays["steps"].tobytes()), STEP)
        parts = np.split(steps, np.cumsum([each[-1] for each in document["segments"]], dtype=int))
        document["segments"] = [
            Segment._make([*each[:-1], part])
            for each, part in zip(document["segments"], parts[:-1], strict=True)
        ]
        strips = [
            Strip._make([*each[:-1], arrays[f"faces{n}"][1:], arrays[f"faces{n}"][0], photos])
            for n, each in enumerate(document["strips"] + document.get("closeups", []))
            for photos in [[arrays[f"photo{n}.{m}"].tobytes() for m in range(each[-1])]]
        ]
        count = len(document["strips"])
        document |= {"strips": strips[:count], "closeups": strips[count:]}
        document["mistakes"] = list(map(Mistake._make, document.get("mistakes", [])))
        document["rated"] = list(map(Rated._make, document.get("rated", [])))
        if document.get("write_up"):
            document["write_up"] = WriteUp(*document["write_up"])
        return cls(**document)


def _packed(data: bytes) -> np.ndarray:
    return np.frombuffer(zlib.compress(data), np.uint8)
