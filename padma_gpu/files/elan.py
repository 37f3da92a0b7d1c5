"""ELAN's `.eaf` files."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.sheets import MAX_BYTES


def read_elan(path: Path) -> list[tuple[float, float, str, str]]:
    """Each annotation that has text: start and end in seconds of the video, the text, its tier."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a file of labels may be at most {MAX_BYTES >> 20} MB")
        return list(_annotations(ElementTree.parse(path).getroot()))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not an ELAN file ({error})") from error


def _annotations(root: ElementTree.Element) -> Iterator[tuple[float, float, str, str]]:
    if root.tag != "ANNOTATION_DOCUMENT":
        raise ValueError(f"it is a {root.tag}")
    videos = [
        m for m in root.iter("MEDIA_DESCRIPTOR") if m.get("MIME_TYPE", "").startswith("video")
    ]
    origin = float(videos[0].get("TIME_ORIGIN", 0)) if videos else 0.0  # a video can be offset
    times = _slot_times(root)
    notes = {note.attrib["ANNOTATION_ID"]: note for note in root.iterfind("TIER/ANNOTATION/*")}
    tiers = root.findall("TIER")
    for tier in tiers:
        for note in tier.iterfind("ANNOTATION/*"):
            text = (note.findtext("ANNOTATION_VALUE") or "").strip()
            for _ in tiers:  # a reference takes the times of its parent, on a tier above
                note = notes[note.get("ANNOTATION_REF") or note.attrib["ANNOTATION_ID"]]
            start, end = (times[note.attrib[f"TIME_SLOT_REF{n}"]] + origin for n in (1, 2))
            if text:
                yield start / 1000, end / 1000, text, tier.attrib["TIER_ID"]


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
