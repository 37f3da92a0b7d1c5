"""Result tables as CSV or as DataFrames, and JSON."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|-")


def as_text(value: str) -> str:
    """`value`, behind an apostrophe if a spreadsheet would take it for a formula."""
    formula = value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
    return f"'{value}" if formula else value


class Table(NamedTuple):
    rows: list[dict[str, Any]]
    first: Sequence[str] = ()
    """The columns that it has even with no rows. The rows' other keys follow."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.first, *(name for row in self.rows for name in row)]))

    def to_csv(self) -> bytes:
        names, text = self.columns, io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(as_text, names))
        writer.writerows([_cell(row.get(name)) for name in names] for row in self.rows)
        return text.getvalue().encode(errors="backslashreplace")

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    return as_text(value) if isinstance(value, str) else value


def to_json(value: Any) -> bytes:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode(errors="replace")
