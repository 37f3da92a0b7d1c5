"""Writing result tables and JSON."""

import csv
import io
import itertools
import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError, OutputError
from padma_gpu.files.atomic import write_bytes

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|-")


def prepare_output(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Find out before the work that `folder` can be written, and that no input is among `names`."""
    results = {os.path.realpath(folder / name) for name in names}
    for path in inputs:
        if os.path.realpath(path) in results:
            raise InputError(f"{path}: a result would replace this input; choose another -o folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is a file, not a folder" if folder.is_file() else error.strerror
        raise OutputError(f"{folder}: cannot be written: {cause}") from error


def set_aside(path: Path, heading: str) -> Path | None:
    """Rename the file at `path` unless its first line matches `heading`. Returns its new name."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            if re.match(heading, file.readline(1 << 16)) or not path.stat().st_size:
                return None
        return rename_aside(path)
    except OSError:  # there is none, or writing will say what is wrong
        return None


def rename_aside(path: Path) -> Path:
    names = (path.with_suffix(f".{n}{path.suffix}") for n in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))


def as_text(value: str) -> str:
    """`value`, behind an apostrophe if a spreadsheet would take it for a formula."""
    formula = value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
    return f"'{value}" if formula else value


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> None:
    """Write a CSV file. Its columns are `columns` and then the rows' other keys."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return "" if value != value else f"{value:.10g}"
        return as_text(value) if isinstance(value, str) else value

    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, names))
    writer.writerows([cell(row.get(name)) for name in names] for row in rows)
    write_bytes(path, text.getvalue().encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    write_bytes(path, text.encode(errors="replace"))
