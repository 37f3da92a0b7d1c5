"""Changing some rows of a table that is somebody else's, and leaving every other byte.

Writing the parsed table anew would lose its titles, formulas, dialect and rows that do not parse.
"""

import codecs
import csv
import io
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from filelock import FileLock, Timeout

from padma_gpu.errors import InputError, OutputError
from padma_gpu.files.atomic import atomic
from padma_gpu.files.sheets import cell_text
from padma_gpu.files.tables import as_text

IsHeader = Callable[[list[str]], bool]
"""Is given a row's cells in lower case."""
Rows = dict[int, dict[str, str]]
"""Each row's cells by their columns' names, under the row's place in the file."""
_PATIENCE = 30  # seconds to wait for another program's change


class NoHeaderError(InputError):
    """The file is not a table of the kind that was wanted."""


class TextTable:
    """A CSV or TSV file. Its `rows` are those that it had when it was read."""

    def __init__(self, path: Path, data: bytes, is_header: IsHeader) -> None:
        self._encoding = "utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8"
        try:
            text = data.decode(self._encoding)
            self._mark = "\ufeff" if text.startswith("\ufeff") else ""  # the byte-order mark
            self._split(path, text.removeprefix(self._mark), is_header)
        except UnicodeDecodeError as error:
            raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error
        except csv.Error as error:
            raise InputError(f"{path}: not a table that can be read ({error})") from error
        self.rows: Rows = {
            place: dict(zip_longest(self.names, map(cell_text, cells), fillvalue=""))
            for place, cells in enumerate(self._cells)
            if place > self._header and any(cells) and cells != self._cells[self._header]
        }

    def without(self, places: Collection[int]) -> bytes:
        """The whole file, less these rows."""
        return self._joined(text for n, text in enumerate(self._texts) if n not in places)

    def set_cells(self, cells: Mapping[str, str], place: int | None = None) -> None:
        """Put these cells in the row at `place`, or in a new last row, and add their headings."""
        texts, header = self._texts, self._texts[self._header].rstrip("\r\n")
        newline = texts[self._header].removeprefix(header) or "\n"
        if new := [title for title in cells if title.casefold() not in self.names]:
            texts[self._header] = header + self._delimiter + self._line(map(as_text, new)) + newline
            self.names += [title.casefold() for title in new]
        if place is None:
            if not texts[-1].endswith(("\n", "\r")):
                texts[-1] += newline
            place = len(texts)
            texts.append("")
            self._cells.append([])
        row = self._cells[place]
        row += [""] * (len(self.names) - len(row))
        for title, value in cells.items():
            row[self.names.index(title.casefold())] = as_text(value)
        texts[place] = self._line(row) + newline

    def to_bytes(self) -> bytes:
        return self._joined(self._texts)

    def _split(self, path: Path, text: str, is_header: IsHeader) -> None:
        """The right delimiter is the one that yields the header."""
        lines = io.StringIO(text, newline="").readlines()
        for self._delimiter in ",;\t|":
            reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
            self._texts: list[str] = []
            self._cells: list[list[str]] = []
            self.names: list[str] = []
            start = 0
            for cells in reader:
                if not self.names and is_header(names := [cell_text(c).casefold() for c in cells]):
                    self.names, self._header = names, len(self._cells)
                self._texts.append("".join(lines[start : reader.line_num]))
                self._cells.append(cells)
                start = reader.line_num
            if self.names:
                return self._check_quotes(path)
        raise NoHeaderError(f"{path}: it has no header that is known")

    def _check_quotes(self, path: Path) -> None:
        """A stray quote makes one cell of the rows below it, which would go with that cell."""
        for number, (text, cells) in enumerate(zip(self._texts, self._cells, strict=True), 1):
            spans_lines = '"' in text and any("\n" in cell or "\r" in cell for cell in cells)
            if spans_lines or number == len(self._texts):
                dialect = {"delimiter": self._delimiter, "skipinitialspace": True, "strict": True}
                try:
                    list(csv.reader(io.StringIO(text, newline=""), **dialect))  # type: ignore[arg-type]
                except csv.Error as error:
                    if spans_lines or "end of data" in str(error):
                        raise InputError(
                            f"{path}: a quote is never closed, in row {number}"
                        ) from None

    def _line(self, cells: Iterable[str]) -> str:
        out = io.StringIO()
        csv.writer(out, delimiter=self._delimiter).writerow(cells)
        return out.getvalue().removesuffix("\r\n")

    def _joined(self, texts: Iterable[str]) -> bytes:
        return "".join([self._mark, *texts]).encode(self._encoding)


def lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep our other programs from changing the table. A process that dies lets go."""
    lock = FileLock(lock_of(path))
    try:
        lock.acquire(timeout=_PATIENCE)
    except OSError as error:
        cause = "another padma collect holds it" if isinstance(error, Timeout) else error.strerror
        raise OutputError(f"{path}: cannot be written: {cause}") from error
    try:
        yield
    finally:
        lock.release()


def rewrite(path: Path, data: bytes, within: Callable[[], Path] | None = None) -> None:
    """Replace a file whole or not at all, and keep its permissions. See `atomic` for `within`."""
    with atomic(path, within=within) as scratch:
        write_through(scratch, [data])
        if path.exists():
            shutil.copymode(path, scratch)


def write_through(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file and wait for the disk: unlike a result, an answer cannot be computed again."""
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
