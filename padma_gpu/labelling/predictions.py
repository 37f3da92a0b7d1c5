"""Applying a model to a study's segments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from padma_gpu.affect.measures import log_odds, without_gaps
from padma_gpu.affect.segments import Extra, Segments, best, frame_rate
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import Machine
from padma_gpu.features.measures import EXPRESSIONS
from padma_gpu.files.frames import FrameLabels
from padma_gpu.files.sources import SUPERSEDED
from padma_gpu.files.study import Study
from padma_gpu.files.track import Track, foreign_measures
from padma_gpu.labelling.episodes import Timeline
from padma_gpu.labelling.models import Models, stranger
from padma_gpu.labelling.namesakes import others_recordings
from padma_gpu.notices import Noted
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import Segment, load_segments, with_landmarks


class Prediction(NamedTuple):
    """What a model says of one segment."""

    segment: Segment
    choices: list[Any]
    scores: np.ndarray
    frames: FrameLabels
    timeline: Timeline
    doubt: str
    """Why it should not be trusted, or nothing."""
    limits: list[float] | None
    """A rating's 95% interval."""


def rating_cells(rating: float, low: float, high: float) -> dict[str, float | None]:
    """A prediction, and its 95% interval."""
    cells = {"predicted": rating, "predicted_low": low, "predicted_high": high}
    return {name: value if np.isfinite(value) else None for name, value in cells.items()}


def extra_of(frames: Segment | Track, metadata: dict[str, Any], appearance: Any) -> Extra:
    """What a model may see besides the features: another tool's measures, or our strengths."""
    known = frames.measures
    if names := foreign_measures(metadata | {"measures": list(known)}):
        measures = {name: known[name] for name in names}
    else:
        measures = {name: log_odds(known[name]) for name in EXPRESSIONS if name in known}
    timed = isinstance(frames, Segment) and frames.row.timed
    return Extra(frames.pose, appearance, without_gaps(measures, frames.found), timed)


def as_batch(segments: list[Segment], device: str) -> Segments:
    features = torch.from_numpy(np.concatenate([each.features for each in segments])).to(device)
    offsets = np.cumsum([0, *(len(each.times) for each in segments)])
    rates = np.array([frame_rate(each.times) for each in segments])
    extras = tuple(extra_of(each, each.outcome.metadata, each.descriptors) for each in segments)
    return Segments(features, offsets, rates, extras)


def segments_for(run: Run, study: Study, models: Models, stage: str) -> Iterator[list[Segment]]:
    """`load_segments`, for the subjects who have a model that is their own.

    A model of other people is first `adapted` to each new person, from all their segments.
    """
    study = models.covered(study)
    recordings = load_segments(run, study, run.extraction_with(**models.extraction), stage)
    refused = run.note(_with_namesakes_models(run, study, models))
    if any(model.adapts for model in models.of.values()):
        _adapt(models, (each for part in recordings for each in part), run.machine.device)
    for segments in recordings:
        if segments := [each for each in segments if each.row.subject not in refused]:
            yield segments


def _adapt(models: Models, segments: Iterable[Segment], device: str) -> None:
    stretches = defaultdict(list)
    for segment in segments:
        model = models.of[segment.row.subject]
        if model.adapts and with_landmarks([segment]).value:
            batch = as_batch([segment], device)
            if not model.refusal(batch, segment.outcome.landmarker):
                stretches[stranger(segment.row)].append(model.stretches(batch))
    for person, parts in stretches.items():
        models.adapted[person] = models.of[person.subject].adapted(torch.cat(parts))


def _with_namesakes_models(run: Run, study: Study, models: Models) -> Noted[set[str]]:
    refused, errors = set[str](), []
    if models.folder is None:
        return Noted(refused)
    folder = OutputFolder(models.folder, print)
    for subject, name in models.names.items():
        others = others_recordings(folder, name)
        rows = (row for row in study.rows if row.subject == subject)
        if others and not others.isdisjoint(run.origin(rows).bases):
            refused.add(subject)
            errors.append(
                f"{models.folder / name} is of another study's subject {subject}. Fit this study "
                f"again, or name its own model, which was moved to {models.folder / SUPERSEDED}."
            )
    return Noted(refused, errors)


def predict_segments(
    models: Models, segments: list[Segment], machine: Machine, several: bool = False
) -> Noted[list[Prediction]]:
    """For each segment that its subject's model can be applied to."""
    usable = with_landmarks(segments)
    predictions, errors = [], list(usable.errors)
    for segment in usable.value:
        model, batch = models.for_row(segment.row), as_batch([segment], machine.device)
        if refusal := model.refusal(batch, segment.outcome.landmarker):
            errors.append(f"{segment.outcome.source.path}: {refusal}")
            continue
        scores = model.score(batch, machine.cores)
        predicted, flags = best(scores.frames), to_numpy(scores.indicative)
        intensity = None if scores.intensity is None else to_numpy(scores.intensity)
        values = predicted, flags, to_numpy(scores.frames), intensity
        frames = FrameLabels(model.affects, segment.frames, segment.times, *values)
        shown = np.where(to_numpy(scores.resting()), -1, predicted)
        timeline = Timeline(segment.times, shown, flags, to_numpy(scores.strength()), model.affects)
        choices, overall = model.choices(scores, several)[0], to_numpy(scores.segments)[0]
        limits = None if scores.limits is None else scores.limits[0].tolist()
        doubt = scores.doubts[0] if scores.doubts else ""
        predictions.append(Prediction(segment, choices, overall, frames, timeline, doubt, limits))
    return Noted(predictions, errors)
