"""The training-size study: does a detector gain from more people, or from more frames of each?"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike
from padma_gpu.files.study import Study
from padma_gpu.files.tables import Table, to_json
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_count
from padma_gpu.report import page
from padma_gpu.report.scaling import scaling_page, scaling_plots
from padma_gpu.report.style import local
from padma_gpu.runs.run import Run
from padma_gpu.unit_study.coded import CodedFrames, load_coded
from padma_gpu.unit_study.features import extraction_for
from padma_gpu.unit_study.table import read_coded_table
from padma_gpu.unit_study.trials import UnitResult, check_protocol, deal_people, run_trials
from padma_gpu.units import scoring
from padma_gpu.units.folds import Round, roles, sample
from padma_gpu.units.regression import conclusion, regress

_OUTPUTS = ["report.html", "scaling.json", "scaling.csv", "regression.csv"]
_MOST_CELLS = 400


def scaling(
    table: TableLike,
    out: str | Path,
    *,
    features: str = "sift",
    subjects: Sequence[int] = (8, 16, 32, 64),
    frames: Sequence[int] = (450, 900, 1800, 3600),
    folds: int = 10,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Cross-validate at each number of training `subjects` and of `frames` from each.

    Writes `report.html`, `scaling.json`, `scaling.csv`, `regression.csv` and plots. Finished rounds
    are kept, so a run that was killed goes on. `options` are those of `Run`.
    """
    check_protocol(folds, seed, [*subjects, *frames])
    grid = {"subjects": sorted(map(int, set(subjects))), "frames": sorted(map(int, set(frames)))}
    cells = list(itertools.product(*grid.values()))
    check_count("the number of cells in the grid", len(cells), most=_MOST_CELLS)
    with Run(out, progress, "au scaling", **extraction_for(features, options)) as run:
        coded = run.note(read_coded_table(table, run.extraction.face))
        _check_people(coded.study, max(subjects), folds)
        data = load_coded(run, coded, _OUTPUTS)
        run.note(data.learnable())
        fold, sizes = run.note(deal_people(data, folds, seed)), np.array([*map(len, data.frames)])
        trainers = [sizes[roles(fold, n)[0]] for n in range(fold.max() + 1)]
        _check_filled(coded.study.name, trainers, max(subjects), max(frames))
        rounds = [(*cell, n) for cell in cells for n in range(len(trainers))]

        def draw(number: int) -> Round:
            """Every cell is drawn afresh, since the regression takes them to be independent."""
            count, each, n = rounds[number]
            rng, (pool, *others) = np.random.default_rng([seed, count, each, n]), roles(fold, n)
            chosen = rng.choice(pool[sizes[pool] >= max(frames)], count, replace=False)
            held = (sample(data.frames, people, None, rng) for people in others)
            return Round(sample(data.frames, chosen, each, rng), *held)

        trials = run_trials(run, data, draw, [float(count * each) for count, each, _ in rounds])
        areas = np.array([trial["auc"] for trial in trials]).reshape(len(cells), len(trainers), -1)
        metrics = {"features": features, **grid, **_effects(data, grid, areas.swapaxes(0, 1))}
        metrics["warnings"] = list(run.warnings)
        metrics["settings"] = run.settings(landmarker=data.landmarker, seed=seed)
        rows = [
            {"subjects": count, "frames": each, "fold": n, "unit": unit, "auc": area, "cost": cost}
            for (count, each, n), trial in zip(rounds, trials, strict=True)
            for unit, area, cost in zip(data.units, trial["auc"], trial["cost"], strict=True)
        ]
        effects = [
            {"unit": unit, "predictor": predictor, **effect}
            for unit, by_predictor in metrics["regression"].items()
            for predictor, effect in by_predictor.items()
        ]
        notes = [local(note, coded.study.name) for note in run.errors + run.warnings]
        run.write(page.NAME, scaling_page(coded.study.title, metrics, notes))
        run.write("scaling.json", to_json(metrics))
        run.write_table("scaling.csv", Table(rows), "rows")
        run.write_table("regression.csv", Table(effects))
        for name, picture in scaling_plots(metrics):
            run.write(name, picture)
        return run.result(UnitResult, metrics=metrics)


def _effects(data: CodedFrames, grid: dict[str, list[int]], areas: np.ndarray) -> dict[str, Any]:
    """From AUCs (folds, cells, units)."""
    cells = list(itertools.product(*grid.values()))
    means, spreads = scoring.mean(areas), scoring.deviation(areas)
    effects = {
        unit: dict(zip(grid, regress(np.array(cells), by_cell), strict=True))
        for unit, by_cell in zip(data.units, means.T, strict=True)
    }
    return {
        "folds": len(areas),
        "people": len(data.subjects),
        "units": data.units,
        "base_rates": data.base_rates(),
        "cells": [
            dict(zip(grid, cell, strict=True)) | {"auc": data.by_unit(m), "sd": data.by_unit(s)}
            for cell, m, s in zip(cells, means, spreads, strict=True)
        ],
        "regression": effects,
        "conclusions": {unit: conclusion(unit, effect, grid) for unit, effect in effects.items()},
    }


def _check_people(study: Study, subjects: int, folds: int) -> None:
    """This is known before hours of extraction; the frames are known only after it."""
    if subjects > (people := len(study.subjects)) - 2:
        most = max(0, people - 2 * -(-people // min(folds, people)))
        advice = f"; use --subjects {_halvings(most)}" if most else ""
        raise InputError(
            f"{study.name}: has {people} subjects, of whom at most {most} can train in every "
            f"round, not {subjects}{advice}"
        )


def _halvings(most: int) -> str:
    return ",".join(map(str, sorted({most >> n for n in range(4)} - {0})))


def _check_filled(table: Path, sizes: list[np.ndarray], subjects: int, frames: int) -> None:
    """`sizes` are the frames of each round's training subjects."""
    people = min(map(len, sizes))
    reach = np.min([np.sort(each)[::-1][:people] for each in sizes], 0)  # frames that n people have
    if subjects > people or reach[subjects - 1] < frames:
        count = min(subjects, people)
        each, full = min(frames, int(reach[count - 1])), int((reach >= frames).sum())
        other = f", or {full} × {frames}" if 0 < full < count else ""
        raise InputError(
            f"{table}: cannot fill {subjects} subjects × {frames} frames in every round. The "
            f"largest is {count} × {each} "
            f"(--subjects {_halvings(count)} --frames {_halvings(each)}){other}"
        )
