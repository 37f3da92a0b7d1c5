"""Finding or making the tracks of a run's inputs."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

from padma_gpu.compute.devices import choose_device, cores
from padma_gpu.errors import InputError
from padma_gpu.extraction.dispatch import extract_jobs
from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.workers.jobs import Job, Seat
from padma_gpu.files.exports import FORMATS, export
from padma_gpu.files.sources import (
    IMAGES,
    TABLES,
    VIDEOS,
    Source,
    distinct,
    find_sources,
    is_landmark_table,
)
from padma_gpu.files.store import Fingerprint, locate, outliving
from padma_gpu.files.study import Row, read_study
from padma_gpu.files.tables import prepare_output, write_rows
from padma_gpu.files.track import Track, read_metadata
from padma_gpu.options import Extraction, Shard, check_choice
from padma_gpu.pipeline.outcome import Outcome, Progress, Result, silent


def extract(path: str | Path, **options: Any) -> Track:
    """The track of a video, a photograph, an OpenFace or py-feat file, or a folder of frames.

    `options` are the fields of `Extraction`. It runs in this process and writes nothing; for many
    recordings, see `extract_all`.
    """
    settings = Extraction(**options)
    source = Source(Path(path), PurePosixPath(Path(path).name), settings.face)
    if source.is_track:
        return Track.load(path)
    if source.path.is_dir() and settings.fps is None:
        raise InputError(
            f"{path}: frames need their frame rate (fps=); for videos, use extract_all"
        )
    seat = Seat(choose_device(settings.device).first, settings.workers or cores())
    metadata: dict[str, Any] = {}
    try:
        fingerprint = Fingerprint(source)
        with closing(Extractor(settings, seat)) as extractor:
            return Track.join(list(extractor.blocks(fingerprint, metadata, Watch())), metadata)
    except OSError as error:
        raise InputError(Outcome.of_error(source, error).error) from error


def extract_all(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    format: str = "parquet",
    shard: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write tracks to `out` for recordings, folders or study tables, and `out/inputs.csv`.

    Tracks that are up to date are kept. With `format` "csv" or "openface", each is also written
    as text. With `shard` "I/N", every N-th recording is done. Failures are in `errors`.
    """
    check_choice("format", format, ("parquet", *FORMATS))
    settings, part, result = Extraction(**options), Shard.parse(shard), Result()
    out, paths = Path(out), as_paths(inputs)
    sources = part.of(distinct(row.source for row in list_rows(paths, out, settings, result)))
    prepare_output(out, ["inputs.csv"], paths)
    outcomes = gather_tracks(sources, out, out, settings, progress, result, part)
    for n, outcome in enumerate(outcomes if format in FORMATS else (), 1):
        if outcome.track:
            own = out / f"{outcome.source.name}.csv"
            target = own if outcome.source.is_track else outcome.track.with_suffix(".csv")
            try:
                export(outcome.track, target, format)
            except InputError as error:
                result.fail(str(error))
        progress("Writing CSV", n / len(outcomes), 0)
    return result


def as_paths(inputs: str | Path | Iterable[str | Path]) -> list[Path]:
    return [Path(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]


def check_model_first(model: Path) -> None:
    if model.suffix.lower() in VIDEOS | IMAGES | TABLES:
        raise InputError(f"{model}: not a model; give the model first, and then the inputs")


def list_rows(paths: list[Path], out: Path, options: Extraction, result: Result) -> list[Row]:
    """The rows of the study tables among `paths`, and a row for each other recording."""
    rows: list[Row] = []
    for path in paths:
        try:
            if path.suffix.lower() in TABLES and not is_landmark_table(path):
                study = read_study(path, options.face, labelled=False)
                rows += study.rows
                result.fail(*study.problems)
                result.warnings += study.doubts
            else:
                sources = find_sources(path, options.face, options.fps is not None, out)
                rows += [Row(str(source.path), source) for source in sources]
        except InputError as error:
            result.fail(str(error))
    if not rows:
        raise InputError("\n".join(result.errors) or "there is no input")
    return rows


def gather_tracks(
    sources: Sequence[Source],
    folder: Path,
    out: Path,
    options: Extraction,
    progress: Progress,
    result: Result,
    shard: Shard | None = None,
) -> list[Outcome]:
    """Find or make each source's track in `folder`; tell `result` and `out/inputs.csv` of it."""
    if options.scheduler is None and (device := choose_device(options.device)).overlooked:
        result.warnings.append(f"This machine's GPU was not used: {device.reason}")
    outcomes: dict[int, Outcome] = {}
    jobs: list[Job] = []
    for n, source in enumerate(sources):
        try:
            if source.is_track:
                outcomes[n] = Outcome(source, source.path, read_metadata(source.path), reused=True)
                continue
            if not source.path.exists() and (kept := outliving(folder, source, options)):
                outcomes[n] = Outcome(source, *kept, reused=True, gone=True)
                continue
            fingerprint = Fingerprint(source)
            target, found = locate(folder, fingerprint, options)
            if found is None:
                jobs.append(Job(n, fingerprint, folder))
            else:
                outcomes[n] = Outcome(source, target, found, reused=True)
        except (InputError, OSError) as error:
            outcomes[n] = Outcome.of_error(source, error)
    for outcome in outcomes.values():  # what is known before the long wait is said before it
        result.note(outcome)
    if gone := [outcome.source.path for outcome in outcomes.values() if outcome.gone]:
        result.warnings.append(
            f"{len(gone)} recording(s), such as {gone[0]}, are gone; their tracks were used"
        )
    if jobs:
        prepare_output(folder, [], [])
        outcomes |= extract_jobs(jobs, options, progress)
    for job in jobs:
        result.note(outcomes[job.number])
    result.inputs = [outcomes[n] for n in range(len(sources))]
    _write_status(out, result, shard or Shard())
    if sources and all(outcome.error for outcome in result.inputs):
        absent = sources[0].origin and not any(source.path.exists() for source in sources)
        hint = ["If the recordings were deleted, name their tracks' folder with --tracks"]
        raise InputError("\n".join(result.errors + hint * bool(absent)))
    return result.inputs


def _write_status(out: Path, result: Result, shard: Shard) -> None:
    """A shard keeps its own rows, and joins them with those of the shards that have finished."""
    rows: list[Any] = [outcome.row() for outcome in result.inputs]
    if shard.count > 1:
        write_rows(out / f".shards/{shard.index}-of-{shard.count}.csv", rows)
        parts = sorted(out.glob(f".shards/*-of-{shard.count}.csv"))
        rows = [
            row
            for part in parts
            for row in csv.DictReader(part.read_text("utf-8").splitlines(True))
        ]
    result.write(out / "inputs.csv", rows, "path,face,status|\n")
