"""A track file's columns, and what its metadata say."""

from functools import lru_cache
from typing import Any

import pyarrow as pa

from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.features.measures import MEASURE_NAMES

FORMAT = 2
KEY = b"padma"
LANDMARK_NAMES = tuple(f"{axis}_{n}" for axis in "xyz" for n in range(68))
SCHEMA = pa.schema(
    [("frame", pa.int64()), ("time", pa.float64()), ("found", pa.bool_())]
    + [
        (name, pa.float32())
        for name in ("confidence", *LANDMARK_NAMES, *POSE_NAMES, *FEATURE_NAMES)
    ]
    + [("flaw", pa.string())]
)
"""The columns that every track has. Its measures follow them."""


@lru_cache
def schema_with(measures: tuple[str, ...]) -> pa.Schema:
    return pa.schema([*SCHEMA, *(pa.field(name, pa.float32()) for name in measures)])


BYTES_PER_FRAME = sum(c.type.bit_width for c in schema_with(MEASURE_NAMES) if c.name != "flaw") // 8
"""The flaws are stored as runs, which take next to nothing."""


def measure_names(metadata: dict[str, Any]) -> list[str]:
    """The measures of the track file that has this metadata. Format 1 has none."""
    return metadata.get("measures", [])


def foreign_measures(metadata: dict[str, Any]) -> list[str]:
    """Those that came with another tool's file, and so take the place of pixels."""
    return [] if metadata.get("landmarker") in ("mesh", "fan") else measure_names(metadata)


def flaw_counts(metadata: dict[str, Any]) -> dict[str, int]:
    """How many frames of the track that has this metadata have each flaw."""
    return metadata.get("flaws", {})


def lack_of_landmarks(metadata: dict[str, Any]) -> str:
    """What to tell someone who needs this track's landmarks or features, if it has none."""
    if metadata.get("landmarks", True):
        return ""
    return "it has no landmarks, which this needs; OpenFace writes them with -2Dfp -3Dfp"


def column_names(metadata: dict[str, Any]) -> list[str]:
    fixed = [name for name in SCHEMA.names if name != "flaw" or "flaws" in metadata]
    return [*fixed, *measure_names(metadata)]
