"""Keeping one study's subject from the model of a namesake in another.

When such a model takes another's name, the folder notes which recordings the first was trained on.
"""

import json
from contextlib import suppress

from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin, short_digest


def note_displaced(folder: OutputFolder, name: str, new: Origin) -> None:
    """Call it before the model of that name is replaced."""
    old = folder.origin_of(name)
    if old and old.tables != new.tables and not old.shares_recordings(new):
        others = (others_recordings(folder, name) | set(old.bases)) - set(new.bases)
        folder.save_note(_note(name), json.dumps(sorted(others)).encode())


def others_recordings(folder: OutputFolder, name: str) -> set[str]:
    """Digests of the recordings of those who once had the model of that name."""
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads((folder.record / _note(name)).read_bytes()))
    return set()


def _note(name: str) -> str:
    return f"displaced/{short_digest(name)}"
