"""Which segments, and which people, may never be on both sides of a fold."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from padma_gpu.files.study import Row, overlapping
from padma_gpu.notices import Noted
from padma_gpu.study.segments import Segment

Links = list[tuple[int, int]]


class Grouping(NamedTuple):
    """A number for each segment. Those with equal numbers are held out together."""

    groups: np.ndarray
    """Within a person: rows that have one `group`, or that share frames."""
    families: np.ndarray
    """Across people: a person's rows, and those of anyone who shares a group or frames."""


def group_segments(segments: list[Segment], labelled: Callable[[Row], bool]) -> Noted[Grouping]:
    rows = [segment.row for segment in segments]
    by_content = defaultdict(list)
    for segment in segments:
        row, known = segment.row, segment.outcome.metadata
        if labelled(row):
            content = known.get("source", {}).get("sha256", row.source.key)
            by_content[content, known["settings"].get("face")].append(row)
    shared = [pair for same in by_content.values() for pair in overlapping(same)]
    warnings = [
        f"{b.source.origin}: {b.path} is a copy of {a.path} (row {a.number}), "
        "so the two are held out together"
        for a, b in shared
        if a.source.key != b.source.key
    ]
    number = {row: n for n, row in enumerate(rows)}
    in_turn = []  # one face gave way to another in a recording, and we cannot be sure that it did
    for same in by_content.values():
        for row in {row.subject: row for row in same if row.subject != same[0].subject}.values():
            in_turn.append((number[same[0]], number[row]))
            warnings.append(
                f"{row.source.origin}: subjects {same[0].subject} and {row.subject} follow each "
                f"other in {row.path}. They count as different people, but are held out together."
            )
    copies = [(number[a], number[b]) for a, b in shared]
    # A spreadsheet turns 001 into 1, and one person must not pass for two.
    people = _equal([re.sub(r"(?<!\d)0+(?=\d)", "", row.subject.casefold()) for row in rows])
    pairs = {tuple(sorted((rows[a].subject, rows[b].subject))) for a, b in people}
    warnings += [
        f"subjects {a} and {b} differ only in case or leading zeros. They count as different "
        "people, but are held out together."
        for a, b in sorted(pairs)
        if a != b
    ]
    groups = _join(len(rows), copies + _equal([r.group and (r.subject, r.group) for r in rows]))
    families = _join(len(rows), copies + in_turn + people + _equal([row.group for row in rows]))
    if not families.any():  # every group spans the people, as sessions or stimuli do
        families = _join(len(rows), copies + in_turn + people)
    return Noted(Grouping(groups, families), warnings=warnings)


def _equal(keys: Sequence[Hashable]) -> Links:
    """Links each key that is not blank to the first of its equals."""
    first: dict[Hashable, int] = {}
    return [(first.setdefault(key, n), n) for n, key in enumerate(keys) if key]


def _join(count: int, links: Links) -> np.ndarray:
    first, second = np.array(links, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (first, second)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
