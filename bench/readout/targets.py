"""Which of the teacher's blendshapes each expression strength copies."""

import numpy as np

SOURCES = {
    "smile": "mouthSmile",
    "brow_raise": "browInnerUp",
    "brow_lower": "browDown",
    "eye_closure": "eyeBlink",
    "jaw_open": "jawOpen",
    "pucker": "mouthPucker",
    "outer_brow_raise": "browOuterUp",
    "squint": "eyeSquint",
    "eye_widen": "eyeWide",
    "upper_lip_raise": "mouthUpperUp",
    "lower_lip_drop": "mouthLowerDown",
    "lip_press": "mouthPress",
    "lip_stretch": "mouthStretch",
    "lip_corner_drop": "mouthFrown",
    "lip_funnel": "mouthFunnel",
    "chin_raise": "mouthShrugLower",
    "dimple": "mouthDimple",
}
"""The read-out learns all of these. Those that pass their check are columns of a track."""


def outputs(scores):
    """The read-out's outputs by name, from the teacher's scores by name."""
    wanted = {}
    for name, source in SOURCES.items():
        if source in scores:
            wanted[name] = scores[source]
        else:
            wanted[f"{name}_left"] = scores[f"{source}Left"]
            wanted[f"{name}_right"] = scores[f"{source}Right"]
    return wanted


def strengths(scores):
    """`outputs`, and under an expression's plain name the mean of its sides."""
    wanted = outputs(scores)
    for name in sorted(SOURCES.keys() - wanted.keys()):
        wanted[name] = (wanted[f"{name}_left"] + wanted[f"{name}_right"]) / 2
    return wanted


def correlation(ours, theirs):
    """Pearson's r over the frames that both have."""
    both = np.isfinite(ours) & np.isfinite(theirs)
    return round(float(np.corrcoef(ours[both], theirs[both])[0, 1]), 3)


def agreement(ours, theirs):
    """For each of our measures: r, the mean error, and the teacher's standard deviation.

    For one that has sides, also r of its left less its right.
    """
    figures = {}
    for name in sorted(ours.keys() & theirs.keys()):
        figures[name] = {
            "r": correlation(ours[name], theirs[name]),
            "error": round(float(np.nanmean(np.abs(ours[name] - theirs[name]))), 3),
            "sd": round(float(np.nanstd(theirs[name])), 3),
        }
        if f"{name}_left" in ours:
            differences = (each[f"{name}_left"] - each[f"{name}_right"] for each in (ours, theirs))
            figures[name]["sides"] = correlation(*differences)
    return figures
