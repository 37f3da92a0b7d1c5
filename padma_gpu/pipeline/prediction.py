"""Labelling recordings with saved models."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.model import Model
from padma_gpu.affect.segments import best
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import choose_device, cores
from padma_gpu.errors import InputError
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.frames import FrameLabels, write_frames
from padma_gpu.files.model import POOLED, SUFFIX, load_model, model_names
from padma_gpu.files.sources import TABLES, VIDEOS, distinct
from padma_gpu.files.study import Row
from padma_gpu.files.tables import prepare_output
from padma_gpu.options import Extraction
from padma_gpu.pipeline.corpus import Cut, as_segments, cut_rows, landmarker_of
from padma_gpu.pipeline.evaluation import describe
from padma_gpu.pipeline.extraction import as_paths, gather_tracks, list_rows
from padma_gpu.pipeline.outcome import Progress, Result, silent

_EPISODE = ("path", "subject", "start", "end", "affect", "indicative_share")


@dataclass
class Prediction(Result):
    segments: list[dict[str, Any]] = field(default_factory=list)
    """The rows of `segments.csv`."""


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Prediction:
    """Write `segments.csv`, `episodes.csv` and a `.frames.csv` for each recording to `out`.

    `model` is a file, or a folder of them that a study's subjects are matched to. `options` are the
    fields of `Extraction`; the landmarker is the model's unless one is given.
    """
    out, paths, result = Path(out), as_paths(inputs), Prediction()
    settings = Extraction(**options)
    device = choose_device("auto" if settings.scheduler else settings.device).first
    table = list_rows(paths, out, settings, result)
    models = _match(Path(model), table, result)
    if any(each.about.get("landmarker") == "fan" for _, each in models.values()):
        settings = Extraction(**{"landmarker": "fan", **options})
    prepare_output(out, ["inputs.csv", "segments.csv", "episodes.csv"], paths)
    rows = [row for row in table if row.subject in models]
    sources = distinct(row.source for row in rows)
    outcomes = gather_tracks(
        sources, Path(tracks or out / "tracks"), out, settings, progress, result
    )
    affects = list(dict.fromkeys(a for _, each in models.values() for a in each.affects))
    summaries: dict[Row, dict[str, Any]] = {}
    episodes: list[dict[str, Any]] = []
    for n, (outcome, cuts) in enumerate(cut_rows(rows, outcomes, result), 1):
        labels = []
        for cut in cuts:
            name, fitted = models[cut.row.subject]
            if refusal := fitted.refusal(len(FEATURE_NAMES), landmarker_of(outcome)):
                result.fail(f"{outcome.source.path}: {refusal}")
                continue
            predicted, frames = _label(cut, fitted, device, settings.workers or cores())
            summary = _summary(cut, frames, affects)
            lack = "no known gesture" if summary["face_share"] else "no face"
            reason = lack if predicted is None else None
            summaries[cut.row] = {"predicted": predicted, "model": name, "reason": reason} | summary
            episodes += _episodes(cut.row, frames)
            labels.append(frames)
        if labels:
            write_frames(out / f"{outcome.source.name}.frames.csv", labels)
        progress("Predicting", n / len(outcomes), 0)
    if not summaries:
        raise InputError("\n".join(result.errors))
    blank = dict.fromkeys(next(iter(summaries.values()))) | {"reason": "failed"}
    result.segments = [describe(row, summaries.get(row, blank)) for row in table]
    result.write(out / "segments.csv", result.segments, "path,.*,predicted,model,")
    result.write(out / "episodes.csv", episodes, ",".join(_EPISODE), _EPISODE)
    result.written += [out / "segments.csv", out / "episodes.csv"]
    return result


def _match(path: Path, rows: list[Row], result: Result) -> dict[str, tuple[str, Model]]:
    """Each subject's model and its file's name: their own, or else the folder's pooled one."""
    subjects = list(dict.fromkeys(row.subject for row in rows))
    if path.suffix.lower() in VIDEOS | TABLES:
        raise InputError(f"{path}: not a model; give the model first, and then the inputs")
    if not path.is_dir():
        return dict.fromkeys(subjects, (path.name, load_model(path)))
    files: dict[str, Model | None] = {}
    for file in sorted(path.glob(f"*{SUFFIX}")):
        try:
            files[file.name] = load_model(file)
        except InputError as error:
            files[file.name] = None
            result.fail(str(error))
    fitted_for = {model.about.get("subject"): name for name, model in files.items() if model}
    matched = {}
    for subject, name in model_names(subjects).items():
        name = name if name in files else fitted_for.get(subject, POOLED)
        if not subject and len(files) == 1:
            (name,) = files
        if model := files.get(name):
            matched[subject] = name, model
            if subject and name == POOLED and len(files) > 1:
                result.warnings.append(f"subject {subject} has no model, so {POOLED} was used")
        elif not subject and files:
            result.fail(f"{path}: name one model's file, or give a study with a subject column")
        elif name not in files:
            result.fail(f"{path}: holds no model" + f" for subject {subject}" * bool(subject))
    if not matched:
        raise InputError("\n".join(result.errors))
    return matched


def _label(cut: Cut, model: Model, device: str, threads: int) -> tuple[Any, FrameLabels]:
    scores = model.score(as_segments([cut], device), threads)
    values = best(scores.frames), to_numpy(scores.indicative), to_numpy(scores.frames)
    predicted = [*model.affects, None][best(scores.segments)[0]]
    return predicted, FrameLabels(model.affects, cut.frames, cut.times, *values)


def _summary(cut: Cut, labels: FrameLabels, affects: list[Any]) -> dict[str, Any]:
    """An affect's share is of the time that has a prediction. Means are over frames with a face."""
    found, durations = ~np.isnan(cut.features[:, 0]), labels.durations()
    known = labels.predicted >= 0
    spent = np.bincount(labels.predicted[known], durations[known], len(labels.affects))
    shares = (
        dict(zip(labels.affects, (spent / spent.sum()).tolist(), strict=True))
        if known.any()
        else {}
    )
    means = (
        cut.features[found].mean(0, np.float64).tolist()
        if found.any()
        else [None] * len(FEATURE_NAMES)
    )
    return {
        "frames": len(found),
        "face_share": float(found.mean()),
        "predicted_share": float(known.mean()),
        "indicative_share": float(labels.indicative.mean()),
        **{f"share_{affect}": shares.get(affect) for affect in affects},
        **{f"mean_{name}": mean for name, mean in zip(FEATURE_NAMES, means, strict=True)},
    }


def _episodes(row: Row, labels: FrameLabels) -> list[dict[str, Any]]:
    """The stretches of frames that have one prediction."""
    starts = np.flatnonzero(np.diff(labels.predicted, prepend=-2))
    stops = np.append(starts[1:], len(labels.times))
    edges = np.append(labels.times, labels.times[-1] + labels.durations()[-1])
    flagged = np.add.reduceat(labels.indicative.astype(int), starts) / (stops - starts)
    columns = edges[starts], edges[stops], labels.predicted[starts], flagged
    return [
        dict(
            zip(
                _EPISODE, (row.path, row.subject, start, end, labels.affects[n], share), strict=True
            )
        )
        for start, end, n, share in zip(*(column.tolist() for column in columns), strict=True)
        if n >= 0
    ]
