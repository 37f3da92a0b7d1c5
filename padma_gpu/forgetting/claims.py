"""What the studies' rows say of files: who is in each, and which face is theirs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.files.faces import RULES, parse_face
from padma_gpu.files.names import recordings_name
from padma_gpu.files.sheets import Cells
from padma_gpu.files.sources import IMAGES, RECORDINGS
from padma_gpu.files.study import resolve
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.tables import Table

LARGEST = RULES[0]
_OTHER_FILES = ("truth", "labels", "labels2")


class Claim(NamedTuple):
    """One row's mention of a file."""

    subject: str
    """Blank if its table does not say."""
    path: Path
    """As the row reaches it, which may be through links."""
    typed: str
    face: str = LARGEST
    is_part: bool = False
    """Whether the row has a start or an end."""
    is_recording: bool = True
    """Or else it is a file of labels, or the photograph that says which face is meant."""


def find_claims(folders: Folders, tables: list[Table], subject: str) -> dict[Path, list[Claim]]:
    """By the real path of each file, or folder of frames."""
    claims = defaultdict(list)
    for table in tables:
        if "path" in table.names and not table.is_result:
            for cells in table.rows.values():
                for claim in _of_row(table, cells):
                    claims[real(claim.path)].append(claim)
    for path in collected(folders, subject):
        if not any(claim.subject for claim in claims[path]):
            claims[path].append(Claim(subject, path, "/".join(path.parts[-3:])))
    return dict(claims)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def face_of(text: str, folder: Path) -> str:
    """As tracks name it. A photograph that is gone keeps its path for a name."""
    with suppress(InputError, ValueError):
        return parse_face(text, resolve(folder, text)).face if text else LARGEST
    return text


def _of_row(table: Table, cells: Cells) -> Iterator[Claim]:
    subject, folder, face = table.subject(cells), table.path.parent, table.face(cells)
    with suppress(ValueError):  # a cell that is no path names no file
        if typed := cells["path"]:
            is_part = bool(cells.get("start") or cells.get("end"))
            yield Claim(subject, resolve(folder, typed), typed, face_of(face, folder), is_part)
        others = [cells.get(name, "") for name in _OTHER_FILES]
        others += [face] if Path(face).suffix.lower() in IMAGES else []
        for typed in filter(None, others):
            yield Claim(subject, resolve(folder, typed), typed, is_recording=False)


def collected(folders: Folders, subject: str) -> Iterator[Path]:
    """What `collect` recorded of them, which may have lost its row."""
    name = recordings_name(subject)
    ours = re.compile(rf"{re.escape(name)}-(\d{{2,}}|rest(-\d+)?)\.(webm|mp4)")
    for path in folders.files:
        if path.parts[-3:-1] == (RECORDINGS, name) and ours.fullmatch(path.name):
            yield path
