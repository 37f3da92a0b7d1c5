"""From rows that mean everyone in a recording to a row for each person."""

from dataclasses import replace
from typing import Any

from padma_gpu.extraction.finding import Finder
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.files.faces import EVERYONE
from padma_gpu.files.study import Row, Study
from padma_gpu.files.tables import Table
from padma_gpu.options import Extraction
from padma_gpu.runs.run import Run

PEOPLE = "people.csv"
_COLUMNS = ("path", "person", "first", "last", "share", "x", "y", "size", "track")


def with_everyone(run: Run, study: Study, options: Extraction) -> Study:
    """Such rows' recordings are tracked now, to learn who is in them. It writes `people.csv`."""
    crowds = {source.key: source for source in study.sources if source.face == EVERYONE}
    if not crowds:
        return study
    run.folder.prepare([PEOPLE], study.files)
    finder = Finder(run, study, options)
    found = {source: finder.find(source) for source in crowds.values()}
    if missing := [source for source, outcomes in found.items() if outcomes is None]:
        found |= finder.make(missing)
    people = {source.key: outcomes or [] for source, outcomes in found.items()}
    rows: list[Row] = []
    for row in map(_making_room, study.rows):
        if row.source.key not in people:
            rows.append(row)
        for outcome in people.get(row.source.key, ()):
            face, name = outcome.source.face, crowds[row.source.key].name
            source = replace(row.source, face=face, name=name)
            number = int(face) if face.isdigit() and "person" in outcome.metadata else None
            rows.append(replace(row, source=source, person=number))
            run.found[source.key] = outcome
    lines = [_line(o) for outcomes in people.values() for o in outcomes if "person" in o.metadata]
    run.tables["people"] = Table([line for line in lines if line["person"]], _COLUMNS)
    expanded = replace(study, rows=rows)
    vars(expanded)["digest"] = study.digest  # shards of one list are joined by it
    return expanded


def _making_room(row: Row) -> Row:
    """The table's own `person` column becomes `study_person`, in every row alike."""

    def renamed(cells: dict[str, Any]) -> dict[str, Any]:
        return {f"study_{key}" if key == "person" else key: cell for key, cell in cells.items()}

    return replace(row, extra=renamed(row.extra), typed=renamed(row.typed))


def _line(outcome: Outcome) -> dict[str, object]:
    known, face = outcome.metadata, outcome.source.face
    line = {"path": str(outcome.source.path), "person": int(face) if face.isdigit() else None}
    share = round(known["faces"] / known["frames"], 4)
    return line | known["person"] | {"share": share, "track": str(outcome.track)}
