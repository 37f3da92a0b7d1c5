"""ELAN's `.eaf` files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.guesses import AUTHOR, Annotation, list_guesses, untouched
from padma_gpu.files.sheets import MAX_BYTES
from padma_gpu.files.sources import VIDEOS

_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_ROOT = {
    "AUTHOR": AUTHOR,
    "DATE": "1970-01-01T00:00:00Z",  # fixed, so that equal results are equal files
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def read_elan(path: Path) -> list[Annotation]:
    """Each annotation, in seconds of the video."""
    root, annotations = _read(path)
    return _in_video(root, annotations)


def read_untouched(path: Path) -> set[Annotation]:
    """Those that a model made and that nobody has touched."""
    root, annotations = _read(path)
    return set(_in_video(root, untouched(root, annotations)))


def read_media(path: Path) -> list[str]:
    """The names of the videos that the file is linked to."""
    links = (each.get("MEDIA_URL", "") for each in _videos(_read(path)[0]))
    return [unquote(link.rpartition("/")[2]) for link in links]


def _videos(root: ElementTree.Element) -> list[ElementTree.Element]:
    media = root.iter("MEDIA_DESCRIPTOR")
    return [medium for medium in media if medium.get("MIME_TYPE", "").startswith("video")]


def _in_video(root: ElementTree.Element, annotations: Iterable[Annotation]) -> list[Annotation]:
    origin = _origin(root)
    return [
        (round(start + origin, 9), round(end + origin, 9), text, tier)
        for start, end, text, tier in annotations
    ]


def _origin(root: ElementTree.Element) -> float:
    """The seconds by which the video is offset."""
    videos = _videos(root)
    return float(videos[0].get("TIME_ORIGIN", 0)) / 1000 if videos else 0.0


def _read(path: Path) -> tuple[ElementTree.Element, list[Annotation]]:
    """The document, and its annotations at its own times."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a file of labels may be at most {MAX_BYTES >> 20} MB")
        root = ElementTree.parse(path).getroot()
        _origin(root)  # which may be no number
        return root, list(_annotations(root))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not an ELAN file ({error})") from error


def _annotations(root: ElementTree.Element) -> Iterator[Annotation]:
    if root.tag != "ANNOTATION_DOCUMENT":
        raise ValueError(f"it is a {root.tag}")
    spans = _spans(root)
    for tier in root.iterfind("TIER"):
        for note in tier.iterfind("ANNOTATION/*"):
            if (name := note.attrib["ANNOTATION_ID"]) not in spans:
                raise ValueError(f"annotation {name} refers to none that has times")
            start, end = spans[name]
            text = (note.findtext("ANNOTATION_VALUE") or "").strip()
            yield start / 1000, end / 1000, text, tier.attrib["TIER_ID"]


def _spans(root: ElementTree.Element) -> dict[str, tuple[float, float]]:
    """Each annotation's start and end in milliseconds, by its id.

    On each tier, those that refer to one parent share its time equally. An association is the
    only one on its tier, so it has all of that time.
    """
    times, spans = _slot_times(root), {}
    for note in root.iter("ALIGNABLE_ANNOTATION"):
        start, end = times[note.attrib["TIME_SLOT_REF1"]], times[note.attrib["TIME_SLOT_REF2"]]
        spans[note.attrib["ANNOTATION_ID"]] = start, end
    children: dict[str, dict[str, list[ElementTree.Element]]] = defaultdict(dict)  # parent, tier
    for tier in root.iterfind("TIER"):
        for note in tier.iter("REF_ANNOTATION"):
            by_tier = children[note.attrib["ANNOTATION_REF"]]
            by_tier.setdefault(tier.attrib["TIER_ID"], []).append(note)
    parents = list(spans)
    while parents:
        parent = parents.pop()
        for siblings in children.pop(parent, {}).values():
            names, (start, end) = _in_order(siblings), spans[parent]
            edges = np.linspace(start, end, len(names) + 1).tolist()
            spans.update(zip(names, pairwise(edges), strict=True))
            parents += names
    return spans


def _in_order(siblings: list[ElementTree.Element]) -> list[str]:
    """Their ids, each after its PREVIOUS_ANNOTATION. Any that name none keep the file's order."""
    previous = {note.attrib["ANNOTATION_ID"]: note.get("PREVIOUS_ANNOTATION") for note in siblings}
    following = {before: name for name, before in previous.items() if before}
    order = []
    for first in (name for name, before in previous.items() if not before):
        order.append(first)
        while order[-1] in following:
            order.append(following.pop(order[-1]))
    if unplaced := previous.keys() - order:
        raise ValueError(f"annotation {min(unplaced)} has no place in its subdivision's order")
    return order


def _slot_times(root: ElementTree.Element) -> dict[str, float]:
    """Milliseconds. Slots with no value are spaced evenly along their chain of annotations."""
    slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    times = {name: float(value) for name, value in slots.items() if value is not None}
    for tier in root.iter("TIER"):
        links = [
            (n.attrib["TIME_SLOT_REF1"], n.attrib["TIME_SLOT_REF2"])
            for n in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        onward = {first: second for first, second in links if first not in times}
        for chain in (list(link) for link in links if link[0] in times and link[1] not in times):
            while chain[-1] not in times and chain[-1] in onward:
                chain.append(onward.pop(chain[-1]))
            if chain[-1] in times:
                spaced = np.linspace(times[chain[0]], times[chain[-1]], len(chain)).tolist()
                times.update(zip(chain, spaced, strict=True))
    known = [(n, times[name]) for n, name in enumerate(slots) if name in times]
    if len(known) < len(slots):  # the rest go by their place in the document's order of time
        filled = np.interp(range(len(slots)), [n for n, _ in known], [time for _, time in known])
        return dict(zip(slots, filled.tolist(), strict=True))
    return times


def elan_bytes(annotations: list[Annotation], video: Path, path: Path) -> bytes:
    """A file for `path`, of a model's guesses.

    Where two on a tier overlap, the first stands.
    """
    add, root = ElementTree.SubElement, ElementTree.Element("ANNOTATION_DOCUMENT", _ROOT)
    header = add(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if video.suffix.lower() in VIDEOS:
        kind = "video/mp4" if video.suffix.lower() == ".mp4" else "video/*"
        link = add(header, "MEDIA_DESCRIPTOR", MEDIA_URL=video.resolve().as_uri(), MIME_TYPE=kind)
        with suppress(ValueError):  # on another drive
            relative = Path(os.path.relpath(video.resolve(), path.resolve().parent)).as_posix()
            link.set("RELATIVE_MEDIA_URL", relative if relative[:3] == "../" else f"./{relative}")
    order = add(root, "TIME_ORDER")
    reached: dict[str, int] = {}
    tiers = {
        name: add(root, "TIER", LINGUISTIC_TYPE_REF="affect", TIER_ID=name)
        for name in dict.fromkeys(each[3] for each in annotations) or ["affect"]
    }
    for start, end, text, tier in sorted(annotations):
        # Rounded down, so that each edge stays at or before its frame, and after the one before.
        first, last = max(int(start * 1000 + 1e-3), reached.get(tier, 0)), int(end * 1000 + 1e-3)
        if first < last:
            reached[tier], names = last, {"ANNOTATION_ID": f"a{len(order) // 2 + 1}"}
            for n, time in enumerate((first, last), 1):
                names[f"TIME_SLOT_REF{n}"] = slot = f"ts{len(order) + 1}"
                add(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
            note = add(add(tiers[tier], "ANNOTATION"), "ALIGNABLE_ANNOTATION", names)
            add(note, "ANNOTATION_VALUE").text = _NOT_XML.sub("\ufffd", text)
    list_guesses(header, _annotations(root))
    add(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="affect", TIME_ALIGNABLE="true")
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
