"""Finding where one face fades into another, too slowly for any frame to look like a cut.

A change of light moves a signature as far as another person would, but leaves the face's pattern.
A hand, a mask or glasses leave part of that pattern, and a turn of the head shows in its pose. A
dissolve is a lasting change that none of those explains.
"""

import math
from collections.abc import Sequence

import numpy as np

from padma_gpu.face.limits import LIMIT
from padma_gpu.face.regions import SAME, Region
from padma_gpu.face.sightings import Moment, Sighting
from padma_gpu.face.signatures import distance

_REMEMBERED = 24  # moments, which a dissolve must fit into
_BEFORE, _AFTER = 3, 4  # the fewest moments of the old face, and those that the new one must last
_UNLIKE = 1.6 * LIMIT  # the distance between their signatures
_ALIKE = 0.5  # the correlation of patterns from which a part of the face is the same
_PARTS = np.s_[3:19, 3:19], np.s_[14:21, 4:18]  # of a pattern: the face, and its mouth and chin
_SAME_POSE = 17  # degrees
_BLENDED = 0.15  # the share of the other face from which a moment is neither's
_HARDLY = 0.3  # and below which it cannot look like that face
_FLOOR = 0.02  # keeps the noise in black from counting as a pattern


class Dissolves:
    """Keeps the latest moments of each face in view, and parts its sightings at a dissolve."""

    def __init__(self) -> None:
        self._trails: dict[Sighting, list[tuple[Sighting, Moment]]] = {}
        """Each moment has its sighting, for a dissolve can shake the tracker into a new one."""

    def watch(self, sighting: Sighting, added: list[Moment]) -> Sighting | None:
        """After these moments were added to it. Returns the new face's sighting, if it has faded.

        The frames that show both faces are then taken from all sightings, which may empty some.
        """
        trail = self._trails.get(sighting) or self._trail_before(sighting)
        trail = (trail + [(sighting, moment) for moment in added])[-_REMEMBERED:]
        self._trails[sighting] = trail
        oldest = trail[0][0]
        earlier = oldest.looks_before(len(_moments_of(oldest, trail)))
        blend = _find_blend([moment for _, moment in trail], earlier)
        if blend is None:
            return None
        new = _moments_of(sighting, trail[blend.stop :])
        successor = sighting.successor(new)
        for owner in dict(trail[blend.start :]):
            owner.take_back(_moments_of(owner, trail[blend.start :]))
        del self._trails[sighting]
        self._trails[successor] = [(successor, moment) for moment in new]
        return successor

    def keep_only(self, sightings: list[Sighting]) -> None:
        self._trails = {each: self._trails[each] for each in sightings if each in self._trails}

    def _trail_before(self, new: Sighting) -> list[tuple[Sighting, Moment]]:
        """That of a sighting which ended just where this one begins, with no cut between them."""
        for old in () if new.at_cut else self._trails:
            if abs(new.first - old.stop) <= 1 and old.last_region.distance(new.first_region) < SAME:
                return self._trails.pop(old)
        return []


def _moments_of(sighting: Sighting, trail: list[tuple[Sighting, Moment]]) -> list[Moment]:
    return [moment for owner, moment in trail if owner is sighting]


def _find_blend(moments: list[Moment], earlier: list[np.ndarray]) -> range | None:
    """The moments that show two faces, if any. `earlier` are signatures from before them all."""
    if len(moments) < _BEFORE + _AFTER:
        return None
    old, new = [], moments[-_AFTER:]
    for moment in moments[:-_AFTER]:
        if any(_may_be_one_face(moment, each) for each in new):
            break
        old.append(moment)
    if len(old) < _BEFORE or not all(moment.plain for moment in new):
        return None
    if not any(_are_comparable(first, second) for first in old for second in new):
        return None
    if earlier and distance(np.array(earlier), _looks(new)) < _UNLIKE:
        return None  # the face has come back to how it was
    progress = _progress(moments, np.median(_looks(old), 0), _looks(new).mean(0))
    if (progress[len(old) :] < _HARDLY).any():
        return None  # at another moment, the old face was like the new one
    return _blended(progress)


def _looks(moments: Sequence[Moment]) -> np.ndarray:
    return np.array([moment.look for moment in moments])


def _may_be_one_face(first: Moment, second: Moment) -> bool:
    if np.linalg.norm(first.look - second.look) < _UNLIKE:
        return True
    pattern = _pattern(first.grey)
    # Something before the eyes can pull the crop aside, while the face stays where it is.
    views = second.grey, _seen_through(first.regions[0], second)
    return any(
        (a @ b) > _ALIKE for view in views for a, b in zip(pattern, _pattern(view), strict=True)
    )


def _seen_through(region: Region, moment: Moment) -> np.ndarray:
    """Its thumbnail as it would be if cropped at `region`. What is missing repeats the edge."""
    side = len(moment.grey)
    wanted, own = (np.reshape(each.matrix(side), (2, 3)) for each in (region, moment.regions[0]))
    down, across = np.indices((side, side)).reshape(2, -1) + 0.5
    in_picture = wanted @ [across, down, np.ones_like(down)]
    places = np.linalg.solve(own[:, :2], in_picture - own[:, 2:]) - 0.5
    across_weights, down_weights = (
        (1 - abs(each.clip(0, side - 1)[:, None] - np.arange(side))).clip(0) for each in places
    )
    return ((down_weights @ moment.grey) * across_weights).sum(1).reshape(side, side)


def _are_comparable(first: Moment, second: Moment) -> bool:
    roll = math.remainder(first.regions[0].angle - second.regions[0].angle, math.tau)
    turn = math.hypot(first.pitch - second.pitch, first.yaw - second.yaw, math.degrees(roll))
    return first.plain and second.plain and turn < _SAME_POSE


def _pattern(grey: np.ndarray) -> list[np.ndarray]:
    """A unit vector for each of the `_PARTS`: how much lighter each cell is than those around it.

    In logarithms, that depends little on the light's strength or direction.
    """
    level = np.log(grey + _FLOOR)
    around = (level[:-2, 1:-1] + level[2:, 1:-1] + level[1:-1, :-2] + level[1:-1, 2:]) / 4
    detail = level[1:-1, 1:-1] - around
    parts = [detail[part].ravel() - detail[part].mean() for part in _PARTS]
    return [part / (np.linalg.norm(part) + 1e-9) for part in parts]


def _progress(moments: Sequence[Moment], old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """How far each has come from the `old` signature, at 0, to the `new`, at 1."""
    way = new - old
    return (_looks(moments) - old) @ way / (way @ way)


def _blended(progress: np.ndarray) -> range:
    """The moments that are neither the old face's nor the new one's."""
    start = int(np.flatnonzero(progress[:-_AFTER] <= max(_BLENDED, progress[0]))[-1]) + 1
    stop = len(progress) - _AFTER
    while stop > start and progress[stop - 1] > 1 - _BLENDED:
        stop -= 1
    return range(start, stop)
