"""Drawing tracks onto their recordings, several videos at a time."""

import itertools
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.extraction.extractor import open_recording
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.files.frames import durations
from padma_gpu.files.sources import OVERLAY_MARK
from padma_gpu.files.track import (
    LANDMARK_NAMES,
    lack_of_landmarks,
    measure_names,
    read_columns,
    read_flaws,
)
from padma_gpu.notices import Noted, Progress
from padma_gpu.options import Extraction
from padma_gpu.overlays.drawing import DRAWN_MEASURES, Affects, Painter, Tag
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin
from padma_gpu.video.encoding import Look, video_writer
from padma_gpu.video.frames import MAX_SIDE, MIN_SIDE

_CANVAS, _FILLED = (640, 480), 0.7  # for landmarks of an unknown picture, and their share of it
_THREADS = 8  # the most for one video
_ROUNDING = 1e-5  # seconds by which two decoders' times may differ


class Face(NamedTuple):
    outcome: Outcome
    affects: Affects | None


@dataclass
class Film:
    """One video to be made, of one face or of everyone in a recording."""

    faces: list[Face]
    name: str
    origin: Origin
    done: int = 0
    """Frames so far. Another thread may look at any time."""
    warnings: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        return self.faces[0].outcome

    @property
    def frames(self) -> int:
        return self.outcome.metadata["frames"]


class Style(NamedTuple):
    picture: bool
    max_size: int
    fps: float | None
    """Of a folder of frames."""


def make_films(
    films: list[Film], style: Style, folder: OutputFolder, workers: int, progress: Progress
) -> Noted[list[Path]]:
    """On threads, the longest first: decoding, drawing and encoding all let go of the GIL."""
    total = max(1, sum(film.frames for film in films))
    stop, order = threading.Event(), sorted(range(len(films)), key=lambda n: -films[n].frames)

    def make(film: Film) -> Outcome | None:
        """The failure, if there is one."""
        threads = min(max(1, round(workers * film.frames / total)), _THREADS)
        try:
            with closing(_make(film, folder, style, threads)) as steps:
                for _ in itertools.takewhile(lambda _: not stop.is_set(), steps):
                    film.done += 1
        except Exception as error:
            failure = Outcome.of_error(film.outcome.source, error)
            if failure.fatal:
                stop.set()
            return failure
        return None

    with ThreadPoolExecutor(workers) as pool:
        try:
            futures = {n: pool.submit(make, films[n]) for n in order}
            while not stop.is_set() and wait(futures.values(), 0.2).not_done:
                done = sum(film.done for film in films)
                progress("Drawing", min(done / total, 0.999), done)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    failures = {n: future.result() for n, future in futures.items() if not future.cancelled()}
    if fatal := next((each.fatal for each in failures.values() if each and each.fatal), None):
        raise fatal
    progress("Drawing", 1, sum(film.done for film in films))
    return Noted(
        [folder.path / film.name for n, film in enumerate(films) if not failures[n]],
        [failure.error for _, failure in sorted(failures.items()) if failure],
        [warning for film in films for warning in film.warnings],
    )


def _make(film: Film, folder: OutputFolder, style: Style, threads: int) -> Generator[None]:
    """Write one video, with a pause after each frame. If it is left there, nothing is written."""
    with folder.staged(film.name, film.origin, shelve=True) as draft:
        yield from _draw(film, draft, style, threads)
        with draft.open("ab") as file:
            file.write(OVERLAY_MARK)


def _draw(film: Film, target: Path, style: Style, threads: int) -> Generator[None]:
    outcome, source = film.outcome, film.outcome.source
    tracks = [_read(face.outcome) for face in film.faces]
    times, points = tracks[0].times, np.stack([track.points for track in tracks])
    step = float(durations(times)[-1])
    if not (style.picture and outcome.has_pixels):
        look, points = _stage(points, outcome.metadata, style.max_size)
        painters = _painters(film, tracks, look, points)
        with video_writer(target, look, step, threads) as video:
            for n, time in enumerate((times - times[0]).tolist()):
                video.fill(painters[0].ground)
                for painter in painters:
                    painter.draw(video.planes, n)
                video.write(time)
                yield
        return
    recording = open_recording(source, Extraction(fps=style.fps), threads)
    frames: Any = recording.frames()
    with closing(frames):
        first = next(frames)
        look = Look.within(recording.width, recording.height, style.max_size).like(first)
        painters = _painters(film, tracks, look, _zoomed(points, look))
        with video_writer(target, look, step, threads, recording) as video:
            for frame in itertools.chain([first], frames):
                # By time, because a damaged file need not give the same frames twice.
                n = int(times.searchsorted(frame.time + _ROUNDING)) - 1
                video.show(frame)
                for painter in painters:
                    painter.draw(video.planes, max(n, 0))
                video.write(frame.time)
                yield
    if not Fingerprint(source).matches(outcome.metadata["source"]):
        raise InputError(f"{source.path}: it changed after it was tracked; run this again")
    if video.sound and video.sound.damage:
        film.warnings.append(f"{source.path}: {video.sound.damage}")


class _Drawn(NamedTuple):
    """What is drawn of one track."""

    times: np.ndarray
    points: np.ndarray
    pose: np.ndarray
    measures: dict[str, np.ndarray]
    flaw: np.ndarray


def _read(outcome: Outcome) -> _Drawn:
    assert outcome.track
    if lack := lack_of_landmarks(outcome.metadata):
        raise InputError(f"{outcome.file}: {lack}")
    names = tuple(name for name in measure_names(outcome.metadata) if name in DRAWN_MEASURES)
    _, times, flat, pose, values = read_columns(
        outcome.track, outcome.metadata, LANDMARK_NAMES[: 2 * 68], POSE_NAMES, names
    )
    if not len(times):
        raise InputError(f"{outcome.source.path}: the track has no frames")
    points = flat.reshape(-1, 2, 68).transpose(0, 2, 1)
    measures = dict(zip(names, values.T, strict=True))
    return _Drawn(times, points, pose, measures, read_flaws(outcome.track, outcome.metadata))


def _painters(film: Film, tracks: list[_Drawn], look: Look, points: np.ndarray) -> list[Painter]:
    painters = []
    for (outcome, affects), track, placed in zip(film.faces, tracks, points, strict=True):
        face = outcome.source.face
        tag = Tag(face if face.isdigit() else "", len(tracks) > 1)
        painters.append(Painter(look, placed, track.pose, affects, track.measures, track.flaw, tag))
    return painters


def _zoomed(points: np.ndarray, look: Look) -> np.ndarray:
    return points if look.zoom == 1 else (points + 0.5) * look.zoom - 0.5


def _stage(points: np.ndarray, metadata: dict[str, Any], most: int) -> tuple[Look, np.ndarray]:
    """A plain video's look and points: as in the picture if its size is known, and else centred."""
    width, height = (metadata.get(side) or 0 for side in ("width", "height"))
    if not MIN_SIDE <= min(width, height) <= max(width, height) <= MAX_SIDE:
        (width, height), faces = _CANVAS, points[np.isfinite(points).all((-2, -1))]
        if len(faces):  # a few failed fits should not shrink all the rest
            low, high = np.quantile(faces.min(1), 0.01, 0), np.quantile(faces.max(1), 0.99, 0)
            scale = _FILLED * (np.array(_CANVAS) / np.maximum(high - low, 1e-6)).min()
            points = ((points - (low + high) / 2) * scale + np.divide(_CANVAS, 2)).astype("f4")
    look = Look.within(width, height, most)
    return look, _zoomed(points, look)
