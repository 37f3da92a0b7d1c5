"""`pg.extract`, and `padma extract`."""

from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

from padma_gpu.compute.devices import Machine
from padma_gpu.errors import InputError
from padma_gpu.extraction.everyone import with_everyone
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.gathering import gather_tracks
from padma_gpu.extraction.jobs import Allotment
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.files.exports import FORMATS, export
from padma_gpu.files.faces import EVERYONE, parse_face
from padma_gpu.files.misread import refuse_misread
from padma_gpu.files.sources import Source
from padma_gpu.files.track import Track
from padma_gpu.notices import Progress, silent
from padma_gpu.options import Extraction, Shard, check_choice
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.origin import Basis, Origin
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
    face, photograph = parse_face(settings.face, Path(settings.face))
    if face == EVERYONE:
        raise InputError('extract gives one track; for face="all", use extract_all')
    source = Source(Path(path), PurePosixPath(Path(path).name), face, photograph=photograph)
    if source.is_track:
        track = Track.load(path)
        refuse_misread(source.path, track.metadata)
        return track
    if source.path.is_dir() and settings.fps is None:
        raise InputError(f"{path}: frames need a frame rate (fps=); for videos, use extract_all")
    from padma_gpu.extraction.extractor import Extractor, Watch  # `extract_all` needs no numba

    try:
        fingerprint = Fingerprint(source)
        with closing(Extractor(settings, Allotment(Machine.resolve(device, workers)))) as extractor:
            tracks = extractor.tracks(fingerprint, [source], settings, Watch())
            choice, blocks = next(tracks)
            if choice.error:
                raise InputError(choice.error)
            return Track.join(list(blocks), choice.metadata)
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
    with Run(out, progress, "export", tracks=out, **options) as run:
        study = run.note(read_inputs(inputs, run.extraction, Path(out)))
        exports = [f"{source.name}.csv" for source in study.sources if format in FORMATS]
        run.folder.prepare(exports, study.files)
        chosen = {source.key for source in part.of(study.sources)}
        study = study.only(row for row in study.rows if row.source.key in chosen)
        study = with_everyone(run, study, run.extraction)
        outcomes = gather_tracks(run, study, run.extraction, part)
        for n, outcome in enumerate(outcomes if format in FORMATS else (), 1):
            try:
                _export(run, outcome, format)
            except InputError as error:
                run.fail(str(error))
            progress("Writing CSV", n / len(outcomes), 0)
        return run.result(Result)


def _export(run: Run, outcome: Outcome, format: str) -> None:
    if outcome.track:
        name = f"{outcome.source.name}.csv"
        if not outcome.source.is_track:  # beside its track, whose name may have been told apart
            name = outcome.track.with_suffix(".csv").relative_to(run.folder.path).as_posix()
        origin = Origin("export", rows=[Basis.of(outcome.track, outcome.content).content])
        with run.folder.staged(name, origin, shelve=True) as draft:
            export(outcome.track, draft, format)
