"""Finding or making the tracks of a run's recordings."""

import json
import os
from collections import defaultdict

from padma_gpu.errors import InputError
from padma_gpu.extraction.dispatch import extract_jobs
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.jobs import Job
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.stand_ins import StandIns
from padma_gpu.extraction.store import locate
from padma_gpu.files.misread import refuse_misread
from padma_gpu.files.sources import Source
from padma_gpu.files.study import Study
from padma_gpu.files.tables import Table
from padma_gpu.files.track import read_metadata
from padma_gpu.options import WHOLE, Extraction, Shard
from padma_gpu.runs.origin import Basis, Origin
from padma_gpu.runs.run import Run


def gather_tracks(
    run: Run, study: Study, options: Extraction, shard: Shard = WHOLE
) -> list[Outcome]:
    """The outcome of each of the study's sources, which is also written to `inputs.csv`."""
    if run.machine.idle_gpu and not run.machine.scheduler:
        run.warnings.append(f"This machine's GPU was not used: {run.machine.fallback}")
    finder = _Finder(run, study, options)
    found = [finder.find(n, source) for n, source in enumerate(study.sources)]
    # What is known before the long wait is said before it.
    known = {n: run.note(it.noted()) for n, it in enumerate(found) if isinstance(it, Outcome)}
    if gone := [outcome.source.path for outcome in known.values() if outcome.gone]:
        run.warnings.append(
            f"{len(gone)} recording(s), such as {gone[0]}, are gone; their tracks were used"
        )
    if jobs := [each for each in found if isinstance(each, Job)]:
        run.tracks.prepare()
        made = extract_jobs(jobs, options, run.machine, run.progress, run.tell_kept)
        known |= {n: run.note(made[n].noted()) for n in sorted(made)}
    outcomes = [known[n] for n in range(len(found))]
    finder.stand_ins.remember(outcomes, finder.subjects)
    run.base_on(study, {o.source.key: Basis.of(o.track, o.content) for o in outcomes if o.track})
    _write_status(run, Table([outcome.row() for outcome in outcomes]), shard, study)
    if outcomes and all(outcome.error for outcome in outcomes):
        absent = study.tables and not any(source.path.exists() for source in study.sources)
        hint = "If the recordings were deleted, name their tracks' folder with --tracks"
        raise InputError(hint if absent else run.errors[-1])
    return outcomes


class _Finder:
    def __init__(self, run: Run, study: Study, options: Extraction) -> None:
        self._folder, self._options = run.tracks.path, options
        self._given = {source.key[0] for source in study.sources if source.is_track}
        self.stand_ins = StandIns(run.tracks)
        self.subjects = defaultdict(set)
        for row in study.rows:
            self.subjects[row.source.key].add(row.subject)

    def find(self, number: int, source: Source) -> Outcome | Job:
        try:
            if outcome := self._without_recording(source):
                if outcome.track:
                    refuse_misread(outcome.track, outcome.metadata)
                return outcome
            fingerprint = Fingerprint(source)
            track, metadata, usable = locate(self._folder, fingerprint, self._options)
            if metadata and usable:
                return Outcome(source, track, metadata, reused=True)
            if not metadata and os.path.realpath(track) in self._given:
                raise InputError(
                    f"{source.path}: its track would replace {track}, which is an input and is of "
                    "another recording; move that one, or name another folder with --tracks"
                )
            return Job(number, fingerprint, self._folder)
        except (InputError, OSError) as error:
            return Outcome.of_error(source, error)

    def _without_recording(self, source: Source) -> Outcome | None:
        if source.is_track:
            return Outcome(source, source.path, read_metadata(source.path), reused=True)
        if source.path.exists():
            return None
        return self.stand_ins.find(source, self.subjects[source.key], self._options)


def _write_status(run: Run, table: Table, shard: Shard, study: Study) -> None:
    """A shard keeps its own rows, and joins them with those of the shards that have finished."""
    run.tables["inputs"] = table
    if shard.count > 1:
        rows = json.dumps(table.rows).encode()
        run.folder.save_cache(f".shards/{study.digest}-{shard.index}-of-{shard.count}", rows)
        parts = sorted(run.folder.path.glob(f".shards/{study.digest}-*-of-{shard.count}"))
        joined = (row for part in parts for row in json.loads(part.read_bytes()))
        table = Table(list({(row["path"], row["face"]): row for row in joined}.values()))
    if run.lists_inputs:
        run.folder.write("inputs.csv", table.to_csv(), Origin())
