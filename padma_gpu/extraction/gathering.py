"""The step from a study's rows to their tracks."""

import json
from dataclasses import replace

from padma_gpu.errors import InputError
from padma_gpu.extraction.finding import Finder
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.files.study import Study
from padma_gpu.files.tables import Table
from padma_gpu.options import WHOLE, Extraction, Shard
from padma_gpu.runs.origin import Basis, Origin
from padma_gpu.runs.run import Run


def gather_tracks(
    run: Run, study: Study, options: Extraction, shard: Shard = WHOLE
) -> list[Outcome]:
    """The outcome of each of the study's sources, which is also written to `inputs.csv`."""
    if run.machine.warning:
        run.warnings.append(run.machine.warning)
    finder, known, missing = Finder(run, study, options), {}, []
    for source in study.sources:  # what is known before the long wait is said before it
        if found := [run.found[source.key]] if source.key in run.found else finder.find(source):
            known[source] = run.note(replace(found[0], source=source).noted())
        else:
            missing.append(source)
    if gone := list({o.source.path: None for o in known.values() if o.gone}):
        run.warnings.append(
            f"{len(gone)} recording(s), such as {gone[0]}, are gone; their tracks were used"
        )
    if missing:
        made = finder.make(missing)
        known |= {source: run.note(made[source][0].noted()) for source in missing}
    outcomes = [known[source] for source in study.sources]
    finder.stand_ins.remember(outcomes, finder.subjects)
    run.base_on(study, {o.source.key: Basis.of(o.track, o.content) for o in outcomes if o.track})
    run.tables["inputs"] = Table([outcome.row() for outcome in outcomes])
    _write_list(run, "inputs", study, shard, Origin())
    if "people" in run.tables:
        _write_list(run, "people", study, shard, replace(run.origin(), command="people"))
    if outcomes and all(outcome.error for outcome in outcomes):
        absent = study.tables and not any(source.path.exists() for source in study.sources)
        hint = "If the recordings were deleted, name their tracks' folder with --tracks"
        raise InputError(hint if absent else run.errors[-1])
    return outcomes


def _write_list(run: Run, name: str, study: Study, shard: Shard, origin: Origin) -> None:
    """A shard keeps its own rows, and joins them with those of the shards that have finished."""
    table, stem = run.tables[name], f".shards/{name}-{study.digest}"
    if shard.count > 1:
        rows = json.dumps(table.rows).encode()
        run.folder.save_cache(f"{stem}-{shard.index}-of-{shard.count}", rows)
        parts = sorted(run.folder.path.glob(f"{stem}-*-of-{shard.count}"))
        joined = (row for part in parts for row in json.loads(part.read_bytes()))
        once = {(row["path"], row.get("face"), row.get("person")): row for row in joined}
        table, origin = table._replace(rows=list(once.values())), Origin()
    if run.lists_inputs:
        run.folder.write(f"{name}.csv", table.to_csv(), origin)
