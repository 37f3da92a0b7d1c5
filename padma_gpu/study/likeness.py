"""Noticing that one subject's recordings seem to show different people."""

from collections import defaultdict

import numpy as np

from padma_gpu.extraction.outcome import Outcome
from padma_gpu.face.limits import LIKELY, LIMIT
from padma_gpu.files.study import Row
from padma_gpu.notices import listed


def strangers_among(rows: list[Row], outcomes: list[Outcome]) -> list[str]:
    """A warning for each subject whose recordings fall into sets that look nothing alike."""
    known = {each.source.key: each.metadata for each in outcomes if each.metadata.get("signatures")}
    people: dict[str, dict[tuple, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.subject and row.source.key in known and row.person is None:
            people[row.subject][row.source.key].append(row)
    warnings = []
    for subject, recordings in people.items():
        of_each = list(recordings.values())
        usual, *others = sorted(_sets([known[key] for key in recordings]), key=len, reverse=True)
        if odd := sorted((row for part in others for n in part for row in of_each[n]), key=_number):
            like = of_each[usual[0]][0]
            warnings.append(
                f"subject {subject}: row {listed([f'{row.number} ({row.path})' for row in odd])} "
                f"seems to show another person than row {like.number} ({like.path}). Check the "
                "subject and the face; another day's light, room or clothes can look so too."
            )
    return warnings


def _number(row: Row) -> int:
    return row.number


def _sets(tracks: list[dict]) -> list[list[int]]:
    """The tracks, joined wherever any two of their signatures may be one person's."""
    looks = np.concatenate([track["signatures"] for track in tracks], dtype=np.float32)
    owners = np.repeat(np.arange(len(tracks)), [len(track["signatures"]) for track in tracks])
    left, sets = np.ones(len(tracks), bool), []
    while left.any():
        members = [int(left.argmax())]
        left[members] = False
        for member in members:  # which grows
            if not left.any():
                break
            open_ = left[owners]
            gaps = np.linalg.norm(looks[open_, None] - looks[owners == member], axis=2).min(1)
            joined = np.unique(owners[open_][gaps <= LIKELY * LIMIT])
            left[joined] = False
            members += joined.tolist()
        sets.append(members)
    return sets
