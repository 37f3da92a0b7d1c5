"""`padma predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.model import joined
from padma_gpu.errors import InputError
from padma_gpu.extraction.everyone import with_everyone
from padma_gpu.features.flaws import count_flaws
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.elan import elan_bytes
from padma_gpu.files.frames import durations, frames_csv, rating_table
from padma_gpu.files.study import Row
from padma_gpu.files.tables import Table
from padma_gpu.labelling.episodes import EPISODE, MOMENT, episodes, moment_rows
from padma_gpu.labelling.models import Models, match_models
from padma_gpu.labelling.predictions import Prediction, predict_segments, rating_cells, segments_for
from padma_gpu.labelling.training import TrainingSet
from padma_gpu.notices import Progress, silent
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.origin import table_places
from padma_gpu.runs.results import AsDataFrame, Result
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import Segment

_FRAMES, _ELAN = ".frames.csv", ".eaf"


@dataclass(frozen=True)
class Predicted(Result):
    segments = AsDataFrame()
    episodes = AsDataFrame()
    moments = AsDataFrame()


def predict(
    model: str | Path,
    inputs: Inputs,
    out: str | Path,
    *,
    several: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Predicted:
    """Write `segments.csv`, `episodes.csv` and `moments.csv` to `out`, and for each recording a
    `.frames.csv` and an ELAN file. A model of a rating gives numbers, and no episodes or ELAN file.

    `model` is a file, or a folder of them that a study's subjects are matched to. With `several`,
    a fused model names every affect that it finds in a segment. `options` are those of `Run`; the
    landmarker is the model's unless one is given.
    """
    with Run(out, progress, f"predict {table_places([Path(model)], Path(out))}", **options) as run:
        study = run.note(read_inputs(inputs, run.extraction, Path(out)))
        models = run.note(match_models(Path(model), study, ratings=True))
        study = with_everyone(run, study, run.extraction_with(**models.extraction))
        names = [f"{source.name}{end}" for source in study.sources for end in (_FRAMES, _ELAN)]
        run.folder.prepare(["segments.csv", "episodes.csv", "moments.csv", *names], study.files)
        by_file = {models.names[subject]: fitted for subject, fitted in models.of.items()}
        training = {name: TrainingSet(fitted.about) for name, fitted in by_file.items()}
        summaries: dict[Row, dict[str, Any]] = {}
        all_episodes, moments = Table([], EPISODE), Table([], MOMENT)
        for segments in segments_for(run, study, models, "Predicting"):
            predictions = run.note(predict_segments(models, segments, run.machine, several))
            for each in predictions:
                row = each.segment.row
                about = models.of[row.subject].about
                trained_on = training[models.names[row.subject]].includes(each.segment)
                summaries[row] = _summary(each, models) | {"trained_on": trained_on}
                chosen = [] if models.rate else each.choices
                moments.rows.extend(moment_rows(each.segment, each.timeline, chosen, about))
            if predictions and models.rate:
                _write_ratings(run, predictions)
            elif predictions:
                all_episodes.rows.extend(_write_recording(run, predictions))
        if not summaries:
            raise InputError("nothing could be labelled")
        blank = dict.fromkeys(next(iter(summaries.values()))) | {"reason": "failed"}
        lines = [row.beside(summaries.get(row, blank)) for row in study.rows]
        run.write_table("segments.csv", Table(lines))
        if not models.rate:
            run.write_table("episodes.csv", all_episodes)
            run.write_table("moments.csv", moments)
        return run.result(Predicted)


def _write_ratings(run: Run, predictions: list[Prediction]) -> None:
    parts = [(each.segment, each.frames.scores[:, 0]) for each in predictions]
    tables = [rating_table(of.frames, of.times, ratings, of.flaw) for of, ratings in parts]
    name, origin = parts[0][0].outcome.source.name, run.origin(of.row for of, _ in parts)
    run.folder.write(f"{name}{_FRAMES}", frames_csv(tables), origin)


def _write_recording(run: Run, predictions: list[Prediction]) -> list[dict[str, Any]]:
    """Write one recording's frames and ELAN file, and return its episodes."""
    source = predictions[0].segment.outcome.source
    found = [line for each in predictions for line in episodes(each.segment.row, each.timeline)]
    labels = [(e["start"], e["end"], str(e["affect"]), e["subject"] or "affect") for e in found]
    origin, elan = run.origin(each.segment.row for each in predictions), f"{source.name}{_ELAN}"
    frames = frames_csv([each.frames.table(each.segment.flaw) for each in predictions])
    run.folder.write(f"{source.name}{_FRAMES}", frames, origin)
    run.folder.write(elan, elan_bytes(labels, source.path, run.folder.path / elan), origin)
    return found


def _summary(prediction: Prediction, models: Models) -> dict[str, Any]:
    """Means are over the frames used."""
    segment, found = prediction.segment, prediction.segment.found
    means = [None] * len(FEATURE_NAMES)
    if found.any():
        means = segment.features[found].mean(0, np.float64).tolist()
    said: dict[str, Any] = {"predicted": joined(prediction.choices)}
    if prediction.limits:
        said = rating_cells(float(prediction.scores[0]), *prediction.limits)
    return {
        **said,
        "model": models.names[segment.row.subject],
        "reason": (prediction.doubt or None) if prediction.choices else _lack(segment),
        "frames": len(found),
        **segment.shares(),
        **({} if models.rate else _shares(prediction, models)),
        **{f"mean_{name}": mean for name, mean in zip(FEATURE_NAMES, means, strict=True)},
        **(_chances(prediction, models) if models.probabilities and not models.rate else {}),
    }


def _shares(prediction: Prediction, models: Models) -> dict[str, Any]:
    """An affect's share is of the time that has a prediction."""
    labels, shown, shares = prediction.frames, prediction.timeline.shown, {}
    lengths, known = durations(prediction.segment.times), labels.predicted >= 0
    if known.any():
        spent = np.bincount(shown[shown >= 0], lengths[shown >= 0], len(labels.affects))
        shares = dict(zip(labels.affects, (spent / lengths[known].sum()).tolist(), strict=True))
    return {
        "predicted_share": float(known.mean()),
        "indicative_share": float(labels.indicative.mean()),
        **{f"share_{affect}": shares.get(affect) for affect in models.affects},
    }


def _chances(prediction: Prediction, models: Models) -> dict[str, Any]:
    chances = {}
    if models.of[prediction.segment.row.subject].options.offers.probabilities:
        chances = dict(zip(prediction.frames.affects, prediction.scores.tolist(), strict=True))
    return {f"probability_{affect}": chances.get(affect) for affect in models.affects}


def _lack(segment: Segment) -> str:
    """Why a segment has no prediction."""
    if segment.found.any():
        return "no known gesture"
    if flaws := count_flaws(segment.flaw):
        return f"flawed: {', '.join(flaws)}"
    return "no face"
