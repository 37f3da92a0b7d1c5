"""An action-unit table, and each row's codes."""

from dataclasses import dataclass
from typing import NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.files.codes import RowCodes
from padma_gpu.files.faces import EVERYONE
from padma_gpu.files.sheets import TableLike
from padma_gpu.files.study import Row, Study, read_study
from padma_gpu.notices import Noted, listed


class Coders(NamedTuple):
    first: RowCodes
    second: RowCodes


@dataclass(frozen=True)
class CodedTable:
    study: Study
    """Its rows are those that have codes."""
    codes: dict[Row, Coders]


def read_coded_table(table: TableLike, face: str) -> Noted[CodedTable]:
    read = read_study(table, face, labelled=False)
    study, errors, warnings, codes = read.value, list(read.errors), list(read.warnings), {}
    for row in study.rows:
        try:
            coders = Coders(*(RowCodes(row, study.name.parent, suffix) for suffix in ("", "2")))
            if coders.first and row.source.face == EVERYONE:
                errors.append(f"{row.source.origin}: codes are one person's, so face cannot be all")
            elif coders.first and not row.subject:
                errors.append(f"{row.source.origin}: subject is blank or missing")
            elif coders.first:
                codes[row] = coders
        except InputError as error:
            errors.append(str(error))
    if not codes:
        advice = f"{study.name}: no row has codes; add a labels column, or columns such as AU12"
        raise InputError("\n".join(errors) or advice)
    if unread := {text for coders in codes.values() for coder in coders for text in coder.unread}:
        names = listed(list(map(repr, sorted(unread))))
        warnings.append(f"{study.name}: these were not read as action units: {names}")
    return Noted(CodedTable(study.only(codes), codes), errors, warnings)
