"""Finding or making the tracks of a run's recordings."""

import json
from collections.abc import Sequence

from padma_gpu.errors import InputError
from padma_gpu.extraction.dispatch import extract_jobs
from padma_gpu.extraction.jobs import Job
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.store import Fingerprint, locate, track_of_deleted
from padma_gpu.files.atomic import write_bytes
from padma_gpu.files.sources import Source
from padma_gpu.files.tables import Table
from padma_gpu.files.track import read_metadata
from padma_gpu.options import WHOLE, Extraction, Shard
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.run import Run


def gather_tracks(
    run: Run, sources: Sequence[Source], options: Extraction, shard: Shard = WHOLE
) -> list[Outcome]:
    """Each source's outcome, which is also written to `inputs.csv`."""
    if run.machine.idle_gpu and not run.machine.scheduler:
        run.warnings.append(f"This machine's GPU was not used: {run.machine.fallback}")
    found = [_find(n, source, run, options) for n, source in enumerate(sources)]
    # What is known before the long wait is said before it.
    outcomes = {n: run.note(it.noted()) for n, it in enumerate(found) if isinstance(it, Outcome)}
    if gone := [outcome.source.path for outcome in outcomes.values() if outcome.gone]:
        run.warnings.append(
            f"{len(gone)} recording(s), such as {gone[0]}, are gone; their tracks were used"
        )
    if jobs := [each for each in found if isinstance(each, Job)]:
        OutputFolder(run.tracks).prepare()
        made = extract_jobs(jobs, options, run.machine, run.progress)
        outcomes |= {n: run.note(made[n].noted()) for n in sorted(made)}
    ordered = [outcomes[n] for n in range(len(sources))]
    _write_status(run, Table([outcome.row() for outcome in ordered]), shard)
    if sources and all(outcome.error for outcome in ordered):
        absent = sources[0].origin and not any(source.path.exists() for source in sources)
        hint = "If the recordings were deleted, name their tracks' folder with --tracks"
        raise InputError(hint if absent else run.errors[-1])
    return ordered


def _find(number: int, source: Source, run: Run, options: Extraction) -> Outcome | Job:
    try:
        if source.is_track:
            return Outcome(source, source.path, read_metadata(source.path), reused=True)
        if not source.path.exists() and (kept := track_of_deleted(run.tracks, source, options)):
            return Outcome(source, *kept, reused=True, gone=True)
        fingerprint = Fingerprint(source)
        track, metadata = locate(run.tracks, fingerprint, options)
    except (InputError, OSError) as error:
        return Outcome.of_error(source, error)
    if metadata is None:
        return Job(number, fingerprint, run.tracks)
    return Outcome(source, track, metadata, reused=True)


def _write_status(run: Run, table: Table, shard: Shard) -> None:
    """A shard keeps its own rows, and joins them with those of the shards that have finished."""
    run.tables["inputs"], folder = table, run.folder.path / ".shards"
    if shard.count > 1:
        write_bytes(folder / f"{shard.index}-of-{shard.count}", json.dumps(table.rows).encode())
        parts = sorted(folder.glob(f"*-of-{shard.count}"))
        table = Table([row for part in parts for row in json.loads(part.read_bytes())])
    if run.lists_inputs:
        run.folder.write("inputs.csv", table.to_csv())
