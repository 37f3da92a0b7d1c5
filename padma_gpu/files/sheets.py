"""Reading a table as people save it: CSV, TSV or xlsx, with a title, blank rows and odd case."""

import codecs
import csv
import datetime
import io
import itertools
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from padma_gpu.errors import InputError
from padma_gpu.files.sources import IMAGES, VIDEOS
from padma_gpu.files.tables import as_text

if TYPE_CHECKING:
    import pandas as pd

TableLike: TypeAlias = "str | Path | pd.DataFrame"
Cells = dict[str, str]
"""A row's texts, by their columns."""
DATAFRAME = Path("the DataFrame")
"""Stands for its file's name, in the working folder."""
MAX_BYTES, MAX_ROWS = 256 << 20, 1_000_000
_HEADER_WITHIN = 10_000  # rows
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d*)?)")
_WHOLE_MINUTES = re.compile(r"(?!0+:00:00).*:00")  # but not zero
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_SECONDS = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    path: Path
    titles: dict[str, str]
    """Each column's heading as typed, by its name in lower case."""
    rows: list[tuple[int, dict[str, str]]]
    """Each row's number as a spreadsheet shows it, and its cells by name."""
    problems: list[str]
    typed: dict[int, dict[str, Any]] = field(default_factory=dict)
    """A DataFrame's cells as they were before they became text, by row and heading."""


def is_dataframe(table: object) -> bool:
    return isinstance(table, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def dataframe_sheet(table: "pd.DataFrame", *layouts: Sequence[str]) -> Sheet:
    """As it would be read from a file: its first row is number 2, below the header."""
    if named := [name for name in table.index.names if name and name not in table.columns]:
        table = table.reset_index(named)
    header = [cell_text(name) for name in table.columns]
    if all(_missing(layout, header) for layout in layouts):
        missing = ", ".join(_missing(layouts[0], header))
        raise InputError(f"{DATAFRAME}: no column is named {missing}")
    values = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    lines = enumerate(([cell_text(cell) for cell in line] for line in values), 2)
    typed = {n: dict(zip(header, line, strict=True)) for n, line in enumerate(values, 2)}
    return replace(_sheet(DATAFRAME, header, lines, commas=False), typed=typed)


def read_sheet(path: Path, *layouts: Sequence[str], data: bytes | None = None) -> Sheet:
    """Read the table whose header has all the columns of one of `layouts`. Cells are text.

    `data` is the file's contents, if they have been read already.
    """
    required = layouts[0]
    if path.is_dir() or path.suffix.lower() in {".xls", ".ods", *VIDEOS, *IMAGES}:
        raise InputError(
            f"{path}: a CSV, TSV or xlsx table is wanted here, with {', '.join(required)}"
        )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a table may be at most {MAX_BYTES >> 20} MB")
        data = path.read_bytes() if data is None else data
        readings = worksheets(data) if path.suffix.lower() == ".xlsx" else _dialects(data)
        closest: list[str] = []
        for reading in readings:
            lines = enumerate(([cell_text(cell) for cell in line] for line in reading), 1)
            for _, cells in itertools.islice(lines, _HEADER_WITHIN):
                if not all(_missing(layout, cells) for layout in layouts):
                    commas = getattr(getattr(reading, "dialect", None), "delimiter", "") == ","
                    return _sheet(path, cells, lines, commas)
                if _likeness(required, cells) > _likeness(required, closest):
                    closest = cells
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8" or as xlsx') from error
    except (csv.Error, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: not a table that can be read ({error})") from error
    found = f"; the header has {', '.join(filter(None, closest))[:200]}" if closest else ""
    raise InputError(f"{path}: no column is named {', '.join(_missing(required, closest))}{found}")


def _likeness(required: Sequence[str], cells: list[str]) -> tuple[int, int]:
    return -len(_missing(required, cells)), sum(map(bool, cells))


def _missing(required: Sequence[str], cells: list[str]) -> list[str]:
    names = {cell.casefold() for cell in cells}
    return [name for name in required if name not in names]


def _dialects(data: bytes) -> Iterator[Iterable[list[str]]]:
    """The file as split by each delimiter. The right one is that which yields the header."""
    # Observer XT, and Excel's "Unicode text", write UTF-16
    text = data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig")
    for delimiter in ",;\t|":
        yield csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )


def worksheets(data: bytes) -> Iterator[Iterable[Sequence[Any]]]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers state them wrongly
        yield ([shown_value(cell) for cell in row] for row in sheet.iter_rows())


class _HoursAndMinutes(str):
    """A time that a spreadsheet shows as 1:30, and which was probably typed for 90 seconds."""


def shown_value(cell: Any) -> Any:
    """A cell's value, with the leading zeros that its format displays."""
    if isinstance(cell.value, datetime.time | datetime.timedelta):
        is_whole = _WHOLE_MINUTES.fullmatch(str(cell.value))
        if is_whole and "s" not in cell.number_format.casefold():
            return _HoursAndMinutes(cell_text(cell.value))
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def cell_text(cell: Any) -> str:
    """A cell as text, less the apostrophe that our own tables put before a would-be formula."""
    if isinstance(cell, str):
        if type(cell) is _HoursAndMinutes:
            return cell
        text = cell.strip()
        return text[1:] if text[:1] == "'" and as_text(text[1:]) == text else text
    if isinstance(cell, list | tuple | set):
        return "+".join(map(cell_text, cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell)


def _sheet(
    path: Path, header: list[str], lines: Iterable[tuple[int, list[str]]], commas: bool
) -> Sheet:
    names = [cell.casefold() for cell in header]
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path}: more than one column is named {', '.join(twice)}")
    titles = {name: title for name, title in zip(names, header, strict=True) if name}
    sheet = Sheet(path, titles, [], [])
    timed = [name for name in ("start", "end") if commas and name in titles]
    for number, cells in lines:
        if not any(cells) or cells == header:
            continue
        if len(sheet.rows) == MAX_ROWS:
            raise InputError(f"{path}: a table may have at most {MAX_ROWS:,} rows")
        if any(cells[len(names) :]) and path.suffix.lower() != ".xlsx":
            cause = "more cells than the header; a cell that holds the delimiter needs quotes"
            sheet.problems.append(f"{path}, row {number}: {cause}")
            continue
        row = dict(itertools.zip_longest(names, cells, fillvalue=""))
        row.pop("", None)
        if timed and (unclear := next(filter(_THOUSANDS.fullmatch, (row[n] for n in timed)), None)):
            cause = f"{unclear!r} could be thousands or a decimal; write it with no comma"
            sheet.problems.append(f"{path}, row {number}: {cause}")
        else:
            sheet.rows.append((number, row))
    return sheet


def parse_span(cells: dict[str, str]) -> tuple[float | None, float | None]:
    """A row's start and end in seconds, None where blank. Raises ValueError with the cause."""
    start, end = (parse_seconds(name, cells.get(name, "")) for name in ("start", "end"))
    if end is not None and end <= (start or 0):
        raise ValueError(f"end ({cells['end']}) is not after start ({cells.get('start') or 0})")
    return start, end


def parse_number(name: str, text: str) -> float:
    """With a decimal point or comma. It is NaN for a blank, for R's NA, or for NaN."""
    plain = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if _SECONDS.fullmatch(plain[plain.startswith(("-", "+")) :]):
        return float(plain)
    if text in ("", "NA", "NaN", "nan"):
        return float("nan")
    raise ValueError(f"{name} {text!r} is not a number")


def parse_seconds(name: str, text: str) -> float | None:
    if not text:
        return None
    if type(text) is _HoursAndMinutes:
        raise ValueError(
            f"{name} is a time that the spreadsheet took for hours and minutes. Type 0:01:30 for a "
            "minute and a half, or give the cell a format that shows seconds"
        )
    plain = text.replace(",", ".")
    if _SECONDS.fullmatch(plain):
        return float(plain)
    if clock := _CLOCK.fullmatch(plain):
        hours, minutes, seconds = (float(part) for part in clock.groups("0"))
        return round(3600 * hours + 60 * minutes + seconds, 9)
    raise ValueError(f"{name} {text!r} is not a time: write seconds, m:ss or h:mm:ss")
