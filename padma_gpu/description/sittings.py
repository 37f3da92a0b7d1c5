"""Finding clips that plainly show one person at one sitting, so that they can share a rest."""

from collections.abc import Sequence

import numpy as np

from padma_gpu.description.design import Person
from padma_gpu.extraction.outcome import Outcome

_SAME = 1.0  # between mean signatures; no two of 86 people's were within 1.8
_LONGEST_CLIP = 2000  # frames; a longer recording needs no others


def sittings(unnamed: Sequence[Outcome]) -> dict[Person, Person]:
    """For the unnamed person of each clip, the one who stands for all the clips of their sitting.

    Every clip is compared with that one alone, so no chain of likenesses leads to somebody else.
    """
    clips = [each for each in unnamed if _is_clip(each)]
    clips.sort(key=lambda clip: clip.metadata["signatures"])  # the inputs' order must not matter
    looks = np.array([np.mean(clip.metadata["signatures"], 0) for clip in clips])
    standing_for: dict[Person, Person] = {}
    left = np.arange(len(clips))
    while len(left):
        alike = np.linalg.norm(looks[left] - looks[left[0]], axis=1) <= _SAME
        alike[0] = True
        keys = [clips[n].source.key for n in left[alike]]
        left = left[~alike]
        if len({path for path, _ in keys}) == len(keys):  # two faces of one video are two people
            standing_for |= {Person("", key): Person("", keys[0]) for key in keys}
    return standing_for


def _is_clip(outcome: Outcome) -> bool:
    known = outcome.metadata
    return bool(known.get("signatures")) and known["frames"] <= _LONGEST_CLIP
