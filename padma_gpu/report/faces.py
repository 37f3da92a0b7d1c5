"""Faces as line drawings of their landmarks, and as photographs."""

import io
from contextlib import closing
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.face.regions import Region
from padma_gpu.features.alignment import RIGID, align
from padma_gpu.video.frames import Recording

BOX = (-1.0, -1.0, 2.0, 2.35)
"""Left, top, width and height of the frame around an aligned face."""
FACES = 5
_LEAD, _REACH = 0.4, 2.0  # seconds shown around a gesture, and at most on each side of its peak
_DIP = 0.6  # of the peak's strength, below which one gesture has ended and another may begin
_PIXELS, _OVERSAMPLING = 128, 3


def choose_frames(
    times: np.ndarray, found: np.ndarray, strength: np.ndarray, start: int, stop: int, peak: int
) -> np.ndarray:
    """Frames with a face, evenly from just before a gesture to just after, with its `peak`."""
    weak = start + np.flatnonzero(strength[start:stop] < _DIP * strength[peak])
    start, stop = weak[weak < peak].max(initial=start), weak[weak > peak].min(initial=stop)
    first = max(times[start] - _LEAD, times[peak] - _REACH)
    last = min(times[stop - 1] + _LEAD, times[peak] + _REACH)
    near = np.flatnonzero(found & (times >= first) & (times <= last))
    chosen = near[np.unique(np.linspace(0, len(near) - 1, FACES).round().astype(int))]
    chosen[abs(chosen - peak).argmin()] = peak
    return chosen


def drawable(landmarks: np.ndarray) -> np.ndarray:
    """Which of (frames, 68, 3) are finite, and not all in one place."""
    return np.isfinite(landmarks).all((1, 2)) & (np.ptp(landmarks[:, RIGID], axis=1).max(1) > 0)


def frontal(landmarks: np.ndarray) -> np.ndarray:
    """(frames, 68, 2) as if seen from the front, with the outer eye corners about 1 apart."""
    return align(landmarks.astype(float))[0][..., :2].round(3).astype(np.float32)


def photographs(recording: Recording, wanted: dict[int, np.ndarray]) -> dict[int, bytes]:
    """A small JPEG of each wanted frame, cut around the landmarks given for it."""
    from PIL import Image

    from padma_gpu.video.crop import crop

    size, photos = _PIXELS * _OVERSAMPLING, {}
    pixels, frames = np.empty((size, 3 * size), np.float32), recording.frames()
    closable: Any = frames
    with closing(closable):
        for n, frame in enumerate(frames):
            if n not in wanted:
                continue
            low, high = wanted[n][:, :2].min(0), wanted[n][:, :2].max(0)
            (x, y), side = (low + high) / 2, 1.4 * (high - low).max()
            matrix = np.array(Region(x, y - 0.06 * side, side).matrix(size), np.float32)
            crop(np.array(frame.planes), frame.layout, matrix, True, 0.0, pixels)
            picture = Image.fromarray((255 * pixels).round().astype("u1").reshape(size, size, 3))
            picture.reduce(_OVERSAMPLING).save(file := io.BytesIO(), "JPEG", quality=80)
            photos[n] = file.getvalue()
            if len(photos) == len(wanted):
                return photos
    raise InputError(f"{recording.name}: has fewer frames than its track")
