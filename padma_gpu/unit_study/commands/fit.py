"""`padma au fit`."""

from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.compute.executors import run_tasks
from padma_gpu.files.detectors import Detectors
from padma_gpu.files.names import SUFFIX, UNITS
from padma_gpu.files.sheets import TableLike
from padma_gpu.notices import Progress, listed, silent
from padma_gpu.runs.run import Run
from padma_gpu.unit_study.coded import load_coded
from padma_gpu.unit_study.features import extraction_for
from padma_gpu.unit_study.table import read_coded_table
from padma_gpu.unit_study.trials import FRAMES, UnitResult, check_protocol, run_trials
from padma_gpu.units import scoring
from padma_gpu.units.detectors import choose, train
from padma_gpu.units.folds import Round, deal, sample
from padma_gpu.units.svm import COSTS

_TUNING_FOLDS = 4


def fit(
    table: TableLike,
    out: str | Path,
    *,
    features: str = "sift",
    frames: int = FRAMES,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Write a detector for each unit to `out/units.padma`, or to `out` if that ends in `.padma`.

    C and the threshold are chosen on held-out people. Then all train, with up to `frames` each.
    """
    check_protocol(_TUNING_FOLDS, seed, [frames])
    path = Path(out) if Path(out).suffix == SUFFIX else Path(out, UNITS)
    with Run(path.parent, progress, "au fit", **extraction_for(features, options)) as run:
        data = load_coded(run, run.note(read_coded_table(table, run.extraction.face)), [path.name])
        varied, count = run.note(data.learnable()), min(_TUNING_FOLDS, len(set(data.families)))
        fold = deal(data.rates, data.families, count, seed)

        def draw(n: int) -> Round:
            rng, parts = np.random.default_rng([seed, n]), (fold != n, fold == n, fold < 0)
            return Round(*(sample(data.frames, np.flatnonzero(p), frames, rng) for p in parts))

        trials = run_trials(run, data, draw, [1] * count if count > 1 else [])
        blank = np.full((len(COSTS), len(data.units)), np.nan)
        areas = scoring.mean(np.array([blank, *(trial["auc"] for trial in trials)]))
        thresholds = scoring.mean(np.array([blank, *(trial["threshold"] for trial in trials)]))
        costs = choose(areas)
        chosen = costs, np.arange(len(data.units))
        if untuned := [data.units[n] for n in np.flatnonzero(varied & np.isnan(areas[0]))]:
            run.warnings.append(f"{listed(untuned)}: no held-out person could choose C, so it is 1")
        progress("Fitting", 0, 0)
        everyone = data.select(draw(count).train)
        ((_, weights),) = run_tasks(run.machine, train, [(everyone, COSTS[: costs.max() + 1])])
        weights = weights.numpy()[chosen]
        weights[:, -1] -= np.nan_to_num(thresholds[chosen])
        metrics = {
            "cost": data.by_unit(np.array(COSTS)[costs]),
            "threshold": data.by_unit(thresholds[chosen]),
            "auc": data.by_unit(areas[chosen]),
        } | {"subjects": len(data.subjects), "frames": len(everyone.codes), "seed": seed}
        units = [data.units[n] for n in np.flatnonzero(varied)]
        about = features, run.extraction.cell, data.landmarker, metrics
        run.write(path.name, Detectors(weights[varied], units, *about).to_bytes(), shelve=True)
        return run.result(UnitResult, metrics=metrics, model=path)
