"""What commands return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from padma_gpu.files.tables import Table

if TYPE_CHECKING:
    import pandas as pd


class AsDataFrame:
    """The result's table of the same name. The command line never asks, and so loads no pandas."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: "Result | None", owner: type) -> "pd.DataFrame":
        if result is None:
            return self
        frame = vars(result)[self.name] = result.tables.get(self.name, Table([])).to_pandas()
        return frame


@dataclass(frozen=True)
class Result:
    errors: list[str]
    """What could not be done. The rest was."""
    warnings: list[str]
    """What was done, but deserves a look."""
    written: list[Path]
    """The result files, tracks aside."""
    tables: dict[str, Table] = field(repr=False)
    metrics: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the command's JSON file holds, if it has one."""
    inputs = AsDataFrame()
    people = AsDataFrame()
