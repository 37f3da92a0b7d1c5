"""Telling a model's own guesses in an ELAN file from what a person has made of them.

`predict` lists its annotations in a property of the file's header, which ELAN keeps. One whose
times and text are still on that list has not been touched.
"""

import hashlib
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
    listing.text = " ".join(map(_mark, annotations))


def untouched(root: ElementTree.Element, annotations: Iterable[Annotation]) -> set[Annotation]:
    """Those of a document's annotations, at its own times, that nobody has vouched for.

    A person vouches for a whole tier by naming themselves as its annotator. In a file of ours that
    has lost its list, only that or `CONFIRMED` can tell.
    """
    listings = [each.text or "" for each in root.iter("PROPERTY") if each.get("NAME") == _PROPERTY]
    if not listings and root.get("AUTHOR") != AUTHOR:
        return set()
    marks = set(" ".join(listings).split())
    signed = {
        tier.get("TIER_ID") for tier in root.iter("TIER") if tier.get("ANNOTATOR", "").strip()
    }
    return {
        each
        for each in annotations
        if each[3] not in signed
        and (_mark(each) in marks if listings else not each[2].endswith(CONFIRMED))
    }


def _mark(annotation: Annotation) -> str:
    start, end, text, _ = annotation
    described = f"{round(1000 * start)} {round(1000 * end)} {text.strip()}"
    return hashlib.sha256(described.encode(errors="replace")).hexdigest()[:10]
