"""Which of a track's columns each event is found in, whichever tool made them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from padma_gpu.description.signals.events import RULES


class Cue(NamedTuple):
    """The mean of some columns, which `scale` brings to the scale of our own measure."""

    columns: tuple[str, ...]
    scale: float = 1.0


_INTENSITY = 0.25  # OpenFace's run from 0 to 5, and seldom pass 4
_RADIANS = 180 / math.pi

_OTHER_TOOLS = {
    "eye_closure": [
        Cue(("AU45_r",), 1 / 3),
        Cue(("eyeBlinkLeft", "eyeBlinkRight")),
        Cue(("AU43",), 0.6),
    ],
    # py-feat's units are probabilities. These scales start an event 0.5 above the person's rest.
    "smile": [Cue(("AU12_r",), 1 / 3), Cue(("AU12",), 0.8)],
    "brow_raise": [Cue(("AU01_r", "AU02_r"), _INTENSITY), Cue(("AU01", "AU02"), 0.5)],
    "brow_lower": [Cue(("AU04_r",), _INTENSITY), Cue(("AU04",), 0.5)],
    # Only the distance from the usual direction matters, so the tools' signs need not be ours.
    "gaze_yaw": [
        Cue(("gaze_angle_x",), _RADIANS),
        Cue(("gaze_0_x", "gaze_1_x"), _RADIANS),
        Cue(("pyfeat_gaze_yaw",), _RADIANS),
    ],
    "gaze_pitch": [
        Cue(("gaze_angle_y",), _RADIANS),
        Cue(("gaze_0_y", "gaze_1_y"), _RADIANS),
        Cue(("pyfeat_gaze_pitch",), _RADIANS),
    ],
    "outer_brow_raise": [],
    "pitch": [],
    "yaw": [],
}


def choose_cues(measures: Mapping[str, np.ndarray]) -> dict[str, Cue]:
    """For each signal that these measures can give, our own column or else another tool's."""
    chosen = {}
    for signal, others in _OTHER_TOOLS.items():
        for cue in (Cue((signal,)), *others):
            if all(name in measures for name in cue.columns):
                chosen[signal] = cue
                break
    return chosen


def possible_events(signals: Mapping[str, np.ndarray], landmarker: str | None) -> list[str]:
    """Those whose signals have any value."""
    known = {name for name, values in signals.items() if np.isfinite(values).any()}
    events = [event for event, rule in RULES.items() if known.issuperset(rule.signals)]
    if (landmarker or "").startswith("py-feat") and "nod" in events:
        # Its pitch is inferred from flat points, and jumps as the eyes and mouth move.
        events.remove("nod")
    return events


def signal_of(cue: Cue, measures: Mapping[str, np.ndarray]) -> np.ndarray:
    total = np.sum([measures[name] for name in cue.columns], 0, float)
    return total * (cue.scale / len(cue.columns))
