"""Refusing subjects who are one face in one recording."""

import itertools
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.files.study import Row, Study, overlapping
from padma_gpu.files.track import LANDMARK_NAMES, read_columns, span
from padma_gpu.notices import Noted

# In distances between the eyes' outer corners. Within these, a face has not given way to another
# from one frame to the next, and two tracks are on the same face.
_RESHAPED, _MOVED = 0.05, 0.4


class _Claim(NamedTuple):
    """What one subject's rows take of one track."""

    rows: list[Row]
    centres: np.ndarray
    sizes: np.ndarray
    covered: np.ndarray
    """(frames,) whether the face is followed without a break from there into one of the rows."""


def without_shared_faces(study: Study, outcomes: list[Outcome]) -> Noted[list[Row]]:
    """The study's rows, less those in which two subjects are the same face.

    One person may leave a recording and another come. There is then a break between their rows.
    """
    tracked = {outcome.source.key: outcome for outcome in outcomes if outcome.track}
    recordings: dict[str, dict[tuple, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in study.rows:
        if row.subject and (outcome := tracked.get(row.source.key)):
            recording = outcome.content or row.source.key[0]
            recordings[recording][row.subject, row.source.key].append(row)
    refused, errors = set[Row](), []
    for parts in recordings.values():
        if len({subject for subject, _ in parts}) == 1:
            continue
        with suppress(InputError):  # a damaged track is reported when it is cut
            claims = [_claim(tracked[key], rows) for (_, key), rows in parts.items()]
            for first, second in itertools.combinations(claims, 2):
                a, b = first.rows[0], second.rows[0]
                if a.subject != b.subject and _same_face(first, second):
                    refused.update(first.rows, second.rows)
                    copy = "" if a.source.key[0] == b.source.key[0] else f", a copy of {a.path}"
                    errors.append(
                        f"{b.source.origin}: subjects {a.subject} (row {a.number}) and {b.subject} "
                        f"are the same face in {b.path}{copy}, so the rows of both were left out. "
                        "Correct the subject, or choose each person with the face column."
                    )
    return Noted([row for row in study.rows if row not in refused], errors)


def _claim(outcome: Outcome, rows: list[Row]) -> _Claim:
    assert outcome.track is not None
    _, times, flat = read_columns(outcome.track, outcome.metadata, LANDMARK_NAMES[: 2 * 68])
    points = flat.reshape(-1, 2, 68)
    centres, sizes = points.mean(2), np.linalg.norm(points[..., 36] - points[..., 45], axis=1)
    reshaped = np.linalg.norm(np.diff(points - centres[..., None], axis=0), axis=1).mean(1)
    moved = np.linalg.norm(np.diff(centres, axis=0), axis=1)
    unbroken = (reshaped <= _RESHAPED * sizes[1:]) & (moved <= _MOVED * sizes[1:])
    stretches = np.cumsum([0, *~unbroken])[: len(times)]
    taken = np.concatenate([stretches[span(times, row.start, row.end)] for row in rows])
    return _Claim(rows, centres, sizes, np.isin(stretches, taken) & np.isfinite(sizes))


def _same_face(a: _Claim, b: _Claim) -> bool:
    if a.rows[0].source.key == b.rows[0].source.key:  # which needs no landmarks
        pairs = overlapping([*a.rows, *b.rows])
        if any(first.subject != second.subject for first, second in pairs):
            return True
    count = min(len(a.covered), len(b.covered))
    both = np.flatnonzero(a.covered[:count] & b.covered[:count])
    together = np.linalg.norm(a.centres[both] - b.centres[both], axis=1) <= _MOVED * a.sizes[both]
    return bool(len(both) and together.mean() > 0.5)
