"""What tracks, and the records of the folders that hold them, say of their recordings."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from padma_gpu.extraction.stand_ins import read_uses
from padma_gpu.extraction.store import readable_metadata
from padma_gpu.files.sources import RECORD
from padma_gpu.forgetting.claims import LARGEST
from padma_gpu.forgetting.folders import Folders
from padma_gpu.runs.origin import short_digest
from padma_gpu.runs.record import entry_files, read_entries

NOBODY = short_digest("")
"""The record's subject for a recording that no table gave one."""
_APART = r"(?:\.[0-9a-f]{8})?"  # tells two recordings of one name apart
_TAGGED = re.compile(
    rf"(.+?){_APART}(?:\.(left|right|photo-[0-9a-f]{{8}})|\.person-(\d+))?{_APART}", re.DOTALL
)


class Name(NamedTuple):
    """What a recording is called in some table or output folder, and which face is meant."""

    parts: tuple[str, ...]
    face: str

    @classmethod
    def of_output(cls, folders: tuple[str, ...], stem: str) -> "Name":
        """
        >>> Name.of_output(("videos",), "call.mp4.person-2")
        Name(parts=('videos', 'call.mp4'), face='2')
        """
        match = _TAGGED.fullmatch(stem)
        assert match
        return cls((*folders, match[1]), match[2] or match[3] or LARGEST)

    @classmethod
    def of_text(cls, text: str, face: str) -> "Name":
        parts = re.split(r"[\\/]", text)
        return cls(tuple(part for part in parts if part not in ("", ".", "..")), face)


class TrackFile(NamedTuple):
    path: Path
    name: Name
    source: dict[str, Any]
    """The size and digests of its recording. It is empty if the file is damaged."""
    people: int | None
    """How many the recording shows, if the track says."""

    @property
    def content(self) -> str | None:
        return self.source.get("sha256")


def find_tracks(folders: Folders) -> list[TrackFile]:
    tracks = []
    for path in folders.files:
        if path.suffix == ".parquet":
            metadata = readable_metadata(path) or {}
            name = Name.of_output(folders.name_of(path)[:-1], path.stem)
            name = name._replace(face=metadata.get("settings", {}).get("face", name.face))
            # Someone who keeps very still may have been taken for a picture.
            others = metadata.get("others")
            people = None if others is None else 1 + others + metadata.get("pictures", 0)
            tracks.append(TrackFile(path, name, metadata.get("source", {}), people))
    return tracks


class History:
    """Whose each recording was said to be in earlier runs. Subjects are digests."""

    def __init__(self, folders: Folders) -> None:
        self.faces: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        """By a recording's content, the subjects of each of its faces."""
        self.among: dict[str, set[str]] = {}
        """By its content, the subjects who are in every result that it went into."""
        for folder in folders.outputs:
            for key, use in read_uses(folder / RECORD).items():
                self.faces[use.content][key.partition(" ")[2]].update(use.subjects)
            for file in entry_files(folder / RECORD):
                for _, origin in read_entries(file):
                    subjects = set(origin.subjects)
                    for content in origin.contents if NOBODY not in subjects and subjects else ():
                        self.among[content] = self.among.get(content, subjects) & subjects
