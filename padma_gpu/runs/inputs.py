"""From what a user names to the rows of a study."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from padma_gpu.errors import InputError
from padma_gpu.files.faces import parse_face
from padma_gpu.files.sheets import TableLike, is_dataframe
from padma_gpu.files.sources import TABLES, find_sources, is_landmark_table
from padma_gpu.files.study import Row, Study, read_study
from padma_gpu.notices import Noted
from padma_gpu.options import Extraction

Inputs: TypeAlias = "TableLike | Iterable[TableLike]"
"""Recordings, folders, tracks, other tools' files, and studies as files or DataFrames."""


def read_inputs(inputs: Inputs, options: Extraction, out: Path) -> Noted[Study]:
    """The rows of the tables among `inputs`, and a row for each other recording."""
    rows: list[Row] = []
    tables: list[Path] = []
    invalid: dict[Row, str] = {}
    errors: list[str] = []
    warnings: list[str] = []
    whose = parse_face(options.face, Path(options.face))._asdict()
    alone = isinstance(inputs, str | os.PathLike) or is_dataframe(inputs)
    several: Any = [inputs] if alone else inputs
    for given in several:
        try:
            if is_dataframe(given) or _is_study(Path(given)):
                study = read_study(given, options.face, labelled=False)
                rows += study.value.rows
                tables += study.value.tables
                invalid |= study.value.invalid
                errors += study.errors
                warnings += study.warnings
            else:
                sources = find_sources(Path(given), options.fps is not None, out)
                rows += [Row(str(each.path), replace(each, **whose)) for each in sources]
        except InputError as error:
            errors.append(str(error))
    if not rows:
        raise InputError("\n".join(errors) or "there is no input")
    return Noted(Study(rows, tables, invalid=invalid), errors, warnings)


def _is_study(path: Path) -> bool:
    return path.suffix.lower() in TABLES and not is_landmark_table(path)
