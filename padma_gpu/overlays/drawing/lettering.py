"""Words as masks, in a font that can show them."""

import math
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_LONGEST = 32  # characters of an affect's name


@cache
def _font_file(text: str) -> str | None:
    """matplotlib's usual font, or else one of this machine's that has every character."""
    spec = find_spec("matplotlib")  # found, and not imported, which would take a second
    assert spec and spec.origin
    usual = str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    if all(character < "\u0180" for character in text):
        return usual
    from matplotlib import font_manager, ft2font

    for path in [usual, *sorted(font_manager.findSystemFonts())]:
        with suppress(OSError, RuntimeError):
            font = ft2font.FT2Font(path)
            real = font.scalable and "LastResort" not in font.family_name.replace(" ", "")
            if real and all(font.get_char_index(ord(character)) for character in text):
                return path
    return None


def legible(name: str) -> str | None:
    """`name` as one short line, or None if no font here can show it."""
    text = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    text = text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."
    return text if _font_file(text) else None


_font = lru_cache(32)(ImageFont.truetype)


@lru_cache(4096)
def lettering(text: str, size: int) -> np.ndarray:
    font = _font(_font_file("" if text.isascii() else text), size)
    image = Image.new("L", (math.ceil(font.getlength(text)) + 2, round(1.3 * size)))
    ImageDraw.Draw(image).text((0, size), text, 255, font, "ls")
    return np.array(image)
