"""Labelling recordings with saved models."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.model import joined
from padma_gpu.errors import InputError
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.elan import write_elan
from padma_gpu.files.frames import durations, write_frames
from padma_gpu.files.study import Row
from padma_gpu.pipeline.corpus import Cut
from padma_gpu.pipeline.episodes import EPISODE, MOMENT, episodes, moment_rows
from padma_gpu.pipeline.evaluation import describe
from padma_gpu.pipeline.outcome import Outcome, Progress, Result, silent
from padma_gpu.pipeline.reading import Reader, Reading

_OUTPUTS = ["segments.csv", "episodes.csv", "moments.csv"]


@dataclass
class Prediction(Result):
    segments: list[dict[str, Any]] = field(default_factory=list)
    episodes: list[dict[str, Any]] = field(default_factory=list)
    moments: list[dict[str, Any]] = field(default_factory=list)
    """The rows of the files of these names."""


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    several: bool = False,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Prediction:
    """Write `segments.csv`, `episodes.csv` and `moments.csv` to `out`, and for each recording a
    `.frames.csv` and an ELAN file.

    `model` is a file, or a folder of them that a study's subjects are matched to. With `several`,
    a fused model names every affect that it finds in a segment. `options` are the fields of
    `Extraction`; the landmarker is the model's unless one is given.
    """
    out, result = Path(out), Prediction()
    reader = Reader(model, inputs, out, _OUTPUTS, options, result)
    models = [each for _, each in reader.models.values()]
    affects = list(dict.fromkeys(a for each in models for a in each.affects))
    fused = affects if any(each.options.method == "fused" for each in models) else []
    summaries: dict[Row, dict[str, Any]] = {}
    for outcome, cuts in reader.recordings(tracks, progress, "Predicting"):
        readings = [(cut, own) for cut in cuts if (own := reader.read(cut, several))]
        found = []
        for cut, reading in readings:
            name, fitted = reader.models[cut.row.subject]
            summary = _summary(cut, reading, affects, fused)
            lack = "no known gesture" if summary["face_share"] else "no face"
            verdict = {"predicted": joined(reading.choices), "model": name}
            summaries[cut.row] = verdict | {"reason": None if reading.choices else lack} | summary
            found += episodes(cut.row, reading.timeline)
            result.moments += moment_rows(
                cut.row, reading.timeline, reading.choices, cut.features, fitted.about
            )
        if readings:
            frames = [reading.frames for _, reading in readings]
            write_frames(out / f"{outcome.source.name}.frames.csv", frames)
            _write_for_review(out, outcome, found, result)
        result.episodes += found
    if not summaries:
        raise InputError("\n".join(result.errors))
    blank = dict.fromkeys(next(iter(summaries.values()))) | {"reason": "failed"}
    result.segments = [describe(row, summaries.get(row, blank)) for row in reader.rows]
    result.write(out / "segments.csv", result.segments, "path,.*,predicted,model,")
    result.write(out / "episodes.csv", result.episodes, ",".join(EPISODE), EPISODE)
    result.write(out / "moments.csv", result.moments, ",".join(MOMENT) + "$", MOMENT)
    result.written += [out / name for name in _OUTPUTS]
    return result


def _write_for_review(
    out: Path, outcome: Outcome, found: list[dict[str, Any]], result: Result
) -> None:
    path = out / f"{outcome.source.name}.eaf"
    labels = [(e["start"], e["end"], str(e["affect"]), e["subject"] or "affect") for e in found]
    if kept := write_elan(path, labels, outcome.source.path):
        result.warnings.append(f"{path} had been edited, and is now {kept.name}")


def _summary(cut: Cut, reading: Reading, affects: list[Any], fused: list[Any]) -> dict[str, Any]:
    """An affect's share is of the time that has a prediction. Means are over frames with a face."""
    labels, shown = reading.frames, reading.timeline.shown
    found, lengths, known = (
        ~np.isnan(cut.features[:, 0]),
        durations(cut.times),
        labels.predicted >= 0,
    )
    shares, means = {}, [None] * len(FEATURE_NAMES)
    if known.any():
        spent = np.bincount(shown[shown >= 0], lengths[shown >= 0], len(labels.affects))
        shares = dict(zip(labels.affects, (spent / lengths[known].sum()).tolist(), strict=True))
    if found.any():
        means = cut.features[found].mean(0, np.float64).tolist()
    scores = dict(zip(labels.affects, reading.scores.tolist(), strict=True))
    chances = scores if labels.intensity is not None else {}
    return {
        "frames": len(found),
        "face_share": float(found.mean()),
        "predicted_share": float(known.mean()),
        "indicative_share": float(labels.indicative.mean()),
        **{f"share_{affect}": shares.get(affect) for affect in affects},
        **{f"mean_{name}": mean for name, mean in zip(FEATURE_NAMES, means, strict=True)},
        **{f"probability_{affect}": chances.get(affect) for affect in fused},
    }
