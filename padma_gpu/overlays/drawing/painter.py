"""What is drawn of one track in each frame, and where."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from padma_gpu.features.alignment import STROKES, tilts
from padma_gpu.features.measures import EXPRESSIONS, GAZE_NAMES
from padma_gpu.overlays.drawing.directions import gaze_lines, head_axes, turned_by
from padma_gpu.overlays.drawing.ink import FAR, stamp, strokes
from padma_gpu.overlays.drawing.lettering import lettering
from padma_gpu.report.style import PALETTE
from padma_gpu.video.encoding import Look, Planes

AT_REST, UNREAD = -1, -2
_LINES = [pair for stroke in STROKES for pair in pairwise(stroke)]
_NOSE = 30
_DOTS, _AXES = [(n, n) for n in range(68)], [(_NOSE, 68 + n) for n in range(3)]
_SIGHT = [(71, 73), (72, 74)]  # after the 68 points come the axes' tips and `gaze_lines`

_STRENGTHS = [name for name in EXPRESSIONS if not name.endswith(("_left", "_right"))]
DRAWN_MEASURES = (*_STRENGTHS, *GAZE_NAMES)

_AFFECTS = PALETTE[:-1]  # the last is too dark for the panel
_ACROSS, _UP, _AHEAD, _DOT = "#d55e00", "#009e73", "#56b4e9", "#f0e442"
_GAZE, _FLAWED = "#cc79a7", "#ff3b30"
_WHITE, _GREY, _BLACK, _GROUND = "#ffffff", "#999999", "#000000", "#22262c"


class Affects(NamedTuple):
    """What a model said of each frame of a recording."""

    names: list[str]
    shown: np.ndarray
    """Places in `names`, or `AT_REST`, or `UNREAD` outside every segment."""
    measures: np.ndarray
    """(frames, 2) probability and intensity; NaN where the method has none."""


class Tag(NamedTuple):
    """What sets one track apart in its video."""

    number: str = ""
    """The person's, which is written above their face."""
    in_company: bool = False
    """Whether others are drawn too, which leaves no room for panels."""


@lru_cache(64)
def _shade(width: int, height: int) -> np.ndarray:
    return np.full((height, width), 170, np.uint8)


class Painter:
    """Draws the frames of one track. `points` are (frames, 68, 2), in the video's pixels."""

    def __init__(
        self,
        look: Look,
        points: np.ndarray,
        pose: np.ndarray,
        affects: Affects | None,
        measures: Mapping[str, np.ndarray] | None = None,
        flaw: np.ndarray | None = None,
        tag: Tag | None = None,
    ) -> None:
        self._tag = tag or Tag()
        self._points, self._pose, self._affects = points, pose, affects
        self._flaw = np.full(len(points), "") if flaw is None else flaw
        self._found = np.isfinite(points).all((1, 2))
        sizes = np.hypot(*np.ptp(points, axis=1).T) / math.sqrt(2)
        lengths = sizes[:, None, None] * np.array([[0.3], [0.3], [0.7]], np.float32)
        turned = np.nan_to_num(np.round((tilts(points) - pose[:, 2]) / 90))  # pose is set upright
        self._tips = points[:, _NOSE, None] + turned_by(head_axes(pose), turned) * lengths
        measures = measures or {}
        self._strengths = {name: measures[name] for name in _STRENGTHS if name in measures}
        self._gaze = gaze_lines(points, measures, 0.7 * sizes, turned)
        unmix = np.linalg.inv(look.colour[:, :3])
        self._inks = {
            name: (unmix @ (np.divide(ImageColor.getrgb(name), 255) - look.colour[:, 3])).round()
            for name in (*_AFFECTS, _WHITE, _GREY, _BLACK, _GROUND, _FLAWED)
        }
        self.ground = tuple(int(value) for value in self._inks[_GROUND])
        """Y, U and V of the background that stands in for a picture."""
        seen = self._found.any()
        self._size = max(10, round(math.sqrt(look.width * look.height) / 42))
        usual_face = float(np.median(sizes[self._found])) if seen else 0
        self._pairs, self._pens = self._plan_strokes(usual_face)
        self._height, self._pad = look.height, 2 * (self._size // 4)
        self._large = round(1.5 * self._size)
        # The panels keep to the side of the picture that the face is not on.
        on_left = seen and np.median(points[self._found, _NOSE, 0]) < 0.4 * look.width
        self._right = look.width if on_left else None

    def _plan_strokes(self, face: float) -> tuple[np.ndarray, np.ndarray]:
        """Which points each stroke joins, and its pen, for a face of this many pixels."""
        fine = max(0.5, self._size / 30, face / 350)
        groups = [
            (_LINES, fine, 0.7, _WHITE),
            (_DOTS, 2 * fine + 0.7, 0.5, _BLACK),
            (_DOTS, 2 * fine, 1, _DOT),
            (_AXES, 2 * fine + 0.8, 0.5, _BLACK),
            *(([a], 2 * fine, 1, c) for a, c in zip(_AXES, (_ACROSS, _UP, _AHEAD), strict=True)),
            (_SIGHT, 1.5 * fine + 0.8, 0.5, _BLACK),
            (_SIGHT, 1.5 * fine, 1, _GAZE),
        ]
        pens = [(r, opacity, *self._inks[c]) for pairs, r, opacity, c in groups for _ in pairs]
        return np.concatenate([pairs for pairs, *_ in groups]), np.array(pens)

    def draw(self, planes: Planes, n: int) -> None:
        """Draw the track's row `n`."""
        if not self._found[n]:
            if not self._tag.in_company:
                self._heading(planes, "no face", _GREY, [])
            return
        points = np.concatenate([self._points[n], self._tips[n], self._gaze[n]], dtype=float)
        strokes(planes, points[self._pairs].reshape(-1, 4), self._pens)
        if self._tag.number:
            self._caption(planes, n)
        if self._tag.in_company:
            return
        if np.isfinite(self._pose[n]).all():
            self._angles(planes, self._pose[n].tolist())
        self._expressions(planes, n)
        shown = UNREAD if self._affects is None else int(self._affects.shown[n])
        if flaw := str(self._flaw[n]):  # it has an affect only where flawed frames are kept
            affect = f"{self._affects.names[shown]}; " if self._affects and shown >= 0 else ""
            self._heading(planes, f"{affect}flawed: {flaw}", _FLAWED, [])
            return
        if self._affects is None or shown == UNREAD:
            return
        if shown == AT_REST:
            self._heading(planes, "at rest", _GREY, [])
            return
        values = zip(("probability", "intensity"), self._affects.measures[n].tolist(), strict=True)
        bars = [(name, value) for name, value in values if math.isfinite(value)]
        self._heading(planes, self._affects.names[shown], _AFFECTS[shown % len(_AFFECTS)], bars)

    def _caption(self, planes: Planes, n: int) -> None:
        """The person's number above their face, and in company their affect and flaw."""
        text, shown = self._tag.number, int(self._affects.shown[n]) if self._affects else UNREAD
        if self._tag.in_company and self._affects and shown != UNREAD:
            text += " at rest" if shown == AT_REST else f" {self._affects.names[shown]}"
        if self._tag.in_company and self._flaw[n]:
            text += f" ({self._flaw[n]})"
        label, (low, high) = lettering(text, self._large), np.sort(self._points[n], 0)[[0, -1]]
        height, width = ((side + self._pad) & ~1 for side in label.shape)
        left = int(np.clip((low[0] + high[0] - width) / 2, 0, FAR)) & ~1
        top = int(np.clip(low[1] - 1.5 * height, 0, FAR)) & ~1
        stamp(planes, _shade(width, height), left, top, self._inks[_BLACK])
        stamp(planes, label, left + self._pad // 2, top + self._pad // 2, self._inks[_WHITE])

    def _panel(self, planes: Planes, top: int, width: int, height: int) -> int:
        """Shade a box around contents of this size, and return their left edge."""
        width, height = ((side + 2 * self._pad) & ~1 for side in (width, height))
        left = max(0, self._right - self._pad - width) if self._right else self._pad
        stamp(planes, _shade(width, height), left, top - self._pad, self._inks[_BLACK])
        return left + self._pad

    def _write(self, planes: Planes, text: str, left: int, top: int) -> None:
        stamp(planes, lettering(text, self._size), left, top, self._inks[_WHITE])

    def _angles(self, planes: Planes, angles: list[float]) -> None:
        top, column = (self._height - 2 * self._pad - self._size * 5 // 4) & ~1, 6 * self._size
        left = self._panel(planes, top, 3 * column - self._size, self._size * 5 // 4)
        for n, (name, angle) in enumerate(zip(("pitch", "yaw", "roll"), angles, strict=True)):
            self._write(planes, f"{name} {round(angle):+d}°", left + n * column, top)

    def _expressions(self, planes: Planes, n: int) -> None:
        """A bar for each strength, above the angles, as many as fit below the heading."""
        bars = [(name, float(values[n])) for name, values in self._strengths.items()]
        size = max(8, self._size * 4 // 5)
        step, bottom = size * 5 // 4, self._height - 5 * self._pad - self._size * 5 // 4
        room = (bottom - 7 * self._size) // step
        if not (bars := [bar for bar in bars if math.isfinite(bar[1])][: max(room, 0)]):
            return
        top = (bottom - step * len(bars)) & ~1
        labels = [lettering(name, size) for name, _ in bars]
        column = max(label.shape[1] for label in labels) + size // 2
        left = self._panel(planes, top, column + 4 * size, step * len(bars))
        ends, pens = [], []
        for row, (label, (_, value)) in enumerate(zip(labels, bars, strict=True)):
            stamp(planes, label, left, top + row * step, self._inks[_WHITE])
            x, y = left + column, top + row * step + 0.65 * size
            ends += [(x, y, x + 3.7 * size * share, y) for share in (1, min(max(value, 0), 1))]
            pens += [(size / 4, 0.3, *self._inks[_WHITE]), (size / 4, 1, *self._inks[_DOT])]
        strokes(planes, np.array(ends), np.array(pens))

    def _heading(
        self, planes: Planes, title: str, colour: str, bars: list[tuple[str, float]]
    ) -> None:
        size, top, name = self._size, 2 * self._pad, lettering(title, self._large)
        width = max(name.shape[1] + self._large, 14 * size if bars else 0)
        left = self._panel(planes, top, width, len(name) + len(bars) * size * 3 // 2)
        stamp(planes, name, left + self._large, top, self._inks[_WHITE])
        ink, x, y = self._inks[colour], left + 0.35 * self._large, top + 0.68 * self._large
        ends, pens = [(x, y, x, y)], [(0.33 * self._large, 1, *ink)]
        for n, (label, value) in enumerate(bars):
            y = top + len(name) + size // 4 + n * size * 3 // 2
            self._write(planes, label, left, y)
            self._write(planes, f"{value:.2f}", left + round(11.7 * size), y)
            x, y = left + 6.2 * size, y + 0.65 * size
            ends += [(x, y, x + 4.8 * size * share, y) for share in (1, min(value, 1))]
            pens += [(size / 4, 0.3, *self._inks[_WHITE]), (size / 4, 1, *ink)]
        strokes(planes, np.array(ends), np.array(pens))
