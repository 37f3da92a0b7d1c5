"""Long tables of numbers, which are kept by column and written by Arrow."""

import io
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from padma_gpu.files.tables import Table

if TYPE_CHECKING:
    import pandas as pd


def arrow_table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    """Of numbers or ASCII words, with a blank for each NaN or empty word."""
    return pa.Table.from_arrays([_arrow(values) for values in columns.values()], list(columns))


def _arrow(values: np.ndarray) -> pa.Array:
    """From buffers, because `pa.array` imports pandas, which takes longer than a clip does."""
    buffers: list[Any]
    if values.dtype.kind == "U":
        kind, known = pa.string(), values != ""
        ends = np.append(0, np.char.str_len(values).cumsum()).astype(np.int32)
        buffers = [ends, "".join(values[known].tolist()).encode()]
    else:
        kind, known = pa.from_numpy_dtype(values.dtype), ~np.isnan(values)
        buffers = [np.ascontiguousarray(values)]
    buffers.insert(0, np.packbits(known, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [pa.py_buffer(each) for each in buffers])


class BinnedTable(Table):
    """Each of its rows stands for a line for every bin. A cell that differs among them is an array.

    The columns of text come before the many of numbers.
    """

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._unfolded()).infer_objects()

    def to_csv(self) -> bytes:
        columns = list(self._unfolded().items())
        split = 1 + max(n for n, (_, values) in enumerate(columns) if values.dtype == object)
        beginnings = zip(*(_written(values) for _, values in columns[:split]), strict=True)
        whole = io.BytesIO()
        whole.write(Table([], self.columns).to_csv())
        for beginning, ending in zip(beginnings, _lines(dict(columns[split:])), strict=True):
            whole.write(b",".join([*beginning, ending]))
        return whole.getvalue()

    def _unfolded(self) -> dict[str, np.ndarray]:
        """Each column, with a value for every line."""
        bins = [np.size(row["bin"]) for row in self.rows]
        columns = {}
        for name in self.columns:
            cells = [row.get(name) for row in self.rows]
            if any(isinstance(cell, np.ndarray) for cell in cells):
                filled = (np.nan if cell is None else cell for cell in cells)
                columns[name] = np.concatenate(list(map(_for_each_bin, filled, bins)))
            elif all(isinstance(cell, float) for cell in cells):
                columns[name] = np.array(cells).repeat(bins)
            else:
                columns[name] = np.fromiter(cells, object).repeat(bins)
        return columns


def _for_each_bin(cell: Any, bins: int) -> np.ndarray:
    return cell if isinstance(cell, np.ndarray) else np.full(bins, cell)


def _written(values: np.ndarray) -> list[bytes]:
    """Each value as its cell of a CSV file."""
    if values.dtype != object:
        return _lines({"": values}).getvalue().splitlines()
    cells: list[bytes] = []
    for _, run in itertools.groupby(values.tolist(), id):  # a row's bins share one object
        value, *repeats = run
        line = Table([{"a": value, "b": None}]).to_csv().removeprefix(b"a,b\n")
        cells += [line.removesuffix(b",\n")] * (1 + len(repeats))
    return cells


def _lines(numbers: Mapping[str, np.ndarray]) -> io.BytesIO:
    file, options = io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(arrow_table(numbers), file, options)
    file.seek(0)
    return file
