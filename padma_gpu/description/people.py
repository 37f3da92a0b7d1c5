"""Each person's rest, gathered from their recordings, and the events that stand out from it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from padma_gpu.description.design import REST, Design, Person
from padma_gpu.description.recordings import Recording
from padma_gpu.description.signals.events import Found, find_events
from padma_gpu.description.signals.rest import resting_levels
from padma_gpu.features.measures import GAZE_NAMES

_SAMPLES = 10  # a second
_ENOUGH = 60  # usable seconds, from which a recording shows the rest for its own camera and light
_ENOUGH_AT_REST = 2  # and those from which rows of the resting face give it

Samples = dict[str, np.ndarray]


class Appearance(NamedTuple):
    """One person in one recording."""

    recording: Recording
    person: Person
    events: dict[str, Found]
    rest: dict[str, float]
    """Of each measure, over all the person's recordings, if that was asked for."""


def find_appearances(batch: list[Recording], design: Design) -> Iterator[Appearance]:
    recordings = defaultdict(list)
    for recording in batch:
        for person in recording.rows:
            recordings[person].append(recording)
    for person, shown_in in recordings.items():
        frames = {each: _sampled_frames(each, person) for each in shown_in}
        resting = {each: _resting_frames(each, person, design) for each in shown_in}
        rest = {}
        if design.baseline == REST:
            rest = resting_levels(_joined([_at(each.measures, frames[each]) for each in shown_in]))
            rest |= _shown_rest([_at(each.measures, resting[each]) for each in shown_in])
        # Two tools' signals do not rest at the same level.
        by_tool = defaultdict(list)
        for each in shown_in:
            by_tool[each.whole.outcome.landmarker].append(each)
        for alike in by_tool.values():
            samples = [_at(each.signals, frames[each]) for each in alike]
            usual = resting_levels(_joined(samples))
            shown = _shown_rest([_at(each.signals, resting[each]) for each in alike])
            for each, sampled in zip(alike, samples, strict=True):
                enough = len(frames[each]) >= _ENOUGH * _SAMPLES
                levels = resting_levels(sampled) if enough else usual
                levels = levels | shown | _shown_rest([_at(each.signals, resting[each])])
                events = find_events(each.clock, each.signals, levels, each.events)
                yield Appearance(each, person, events, rest)


def _sampled_frames(recording: Recording, person: Person) -> np.ndarray:
    """From the whole recording, unless the table gives parts of it to somebody else."""
    frames = recording.clock.sampled(_SAMPLES)
    if len(recording.rows) == 1:
        return frames
    return frames[recording.within(recording.rows[person], recording.clock.times[frames]) >= 0]


def _resting_frames(recording: Recording, person: Person, design: Design) -> np.ndarray:
    rows = [row for row in recording.rows[person] if row in design.resting_rows]
    frames = recording.clock.sampled(_SAMPLES) if rows else np.zeros(0, int)
    return frames[recording.within(rows, recording.clock.times[frames]) >= 0]


def _shown_rest(parts: list[Samples]) -> dict[str, float]:
    """The levels that rows of the resting face give. Where someone looked then says little."""
    enough = {
        name: values
        for name, values in _joined(parts).items()
        if name not in GAZE_NAMES and np.isfinite(values).sum() >= _ENOUGH_AT_REST * _SAMPLES
    }
    return resting_levels(enough)


def _at(columns: Mapping[str, np.ndarray], frames: np.ndarray) -> Samples:
    return {name: values[frames] for name, values in columns.items()}


def _joined(parts: list[Samples]) -> Samples:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([part[name] for part in parts if name in part]) for name in names}
