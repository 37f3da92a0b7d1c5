"""Adding rows to a study table that its owner, and other servers, may be changing too.

A row is appended to the text as it stands, in that text's own dialect. Writing the parsed table
anew would lose titles, formulas and rows that do not parse.
"""

import codecs
import csv
import io
import os
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from padma_gpu.errors import InputError, OutputError
from padma_gpu.files.atomic import atomic
from padma_gpu.files.sheets import Sheet, read_sheet
from padma_gpu.files.tables import as_text

COLUMNS = ("path", "subject", "affect", "stimulus", "recorded")
_REQUIRED = COLUMNS[:3]
_PATIENCE = 30  # seconds to wait for another server's row


def as_cell(text: str) -> str:
    """`text` in a form that a table gives back unchanged, so that the two can be compared."""
    plain = text.encode(errors="backslashreplace").decode()
    plain = " ".join(unicodedata.normalize("NFC", plain).strip().splitlines())
    return plain[1:].strip() if as_text(plain[1:]) == plain else plain  # '=1 is read as =1


def read_table(path: Path) -> Sheet:
    """The study so far. It has no rows if it is not there yet."""
    return read_sheet(path, _REQUIRED) if _contents(path) else Sheet(path, {}, [], [])


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other servers from changing the table. A process that dies lets go."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=_PATIENCE)
    except OSError as error:
        cause = "another padma collect holds it" if isinstance(error, Timeout) else error.strerror
        raise OutputError(f"{path}: cannot be written: {cause}") from error
    try:
        yield
    finally:
        lock.release()


def append_row(
    path: Path, row: Mapping[str, str], scratch_folder: Callable[[], Path] | None = None
) -> None:
    """Add `row` below the others, and any heading that it needs. Call it while `locked`."""
    read_table(path)  # says what is wrong with one that cannot be read
    data = _contents(path)
    encoding = "utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8"
    text = _appended(data.decode(encoding) or ",".join(COLUMNS) + "\n", row)
    with atomic(path, within=scratch_folder) as scratch:
        write_through(scratch, [text.encode(encoding)])
        if not any(cells["path"] == row["path"] for _, cells in read_table(scratch).rows):
            raise InputError(f"{path}: no row can be added, because a quote is never closed")
        if data:
            shutil.copymode(path, scratch)


def write_through(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file and wait for the disk: unlike a result, an answer cannot be computed again."""
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def _contents(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    return data if data.removeprefix(codecs.BOM_UTF8).strip() else b""


def _appended(text: str, row: Mapping[str, str]) -> str:
    mark = "\ufeff" if text.startswith("\ufeff") else ""  # the byte-order mark
    lines = io.StringIO(text.removeprefix(mark), newline="").readlines()
    delimiter, at, names = _header(lines)
    header = lines[at].rstrip("\r\n")
    newline = lines[at].removeprefix(header) or "\n"

    def line(cells: Iterable[str]) -> str:
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter).writerow(cells)
        return out.getvalue().removesuffix("\r\n") + newline

    cells = {as_text(title).casefold(): as_text(value) for title, value in row.items()}
    if new := [as_text(title) for title in row if as_text(title).casefold() not in names]:
        lines[at] = header + delimiter + line(new)
        names += [title.casefold() for title in new]
    if not lines[-1].endswith(("\n", "\r")):
        lines.append(newline)
    return "".join([mark, *lines, line(cells.get(name, "") for name in names)])


def _header(lines: list[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the index of the line on which the header ends, and its names."""
    for delimiter in ",;\t|":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            names = [as_text(cell.strip()).casefold() for cell in cells]
            if set(_REQUIRED) <= set(names):
                return delimiter, reader.line_num - 1, names
    raise InputError("the study changed while a row was being added")
