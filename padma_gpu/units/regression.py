"""What a grid of training sizes says: the paper's Tables II and III, and the same in words."""

from typing import Any

import numpy as np
from scipy.special import stdtr

_SIGNIFICANT = 0.05
_NOTICEABLE = 0.005  # of AUC, from the least to the most; a steady grid can show far less


def regress(sizes: np.ndarray, areas: np.ndarray) -> list[dict[str, Any]]:
    """The effect on `areas` of each column of `sizes` (cells, predictors), the others held."""
    sizes, areas = sizes[~np.isnan(areas)].astype(float), areas[~np.isnan(areas)]
    blank = dict.fromkeys(("beta", "t", "p", "change")) | {"verdict": "not tested"}
    effects: list[dict[str, Any]] = [blank] * sizes.shape[1]
    varied = np.flatnonzero((sizes != sizes[:1]).any(0))
    freedom = len(areas) - len(varied) - 1
    if freedom < 1 or not len(varied):
        return effects
    x, y = sizes[:, varied] - sizes[:, varied].mean(0), areas - areas.mean()
    inverse = np.linalg.pinv(x.T @ x)
    slopes = inverse @ x.T @ y
    errors = np.sqrt(np.diag(inverse) * max(np.square(y - x @ slopes).sum(), 1e-20) / freedom)
    for column, size, slope, t in zip(varied, x.T, slopes, slopes / errors, strict=True):
        p, change = float(2 * stdtr(freedom, -abs(t))), float(slope * np.ptp(size))
        clear = p < _SIGNIFICANT and abs(change) >= _NOTICEABLE
        effects[column] = {
            "beta": float(slope * size.std() / max(y.std(), 1e-10)),
            "t": float(t),
            "p": p,
            "change": change,
            "verdict": ("helped" if change > 0 else "hurt") if clear else "no difference",
        }
    return effects


def conclusion(unit: str, effects: dict[str, dict[str, Any]], grid: dict[str, list[int]]) -> str:
    """One plain sentence on the `effects` of "subjects" and "frames"."""
    parts = []
    for key, noun in (("subjects", "more people"), ("frames", "more frames of each")):
        effect, sizes = effects[key], grid[key]
        if effect["verdict"] == "not tested":
            parts.append(f"{noun} could not be judged")
            continue
        if (verb := effect["verdict"]) == "no difference":
            noticeable = abs(effect["change"]) >= _NOTICEABLE
            verb = "made no difference beyond chance" if noticeable else "made no difference"
        p = "p < 0.001" if effect["p"] < 0.001 else f"p = {effect['p']:.2g}"
        change = round(effect["change"], 3) + 0.0
        parts.append(f"{noun} {verb} (AUC {change:+.3f} from {sizes[0]} to {sizes[-1]}, {p})")
    return f"{unit}: {parts[0]}, and {parts[1]}."
