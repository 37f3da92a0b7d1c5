"""Whole recordings with their measures, handed on once all of a person's have been read."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from padma_gpu.description.cues import Cue, choose_cues, possible_events, signal_of
from padma_gpu.description.design import Design, Person
from padma_gpu.description.signals.clock import Clock
from padma_gpu.description.signals.spans import Spans
from padma_gpu.description.sittings import sittings
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.flaws import count_flaws
from padma_gpu.files.study import Row, Study
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import Segment, load_segments

Key = tuple[str, str]
"""That of a `Source`."""


@dataclass(frozen=True, eq=False)
class Recording:
    """One face through a whole recording, so that no event is cut in two by a segment's edge."""

    whole: Segment
    rows: dict[Person, list[Row]]
    """The table's rows that lie inside it."""
    rest_of: dict[Person, Person]
    """Whose rest each of its people has: their own, or that of the sitting that they are from."""

    @property
    def key(self) -> Key:
        return self.whole.row.source.key

    @cached_property
    def clock(self) -> Clock:
        return Clock(self.whole.times, self.whole.found)

    @cached_property
    def flaws(self) -> dict[str, Clock]:
        """For each flaw that occurs, a clock that counts its frames alone."""
        times, flaw = self.whole.times, self.whole.flaw
        return {name: Clock(times, flaw == name) for name in count_flaws(flaw)}

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """The track's measures and the head's pose; NaN in frames that are not usable."""
        columns = self.whole.measures | dict(zip(POSE_NAMES, self.whole.pose.T, strict=True))
        usable = self.clock.usable
        return {name: np.where(usable, values, np.nan) for name, values in columns.items()}

    @cached_property
    def cues(self) -> dict[str, Cue]:
        return choose_cues(self.measures)

    @cached_property
    def events(self) -> list[str]:
        """Those that its measures allow."""
        return possible_events(self.signals, self.whole.outcome.landmarker)

    @cached_property
    def signals(self) -> dict[str, np.ndarray]:
        """What events are found in."""
        return {name: signal_of(cue, self.measures) for name, cue in self.cues.items()}

    def limits(self, row: Row) -> tuple[float, float]:
        """The row's start and end, within the recording."""
        start = float(self.clock.times[0]) if row.start is None else row.start
        return start, min(row.span[1], float(self.clock.ends[-1]))

    def union(self, rows: list[Row]) -> np.ndarray:
        """(stretches, 2) the starts and ends of the time that any of `rows` holds."""
        starts, ends = np.transpose(sorted(map(self.limits, rows)))
        return np.column_stack(Spans(starts, np.maximum.accumulate(ends)).joined(0))

    def within(self, rows: list[Row], moments: np.ndarray) -> np.ndarray:
        """For each moment, in order, the place of the first of `rows` that holds it, or -1."""
        places = np.full(len(moments), -1)
        for n, row in reversed(list(enumerate(rows))):
            places[slice(*moments.searchsorted(self.limits(row)))] = n
        return places


def load_recordings(run: Run, study: Study, design: Design) -> Iterator[list[Recording]]:
    """In batches that hold all the recordings of their people, whose rest depends on them all."""
    options = run.extraction_with(appearance=False, measures=True)
    tracks = load_segments(run, study, options, "Describing", with_whole=True)
    people: dict[Key, set[Person]] = defaultdict(set)
    for row in study.rows:
        people[row.source.key].add(design.people[row])
    unnamed = [
        each for each in tracks.outcomes if Person("", each.source.key) in people[each.source.key]
    ]
    standing_for = sittings(unnamed)
    owners = {
        key: {person: standing_for.get(person, person) for person in shown}
        for key, shown in people.items()
    }
    batch_of = _batches({key: list(shown.values()) for key, shown in owners.items()})
    in_order = sorted(tracks.outcomes, key=lambda outcome: batch_of[outcome.source.key])

    def recordings() -> Iterator[Recording]:
        for whole, *segments in replace(tracks, outcomes=in_order):
            rows = defaultdict(list)
            for segment in segments:
                rows[design.people[segment.row]].append(segment.row)
            if rows:
                yield Recording(whole, dict(rows), owners[whole.row.source.key])

    for _, batch in itertools.groupby(recordings(), lambda each: batch_of[each.key]):
        yield list(batch)


def _batches(people: dict[Key, list[Person]]) -> dict[Key, int]:
    """A number for each recording, which is the same for any that a chain of people links."""
    shown_in = defaultdict(list)
    for key, shown in people.items():
        for person in shown:
            shown_in[person].append(key)
    numbers: dict[Key, int] = {}
    for number, first in enumerate(people):
        waiting = [first]
        while waiting:
            key = waiting.pop()
            numbers.setdefault(key, number)
            for person in people[key]:
                waiting += shown_in.pop(person, [])
    return numbers
