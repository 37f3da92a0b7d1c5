"""The tables of a study that is being recorded, which its owner and other servers change too."""

import codecs
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from padma_gpu.errors import InputError
from padma_gpu.files.editing import TextTable, rewrite
from padma_gpu.files.sheets import Sheet, read_sheet
from padma_gpu.files.tables import as_text

COLUMNS = ("path", "subject", "affect", "stimulus", "recorded")
PROBLEM, VIEWING = "recording_problem", "viewing_number"
"""Columns that the study gains when a row first needs them."""
_REQUIRED = COLUMNS[:3]


def as_cell(text: str) -> str:
    """`text` in a form that a table gives back unchanged, so that the two can be compared."""
    plain = text.encode(errors="backslashreplace").decode()
    plain = " ".join(unicodedata.normalize("NFC", plain).strip().splitlines())
    return plain[1:].strip() if as_text(plain[1:]) == plain else plain  # '=1 is read as =1


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def read_table(path: Path) -> Sheet:
    """The study so far. It has no rows if it is not there yet."""
    return _parsed(path, _contents(path))


@lru_cache(1)  # each answer looks at the table several times
def _parsed(path: Path, data: bytes) -> Sheet:
    return read_sheet(path, _REQUIRED, data=data) if data else Sheet(path, {}, [], [])


def write_row(
    path: Path,
    row: Mapping[str, str],
    scratch_folder: Callable[[], Path] | None = None,
    number: int | None = None,
) -> None:
    """Add a row to the study, or set cells in that of this `number`. Call it while `locked`."""
    write_rows(path, [(number, row)], scratch_folder)


def write_rows(
    path: Path,
    rows: Iterable[tuple[int | None, Mapping[str, str]]],
    scratch_folder: Callable[[], Path] | None = None,
) -> None:
    """As `write_row`, for several numbers and rows at once."""
    read_table(path)  # says what is wrong with one that cannot be read
    data = _contents(path) or f"{','.join(COLUMNS)}\n".encode()
    table = TextTable(path, data, lambda names: set(_REQUIRED) <= set(names))
    for number, row in rows:
        table.set_cells(row, None if number is None else number - 1)
    rewrite(path, table.to_bytes(), scratch_folder)


def add_to_log(path: Path, row: Mapping[str, str], scratch_folder: Callable[[], Path]) -> None:
    """Add a row to one of the tables beside the study. Call it while the study is `locked`."""
    data = _contents(path) or f"{','.join(row)}\n".encode()
    table = TextTable(path, data, lambda names: "subject" in names)
    table.set_cells(row)
    rewrite(path, table.to_bytes(), scratch_folder)


def _contents(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    return data if data.removeprefix(codecs.BOM_UTF8).strip() else b""
