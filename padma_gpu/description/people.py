"""Each person's rest, gathered from their recordings, and the events that stand out from it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from padma_gpu.description.design import REST, Design, Person
from padma_gpu.description.recordings import Recording
from padma_gpu.description.signals.events import LASTING, Found, find_events
from padma_gpu.description.signals.rest import plain_rest, resting_levels
from padma_gpu.features.measures import GAZE_NAMES

_SAMPLES = 10  # a second
_ENOUGH = 60  # usable seconds, from which a recording shows the rest for its own camera and light
_ENOUGH_AT_REST = 2  # and those from which rows of the resting face give it
_BRIEF = 30  # and those below which one expression may well fill them

Samples = dict[str, np.ndarray]


class Appearance(NamedTuple):
    """One person in one recording."""

    recording: Recording
    person: Person
    events: dict[str, Found]
    unsure: list[str]
    """The events that are left out, because they could not be told from the person's rest."""
    rest_recordings: int
    """How many recordings that rest was found in."""
    rest: dict[str, float]
    """Of each measure, over all the person's recordings, if that was asked for."""


class _Seen(NamedTuple):
    """The places of the frames from which one recording tells of a person's rest."""

    recording: Recording
    person: Person
    sampled: np.ndarray
    resting: np.ndarray
    """Those of them in rows of the resting face."""


def find_appearances(batch: list[Recording], design: Design) -> Iterator[Appearance]:
    people = defaultdict(list)
    for recording in batch:
        for person in recording.rows:
            frames = _sampled_frames(recording, person), _resting_frames(recording, person, design)
            people[recording.rest_of[person]].append(_Seen(recording, person, *frames))
    for seen in people.values():
        rest = _rest_of_measures(seen) if design.baseline == REST else {}
        by_tool = defaultdict(list)  # two tools' signals do not rest at the same level
        for each in seen:
            by_tool[each.recording.whole.outcome.landmarker].append(each)
        for alike in by_tool.values():
            yield from _appearances(alike, rest)


def _rest_of_measures(seen: list[_Seen]) -> dict[str, float]:
    usual = resting_levels(_joined([_at(each.recording.measures, each.sampled) for each in seen]))
    return usual | _shown_rest([_at(each.recording.measures, each.resting) for each in seen])


def _appearances(seen: list[_Seen], rest: dict[str, float]) -> Iterator[Appearance]:
    """Of one person, as one tool saw them."""
    samples = [_at(each.recording.signals, each.sampled) for each in seen]
    usual = resting_levels(_joined(samples))
    shown = _shown_rest([_at(each.recording.signals, each.resting) for each in seen])
    found, sharing = [], []
    for each, sampled in zip(seen, samples, strict=True):
        recording, alone = each.recording, len(each.sampled) >= _ENOUGH * _SAMPLES
        levels = (resting_levels(sampled) if alone else usual) | shown
        if len(each.resting):
            levels |= _shown_rest([_at(recording.signals, each.resting)])
        found.append(find_events(recording.clock, recording.signals, levels, recording.events))
        sharing.append(1 if alone else len(seen))
    unsure = _unsure(seen, found, usual | shown, shown)
    for each, events, count in zip(seen, found, sharing, strict=True):
        sure = {event: spans for event, spans in events.items() if event not in unsure}
        blank = [event for event in events if event in unsure]
        yield Appearance(each.recording, each.person, sure, blank, count, rest)


def _unsure(
    seen: list[_Seen],
    found: list[dict[str, Found]],
    rest: dict[str, float],
    shown: dict[str, float],
) -> set[str]:
    """The events that may have lasted for all the little time in which a person was seen.

    None of them stands out from the person's rest, and yet a plain face would have made one.
    """
    if sum(len(each.sampled) for each in seen) >= _BRIEF * _SAMPLES:
        return set()
    plain, unsure = plain_rest(rest) | shown, set()
    for each, events in zip(seen, found, strict=True):
        lasting = [event for event in events if event in LASTING]
        unsure |= _occurring(
            find_events(each.recording.clock, each.recording.signals, plain, lasting)
        )
    return unsure.difference(*map(_occurring, found))


def _occurring(events: dict[str, Found]) -> set[str]:
    return {event for event, found in events.items() if len(found.spans.starts)}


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
