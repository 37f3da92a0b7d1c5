"""The paper's equations written out slowly, sharing no code with the product."""

import itertools
import math
import statistics
from collections import Counter


def runs_of(piece):
    return [(label, len(list(run))) for label, run in itertools.groupby(piece)]


def jitter(pieces, brief):
    counts = Counter()
    for runs in map(runs_of, pieces):
        for (p, before), (q, length), (again, after) in zip(runs, runs[1:], runs[2:], strict=False):
            if p == again and before > brief and length < brief and after > brief:
                counts[p, q] += 1
    return counts


def merge(pieces, centres, brief, xi):
    """Each cluster's final label. Two merge only if each is the other's nearest."""
    final, counts = list(range(len(centres))), jitter(pieces, brief)
    if not counts:
        return final
    high = statistics.fmean(counts.values()) + xi * statistics.pstdev(counts.values())
    limits, nearest = [], []
    for i, centre in enumerate(centres):
        apart = {j: math.dist(centre, other) for j, other in enumerate(centres) if j != i}
        limits.append(statistics.fmean(apart.values()) - statistics.pstdev(apart.values()) / 2)
        nearest.append(min(apart, key=apart.get))
    for (p, q), count in counts.items():
        near = math.dist(centres[p], centres[q]) < min(limits[p], limits[q])
        if count > high and near and (nearest[p], nearest[q]) == (q, p):
            final[max(p, q)] = min(p, q)
    return final


def windows(piece, longest):
    labels = [label for label, _ in runs_of(piece)]
    for length in range(1, longest + 1):
        for start in range(len(labels) - length + 1):
            yield start, tuple(labels[start : start + length])


def weights(clip_sets, longest, support=2):
    """{gesture: RF·IAF for each affect}, from each affect's list of pieces."""
    counts = [Counter(g for p in pieces for _, g in windows(p, longest)) for pieces in clip_sets]
    gestures = [g for g, total in sum(counts, Counter()).items() if total >= support]
    peaks = [max([own[g] for g in gestures] + [1]) for own in counts]
    return {
        g: [
            own[g] / peak * math.log((1 + len(counts)) / sum(other[g] > 0 for other in counts))
            for own, peak in zip(counts, peaks, strict=True)
        ]
        for g in gestures
    }


def run_scores(piece, table, affects, longest):
    scores = []
    for run in range(len(runs_of(piece))):
        covering = {
            g for at, g in windows(piece, longest) if at <= run < at + len(g) and g in table
        }
        scores.append([sum(table[g][affect] for g in covering) for affect in range(affects)])
    return scores


def spell(keys, clusters):
    """Each gesture's labels, from the keys that `padma_gpu.affect.amil.gestures` stores."""
    spelled = [()]
    for key in keys.tolist():
        spelled.append((*spelled[key // clusters], key % clusters))
    return spelled[1:]
