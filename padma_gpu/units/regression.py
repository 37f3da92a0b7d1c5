"""What a grid of training sizes says: the paper's Tables II and III, and the same in words."""

from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

_SIGNIFICANT = 0.05
_NOTICEABLE = 0.005  # of AUC, from the least to the most; a steady grid can show far less
NEGLIGIBLE = 0.01
"""There was "no effect" if the interval rules out this much AUC, either way."""
_CHANGES = ("change", "change_low", "change_high")
_WORDS = {
    "helped": "{} helped",
    "hurt": "{} hurt",
    "no effect": "{} had no effect",
    "cannot tell": "this study cannot tell whether {} would help",
}


def regress(sizes: np.ndarray, areas: np.ndarray) -> list[dict[str, Any]]:
    """The effect on `areas` of each column of `sizes` (cells, predictors), the others held."""
    sizes, areas = sizes[~np.isnan(areas)].astype(float), areas[~np.isnan(areas)]
    blank = dict.fromkeys(("beta", "t", "p", "change")) | {"verdict": "not tested"}
    blank |= dict.fromkeys(_CHANGES)
    effects: list[dict[str, Any]] = [blank] * sizes.shape[1]
    varied = np.flatnonzero((sizes != sizes[:1]).any(0))
    freedom = len(areas) - len(varied) - 1
    if freedom < 1 or not len(varied):
        return effects
    x, y = sizes[:, varied] - sizes[:, varied].mean(0), areas - areas.mean()
    inverse = np.linalg.pinv(x.T @ x)
    slopes = inverse @ x.T @ y
    errors = np.sqrt(np.diag(inverse) * max(np.square(y - x @ slopes).sum(), 1e-20) / freedom)
    margins = stdtrit(freedom, 1 - _SIGNIFICANT / 2) * errors
    for n, (column, size) in enumerate(zip(varied, x.T, strict=True)):
        t = float(slopes[n] / errors[n])
        change, margin = float(slopes[n] * np.ptp(size)), float(margins[n] * np.ptp(size))
        effects[column] = {
            "beta": float(slopes[n] * size.std() / max(y.std(), 1e-10)),
            "t": t,
            "p": float(2 * stdtr(freedom, -abs(t))),
            "change": change,
            "verdict": _verdict(change, margin),
            "change_low": change - margin,
            "change_high": change + margin,
        }
    return effects


def _verdict(change: float, margin: float) -> str:
    """Not having shown an effect is one thing, and having ruled one out is another."""
    if abs(change) > margin and abs(change) >= _NOTICEABLE:
        return "helped" if change > 0 else "hurt"
    return "no effect" if abs(change) + margin < NEGLIGIBLE else "cannot tell"


def conclusion(unit: str, effects: dict[str, dict[str, Any]], grid: dict[str, list[int]]) -> str:
    """One plain sentence on the `effects` of "subjects" and "frames"."""
    parts = []
    for key, noun in (("subjects", "more people"), ("frames", "more frames of each")):
        effect, sizes = effects[key], grid[key]
        if effect["verdict"] == "not tested":
            parts.append(f"{noun} could not be judged")
            continue
        change, low, high = (round(effect[name], 3) + 0.0 for name in _CHANGES)
        p = "p < 0.001" if effect["p"] < 0.001 else f"p = {effect['p']:.2g}"
        parts.append(
            f"{_WORDS[effect['verdict']].format(noun)} (AUC {change:+.3f} from {sizes[0]} to "
            f"{sizes[-1]}, 95% interval {low:+.3f} to {high:+.3f}, {p})"
        )
    return f"{unit}: {parts[0]}, and {parts[1]}."
