"""Videos that show what was tracked, and what a model makes of it."""

import itertools
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from padma_gpu.compute.devices import cores
from padma_gpu.errors import InputError
from padma_gpu.extraction.extractor import open_recording
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.files.atomic import sweep
from padma_gpu.files.frames import durations
from padma_gpu.files.sources import OVERLAY, VIDEOS, distinct
from padma_gpu.files.study import Row
from padma_gpu.files.tables import prepare_output
from padma_gpu.files.track import LANDMARK_NAMES, read_columns
from padma_gpu.options import Extraction, check_count
from padma_gpu.pipeline.extraction import as_paths, gather_tracks, list_rows
from padma_gpu.pipeline.outcome import Outcome, Progress, Result, silent
from padma_gpu.report.drawing import UNREAD, Affects, Painter, legible
from padma_gpu.video.encoding import Look, video_writer
from padma_gpu.video.frames import MAX_SIDE, MIN_SIDE

if TYPE_CHECKING:
    from padma_gpu.pipeline.corpus import Cut
    from padma_gpu.pipeline.reading import Reader

_CANVAS, _FILLED = (640, 480), 0.7  # for landmarks of an unknown picture, and their share of it
_THREADS = 8  # the most for one video
_ROUNDING = 1e-5  # seconds by which two decoders' times may differ


@dataclass
class _Film:
    """One video to be made."""

    outcome: Outcome
    target: Path
    affects: Affects | None
    done: int = 0
    """Frames so far. Another thread may look at any time."""
    warnings: list[str] = field(default_factory=list)

    @property
    def frames(self) -> int:
        return self.outcome.metadata["frames"]


def overlay(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    model: str | Path | None = None,
    *,
    picture: bool = True,
    max_size: int = 1920,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write `out/<name>.overlay.mp4` for each recording, with its landmarks and head pose, and
    the affect if there is a `model`: a file, or a folder of them as for `predict`.

    For one recording, `out` may name the MP4 itself. Without `picture`, the drawing is on a plain
    background and there is no sound. No side is longer than `max_size` pixels. `options` are the
    fields of `Extraction`. The videos are in the result's `written`, and failures in its `errors`.
    """
    check_count("max_size", max_size, 64, MAX_SIDE)
    out, paths, result = Path(out), as_paths(inputs), Result()
    named = out.suffix.lower() in VIDEOS and not out.is_dir()
    if named and out.suffix.lower() != ".mp4":
        raise InputError(f"{out}: an overlay is an MP4; end its name in .mp4, or give a folder")
    folder, reader = out.parent if named else out, None
    store = Path(tracks or folder / "tracks")
    with TemporaryDirectory() as spare:
        status = Path(spare) if named else out  # a lone video gets no inputs.csv beside it
        if model is None:
            settings = Extraction(**{"appearance": False, **options})
            rows = list_rows(paths, status, settings, result)
            prepare_output(status, ["inputs.csv"], paths)
        else:
            from padma_gpu.pipeline.reading import Reader  # and with it torch

            reader = Reader(model, paths, status, [], options, result)
            settings, rows = reader.options, [r for r in reader.rows if r.subject in reader.models]
        targets = _targets(rows, out, named)
        names = [str(target.relative_to(folder)) for target in targets.values()]
        prepare_output(folder, names, [*paths, *(row.source.path for row in rows)])
        if reader:
            found = list(_read(reader, store, progress, result))
        else:
            sources = distinct(row.source for row in rows)
            outcomes = gather_tracks(sources, store, status, settings, progress, result)
            found = [(outcome, None) for outcome in outcomes if outcome.track]
    films = [_Film(outcome, targets[outcome.source.key], affects) for outcome, affects in found]
    _make_all(films, replace(settings, decoder="pyav"), picture, max_size, progress, result)
    if not result.written:
        raise InputError("\n".join(result.errors))
    return result


def _targets(rows: list[Row], out: Path, named: bool) -> dict[tuple[str, str], Path]:
    sources = distinct(row.source for row in rows)
    if named and len(sources) > 1:
        raise InputError(f"{out}: there are {len(sources)} videos to write, so give a folder")
    return {source.key: out if named else out / f"{source.name}{OVERLAY}" for source in sources}


def _read(
    reader: "Reader", store: Path, progress: Progress, result: Result
) -> Iterator[tuple[Outcome, Affects | None]]:
    """Each recording that a model could be applied to, and what it said."""
    models = (model for _, model in reader.models.values())
    affects, names = list(dict.fromkeys(a for model in models for a in model.affects)), []
    for n, affect in enumerate(affects, 1):
        names.append((name := legible(str(affect))) or f"affect {n}")
        if not name:
            result.warnings.append(f'no font here can show {affect}, so it reads "affect {n}"')
    for outcome, cuts in reader.recordings(store, progress, "Predicting"):
        frames = outcome.metadata["frames"]
        said = Affects(names, np.full(frames, UNREAD, "i4"), np.full((frames, 2), np.nan, "f4"))
        for cut in reversed(cuts):  # a frame that is in two segments has the first's label
            _enter(reader, cut, affects, said)
        if (said.shown != UNREAD).any():
            yield outcome, said


def _enter(reader: "Reader", cut: "Cut", affects: list[Any], said: Affects) -> None:
    if reading := reader.read(cut):
        shown, labels = reading.timeline.shown, reading.frames
        places = np.array([affects.index(affect) for affect in labels.affects])
        said.shown[cut.part] = np.where(shown < 0, shown, places[shown])
        said.measures[cut.part] = np.nan
        if labels.intensity is not None:  # only then are the scores probabilities
            chances = labels.scores[np.arange(len(shown)), shown]
            said.measures[cut.part] = np.column_stack([chances, labels.intensity])


def _make_all(
    films: list[_Film],
    options: Extraction,
    picture: bool,
    most: int,
    progress: Progress,
    result: Result,
) -> None:
    """On threads, the longest first: decoding, drawing and encoding all let go of the GIL."""
    workers, total = options.workers or cores(), max(1, sum(film.frames for film in films))
    stop, order = threading.Event(), sorted(range(len(films)), key=lambda n: -films[n].frames)
    sweep(film.target.parent for film in films)

    def make(film: _Film) -> Outcome | None:
        """The failure, if there is one."""
        threads = min(max(1, round(workers * film.frames / total)), _THREADS)
        try:
            with closing(_make(film, options, picture, most, threads)) as steps:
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
    for n, film in enumerate(films):
        result.warnings += film.warnings
        if failure := failures[n]:
            result.fail(failure.error)
        else:
            result.written.append(film.target)


def _make(
    film: _Film, options: Extraction, picture: bool, most: int, threads: int
) -> Generator[None, None, None]:
    """Write one video, with a pause after each frame. If it is left there, nothing is written."""
    outcome, source = film.outcome, film.outcome.source
    assert outcome.track
    _, times, flat, pose = read_columns(
        outcome.track, outcome.metadata, LANDMARK_NAMES[: 2 * 68], POSE_NAMES
    )
    if not len(times):
        raise InputError(f"{source.path}: the track has no frames")
    points, step = flat.reshape(-1, 2, 68).transpose(0, 2, 1), float(durations(times)[-1])
    if not picture or outcome.gone or source.is_track or source.is_table:
        look, points = _stage(points, outcome.metadata, most)
        painter = Painter(look, points, pose, film.affects)
        with video_writer(film.target, look, step, threads) as video:
            for n, time in enumerate((times - times[0]).tolist()):
                video.fill(painter.ground)
                painter.draw(video.planes, n)
                video.write(time)
                yield
        return
    recording = open_recording(source, options, threads)
    frames: Any = recording.frames()
    with closing(frames):
        first = next(frames)
        look = Look.within(recording.width, recording.height, most).like(first)
        painter = Painter(look, _zoomed(points, look), pose, film.affects)
        with video_writer(film.target, look, step, threads, recording) as video:
            for frame in itertools.chain([first], frames):
                # By time, because a damaged file need not give the same frames twice.
                n = int(times.searchsorted(frame.time + _ROUNDING)) - 1
                video.show(frame)
                painter.draw(video.planes, max(n, 0))
                video.write(frame.time)
                yield
    if video.sound and video.sound.damage:
        film.warnings.append(f"{source.path}: {video.sound.damage}")


def _zoomed(points: np.ndarray, look: Look) -> np.ndarray:
    return points if look.zoom == 1 else (points + 0.5) * look.zoom - 0.5


def _stage(points: np.ndarray, metadata: dict[str, Any], most: int) -> tuple[Look, np.ndarray]:
    """A plain video's look and points: as in the picture if its size is known, and else centred."""
    width, height = (metadata.get(side) or 0 for side in ("width", "height"))
    if not MIN_SIDE <= min(width, height) <= max(width, height) <= MAX_SIDE:
        (width, height), faces = _CANVAS, points[np.isfinite(points).all((1, 2))]
        if len(faces):  # a few failed fits should not shrink all the rest
            low, high = np.quantile(faces.min(1), 0.01, 0), np.quantile(faces.max(1), 0.99, 0)
            scale = _FILLED * (np.array(_CANVAS) / np.maximum(high - low, 1e-6)).min()
            points = ((points - (low + high) / 2) * scale + np.divide(_CANVAS, 2)).astype("f4")
    look = Look.within(width, height, most)
    return look, _zoomed(points, look)
