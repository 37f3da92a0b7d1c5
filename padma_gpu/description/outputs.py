"""The lines of `events.csv`, and the two files that each recording gets."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from padma_gpu.description.people import Appearance
from padma_gpu.description.recordings import Recording
from padma_gpu.files.atomic import atomic
from padma_gpu.files.elan import write_elan
from padma_gpu.runs.run import Run

EVENT_COLUMNS = ("path", "event", "start", "end", "duration", "subject", "face", "row")
MEASURES, ELAN = ".measures.csv", ".events.eaf"


def event_lines(appearance: Appearance) -> list[dict[str, Any]]:
    """Each event that begins within one of the person's rows, once, with the first such row."""
    recording, lines = appearance.recording, []
    rows = recording.rows[appearance.person]
    for event, found in appearance.events.items():
        places = recording.within(rows, found.spans.starts).tolist()
        for place, start, end in zip(places, *np.round(found.spans, 6).tolist(), strict=True):
            if place >= 0:
                row = rows[place]
                when = start, end, round(end - start, 6)
                who = appearance.person.name, row.source.face, row.number or None
                lines.append(dict(zip(EVENT_COLUMNS, (row.path, event, *when, *who), strict=True)))
    return lines


def write_measures(run: Run, recording: Recording) -> None:
    """A line for every frame, with blanks where it is not usable."""
    whole = recording.whole
    columns = {"frame": whole.frames, "time": whole.times.round(6)}
    columns["usable"] = recording.clock.usable.astype(np.int8)
    for name, values in recording.measures.items():
        columns[name] = pa.array(values.round(4), mask=np.isnan(values))
    with atomic(run.folder.path / f"{whole.outcome.source.name}{MEASURES}") as scratch:
        with scratch.open("wb") as file:
            pyarrow.csv.write_csv(pa.table(columns), file)


def write_annotations(run: Run, recording: Recording, events: list[dict[str, Any]]) -> None:
    """An ELAN file with a tier for each kind of event."""
    source = recording.whole.outcome.source
    annotations = [(line["start"], line["end"], line["event"], line["event"]) for line in events]
    write_elan(run.folder.path / f"{source.name}{ELAN}", annotations, source.path)
