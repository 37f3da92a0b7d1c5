"""What a recording could not give, and why."""

from collections import defaultdict

from padma_gpu.description.recordings import Recording
from padma_gpu.description.rows import Fault
from padma_gpu.description.signals.events import RULES
from padma_gpu.notices import listed

_BRIEF = 10  # seconds


def fault_of(recording: Recording) -> Fault:
    """The status of its rows, and the cause of any blanks among their events."""
    damage = recording.whole.outcome.metadata["partial"]
    causes = "; ".join(filter(None, [damage, *lacks(recording)]))
    return Fault("partial" if damage else "ok", causes)


def lacks(recording: Recording) -> list[str]:
    clock, outcome, causes = recording.clock, recording.whole.outcome, []
    if not clock.usable.any():
        return []
    possible = {event: RULES[event] for event in recording.events}
    if absent := ", ".join(event for event in RULES if event not in possible):
        if outcome.metadata.get("format", 2) == 1:
            source = "video" if outcome.landmarker in ("mesh", "fan") else "CSV file"
            why = f"the track is older than expression strengths and gaze, which need its {source}"
        else:
            why = "the source has no measure that shows them well"
        causes.append(f"{absent} not measured: {why}")
    rates = {rule.least_rate for rule in possible.values()}
    too_slow = {rate for rate in rates if not clock.at_least(rate).usable.any()}
    if missed := ", ".join(name for name, rule in possible.items() if rule.least_rate in too_slow):
        if len(clock.times) == 1:
            causes.append("events not measured: it is a single picture")
        else:
            causes.append(
                f"{missed} not measured: {1 / clock.step:.3g} frames a second are too few"
            )
    return causes


class Lacks:
    """Gathers them, so that a thousand recordings with one lack give one warning."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._brief: list[str] = []
        self._trackers: set[str] = set()

    def add(self, recording: Recording) -> None:
        self._trackers.add(recording.whole.outcome.landmarker or "an unknown tracker")
        nameless = not any(person.name for person in recording.rows)
        if nameless and 1 < recording.clock.weights.sum() < _BRIEF and "frown" in recording.events:
            self._brief.append(str(recording.whole.outcome.source.path))
        for cause in lacks(recording):
            self._paths[cause].append(str(recording.whole.outcome.source.path))

    def warnings(self) -> list[str]:
        warnings = [f"{listed(paths)}: {cause}" for cause, paths in self._paths.items()]
        if len(self._brief) > 1:
            warnings.append(
                f"{len(self._brief):,} tracks, as of {self._brief[0]}, are under {_BRIEF} s and "
                "are not tied to a subject. Each one's rest is judged from it alone, so a "
                "frown, brow raise or look away that fills it is missed. A table with a row for "
                "each subject and clip lets a person's clips share their rest."
            )
        if len(self._trackers) > 1:
            warnings.append(
                f"The tracks come from {listed(sorted(self._trackers))}, whose angles and counts "
                "are not interchangeable. Compare conditions within one of them."
            )
        return warnings
