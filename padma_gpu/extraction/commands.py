"""`pg.extract`, and `padma extract`."""

from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

from padma_gpu.compute.devices import Machine
from padma_gpu.errors import InputError
from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.gathering import gather_tracks
from padma_gpu.extraction.jobs import Allotment
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.store import Fingerprint
from padma_gpu.files.exports import FORMATS, export
from padma_gpu.files.sources import Source
from padma_gpu.files.track import Track
from padma_gpu.notices import Progress, silent
from padma_gpu.options import Extraction, Shard, check_choice
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.results import Result
from padma_gpu.runs.run import Run


def extract(
    path: str | Path, *, device: str = "auto", workers: int | None = None, **options: Any
) -> Track:
    """The track of a video, a photograph, an OpenFace or py-feat file, or a folder of frames.

    `options` are the fields of `Extraction`. It runs in this process and writes nothing; for many
    recordings, see `extract_all`.
    """
    settings = Extraction(**options)
    source = Source(Path(path), PurePosixPath(Path(path).name), settings.face)
    if source.is_track:
        return Track.load(path)
    if source.path.is_dir() and settings.fps is None:
        raise InputError(f"{path}: frames need a frame rate (fps=); for videos, use extract_all")
    metadata: dict[str, Any] = {}
    try:
        fingerprint = Fingerprint(source)
        with closing(Extractor(settings, Allotment(Machine.resolve(device, workers)))) as extractor:
            return Track.join(list(extractor.blocks(fingerprint, metadata, Watch())), metadata)
    except OSError as error:
        raise InputError(Outcome.of_error(source, error).error) from error


def extract_all(
    inputs: Inputs,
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
    part = Shard.parse(shard)
    with Run(out, progress, tracks=out, **options) as run:
        study = run.note(read_inputs(inputs, run.extraction, Path(out)))
        run.folder.prepare([], study.files)
        outcomes = gather_tracks(run, part.of(study.sources), run.extraction, part)
        for n, outcome in enumerate(outcomes if format in FORMATS else (), 1):
            if outcome.track:
                target = outcome.track.with_suffix(".csv")
                if outcome.source.is_track:
                    target = Path(out, f"{outcome.source.name}.csv")
                try:
                    export(outcome.track, target, format)
                except InputError as error:
                    run.fail(str(error))
            progress("Writing CSV", n / len(outcomes), 0)
        return run.result(Result)
