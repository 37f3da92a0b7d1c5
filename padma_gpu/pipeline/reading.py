"""Applying saved models to recordings: what `predict`, `suggest` and `overlay` share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect.model import Model
from padma_gpu.affect.segments import best
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import choose_device, cores
from padma_gpu.errors import InputError
from padma_gpu.files.frames import FrameLabels
from padma_gpu.files.model import load_model
from padma_gpu.files.names import POOLED, SUFFIX, UNITS, model_names
from padma_gpu.files.sources import distinct
from padma_gpu.files.study import Row
from padma_gpu.files.tables import prepare_output
from padma_gpu.options import Extraction
from padma_gpu.pipeline.corpus import Cut, as_segments, cut_rows, landmarker_of
from padma_gpu.pipeline.episodes import Timeline
from padma_gpu.pipeline.extraction import as_paths, check_model_first, gather_tracks, list_rows
from padma_gpu.pipeline.outcome import Outcome, Progress, Result


class Reading(NamedTuple):
    """What a model says of one segment."""

    choices: list[Any]
    scores: np.ndarray
    frames: FrameLabels
    timeline: Timeline


class Reader:
    """Matches inputs to models, and gives each recording's segments to be read."""

    def __init__(
        self,
        model: str | Path,
        inputs: str | Path | Iterable[str | Path],
        out: Path,
        outputs: list[str],
        options: dict[str, Any],
        result: Result,
    ) -> None:
        """`outputs` are the files that will be written to `out`, and that no input may be."""
        paths, settings = as_paths(inputs), Extraction(**options)
        self._out, self._result = out, result
        self._device = choose_device("auto" if settings.scheduler else settings.device).first
        self.rows = list_rows(paths, out, settings, result)
        self.models = _match(Path(model), self.rows, result)
        """By subject: the file's name, and the model."""
        models = [each for _, each in self.models.values()]
        if any(each.about.get("landmarker") == "fan" for each in models):
            settings = Extraction(**{"landmarker": "fan", **options})
        self.options = replace(settings, appearance=any(each.textured for each in models))
        prepare_output(out, ["inputs.csv", *outputs], paths)

    def recordings(
        self, tracks: str | Path | None, progress: Progress, stage: str
    ) -> Iterator[tuple[Outcome, list[Cut]]]:
        """Extract what has no track yet, and yield each recording with its segments."""
        rows = [row for row in self.rows if row.subject in self.models]
        sources, folder = distinct(row.source for row in rows), Path(tracks or self._out / "tracks")
        outcomes = gather_tracks(sources, folder, self._out, self.options, progress, self._result)
        kind = "appearance" if self.options.appearance else None
        for n, recording in enumerate(cut_rows(rows, outcomes, self._result, kind), 1):
            yield recording
            progress(stage, n / len(outcomes), 0)

    def read(self, cut: Cut, several: bool = False) -> Reading | None:
        """None, with an error in the result, if its model cannot be applied to it."""
        model, segments = self.models[cut.row.subject][1], as_segments([cut], self._device)
        if refusal := model.refusal(segments, landmarker_of(cut.outcome)):
            if (message := f"{cut.outcome.source.path}: {refusal}") not in self._result.errors:
                self._result.fail(message)
            return None
        scores = model.score(segments, self.options.workers or cores())
        predicted, flags = best(scores.frames), to_numpy(scores.indicative)
        intensity = None if scores.intensity is None else to_numpy(scores.intensity)
        values = predicted, flags, to_numpy(scores.frames), intensity
        shown = np.where(to_numpy(scores.resting()), -1, predicted)
        return Reading(
            model.choices(scores, several)[0],
            to_numpy(scores.segments)[0],
            FrameLabels(model.affects, cut.frames, cut.times, *values),
            Timeline(cut.times, shown, flags, to_numpy(scores.strength()), model.affects),
        )


def _match(path: Path, rows: list[Row], result: Result) -> dict[str, tuple[str, Model]]:
    """Each subject's model and its file's name: their own, or else the folder's pooled one."""
    subjects = list(dict.fromkeys(row.subject for row in rows))
    check_model_first(path)
    if not path.is_dir():
        return dict.fromkeys(subjects, (path.name, load_model(path)))
    files: dict[str, Model | None] = {}
    for file in sorted(set(path.glob(f"*{SUFFIX}")) - {path / UNITS}):
        try:
            files[file.name] = load_model(file)
        except InputError as error:
            files[file.name] = None
            result.fail(str(error))
    if not files and (path / UNITS).exists():
        load_model(path / UNITS)  # which says what it is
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
