"""Noticing that two subjects seem to be one person, filmed on one occasion."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from padma_gpu.study.segments import Segment

_SAME = 1.0  # between mean signatures: one person's were under 0.8 apart, and others' over 1.5
_LOOKS = 8  # segments that stand for a subject


def look_of(segment: Segment) -> np.ndarray | None:
    """The mean signature of its recording, which shows hair, clothes and room as well."""
    signatures = segment.outcome.metadata.get("signatures")
    return np.mean(signatures, 0) if signatures else None


def aliases_among(segments: list[Segment]) -> list[tuple[int, int]]:
    """Pairs of places in the list, one for each two subjects who look the same."""
    people = defaultdict(list)
    for n, segment in enumerate(segments):
        if segment.outcome.metadata.get("signatures"):
            people[segment.row.subject].append(n)
    places = [n for own in people.values() for n in own[:: -(-len(own) // _LOOKS)]]
    if len(people) < 2:
        return []
    pairs: dict[tuple[str, str], tuple[int, int]] = {}
    for a, b in sorted(KDTree([look_of(segments[n]) for n in places]).query_pairs(_SAME)):
        first, second = (segments[places[n]].row.subject for n in (a, b))
        if first != second:
            pairs.setdefault((first, second), (places[a], places[b]))
    return list(pairs.values())
