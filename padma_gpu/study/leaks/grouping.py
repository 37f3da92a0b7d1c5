"""Which segments, and which people, may never be on both sides of a fold."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from padma_gpu.files.study import Row, overlapping
from padma_gpu.notices import Noted, listed
from padma_gpu.study.leaks.aliases import aliases_among
from padma_gpu.study.leaks.copies import copies_among
from padma_gpu.study.leaks.takes import Links, close_in_time, consecutive
from padma_gpu.study.segments import Segment


class Grouping(NamedTuple):
    """A number for each segment. Those with equal numbers are held out together."""

    groups: np.ndarray
    """Within a person: rows that have one `group`, or that share frames."""
    families: np.ndarray
    """Across people: a person's rows, and those of anyone who shares a group or frames."""


def group_segments(segments: list[Segment], labelled: Callable[[Row], bool]) -> Noted[Grouping]:
    rows = [segment.row for segment in segments]
    number = {row: n for n, row in enumerate(rows)}
    by_content = defaultdict(list)
    for segment in segments:
        row, known = segment.row, segment.outcome.metadata
        if labelled(row):
            content = known.get("source", {}).get("sha256", row.source.key)
            by_content[content, known["settings"].get("face")].append(row)
    copies = [(number[a], number[b]) for same in by_content.values() for a, b in overlapping(same)]
    places = [n for n, row in enumerate(rows) if labelled(row)]
    copies += [(places[a], places[b]) for a, b in copies_among([segments[n] for n in places])]
    named = _equal([row.group and (row.subject, row.group) for row in rows])
    warnings = _told_of_copies(rows, copies, named)
    in_turn = []  # one face gave way to another in a recording, and we cannot be sure that it did
    for same in by_content.values():
        for row in {row.subject: row for row in same if row.subject != same[0].subject}.values():
            in_turn.append((number[same[0]], number[row]))
            warnings.append(
                f"{row.source.origin}: subjects {same[0].subject} and {row.subject} follow each "
                f"other in {row.path}. They count as different people, but are held out together."
            )
    # A spreadsheet turns 001 into 1, and one person must not pass for two.
    people = _equal([re.sub(r"(?<!\d)0+(?=\d)", "", row.subject.casefold()) for row in rows])
    pairs = {tuple(sorted((rows[a].subject, rows[b].subject))) for a, b in people}
    warnings += [
        f"subjects {a} and {b} differ only in case or leading zeros. They count as different "
        "people, but are held out together."
        for a, b in sorted(pairs)
        if a != b
    ]
    groups, sure = _join(len(rows), copies + named), copies + in_turn + people
    linked, aliases = _join(len(rows), sure), aliases_among(segments)
    if _join(len(rows), sure + aliases).any():  # synthetic people all look the same
        sure += aliases
        warnings += [
            f"subjects {rows[a].subject} and {rows[b].subject} look like one person, so they are "
            "held out together. If they are one, give them one name."
            for a, b in aliases
            if linked[a] != linked[b]
        ]
    families = _join(len(rows), sure + _equal([row.group for row in rows]))
    if not families.any():  # every group spans the people, as sessions or stimuli do
        families = _join(len(rows), sure)
    return Noted(Grouping(groups, families), warnings=warnings)


def _told_of_copies(rows: list[Row], copies: Links, named: Links) -> list[str]:
    """One line for each copy that the table's own groups do not keep with its original."""
    given, originals = _join(len(rows), named), dict[int, int]()
    for first, second in sorted(map(sorted, copies)):
        if rows[first].source.key != rows[second].source.key and given[first] != given[second]:
            originals.setdefault(second, first)
    return [
        f"{rows[copy].source.origin}: {rows[copy].path} is a copy of {rows[original].path} "
        f"(row {rows[original].number}), so the two are held out together"
        for copy, original in sorted(originals.items())
    ]


class Takes(NamedTuple):
    groups: np.ndarray
    """As in `Grouping`, and joined further where pieces of one take have one label."""
    neighbours: np.ndarray
    """(pairs, 2): segments in different groups, too near for one to train and the other to test."""
    unsplit: list[str]
    """The labels of which someone has a single take, as "label (subject name)"."""

    def near(self, places: np.ndarray) -> np.ndarray:
        """The pairs that have one of these places."""
        return self.neighbours[np.isin(self.neighbours, places).any(1)]


def group_takes(segments: list[Segment], groups: np.ndarray) -> Takes:
    """A label's only take stays in pieces, or it could not be tested at all."""
    rows, people = [segment.row for segment in segments], defaultdict(list)
    for n, row in enumerate(rows):
        if row.label:
            people[row.subject].append(n)
    following, near = [], []
    for places in people.values():
        own = [segments[n] for n in places]
        following += [(places[a], places[b]) for a, b in consecutive(own)]
        near += [(places[a], places[b]) for a, b in close_in_time(own)]
    given = _equal([(group,) for group in groups.tolist()])
    runs = [(a, b) for a, b in following if rows[a].label == rows[b].label]
    joined, before, after = _join(len(rows), given + runs), defaultdict(set), defaultdict(set)
    for n, row in enumerate(rows):
        before[row.subject, row.affects].add(groups[n])
        after[row.subject, row.affects].add(joined[n])
    unsplit = {key for key in after if len(after[key]) == 1 < len(before[key])}
    kept = [(a, b) for a, b in runs if (rows[a].subject, rows[a].affects) not in unsplit]
    joined = _join(len(rows), given + kept)
    rated = any(row.rating is not None for row in rows)
    neighbours = [
        (a, b)
        for a, b in near + (following if rated else runs)
        if joined[a] != joined[b] and (rated or rows[a].label == rows[b].label)
    ]
    names = [f"{'+'.join(label)} (subject {who})" for who, label in sorted(unsplit) if label]
    return Takes(joined, np.array(neighbours, int).reshape(-1, 2), names)


def unsplit_warning(names: list[str]) -> str:
    return (
        f"all the segments of {listed(names)} are pieces of one take. They may be told by that "
        "take's light and posture, so their accuracy cannot be trusted. Record each label twice."
    )


def _equal(keys: Sequence[Hashable]) -> Links:
    """Links each key that is not blank to the first of its equals."""
    first: dict[Hashable, int] = {}
    return [(first.setdefault(key, n), n) for n, key in enumerate(keys) if key]


def _join(count: int, links: Links) -> np.ndarray:
    first, second = np.array(links, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (first, second)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
