"""The lines of `events.csv`, and the two files that each recording gets."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from padma_gpu.description.columns import arrow_table
from padma_gpu.description.people import Appearance
from padma_gpu.description.recordings import Recording
from padma_gpu.files.elan import elan_bytes
from padma_gpu.runs.run import Run

EVENT_COLUMNS = ("path", "event", "start", "end", "duration", "subject", "face", "row")
MEASURES, ELAN = ".measures.csv", ".events.eaf"
_WRITERS = 3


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
                who = appearance.person.name or row.subject, row.source.face, row.number or None
                cells = zip(EVENT_COLUMNS, (row.path, event, *when, *who), strict=True)
                lines.append(dict(cells) | row.numbered)
    return lines


@contextmanager
def recording_writer(run: Run) -> Iterator[Callable[[Recording, list[dict[str, Any]]], None]]:
    """Writes recordings' files on other threads, so that the disk is not waited for."""
    under_way: deque[Future[None]] = deque()

    def write(recording: Recording, events: list[dict[str, Any]]) -> None:
        under_way.append(pool.submit(_write_recording, run, recording, events))
        if len(under_way) > _WRITERS:
            under_way.popleft().result()

    with ThreadPoolExecutor(_WRITERS) as pool:
        yield write
        for each in under_way:
            each.result()


def _write_recording(run: Run, recording: Recording, events: list[dict[str, Any]]) -> None:
    """Its measures, and an ELAN file with a tier for each kind of event."""
    source = recording.whole.outcome.source
    origin = run.origin(row for rows in recording.rows.values() for row in rows)
    with run.folder.staged(f"{source.name}{MEASURES}", origin) as draft, draft.open("wb") as file:
        pyarrow.csv.write_csv(_frames(recording), file)
    annotations = [(line["start"], line["end"], line["event"], line["event"]) for line in events]
    name = f"{source.name}{ELAN}"
    run.folder.write(name, elan_bytes(annotations, source.path, run.folder.path / name), origin)


def _frames(recording: Recording) -> pa.Table:
    """A line for every frame, with blanks where it is not usable."""
    whole = recording.whole
    columns = {"frame": whole.frames, "time": whole.times.round(6)}
    columns["usable"] = recording.clock.usable.astype(np.int8)
    columns |= {name: values.round(4) for name, values in recording.measures.items()}
    return arrow_table(columns | {"flaw": whole.flaw})
