"""What a person agrees to, and the record that they did."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from padma_gpu.errors import InputError

CONSENTS = "consents"
"""The name of the table of agreements, and of the folder of the texts that were agreed to."""


class Consent(NamedTuple):
    points: list[str]
    """What this program does."""
    paragraphs: list[str]
    """The researcher's own."""

    @property
    def text(self) -> bytes:
        points = "\n".join(f"- {point}" for point in self.points)
        return ("\n\n".join([points, *self.paragraphs]) + "\n").encode()

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text).hexdigest()


def read_consent(path: Path | None, rest: float) -> Consent:
    resting = f", while you rest for {rest:g} s at the start" if rest else ""
    points = [
        f"The camera will record your face while each clip plays{resting}, and at no other time.",
        "Between clips the picture is checked for your face and the light, but it is not saved.",
        "No sound is recorded.",
        "The recordings and your answers are saved on this computer, for the researcher. This page "
        "sends them nowhere else.",
        "You can stop at any time. If you withdraw on this page, your recordings and answers are "
        "deleted.",
    ]
    return Consent(points, _paragraphs(path) if path else [])


def _paragraphs(path: Path) -> list[str]:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not plain UTF-8 text") from error
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    # The page wraps lines by itself. Only a list's items keep the break before them.
    paragraphs = re.split(r"\n\s*\n", text.strip())
    return [re.sub(r"\n(?!\s*([-*•]|\d+[.)])\s)", " ", paragraph) for paragraph in paragraphs]
