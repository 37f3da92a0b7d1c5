"""Writing a track file in parts, with its descriptors beside it."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from padma_gpu.features.flaws import count_flaws
from padma_gpu.files.atomic import atomic
from padma_gpu.files.descriptors import KINDS, descriptor_writer, path_of
from padma_gpu.files.track.format import FORMAT, KEY, schema_with

if TYPE_CHECKING:
    from padma_gpu.files.track.track import Track


def _arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """From buffers, because `pa.array` imports pandas, which takes longer than a clip does."""
    if values.dtype.kind in "UOT":
        texts = [text.encode() for text in values.tolist()]
        buffers = [np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)]
    elif values.dtype == bool:
        buffers = [np.packbits(values, bitorder="little")]
    else:
        buffers = [np.ascontiguousarray(values, f"{values.dtype.kind}{kind.byte_width}")]
    return pa.Array.from_buffers(kind, len(values), [None, *map(pa.py_buffer, buffers)])


class TrackWriter:
    """Writes row groups to an open file. The first part decides which measures the file has."""

    def __init__(
        self, raw: BinaryIO, beside: Callable[[str], Callable[[np.ndarray], None]]
    ) -> None:
        self._raw, self._beside = raw, beside
        self._parquet: pq.ParquetWriter | None = None
        self._measures: list[str] = []
        self._flaws: Counter[str] = Counter()

    def _started(self, measures: Iterable[str]) -> pq.ParquetWriter:
        if self._parquet is None:
            self._measures = list(measures)
            self._parquet = pq.ParquetWriter(
                self._raw,
                schema_with(tuple(self._measures)),
                compression=None,
                use_dictionary=["flaw"],
                write_statistics=False,
                store_schema=False,
                write_page_checksum=True,
            )
        return self._parquet

    def append(self, track: "Track") -> None:
        """Add frames as one row group."""
        parquet = self._started(track.measures)
        if set(track.measures) != set(self._measures):
            raise ValueError("every part of a track must have the same measures")
        columns, arrays = track.columns(), []
        for name, form in zip(parquet.schema.names, parquet.schema.types, strict=True):
            values = columns[name]
            if len(values) != len(track):
                raise ValueError(f"{name} has {len(values)} values for {len(track)} frames")
            arrays.append(_arrow(values, form))
        self._flaws.update(count_flaws(track.flaw))
        parquet.write_batch(pa.RecordBatch.from_arrays(arrays, schema=parquet.schema))
        for kind in KINDS:
            if (rows := getattr(track, kind)) is not None:
                self._beside(kind)(rows)

    def finish(self, metadata: dict[str, Any]) -> None:
        """Add the measures' names and the counts of flaws to `metadata`, and store it."""
        parquet = self._started(())
        metadata.update(measures=self._measures, flaws=dict(self._flaws.most_common()))
        parquet.add_key_value_metadata({KEY: json.dumps({**metadata, "format": FORMAT})})

    def close(self) -> None:
        if self._parquet is not None:
            self._parquet.close()


@contextmanager
def track_writer(path: Path, metadata: dict[str, Any]) -> Iterator[TrackWriter]:
    """Write a track in parts. `metadata` is stored as it stands when the block ends.

    Its descriptors' files take their places first, so a track never speaks of one still to come.
    """
    described: dict[str, dict[str, Any]] = {}

    @cache
    def beside(kind: str) -> Callable[[np.ndarray], None]:
        writer = descriptor_writer(path, kind, described.setdefault(kind, {}))
        return files.enter_context(writer)

    with (
        atomic(path) as scratch,
        ExitStack() as files,
        scratch.open("wb") as raw,
        closing(TrackWriter(raw, beside)) as writer,
    ):
        yield writer
        metadata["described"] = described
        writer.finish(metadata)
    for kind in set(KINDS) - set(described):  # they were the replaced track's
        with suppress(OSError):
            path_of(path, kind).unlink()
