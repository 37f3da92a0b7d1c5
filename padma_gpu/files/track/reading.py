"""Reading a track file's columns as arrays."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from padma_gpu.errors import InputError
from padma_gpu.features.flaws import FLAW_TEXT
from padma_gpu.files.track.format import FORMAT, KEY, LANDMARK_NAMES, column_names, flaw_counts

_AT_ONCE = 1 << 18  # numbers that are read together, so that they are copied while in cache


def read_columns(
    path: Path, expected: dict[str, Any], *groups: tuple[str, ...]
) -> list[np.ndarray]:
    """A track's frame numbers, its times, and a matrix for each group of columns alone.

    It must still be of the recording and settings that the `expected` metadata name.
    """
    with opened(path) as (file, metadata):
        if absent := set(itertools.chain(*groups)).difference(column_names(metadata)):
            raise InputError(f"{path}: this track has no {', '.join(sorted(absent))}")
        identities = [
            (m.get("source", {}).get("sha256"), m["settings"]) for m in (metadata, expected)
        ]
        if identities[0] != identities[1]:
            raise InputError(f"{path}: another run has replaced this track; use another --tracks")
        frame, time = (read_group(file, [name])[0] for name in ("frame", "time"))
        return [frame, time, *(read_group(file, names).T.copy() for names in groups)]


def read_landmarks(path: Path, expected: dict[str, Any]) -> np.ndarray:
    """(frames, 68, 3); see `read_columns`."""
    return read_columns(path, expected, LANDMARK_NAMES)[2].reshape(-1, 3, 68).transpose(0, 2, 1)


def read_flaws(path: Path, expected: dict[str, Any]) -> np.ndarray:
    """(frames,) text. The file is opened only if the `expected` metadata count some flaws."""
    if not flaw_counts(expected):
        return np.zeros(expected["frames"], FLAW_TEXT)
    return read_columns(path, expected, ("flaw",))[2][:, 0].astype(FLAW_TEXT)


def read_metadata(path: Path) -> dict[str, Any]:
    with _with_footer(path) as (_, _, metadata):
        return metadata


def read_group(
    file: pq.ParquetFile, names: Sequence[str], row_group: int | None = None
) -> np.ndarray:
    """(names, frames) of these columns, from one row group or from all."""
    about = file.metadata
    parts = range(about.num_row_groups) if row_group is None else [row_group]
    frames = sum(about.row_group(part).num_rows for part in parts)
    out, step = np.empty((len(names), frames), np.float32), _AT_ONCE // max(frames, 1) + 1
    for first in range(0, len(names), step):
        some = names[first : first + step]
        table = file.read_row_groups(parts, some, use_threads=False)
        kind = np.result_type(*map(_numpy_type, set(table.schema.types)))
        if kind != out.dtype:
            out = out.astype(np.result_type(kind, out)) if first else np.empty(out.shape, kind)
        for row, name in zip(out[first:], some, strict=False):
            for chunk in table[name].chunks:
                row[: len(chunk)], row = _values(chunk), row[len(chunk) :]
    return out


@cache
def _numpy_type(kind: pa.DataType) -> np.dtype:
    if pa.types.is_dictionary(kind):
        return FLAW_TEXT
    if pa.types.is_boolean(kind):
        return np.dtype(bool)
    return np.dtype(f"{'f' if pa.types.is_floating(kind) else 'i'}{kind.byte_width}")


def _values(chunk: pa.Array) -> np.ndarray:
    """From its buffer, because `to_numpy` imports pandas, which takes longer than a clip does."""
    dtype = _numpy_type(chunk.type)
    if chunk.null_count or not len(chunk) or dtype.kind == "b":
        return chunk.to_numpy(zero_copy_only=False)
    if dtype.kind == "U":
        return np.array(chunk.dictionary.to_pylist(), dtype)[_values(chunk.indices)]
    return np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * dtype.itemsize)


@contextmanager
def opened(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    with _with_footer(path) as (raw, footer, metadata):
        # None of Arrow's threads may hold our file: one that lets go of it at exit aborts Python.
        options = {"page_checksum_verification": True, "pre_buffer": False}
        texts = ["flaw"] if "flaws" in metadata else None
        with pq.ParquetFile(raw, metadata=footer, read_dictionary=texts, **options) as file:
            yield file, metadata


@contextmanager
def _with_footer(path: Path) -> Iterator[tuple[BinaryIO, pq.FileMetaData, dict[str, Any]]]:
    """The open file, Parquet's own account of it, and ours."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with path.open("rb") as raw:
            reader = pq.ParquetReader()  # `pq.read_metadata` would also list the columns in Python
            reader.open(raw)
            metadata = json.loads((reader.metadata.metadata or {})[KEY])
            if metadata["format"] > FORMAT:
                raise InputError(f"{path}: this track needs a newer release of padma-gpu")
            yield raw, reader.metadata, metadata
    except InputError:
        raise
    except (OSError, pa.ArrowException, KeyError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not a track file") from error
