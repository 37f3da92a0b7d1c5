"""Whether the camera shows a face that can be measured: in the preview, and in a recording."""

import io
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image

from padma_gpu.errors import InputError
from padma_gpu.face.flaws.evidence import Evidence
from padma_gpu.face.flaws.verdicts import flaws_of
from padma_gpu.face.requests import Engine
from padma_gpu.face.tracking import Tracker
from padma_gpu.video.frames import Frame, Recording
from padma_gpu.video.pyav import open_video

NO_FACE, STALLED = "no face", "stalled"
_BLACK = 0.06  # the mean level of a picture under which the lack of a face is put down to light
_DIM, _GLARING = 0.07, 0.96  # levels of the face; the darkest skin in good light is about 0.22
_FAR = 0.035  # the span of the eyes, as a share of the picture's width
_WIDEST = 640  # pixels; a face at a desk is found as well at this width
_LARGEST_PREVIEW = 4096

_STEP = 0.25  # seconds between the frames that are compared
_MOST_LOOKS = 120  # for a face, in one recording
_UNCHANGED = 4  # grey levels by which encoding disturbs a small copy of a frozen picture
_STALL = 2.0  # seconds of one picture, or most of a shorter recording
_LATE = 1.0  # seconds for which a working camera may give no frame
_MOST_LOST, _MOST_FLAWED = 0.2, 0.5  # shares of a recording
_LONGEST_STALL = 5.0  # seconds, however long the recording is
_REACTIONS = {"turned", "covered", "blurred"}  # people do these while they laugh or flinch


class Look(NamedTuple):
    problem: str
    """Blank, `NO_FACE`, "bright", or one of the flaws."""
    faces: int


class Fault(NamedTuple):
    """What spoils most of a recording, and the share of it that is spoilt."""

    problem: str
    share: float

    def __str__(self) -> str:
        return f"{self.problem} ({self.share:.0%} lost)"


class _Still(Recording):
    def __init__(self, picture: np.ndarray) -> None:
        super().__init__("the camera's picture")
        self._picture = picture

    def frames(self) -> Iterator[Frame]:
        yield self.rgb_frame(0.0, self._picture)


class Checker:
    """Without an `engine`, only darkness and stalls are noticed."""

    def __init__(self, engine: Engine | None) -> None:
        self._engine = engine

    def warm_up(self) -> None:
        """Load the compiled code now, which would otherwise keep the person waiting."""
        self._look(np.zeros((64, 64, 3), np.uint8))

    def preview(self, jpeg: bytes) -> Look:
        try:
            with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
                if max(image.size) > _LARGEST_PREVIEW:
                    raise InputError("the picture is too large")
                picture = np.asarray(image.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError("not a JPEG picture") from error
        return self._look(picture)

    def recording(self, path: Path, seconds: float) -> Fault | None:
        """`seconds` is how long the page recorded for, or 0 if it does not say."""
        times, changed, looks = self._sample(path, max(_STEP, seconds / _MOST_LOOKS))
        seconds = max(seconds, times[-1], _STEP)
        stalled = _stalled_seconds(times, changed, seconds) / seconds
        shares = {name: count / len(looks) for name, count in Counter(looks).items() if name}
        if shares.get("dark", 0) < stalled:  # a covered lens also gives one picture throughout
            shares = {name: share * (1 - stalled) for name, share in shares.items()}
            shares[STALLED] = stalled
        lost = sum(share for name, share in shares.items() if name not in _REACTIONS)
        spoilt = min(sum(shares.values()), 1)
        if lost > _MOST_LOST or spoilt > _MOST_FLAWED or stalled * seconds >= _LONGEST_STALL:
            return Fault(max(shares, key=shares.__getitem__), spoilt)
        return None

    def _sample(self, path: Path, look_step: float) -> tuple[list[float], list[float], list[str]]:
        """Every frame's time, those at which the picture had changed, and each look's problem."""
        times: list[float] = []
        looks: list[str] = []
        changed, anchor, compared = [], None, -np.inf
        container, stream = open_video(path)
        with container:
            stream.thread_type = "AUTO"
            for time, frame in _timed_frames(container.decode(stream)):
                times.append(time)
                if time - compared < _STEP:
                    continue
                small = frame.reformat(160, 90, "gray", interpolation="AREA").to_ndarray()
                if anchor is None or np.abs(small - anchor).max() > _UNCHANGED:
                    anchor = small.astype(int)
                    changed.append(time)
                if time >= len(looks) * look_step and len(looks) < 2 * _MOST_LOOKS:
                    width = min(frame.width, _WIDEST)
                    height = round(frame.height * width / frame.width)
                    picture = frame.reformat(width, height, "rgb24", interpolation="AREA")
                    looks.append(self._look(picture.to_ndarray()).problem)
                compared = time
        if not times:
            raise InputError("no frame could be decoded")
        return times, changed, looks

    def _look(self, picture: np.ndarray) -> Look:
        is_black = picture.mean() < 255 * _BLACK
        if self._engine is None:
            return Look("dark" if is_black else "", 0)
        (stretch,) = Tracker(_Still(picture), self._engine)
        if not stretch.faces:
            return Look("dark" if is_black else NO_FACE, 0)
        faces = [face.columns["evidence"] for face in stretch.faces]
        rows = max(faces, key=lambda rows: float(Evidence(*rows.T).span[0]))
        evidence, problem = Evidence(*rows.T), str(flaws_of(rows, stretch.time)[0])
        if evidence.light[0] < _DIM:
            problem = "dark"
        elif evidence.light[0] > _GLARING:
            problem = "bright"
        elif evidence.span[0] < _FAR * picture.shape[1]:
            problem = "small"
        return Look(problem, len(faces))


def _timed_frames(frames: Iterator[av.VideoFrame]) -> Iterator[tuple[float, av.VideoFrame]]:
    """With seconds from the first. Damage ends it, so what follows counts as a stall."""
    first = None
    try:
        for frame in frames:
            first = (frame.time or 0.0) if first is None else first
            yield (frame.time or 0.0) - first, frame
    except av.FFmpegError:
        return


def _stalled_seconds(times: list[float], changed: list[float], seconds: float) -> float:
    """A stalled camera either gives no frames, or gives one picture again and again."""

    def in_gaps(moments: list[float], least: float) -> float:
        gaps = (end - start for start, end in itertools.pairwise([*moments, seconds]))
        return sum(gap for gap in gaps if gap > least)

    return max(in_gaps(times, _LATE), in_gaps(changed, min(_STALL, max(0.8 * seconds, 2 * _STEP))))
