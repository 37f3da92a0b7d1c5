"""What one command holds from its start to its result."""

import logging
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, TypeVar

from padma_gpu import __version__
from padma_gpu.compute.devices import Machine
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import DATAFRAME
from padma_gpu.files.study import Row, Study
from padma_gpu.files.tables import Table
from padma_gpu.notices import Noted, Progress, T
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Basis, Origin, table_places
from padma_gpu.runs.results import Result

R = TypeVar("R", bound=Result)


class Run:
    """A command calls its steps in a `with Run(...)` block, and hands each one's notices to `note`.

    Files of one `command` may replace each other. An InputError that ends the block lists the
    errors that led up to it.
    """

    def __init__(
        self,
        out: str | Path,
        progress: Progress,
        command: str = "",
        tracks: str | Path | None = None,
        device: str = "auto",
        workers: int | None = None,
        scheduler: str | None = None,
        **extraction: Any,
    ) -> None:
        self.extraction, self._given = Extraction(**extraction), extraction
        self.machine = Machine.resolve(device, workers, scheduler)
        self.progress, self.lists_inputs = progress, True
        """A lone video that the user names gets no `inputs.csv` beside it."""
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.written: list[Path] = []
        self.tables: dict[str, Table] = {}
        self.folder = OutputFolder(Path(out), self.tell_kept)
        self.tracks = OutputFolder(Path(tracks or Path(out, "tracks")), self.tell_kept)
        self._kept: list[str] = []
        self._command, self._tables = command, list[str]()
        self._bases: dict[Row, Basis] = {}
        self._origin = Origin(command)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.folder.__exit__()
        self.tracks.__exit__()
        if isinstance(error, InputError):
            lines = dict.fromkeys([*self.errors, *str(error).splitlines()])
            error.args = ("\n".join(lines),)

    def extraction_with(self, **defaults: Any) -> Extraction:
        """The settings of extraction, with these in place of any that the user left out."""
        return Extraction(**defaults | self._given)

    def settings(self, **more: Any) -> dict[str, Any]:
        """How a result was made, for its JSON file."""
        machine = self.machine
        where = {"device": machine.kind, "workers": machine.workers, "scheduler": machine.scheduler}
        return where | asdict(self.extraction) | more | {"release": __version__}

    def note(self, step: Noted[T]) -> T:
        self.fail(*step.errors)
        self.warnings += step.warnings
        return step.value

    def fail(self, *messages: str) -> None:
        """Errors are logged at once, so that nobody waits for a run that they would stop."""
        known = set(self.errors) if messages else set()
        for message in dict.fromkeys(messages):
            if message not in known:
                self.errors.append(message)
                logging.getLogger("padma_gpu").error(message)

    def tell_kept(self, message: str) -> None:
        """Say at once where a file has gone, in case the run goes no further."""
        self._kept.append(message)
        logging.getLogger("padma_gpu").warning(message)

    def base_on(self, study: Study, tracks: dict[Any, Basis]) -> None:
        """Say what the results will be made from. `tracks` are by `Source.key`."""
        self._tables = table_places(study.tables, self.folder.path)
        if DATAFRAME in study.tables:  # it has no place, and is known by what it says
            self._tables = [study.digest]
        self._bases = {r: tracks[r.source.key] for r in study.rows if r.source.key in tracks}
        self._origin = Origin.of(self._command, self._tables, self._bases)

    def origin(self, rows: Iterable[Row] | None = None) -> Origin:
        """Of a file that is made from these rows, or from all."""
        if rows is None:
            return self._origin
        bases = {row: self._bases[row] for row in rows if row in self._bases}
        return Origin.of(self._command, self._tables, bases)

    def write(self, name: str, data: bytes, shelve: bool = False) -> None:
        """Write a result of the whole run."""
        self.written.append(self.folder.write(name, data, self._origin, shelve))

    def write_table(self, name: str, table: Table, attribute: str = "") -> None:
        """The result will have it too, as `attribute` or else under the file's stem."""
        self.write(name, table.to_csv())
        self.tables[attribute or Path(name).stem] = table

    def result(self, kind: type[R], **fields: Any) -> R:
        return kind(self.errors, self.warnings + self._kept, self.written, self.tables, **fields)
