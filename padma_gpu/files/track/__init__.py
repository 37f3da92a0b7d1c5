"""Tracks: one row for each decoded frame, stored as Parquet."""

from padma_gpu.files.track.format import (
    BYTES_PER_FRAME,
    FORMAT,
    LANDMARK_NAMES,
    flaw_counts,
    foreign_measures,
    lack_of_landmarks,
    measure_names,
)
from padma_gpu.files.track.reading import read_columns, read_flaws, read_landmarks, read_metadata
from padma_gpu.files.track.track import Track, span
from padma_gpu.files.track.writing import track_writer

__all__ = [
    "BYTES_PER_FRAME",
    "FORMAT",
    "LANDMARK_NAMES",
    "Track",
    "flaw_counts",
    "foreign_measures",
    "lack_of_landmarks",
    "measure_names",
    "read_columns",
    "read_flaws",
    "read_landmarks",
    "read_metadata",
    "span",
    "track_writer",
]
