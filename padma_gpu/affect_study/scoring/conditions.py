"""The baseline that sees only how each segment was recorded: light, colour, framing, size and rate.

If one label was filmed under a lamp, a model can find the lamp and look as if it had found the
affect. Its features discount light, but a faint trace is enough, and shuffling hides it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import stdtr

from padma_gpu.affect.folds import Fold, members
from padma_gpu.affect.fused.calibration import base_rates
from padma_gpu.affect.segments import frame_rate
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.notices import listed
from padma_gpu.study.leaks.aliases import look_of
from padma_gpu.study.segments import Segment


class Condition(NamedTuple):
    words: str
    least: float
    """The smallest difference that the face's own movements would not make."""


CONDITIONS = (
    Condition("the brightness of the face", 0.06),  # these six are a track's `light`
    Condition("the side that the light came from", 0.04),
    Condition("the height that the light came from", 0.08),
    Condition("the colour of the light", 0.025),
    Condition("the colour of the light", 0.025),
    Condition("the background", 0.03),
    Condition("the face's place in the picture", 0.1),  # shares of the picture's width
    Condition("the face's place in the picture", 0.1),
    Condition("the size of the face", 0.11),  # these four are logarithms
    Condition("the size of the picture", 0.05),
    Condition("the frame rate", 0.1),
    Condition("the compression", 1.0),
    Condition("the person's look (mirroring, clothes, glasses or the room)", 0.6),
)
_USUAL_WIDTH = 640  # pixels, where another tool's file does not say
_LIT = 3  # the first conditions, which change as the head turns
_TURN = 4.0  # degrees; less tells nothing of how they do
_SURE = 1e-4  # the chance of so clear a difference by luck, in one of very many comparisons


def conditions_of(segments: list[Segment]) -> np.ndarray:
    """(segments, conditions), in units of each one's `least`. What is not known is the median."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.array([[*_measured(segment), 0] for segment in segments])
    known = np.ma.masked_invalid(values)
    values = np.where(known.mask, np.ma.median(known, 0).filled(0), values)
    subjects = np.array([segment.row.subject for segment in segments], object)
    for rows in members(np.arange(len(segments)), subjects):
        values[rows, :_LIT] -= _by_turning(values[rows, :_LIT], [segments[n] for n in rows])
        values[rows, -1] = _change_of_look([segments[n] for n in rows])
    return values / [each.least for each in CONDITIONS]


def _change_of_look(segments: list[Segment]) -> np.ndarray:
    """One person's signatures, along the direction in which they differ most."""
    looks = {n: look for n, each in enumerate(segments) if (look := look_of(each)) is not None}
    changes = np.zeros(len(segments))
    if looks:
        centred = np.array(list(looks.values())) - np.mean(list(looks.values()), 0)
        changes[list(looks)] = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    return changes


def _by_turning(light: np.ndarray, segments: list[Segment]) -> np.ndarray:
    """The part of one person's light that follows from how their head was turned."""
    turns = np.array(
        [np.median(s.pose[s.found, :2], 0) if s.found.any() else (0, 0) for s in segments]
    )
    turns = np.nan_to_num(turns - turns.mean(0))
    return turns @ np.linalg.solve(turns.T @ turns + _TURN**2 * np.eye(2), turns.T @ light)


def _measured(segment: Segment) -> list[float]:
    """All but the last of the conditions. They come from its track alone, and NaN is unknown."""
    metadata, times = segment.outcome.metadata, segment.times
    light, framing = np.full(6, np.nan), np.full(3, np.nan)
    if len(samples := np.array(metadata.get("light", []))):
        ticks = np.linspace(times[0], times[-1], 9)
        light = np.median(samples[abs(samples[:, :1] - ticks).argmin(0), 1:], 0)
    if segment.found.any():
        framing = np.median(segment.framing[segment.found], 0)
    width, height = (metadata.get(side) or np.nan for side in ("width", "height"))
    x, y, size = framing / np.nan_to_num(width, nan=_USUAL_WIDTH)
    stored = metadata.get("source", {}).get("size", np.nan)
    bits = stored / (width * height * len(segment.track_times))
    return [*light, x, y, *np.log([size, np.sqrt(width * height), frame_rate(times), bits])]


def guess_affects(conditions: np.ndarray, membership: np.ndarray, fold: Fold) -> np.ndarray:
    """For the fold's test rows, the affect whose training conditions were nearest."""
    known, labels = conditions[fold.train], membership[fold.train].astype(float)
    counts = labels.sum(0)
    means = labels.T @ known / counts.clip(1)[:, None]
    variances = (known - means[labels.argmax(1)]).var(0) + 0.25
    distances = ((conditions[fold.test, None] - means) ** 2 / variances).sum(2)
    return np.where(counts > 0, distances / 2 - base_rates(labels), np.inf).argmin(1)


def nearest_in_conditions(conditions: np.ndarray, fold: Fold) -> np.ndarray:
    """For the fold's test rows, the training row that was recorded most like each."""
    scale = conditions[fold.train].std(0) + 0.05
    _, nearest = KDTree(conditions[fold.train] / scale).query(conditions[fold.test] / scale)
    return fold.train[nearest]


def guess_ratings(conditions: np.ndarray, ratings: np.ndarray, fold: Fold) -> np.ndarray:
    """For the fold's test rows, by ridge regression on the conditions."""
    centre, usual = conditions[fold.train].mean(0), ratings[fold.train].mean()
    known = conditions[fold.train] - centre
    system = known.T @ known + 0.05 * len(known) * np.eye(len(centre))
    slopes = np.linalg.solve(system, known.T @ (ratings[fold.train] - usual))
    return usual + (conditions[fold.test] - centre) @ slopes


def confounds(corpus: Corpus, conditions: np.ndarray, personal: bool) -> dict[str, list[str]]:
    """By condition, the labels that were plainly recorded in another state of it than the rest."""
    data, found = corpus.data, defaultdict(list)
    everyone = {"": np.arange(len(corpus.rows))}
    for subject, rows in (corpus.people() if personal else everyone).items():
        rows = data.usable(rows)
        for n, name in enumerate(data.affects):
            labels = data.membership[rows, n] if data.ratings is None else data.ratings[rows]
            cases = len(set(zip(data.groups[rows], labels, strict=True)))
            for words in _following(conditions[rows], labels.astype(float), cases):
                found[words].append(f"{name} (subject {subject})" if subject else str(name))
    return found


def _following(conditions: np.ndarray, labels: np.ndarray, cases: int) -> list[str]:
    """The conditions that follow these labels, by a margin that matters and that is no luck."""
    if cases < 4 or not np.ptp(labels):
        return []
    centred, labels = conditions - conditions.mean(0), labels - labels.mean()
    slopes = labels @ centred / (labels @ labels)
    left = (centred - labels[:, None] * slopes).var(0) + 1e-6
    t = abs(slopes) * np.sqrt(labels.var() * (cases - 2) / left)
    gaps = abs(slopes) * np.ptp(labels)
    plain = (gaps > 1) & (gaps > 2 * np.sqrt(left)) & (2 * stdtr(cases - 2, -t) < _SURE)
    return list(dict.fromkeys(CONDITIONS[n].words for n in np.argsort(-t) if plain[n]))


def confound_warning(found: dict[str, list[str]]) -> str:
    labels = list(dict.fromkeys(label for labels in found.values() for label in labels))
    return (
        f"the recording's conditions give away {listed(labels)}: {', '.join(found)} differed "
        "with the label. The result may reflect that, and not the face. Record every label under "
        "the same conditions."
    )
