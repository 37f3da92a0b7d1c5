"""The training-size study: does a detector gain from more people, or from more frames of each?"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.tables import write_json
from padma_gpu.options import check_count
from padma_gpu.pipeline.coded import Table, extraction_for
from padma_gpu.pipeline.detection import UnitResult, settings
from padma_gpu.pipeline.outcome import Progress, silent
from padma_gpu.pipeline.trials import check_protocol, deal_subjects, run_trials
from padma_gpu.report.page import write_scaling_plots, write_scaling_report
from padma_gpu.report.style import local
from padma_gpu.units import scoring
from padma_gpu.units.folds import Round, roles, sample
from padma_gpu.units.regression import conclusion, regress

_OUTPUTS = ["report.html", "scaling.json", "scaling.csv", "regression.csv"]
_MOST_CELLS = 400


def scaling(
    table: str | Path,
    out: str | Path,
    *,
    features: str = "sift",
    subjects: Sequence[int] = (8, 16, 32, 64),
    frames: Sequence[int] = (450, 900, 1800, 3600),
    folds: int = 10,
    seed: int = 0,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Cross-validate at each number of training `subjects` and of `frames` from each.

    Writes `report.html`, `scaling.json`, `scaling.csv`, `regression.csv` and plots. Finished rounds
    are kept, so a run that was killed goes on. `options` are the fields of `Extraction`.
    """
    check_protocol(folds, seed)
    for size in (*subjects, *frames):
        check_count("subjects and frames", size)
    grid = {"subjects": sorted(map(int, set(subjects))), "frames": sorted(map(int, set(frames)))}
    cells = list(itertools.product(*grid.values()))
    check_count("the number of cells in the grid", len(cells), most=_MOST_CELLS)
    out, result, extraction = Path(out), UnitResult(), extraction_for(features, options)
    coded = Table(table, extraction, result)
    if max(subjects) > (people := len({row.subject for row in coded.rows})) - 2:
        most = people - 2 * -(-people // min(folds, people))
        raise InputError(  # said before hours of extraction; the frames are known only after it
            f"{table}: has {people} subjects, of whom at most {max(most, 0)} can train in every "
            f"round, not {max(subjects)}" + f"; use --subjects {_halvings(most)}" * (most > 0)
        )
    data = coded.load(out, tracks, _OUTPUTS, progress)
    data.learnable(result)
    fold, sizes = deal_subjects(data, folds, seed, result), np.array(list(map(len, data.frames)))
    trainers = [roles(fold, n)[0] for n in range(fold.max() + 1)]
    _check_filled(table, [sizes[own] for own in trainers], max(subjects), max(frames))
    rounds = [(*cell, n) for cell in cells for n in range(len(trainers))]

    def draw(number: int) -> Round:
        """Every cell is drawn afresh, since the regression takes them to be independent."""
        count, each, n = rounds[number]
        rng, (pool, *others) = np.random.default_rng([seed, count, each, n]), roles(fold, n)
        chosen = rng.choice(pool[sizes[pool] >= max(frames)], count, replace=False)
        held = (sample(data.frames, own, None, rng) for own in others)
        return Round(sample(data.frames, chosen, each, rng), *held)

    weights = [float(count * each) for count, each, _ in rounds]
    trials = run_trials(data, draw, weights, out, extraction, progress)
    areas = np.array([own["auc"] for own in trials]).reshape(len(cells), len(trainers), -1)
    means, spreads = (f(areas.swapaxes(0, 1)) for f in (scoring.mean, scoring.deviation))
    effects = {
        unit: dict(zip(grid, regress(np.array(cells), own), strict=True))
        for unit, own in zip(data.units, means.T, strict=True)
    }
    result.metrics = {"features": features, **grid, "folds": len(trainers)} | {
        "people": len(data.subjects),
        "units": data.units,
        "base_rates": data.base_rates(),
        "cells": [
            dict(zip(grid, cell, strict=True)) | {"auc": data.by_unit(m), "sd": data.by_unit(s)}
            for cell, m, s in zip(cells, means, spreads, strict=True)
        ],
        "regression": effects,
        "conclusions": {unit: conclusion(unit, own, grid) for unit, own in effects.items()},
        "warnings": result.warnings,
        "settings": settings(extraction, data.landmarker, seed=seed),
    }
    result.rows = [
        {"subjects": count, "frames": each, "fold": n, "unit": unit, "auc": area, "cost": cost}
        for (count, each, n), own in zip(rounds, trials, strict=True)
        for unit, area, cost in zip(data.units, own["auc"].tolist(), own["cost"], strict=True)
    ]
    _write(out, Path(table), result)
    return result


def _halvings(most: int) -> str:
    return ",".join(map(str, sorted({most >> n for n in range(4)} - {0})))


def _check_filled(table: str | Path, sizes: list[np.ndarray], subjects: int, frames: int) -> None:
    """`sizes` are the frames of each round's training subjects."""
    people = min(map(len, sizes))
    reach = np.min([np.sort(own)[::-1][:people] for own in sizes], 0)  # frames that n people have
    if subjects > people or reach[subjects - 1] < frames:
        count = min(subjects, people)
        each, full = min(frames, int(reach[count - 1])), int((reach >= frames).sum())
        raise InputError(
            f"{table}: cannot fill {subjects} subjects × {frames} frames in every round. The "
            f"largest is {count} × {each} "
            f"(--subjects {_halvings(count)} --frames {_halvings(each)})"
            + f", or {full} × {frames}"
            * (0 < full < count)
        )


def _write(out: Path, table: Path, result: UnitResult) -> None:
    effects = [
        {"unit": unit, "predictor": predictor, **effect}
        for unit, own in result.metrics["regression"].items()
        for predictor, effect in own.items()
    ]
    result.write(out / "scaling.csv", result.rows, "subjects,frames,fold,")
    result.write(out / "regression.csv", effects, "unit,predictor,")
    write_json(out / "scaling.json", result.metrics)
    name, notes = "/".join(table.absolute().parts[-2:]), result.errors + result.warnings
    write_scaling_report(
        out / "report.html", name, result.metrics, [local(n, table) for n in notes]
    )
    result.written += [
        *(out / name for name in _OUTPUTS),
        *write_scaling_plots(out, result.metrics),
    ]
