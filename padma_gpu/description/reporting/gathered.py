"""What the report keeps of each recording as it passes, and the whole that is made of that."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.description.cues import Cue
from padma_gpu.description.design import Design
from padma_gpu.description.people import Appearance
from padma_gpu.description.reporting.comparing import Trace, compare, course
from padma_gpu.description.reporting.doubts import find_doubts, row_name
from padma_gpu.description.reporting.wording import rule_in_words
from padma_gpu.description.rows import Fault
from padma_gpu.description.signals.events import RULES
from padma_gpu.description.signals.summaries import moments, usable_seconds
from padma_gpu.description.summary import Summary, flawed_seconds, measures_in
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.flaws import in_words
from padma_gpu.features.measures import MEASURE_NAMES
from padma_gpu.files.study import Row, Study
from padma_gpu.report import style
from padma_gpu.report.charts import in_turns
from padma_gpu.report.description.contents import Description, Lane, Plotted, Shown, Timeline
from padma_gpu.runs.run import Run

_MOST_TIMELINES = 100
_ALL_STEPS, _FEWEST_STEPS, _MOST_STEPS = 15_000, 60, 400
_LEADING = ("jaw_open", "pucker", *POSE_NAMES)


class Gathered:
    """What the report keeps of each row's frames, which are not held on to."""

    def __init__(self, study: Study, design: Design) -> None:
        self._study, self._design = study, design
        owners = [design.people[row] for row in study.rows]
        self._shown = [study.rows[n] for n in in_turns(owners, _MOST_TIMELINES)]
        self._steps = int(np.clip(_ALL_STEPS // len(study.rows), _FEWEST_STEPS, _MOST_STEPS))
        self._metadata: dict[tuple[str, str], dict[str, Any]] = {}
        self._traces: dict[Row, Trace] = {}
        self._timelines: dict[Row, Timeline] = {}
        self._found_in: dict[str, dict[str, None]] = {event: {} for event in RULES}
        self._drawn_on: dict[str, dict[str, None]] = {event: {} for event in RULES}
        self.covered: list[Summary] = []
        """All the time that any row holds, once."""

    def add(self, row: Row, appearance: Appearance, values: np.ndarray) -> None:
        """`values` are the recording's measures side by side."""
        recording = appearance.recording
        self._metadata[row.source.key] = recording.whole.outcome.metadata
        clock, (start, end) = recording.clock, recording.limits(row)
        steps = int(np.clip(round((end - start) / clock.step), 1, self._steps))
        edges = np.linspace(start, end, steps + 1)
        means = moments(clock, values, edges).mean.astype(np.float32)
        trace = self._traces[row] = Trace(list(recording.measures), end - start, means)
        for event in appearance.events:
            showing = _showing(event, recording.cues)
            for signal in (*RULES[event].signals, *showing):
                self._found_in[event] |= dict.fromkeys(recording.cues[signal].columns)
            for signal in showing:
                self._drawn_on[event] |= dict.fromkeys(recording.cues[signal].columns)
        if row in self._shown and np.isfinite(means).any():
            levels = [cells.get(row, "") for cells in self._design.conditions.values()]
            unusable = usable_seconds(clock, edges) < np.diff(edges) / 2
            about = row_name(row), appearance.person.name, levels, start, end
            self._timelines[row] = Timeline(*about, unusable, _lanes(appearance, trace, start))

    def events(self) -> dict[str, dict[str, Any]]:
        """Each event's figures over all rows, or None where it was never measured, and its rule."""
        events = {}
        for event in RULES:
            tallies = [each.tallies[event] for each in self.covered if event in each.tallies]
            figures: dict[str, Any] = dict.fromkeys(("count", "per_minute", "share"))
            if watched := sum(float(each.watched.sum()) for each in tallies):
                count = sum(int(np.nansum(each.counts)) for each in tallies)
                during = sum(float(each.during.sum()) for each in tallies)
                figures.update(count=count, per_minute=60 * count / watched, share=during / watched)
            words, measures = rule_in_words(event), list(self._found_in[event])
            if set(measures) - {*MEASURE_NAMES, *POSE_NAMES}:
                words += " Another tool's measures are first brought to our scale."
            events[event] = figures | {"measures": measures, "rule": words}
        return events

    def description(
        self,
        run: Run,
        rows: list[Row],
        described: Mapping[Row, Summary | Fault],
        metrics: dict[str, Any],
    ) -> Description:
        study, design = self._study, self._design
        summaries = {row: each for row, each in described.items() if isinstance(each, Summary)}
        doubts = [
            doubt._replace(causes=[self._local(cause) for cause in doubt.causes])
            for doubt in find_doubts(rows, described, self._metadata)
        ]
        # A warning about one recording is among the doubts.
        paths = {str(source.path) for source in study.sources}
        general = [text for text in run.warnings if text.partition(": ")[0] not in paths]
        seconds = sum(each.seconds for each in self.covered)
        return Description(
            study=self._title(),
            recordings=len(study.sources),
            people=len({person.name for person in design.people.values()} - {""}),
            rows=len(summaries),
            seconds=seconds,
            usable_seconds=sum(float(each.usable.sum()) for each in self.covered),
            flaws=in_words(flawed_seconds(self.covered), seconds),
            events=metrics["events"],
            plotted=self._plotted(summaries),
            timelines=[self._timelines[row] for row in self._shown if row in self._timelines],
            doubts=doubts,
            notes=[self._local(note) for note in (*run.errors, *general)],
            settings=metrics["settings"] | {"by": metrics["settings"]["by"] or None},
        )

    def _plotted(self, summaries: Mapping[Row, Summary]) -> Plotted:
        study, design = self._study, self._design
        paths: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for row in summaries:
            paths[row.source.key][row.path] = None
        comparisons = [compare(design, column, summaries) for column in design.conditions]
        return Plotted(
            comparisons=[each for each in comparisons if each.outcomes],
            course=course(design, self._traces, measures_in(summaries.values())),
            recordings=[
                Shown(str(source.name), list(paths[source.key]), source.face)
                for source in study.sources
                if source.key in paths
            ],
            leading=[*(name for names in self._found_in.values() for name in names), *_LEADING],
            drawn_on={event: list(names) for event, names in self._drawn_on.items()},
        )

    def _title(self) -> str:
        study = self._study
        if study.tables:
            return study.title
        first = str(study.sources[0].name)
        return f"{first} and {len(study.sources) - 1:,} more" if study.sources[1:] else first

    def _local(self, text: str) -> str:
        """Without the folders that the inputs lie in."""
        for table in self._places:
            text = style.local(text, table)
        return text

    @cached_property
    def _places(self) -> list[Path]:
        """A made-up file in each such folder, the deepest first."""
        study = self._study
        folders = {path.parent for path in study.tables}
        for source in study.sources:
            folders.add(Path(*source.path.parts[: -len(source.name.parts)]))
        deepest = sorted(folders - {Path()}, key=lambda folder: -len(folder.parts))
        return [folder / "file" for folder in deepest[:50]]


def _showing(event: str, cues: Mapping[str, Cue]) -> tuple[str, ...]:
    """The signals in which an event can be seen. A nod's second one only rules others out."""
    if event == "frown" and "outer_brow_raise" in cues:
        return "brow_lower", "outer_brow_raise"
    return RULES[event].signals if event == "look_away" else RULES[event].signals[:1]


def _lanes(appearance: Appearance, trace: Trace, start: float) -> list[Lane]:
    """A lane for each event's measure, drawn even where the event could not be counted."""
    lanes, cues, end = [], appearance.recording.cues, start + trace.seconds
    for event in appearance.recording.events:
        count, shares = None, np.zeros((0, 2))
        if found := appearance.events.get(event):
            count = int(np.diff(found.spans.starts.searchsorted([start, end]))[0])
            spans = found.spans.only((found.spans.ends > start) & (found.spans.starts < end))
            shares = ((np.column_stack(spans) - start) / trace.seconds).clip(0, 1)
        for n, signal in enumerate(_showing(event, cues)):
            name = cues[signal].columns[0]
            values = trace.values[:, trace.names.index(name)]
            lanes.append(Lane(name, values, event, None if n else count, shares))
    return lanes
