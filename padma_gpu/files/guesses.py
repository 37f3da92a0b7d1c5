"""Telling a model's own guesses in an ELAN file from what a person has made of them.

`predict` lists its annotations in a property of the file's header, which ELAN keeps. One whose
times and text are still on that list has not been touched.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from xml.etree import ElementTree

AUTHOR = "padma-gpu"
CONFIRMED = "!"
"""Ends the text of an annotation that a person found right."""
_PROPERTY = "padma-gpu guesses"

Annotation = tuple[float, float, str, str]
"""Start and end in seconds, text, and tier."""


def list_guesses(header: ElementTree.Element, annotations: Iterable[Annotation]) -> None:
    listing = ElementTree.SubElement(header, "PROPERTY", NAME=_PROPERTY)
    listing.text = " ".join(f"{_start(each)}:{_mark(each)}" for each in annotations)


def untouched(root: ElementTree.Element, annotations: list[Annotation]) -> set[Annotation]:
    """Those of a document's annotations, at its own times, that nobody has vouched for.

    A person vouches for a whole tier by naming themselves as its annotator. In a file of ours that
    has lost its list, only that or `CONFIRMED` can tell.
    """
    listings = [each.text or "" for each in root.iter("PROPERTY") if each.get("NAME") == _PROPERTY]
    if not listings and root.get("AUTHOR") != AUTHOR:
        return set()
    tiers = root.iter("TIER")
    signed = {tier.get("TIER_ID") for tier in tiers if tier.get("ANNOTATOR", "").strip()}
    unsigned = [each for each in annotations if each[3] not in signed]
    if not listings:
        return {each for each in unsigned if not each[2].endswith(CONFIRMED)}
    starts = defaultdict(list)
    for start, mark in re.findall(r"(\d+):(\w+)", " ".join(listings)):
        starts[mark].append(int(start))
    shifts = {each: {_start(each) - old for old in starts[_mark(each)]} for each in unsigned}
    counts = Counter(shift for own in shifts.values() for shift in own)
    usual = max(counts, key=lambda shift: (counts[shift], -abs(shift)), default=0)
    unmoved = {0, usual} if counts[usual] > len(unsigned) / 2 else {0}  # all may be shifted alike
    return {each for each, own in shifts.items() if own & unmoved}


def _start(annotation: Annotation) -> int:
    return round(1000 * annotation[0])


def _mark(annotation: Annotation) -> str:
    """Of its length and its text."""
    described = f"{round(1000 * annotation[1]) - _start(annotation)} {annotation[2].strip()}"
    return hashlib.sha256(described.encode(errors="replace")).hexdigest()[:8]
