"""Fitting, testing and applying action-unit detectors."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from padma_gpu import __version__
from padma_gpu.errors import InputError
from padma_gpu.files.detectors import Detectors
from padma_gpu.files.frames import write_units
from padma_gpu.files.names import SUFFIX, UNITS
from padma_gpu.files.sources import distinct
from padma_gpu.files.tables import prepare_output
from padma_gpu.options import Extraction, check_count
from padma_gpu.pipeline.coded import Table, extraction_for, values_of
from padma_gpu.pipeline.corpus import cut_rows, landmarker_of
from padma_gpu.pipeline.extraction import as_paths, check_model_first, gather_tracks, list_rows
from padma_gpu.pipeline.learner import device_kind
from padma_gpu.pipeline.outcome import Progress, Result, listed, silent
from padma_gpu.pipeline.trials import (
    check_protocol,
    deal_subjects,
    machine_of,
    run_training,
    run_trials,
)
from padma_gpu.units import scoring
from padma_gpu.units.detectors import choose, detect
from padma_gpu.units.folds import Round, deal, roles, sample
from padma_gpu.units.svm import COSTS

FRAMES = 3600
"""The most training frames of each person in the paper."""
_TUNING_FOLDS = 4


@dataclass
class UnitResult(Result):
    metrics: dict[str, Any] = field(default_factory=dict)
    """What the command's JSON file holds; from `fit`, what the detectors' file says of them."""
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The rows of its main table."""
    model: Path | None = None


def settings(options: Extraction, landmarker: str | None, **own: Any) -> dict[str, Any]:
    found = {"device": device_kind(options), "landmarker": landmarker, "release": __version__}
    return asdict(options) | own | found


def evaluate(
    table: str | Path,
    out: str | Path,
    *,
    features: str = "sift",
    folds: int = 10,
    frames: int = FRAMES,
    seed: int = 0,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Cross-validate across people, and write `metrics.json`, `metrics.csv` and `folds.csv`.

    In each round one fold tests, the next chooses C and the threshold, and the rest train, with up
    to `frames` of each person's frames. `options` are the fields of `Extraction`.
    """
    check_protocol(folds, seed)
    check_count("frames", frames)
    out, result, extraction = Path(out), UnitResult(), extraction_for(features, options)
    outputs = ["metrics.json", "metrics.csv", "folds.csv"]
    data = Table(table, extraction, result).load(out, tracks, outputs, progress)
    varied, fold = data.learnable(result), deal_subjects(data, folds, seed, result)

    def draw(n: int) -> Round:
        rng, limits = np.random.default_rng([seed, n]), (frames, None, None)
        return Round(
            *(sample(data.frames, *own, rng) for own in zip(roles(fold, n), limits, strict=True))
        )

    trials = run_trials(data, draw, [1] * (fold.max() + 1), out, extraction, progress)
    areas, costs, counts = (np.array([t[key] for t in trials]) for key in ("auc", "cost", "counts"))
    figures = {
        "auc": data.by_unit(scoring.mean(areas)),
        "auc_sd": data.by_unit(scoring.deviation(areas)),
        "f1": data.by_unit(scoring.f1(counts.sum(0))),
        "mcc": data.by_unit(scoring.mcc(counts.sum(0))),
        "base_rate": data.by_unit(scoring.mean(data.rates)),
        "base_rate_sd": data.by_unit(scoring.deviation(data.rates)),
        "frames": data.by_unit((~np.isnan(data.codes)).sum(0)),
        "folds_scored": data.by_unit((~np.isnan(areas)).sum(0)),
    }
    if agreement := data.agreement():
        figures["coder_mcc"] = {unit: own["mcc"] for unit, own in agreement.items()}
    if rare := [data.units[n] for n in np.flatnonzero(varied & np.isnan(areas).any(0))]:
        result.warnings.append(
            f"{listed(rare)}: some folds lack presences or absences, and are not in the mean AUC"
        )
    known = [area for area in figures["auc"].values() if area is not None]
    result.metrics = figures | {
        "mean_auc": float(np.mean(known)) if known else None,
        "features": features,
        "subjects": len(data.subjects),
        "folds": [
            {"subjects": [data.subjects[s] for s in np.flatnonzero(fold == n)]}
            | {"auc": data.by_unit(areas[n]), "cost": data.by_unit(costs[n])}
            for n in range(len(trials))
        ],
        "warnings": result.warnings,
        "settings": settings(extraction, data.landmarker, frames=frames, seed=seed),
    }
    result.rows = [{"unit": u} | {k: v.get(u) for k, v in figures.items()} for u in data.units]
    result.write(out / "metrics.csv", result.rows, "unit,auc,")
    dealt = [{"subject": s, "fold": n} for s, n in zip(data.subjects, fold.tolist(), strict=True)]
    result.write(out / "folds.csv", dealt, "subject,fold$")
    result.write_json(out / "metrics.json", result.metrics, "auc")
    result.written += [out / name for name in outputs]
    return result


def fit(
    table: str | Path,
    out: str | Path,
    *,
    features: str = "sift",
    frames: int = FRAMES,
    seed: int = 0,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Write a detector for each unit to `out/units.padma`, or to `out` if that ends in `.padma`.

    C and the threshold are chosen on held-out people. Then all train, with up to `frames` each.
    """
    check_protocol(_TUNING_FOLDS, seed)
    check_count("frames", frames)
    result, extraction = UnitResult(), extraction_for(features, options)
    path = result.model = Path(out) if Path(out).suffix == SUFFIX else Path(out, UNITS)
    data = Table(table, extraction, result).load(path.parent, tracks, [path.name], progress)
    varied, count = data.learnable(result), min(_TUNING_FOLDS, len(set(data.families.tolist())))
    fold = deal(data.rates, data.families, count, seed)

    def draw(n: int) -> Round:
        rng, people = np.random.default_rng([seed, n]), (fold != n, fold == n, fold < 0)
        return Round(*(sample(data.frames, np.flatnonzero(own), frames, rng) for own in people))

    trials = run_trials(data, draw, [1] * count * (count > 1), path.parent, extraction, progress)
    blank = np.full((len(COSTS), len(data.units)), np.nan)
    areas, cuts = (
        scoring.mean(np.array([blank, *(t[k] for t in trials)])) for k in ("auc", "threshold")
    )
    chosen = choose(areas), np.arange(len(data.units))
    if untuned := [data.units[n] for n in np.flatnonzero(varied & np.isnan(areas[0]))]:
        result.warnings.append(f"{listed(untuned)}: no held-out person could choose C, so it is 1")
    progress("Fitting", 0, 0)
    everyone = data.select(draw(count).train)
    weights = run_training(everyone, COSTS[: chosen[0].max() + 1], extraction)[chosen]
    weights[:, -1] -= np.nan_to_num(cuts[chosen])
    columns = {"cost": np.array(COSTS)[chosen[0]], "threshold": cuts[chosen], "auc": areas[chosen]}
    result.metrics = {name: data.by_unit(values) for name, values in columns.items()}
    result.metrics |= {"subjects": len(data.subjects), "frames": len(everyone.codes), "seed": seed}
    units = [data.units[n] for n in np.flatnonzero(varied)]
    about = features, extraction.cell, data.landmarker, result.metrics
    Detectors(weights[varied], units, *about).save(path)
    result.written.append(path)
    return result


def agreement(
    table: str | Path,
    out: str | Path,
    *,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Write `agreement.csv`: the MCC over frames between the `labels` and `labels2` of a table."""
    out, result = Path(out), UnitResult()
    coded = Table(table, extraction_for("shape", options), result)
    if not coded.doubly_coded():
        raise InputError(f"{table}: no row has a second coder's file in a column named labels2")
    result.metrics = coded.load(out, tracks, ["agreement.csv"], progress).agreement()
    if not result.metrics:
        raise InputError(f"{table}: the two coders have no frame and unit in common")
    result.rows = [{"unit": unit, **own} for unit, own in result.metrics.items()]
    result.write(out / "agreement.csv", result.rows, "unit,mcc,")
    result.written.append(out / "agreement.csv")
    return result


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Write a `.units.csv` for each recording, with a score and a presence for each unit and
    frame, and `presence.csv`, with each unit's share of each input's frames."""
    out, paths, result = Path(out), as_paths(inputs), UnitResult()
    check_model_first(Path(model))
    found = Detectors.load(Path(model, UNITS) if Path(model).is_dir() else Path(model))
    options = ({"landmarker": "fan"} if found.landmarker == "fan" else {}) | options
    extraction = extraction_for(found.features, options | {"cell": found.cell})
    here = replace(extraction, device="auto") if extraction.scheduler else extraction
    machine, weights = machine_of(here), torch.tensor(found.weights)
    rows = list_rows(paths, out, extraction, result)
    sources, folder = distinct(row.source for row in rows), Path(tracks or out / "tracks")
    outputs = ["inputs.csv", "presence.csv", *(f"{source.name}.units.csv" for source in sources)]
    prepare_output(out, outputs, [*paths, *(file for row in rows for file in row.labels)])
    outcomes = gather_tracks(sources, folder, out, extraction, progress, result)
    kind = "sift" if extraction.sift else None
    for n, (outcome, cuts) in enumerate(cut_rows(rows, outcomes, result, kind), 1):
        try:
            if len({found.landmarker, theirs := landmarker_of(outcome)} - {None}) > 1:
                raise InputError(
                    f"{outcome.source.path}: the detectors were fitted on landmarks from "
                    f"{found.landmarker}, and these are from {theirs}"
                )
            parts = []
            for cut, (faces, values) in zip(
                cuts, values_of(outcome, cuts, extraction), strict=True
            ):
                scores = np.full((len(found.units), len(cut.times)), np.nan, np.float32)
                scores[:, faces] = detect(weights, values, machine)
                parts.append((cut.frames, cut.times, scores))
                shares = scoring.mean((scores[:, faces] > 0).T).tolist()
                row = {key: getattr(cut.row, key) for key in ("path", "subject", "start", "end")}
                row |= {"frames": len(cut.times), "face_share": len(faces) / len(cut.times)}
                result.rows.append(row | dict(zip(found.units, shares, strict=True)))
            path = out / f"{outcome.source.name}.units.csv"
            if parts and (kept := write_units(path, found.units, parts)):
                result.warnings.append(f"{path} had been edited, and is now {kept.name}")
        except InputError as error:
            result.fail(str(error))
        progress("Detecting", n / len(outcomes), 0)
    if not result.rows:
        raise InputError("\n".join(result.errors))
    result.write(out / "presence.csv", result.rows, "path,subject,start,end,frames,face_share,")
    result.written.append(out / "presence.csv")
    return result
