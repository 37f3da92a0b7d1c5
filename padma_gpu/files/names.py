"""What the files that are named for a person are called."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from padma_gpu.errors import InputError
from padma_gpu.files.sources import IMAGES, TABLES, VIDEOS, digest

SUFFIX = ".padma"
POOLED = f"pooled{SUFFIX}"
UNITS = f"units{SUFFIX}"
_RESERVED = {"pooled", "units", "con", "prn", "aux", "nul"}
_RESERVED |= {f"{port}{n}" for port in ("com", "lpt") for n in range(10)}


def check_model_first(model: Path) -> None:
    if model.suffix.lower() in VIDEOS | IMAGES | TABLES:
        raise InputError(f"{model}: not a model; give the model first, and then the inputs")


def recordings_name(subject: str) -> str:
    """Of the folder in which `collect` keeps a person's recordings, and the start of theirs."""
    return model_names([subject])[subject].removesuffix(SUFFIX)


def model_names(subjects: Iterable[str]) -> dict[str, str]:
    """A file name for each subject that is safe on any system, and is no other subject's."""

    def escaped(subject: str) -> str:
        def safe(n: int, letter: str) -> bool:
            return unicodedata.category(letter)[0] in "LMN" or letter in ("_-. " if n else "_")

        return "".join(
            letter if safe(n, letter) else "".join(f"%{byte:02X}" for byte in letter.encode())
            for n, letter in enumerate(subject)
        )

    names = {subject: escaped(subject) for subject in subjects}
    counts = Counter(name.casefold() for name in names.values())
    for subject, name in names.items():
        if counts[name.casefold()] > 1 or name.casefold() in _RESERVED or len(name.encode()) > 200:
            names[subject] = f"{name[:48]}~{digest(subject)[:8]}"
    return {subject: name + SUFFIX for subject, name in names.items()}
