"""Finding the segments that are neighbouring pieces of one take, in one file or in several.

Such pieces share their light, posture and clothes. If they also share a label, each would give away
the other's without any affect being seen.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from padma_gpu.study.segments import Segment

Links = list[tuple[int, int]]

NEAR = 5.0
"""Seconds within which two segments of a recording are neighbours, whatever lies between."""
# How much likelier, as a logarithm, a file must be to go on where another ended than to be just
# another take: if it comes next in the table or by name, and if not.
_IN_TURN, _ANYWHERE = 4.0, 17.0
_STEP = 0.2  # the change from one frame to the next, against that between takes, if none is seen
_MOST = 400  # of a person's files, for every pair to be compared


def consecutive(segments: list[Segment]) -> Links:
    """Pairs of places in a list of one person's segments, of which the second follows the first."""
    files = _by_file(segments)
    links = [pair for places in files for pair in itertools.pairwise(places)]
    ends = [(segments[places[0]], segments[places[-1]]) for places in files]
    seen = [n for n, (first, last) in enumerate(ends) if first.found.any() and last.found.any()]
    joins = _joins([ends[n] for n in seen]) if len(seen) > 1 else ()
    return links + [(files[seen[a]][-1], files[seen[b]][0]) for a, b in joins]


def close_in_time(segments: list[Segment]) -> Iterator[tuple[int, int]]:
    """The pairs that lie `NEAR` each other in one recording."""
    for places in _by_file(segments):
        for n, first in enumerate(places):
            reach = segments[first].times[-1] + NEAR
            for second in itertools.islice(places, n + 1, None):
                if segments[second].times[0] > reach:
                    break
                yield first, second


def passages(segments: list[Segment]) -> list[list[int]]:
    """The places of segments that follow each other in one recording, each `NEAR` the last."""
    found: list[list[int]] = []
    for places in _by_file(segments):
        reach = -np.inf
        for n in places:
            if segments[n].times[0] > reach:
                found.append([])
            found[-1].append(n)
            reach = max(reach, segments[n].times[-1] + NEAR)
    return found


def _by_file(segments: list[Segment]) -> list[list[int]]:
    """Each recording's places, in order of time."""
    files = defaultdict(list)
    for n, segment in enumerate(segments):
        files[segment.row.source.key].append(n)
    return [sorted(places, key=lambda n: segments[n].times[0]) for places in files.values()]


def _joins(ends: list[tuple[Segment, Segment]]) -> Links:
    """The files whose first face is where, and as, another's last was. A photograph is both."""
    heads, tails = [_faces(first) for first, _ in ends], [_faces(last) for _, last in ends]
    firsts, lasts = np.array([each[0] for each in heads]), np.array([each[-1] for each in tails])
    steps = np.concatenate([np.diff(each[:100], axis=0) for each in heads])
    few = slice(None, None, 1 + len(ends) // 50)
    others = (lasts[few, None] - firsts[few])[~np.eye(len(lasts[few]), dtype=bool)]
    apart = 1.5 * np.median(abs(others), 0)  # as a standard deviation, for unrelated takes
    step = 1.2 * steps.std(0) if len(steps) > 10 else _STEP * apart
    telling = (step > 0) & (apart > step)

    def odds(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """By Student's law with four degrees of freedom, for each number on its own."""
        gaps = (lasts[before] - firsts[after])[:, telling]
        near, far = (np.log1p((gaps / (2 * scale[telling])) ** 2) for scale in (step, apart))
        return (np.log(apart[telling] / step[telling]) - 2.5 * (near - far)).sum(1)

    count = len(ends)
    by_name = sorted(range(count), key=lambda n: _natural(ends[n][0].row.path))
    pairs = np.array([*itertools.pairwise(range(count)), *itertools.pairwise(by_name)])
    joins = pairs[odds(*pairs.T) > _IN_TURN].tolist()
    if count <= _MOST:
        pairs = np.argwhere(~np.eye(count, dtype=bool))
        joins += pairs[odds(*pairs.T) > _ANYWHERE].tolist()
    return sorted(set(map(tuple, joins)))


def _faces(segment: Segment) -> np.ndarray:
    """(faces, numbers): the features, the pose, and the framing as shares of the picture."""
    width = segment.outcome.metadata.get("width") or 1
    values = np.column_stack([segment.features, segment.pose, segment.framing / width])
    return np.nan_to_num(values[segment.found])


def _natural(path: str) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", path.casefold())]
