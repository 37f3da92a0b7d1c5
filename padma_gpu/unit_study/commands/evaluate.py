"""`padma au evaluate`."""

from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.files.sheets import TableLike
from padma_gpu.files.tables import Table, to_json
from padma_gpu.notices import Progress, listed, silent
from padma_gpu.runs.run import Run
from padma_gpu.unit_study.coded import load_coded
from padma_gpu.unit_study.features import extraction_for
from padma_gpu.unit_study.table import read_coded_table
from padma_gpu.unit_study.trials import FRAMES, UnitResult, check_protocol, deal_people, run_trials
from padma_gpu.units import scoring
from padma_gpu.units.folds import Round, roles, sample


def evaluate(
    table: TableLike,
    out: str | Path,
    *,
    features: str = "sift",
    folds: int = 10,
    frames: int = FRAMES,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Cross-validate across people, and write `metrics.json`, `metrics.csv` and `folds.csv`.

    In each round one fold tests, the next chooses C and the threshold, and the rest train, with up
    to `frames` of each person's frames. `options` are those of `Run`.
    """
    check_protocol(folds, seed, [frames])
    with Run(out, progress, "au evaluate", **extraction_for(features, options)) as run:
        coded = run.note(read_coded_table(table, run.extraction.face))
        data = load_coded(run, coded, ["metrics.json", "metrics.csv", "folds.csv"])
        varied, fold = run.note(data.learnable()), run.note(deal_people(data, folds, seed))

        def draw(n: int) -> Round:
            rng, (train, *others) = np.random.default_rng([seed, n]), roles(fold, n)
            training = sample(data.frames, train, frames, rng)
            return Round(training, *(sample(data.frames, people, None, rng) for people in others))

        trials = run_trials(run, data, draw, [1] * (fold.max() + 1))
        areas = np.array([trial["auc"] for trial in trials])
        counts = np.sum([trial["counts"] for trial in trials], 0)
        figures = {
            "auc": data.by_unit(scoring.mean(areas)),
            "auc_sd": data.by_unit(scoring.deviation(areas)),
            "f1": data.by_unit(scoring.f1(counts)),
            "mcc": data.by_unit(scoring.mcc(counts)),
            "base_rate": data.by_unit(scoring.mean(data.rates)),
            "base_rate_sd": data.by_unit(scoring.deviation(data.rates)),
            "frames": data.by_unit((~np.isnan(data.codes)).sum(0)),
            "folds_scored": data.by_unit((~np.isnan(areas)).sum(0)),
        }
        if agreement := data.agreement():
            figures["coder_mcc"] = {unit: agreed["mcc"] for unit, agreed in agreement.items()}
        if rare := [data.units[n] for n in np.flatnonzero(varied & np.isnan(areas).any(0))]:
            run.warnings.append(
                f"{listed(rare)}: folds that lack presences or absences are not in the mean AUC"
            )
        known = [area for area in figures["auc"].values() if area is not None]
        metrics = figures | {
            "mean_auc": float(np.mean(known)) if known else None,
            "features": features,
            "subjects": len(data.subjects),
            "folds": [
                {"subjects": [data.subjects[s] for s in np.flatnonzero(fold == n)]}
                | {"auc": data.by_unit(trial["auc"]), "cost": data.by_unit(trial["cost"])}
                for n, trial in enumerate(trials)
            ],
            "warnings": list(run.warnings),
            "settings": run.settings(landmarker=data.landmarker, frames=frames, seed=seed),
        }
        rows = [{"unit": u} | {k: v.get(u) for k, v in figures.items()} for u in data.units]
        dealt = [
            {"subject": s, "fold": n} for s, n in zip(data.subjects, fold.tolist(), strict=True)
        ]
        run.write("metrics.json", to_json(metrics))
        run.write_table("metrics.csv", Table(rows), "rows")
        run.write_table("folds.csv", Table(dealt))
        return run.result(UnitResult, metrics=metrics)
