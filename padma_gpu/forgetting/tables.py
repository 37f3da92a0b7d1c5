"""The tables that name people or recordings: studies, results, and the researcher's own."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from padma_gpu.errors import InputError
from padma_gpu.files.editing import IsHeader, NoHeaderError, Rows, TextTable
from padma_gpu.files.faces import PERSON_COLUMN
from padma_gpu.files.sheets import MAX_BYTES, Cells
from padma_gpu.files.sources import TABLES, is_landmark_table
from padma_gpu.files.workbooks import read_worksheets, without_rows
from padma_gpu.forgetting.folders import Folders

_HEADERS: list[IsHeader] = [  # the surest first, since a title may have one of these words
    lambda names: {"path", "subject"} <= set(names),
    lambda names: "path" in names,
    lambda names: any(map(PERSON_COLUMN.fullmatch, names)),
]
_HEADINGS = re.compile(rb"path|subject|participant|person", re.IGNORECASE)
_OF_RESULTS = (
    {"predicted"},
    {"face_share"},
    {"indicative_share"},
    {"status", "cause"},
    {"weight", "peak"},
    {"rank", "doubt"},
    {"first", "last", "share"},
    {"event", "duration", "face", "row"},
)


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str
    """Its title, in a workbook."""
    names: list[str]
    rows: Rows

    @cached_property
    def is_result(self) -> bool:
        """A result's paths start from its study's folder, so they must not be followed here."""
        return any(columns <= set(self.names) for columns in _OF_RESULTS)

    @cached_property
    def _naming(self) -> list[str]:
        return sorted(filter(PERSON_COLUMN.fullmatch, self.names), key="subject".__ne__)

    @property
    def names_people(self) -> bool:
        return bool(self._naming)

    def subject(self, cells: Cells) -> str:
        for name in self._naming:
            if cells[name] and not self._is_face_number(name, cells):
                return unicodedata.normalize("NFC", cells[name])
        return ""

    def face(self, cells: Cells) -> str:
        """As typed, or blank."""
        return cells["person"] if self._is_face_number("person", cells) else cells.get("face", "")

    def _is_face_number(self, name: str, cells: Cells) -> bool:
        return name == "person" and self.is_result and cells.get(name, "").isdigit()


def find_tables(folders: Folders) -> tuple[list[Table], dict[Path, str]]:
    """The tables, and why each file that may be one cannot be read."""
    tables, unreadable = [], {}
    for path in [*folders.files, *folders.links]:
        if path.suffix.lower() in TABLES and path.is_file() and path.name[:2] not in ("~$", "._"):
            try:
                if _may_be_one(path):
                    tables += _read(path, path.read_bytes())
            except InputError as error:
                unreadable[path] = str(error)
            except OSError as error:
                unreadable[path] = f"{path}: cannot be read: {error.strerror}"
    return tables, unreadable


def without(path: Path, goes: Callable[[Table, Cells], bool]) -> bytes:
    """The file as it is now, less some rows."""
    data = path.read_bytes()
    places = {
        table.sheet: {place for place, cells in table.rows.items() if goes(table, cells)}
        for table in _read(path, data)
    }
    if path.suffix.lower() == ".xlsx":
        return without_rows(data, dict(places))
    return text.without(places[""]) if (text := _text_table(path, data)) else data


def _may_be_one(path: Path) -> bool:
    """Tables of frames are many and long, and name nobody."""
    if path.suffix.lower() != ".xlsx":
        with path.open("rb") as file:
            head = file.read(1 << 20).replace(b"\0", b"")  # which makes ASCII of UTF-16
        if not _HEADINGS.search(head) or is_landmark_table(path):
            return False
    if path.stat().st_size > 4 * MAX_BYTES:  # results may be longer than any study
        raise InputError(f"{path}: a table may be at most {4 * MAX_BYTES >> 20} MB")
    return True


def _read(path: Path, data: bytes) -> list[Table]:
    if path.suffix.lower() != ".xlsx":
        text = _text_table(path, data)
        return [Table(path, "", text.names, text.rows)] if text else []
    sheets: dict[str, tuple[list[str], Rows]] = {}
    for is_header in _HEADERS:
        sheets = read_worksheets(path, data, is_header) | sheets
    return [Table(path, title, *sheet) for title, sheet in sheets.items()]


def _text_table(path: Path, data: bytes) -> TextTable | None:
    for is_header in _HEADERS:
        try:
            return TextTable(path, data, is_header)
        except NoHeaderError:
            continue
    return None
