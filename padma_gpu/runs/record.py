"""An output folder's record: for each file, its digest and what it was made from.

Each file has an entry of its own, so that many processes can write at once, and a run reads only
what it is about to replace. A missing or damaged entry makes a file somebody else's, which is safe.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from padma_gpu.runs.origin import Origin, short_digest


class Entry(NamedTuple):
    digests: list[str]
    """Of the file, and of those that belong with it, as a track's descriptors do."""
    origin: Origin


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def entry_name(name: str) -> str:
    return f"files/{short_digest(name)}"


def pack_entries(entries: list[Entry]) -> bytes:
    return json.dumps([[entry.digests, vars(entry.origin)] for entry in entries]).encode()


def read_entry(record: Path, name: str, digests: list[str]) -> Entry | None:
    """The entry, if these are the files that it speaks of.

    The last two versions are kept, since a run may be killed between the entry and the file.
    """
    entries = read_entries(record / entry_name(name))
    return next((entry for entry in entries if set(digests) <= set(entry.digests)), None)


def read_entries(file: Path) -> list[Entry]:
    """The versions of one file, the latest first."""
    try:
        return [
            Entry([*known], Origin(**origin)) for known, origin in json.loads(file.read_bytes())
        ]
    except (OSError, ValueError, TypeError):
        return []


def entry_files(record: Path) -> list[Path]:
    return sorted((record / "files").glob("*"), key=lambda path: path.name)


def sitting_name(subject: str) -> str:
    """Of the note in which `collect` keeps the address of a sitting that is not over."""
    return f"sittings/{short_digest(subject)}"
