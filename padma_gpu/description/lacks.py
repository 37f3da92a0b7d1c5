"""What a recording could not give, and why, and what else to say of the recordings together."""

from collections import defaultdict
from pathlib import Path

from padma_gpu.description.people import Appearance
from padma_gpu.description.recordings import Recording
from padma_gpu.description.rows import Fault
from padma_gpu.description.signals.events import RULES
from padma_gpu.notices import listed

_UNSURE = "could not be told from the resting face, since too little of the person was seen"


def fault_of(appearance: Appearance) -> Fault:
    """The status of its rows, and the cause of any blanks among their events."""
    recording = appearance.recording
    damage = recording.whole.outcome.metadata["partial"]
    causes = [damage, *lacks(recording)]
    if appearance.unsure:
        causes.append(f"{', '.join(appearance.unsure)} {_UNSURE}")
    return Fault("partial" if damage else "ok", "; ".join(filter(None, causes)))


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
        self._unsure: dict[str, list[str]] = {}
        self._trackers: set[str] = set()
        self._originals: dict[tuple[str, str], str] = {}
        self._copies: list[str] = []

    def add(self, recording: Recording, appearances: list[Appearance]) -> None:
        outcome = recording.whole.outcome
        self._trackers.add(outcome.landmarker or "an unknown tracker")
        path, face = recording.key
        if outcome.content:
            original = self._originals.setdefault((outcome.content, face), path)
            if original != path:
                self._copies.append(f"{outcome.source.path} (of {Path(original).name})")
        for cause in lacks(recording):
            self._paths[cause].append(str(outcome.source.path))
        if unsure := [event for each in appearances for event in each.unsure]:
            self._unsure.setdefault(str(outcome.source.path), []).extend(unsure)

    def warnings(self) -> list[str]:
        warnings = [f"{listed(paths)}: {cause}" for cause, paths in self._paths.items()]
        if self._unsure:
            unsure = {event for events in self._unsure.values() for event in events}
            events = ", ".join(event for event in RULES if event in unsure)
            warnings.append(
                f"{listed(list(self._unsure))}: {events} {_UNSURE}. Such counts are blank. To fill "
                "them, list more clips of each subject in a table, or mark one as their baseline."
            )
        if self._copies:
            warnings.append(
                f"{listed(self._copies)}: an exact copy. Each has its own row, so the totals "
                "count it again."
            )
        if len(self._trackers) > 1:
            warnings.append(
                f"The tracks come from {listed(sorted(self._trackers))}, whose angles and counts "
                "are not interchangeable. Compare conditions within one of them."
            )
        return warnings
