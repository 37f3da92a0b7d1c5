"""A fitted model of any method, and fitting many of them at once."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.amil.model import Amil, fit_amil
from padma_gpu.affect.baselines import Baseline, Smil, Vmil
from padma_gpu.affect.fused.fitting import fit_fused
from padma_gpu.affect.fused.model import Fused
from padma_gpu.affect.fused.rating import Rater
from padma_gpu.affect.fused.reader import Reader
from padma_gpu.affect.kmeans.solver import Solver, choose_backend
from padma_gpu.affect.labelled import Labelled
from padma_gpu.affect.measures import shared_measures
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Scores, Segments, best
from padma_gpu.compute.threads import serial_torch
from padma_gpu.errors import InputError
from padma_gpu.notices import listed

PARAMETERS: dict[str, Any] = {"fused": Fused, "amil": Amil, "vmil": Vmil, "smil": Smil}
_FITTERS: Any = {"fused": fit_fused, "amil": fit_amil, "vmil": Vmil.fit, "smil": Smil.fit}
# Of each k-means run. Large frame sets would creep on for hundreds, to gain half a percent.
_ITERATIONS = 50


@dataclass(frozen=True)
class Model:
    parameters: Fused | Rater | Amil | Baseline
    affects: list[Any]
    """What the scores' columns stand for: affects, or the name of a rating."""
    options: Learning
    about: dict[str, Any]
    """How it was made: `kmeans`, `segments`, `frames`, each feature's `usual` value and `spread`,
    and `subject` and `landmarker` if known."""

    @property
    def textured(self) -> bool:
        """Whether it needs the appearance that is kept beside a track."""
        return isinstance(self.parameters, Reader) and self.parameters.textured

    @property
    def measures(self) -> list[str]:
        """The names of the measures that it needs of a track."""
        return self.parameters.measures if isinstance(self.parameters, Reader) else []

    @property
    def rates(self) -> bool:
        """Whether it gives a number, and not an affect."""
        return isinstance(self.parameters, Rater)

    @property
    def adapts(self) -> bool:
        """Whether it gains from seeing all of a new person's segments before it labels any."""
        return isinstance(self.parameters, Fused) and self.parameters.strangers is not None

    def describe(self) -> dict[str, Any]:
        """`about`; for AMIL its labels and gestures, and for fused `sparse` and `adapts`."""
        if isinstance(self.parameters, Fused):
            return self.about | {"sparse": self.parameters.sparse, "adapts": self.adapts}
        if not isinstance(self.parameters, Amil):
            return self.about
        labels, gestures = len(self.parameters.merged.unique()), len(self.parameters.keys)
        return self.about | {"labels": labels, "gestures": gestures}

    def refusal(self, segments: Segments, landmarker: str | None) -> str:
        """Why the model cannot be applied to these segments, if it cannot."""
        ours, features = self.about.get("landmarker"), segments.features.shape[1]
        if ours and landmarker and ours != landmarker:
            return f"the model was fitted on landmarks from {ours}, and these are from {landmarker}"
        if features != self.parameters.features:
            return f"the model takes {self.parameters.features} features, not {features}"
        if isinstance(self.parameters, Reader) and self.parameters.posed and not segments.extras:
            return "the model was fitted on tracks, and needs more than their features"
        if self.textured and any(extra.appearance is None for extra in segments.extras):
            return "the model needs the face's appearance, which this track lacks; give its video"
        if lacking := sorted(set(self.measures).difference(shared_measures(segments.extras))):
            return f"the model needs {listed(lacking)}, for which this track has no values"
        return ""

    def choices(self, scores: Scores, several: bool = False) -> list[list[Any]]:
        """Each segment's affects, the likeliest first. There is one at most, unless `several` are
        asked for or the model learned from mixed feelings."""
        firsts, ranked = best(scores.segments), (-scores.segments).argsort(1).tolist()
        wanted = several or getattr(self.parameters, "mixed", False)
        present = scores.several.tolist() if wanted and scores.several is not None else None
        return [
            [self.affects[first]]
            + [self.affects[a] for a in ranked[n] if present and present[n][a] and a != first]
            if first >= 0
            else []
            for n, first in enumerate(firsts)
        ]

    def to(self, device: Any) -> "Model":
        moved: Any = {}
        for name, value in vars(self.parameters).items():
            if torch.is_tensor(value):
                moved[name] = value.to(device)
            elif isinstance(value, tuple):  # a part that has tensors of its own
                moved[name] = type(value)(*(tensor.to(device) for tensor in value))
        return dataclasses.replace(self, parameters=dataclasses.replace(self.parameters, **moved))

    @serial_torch()
    def stretches(self, segments: Segments) -> Tensor:
        """What a model that `adapts` needs to know of these segments."""
        parameters = self.to(segments.features.device).parameters
        assert isinstance(parameters, Fused)
        return parameters.stretches(segments)

    def adapted(self, stretches: Tensor) -> "Model":
        """For the person whose segments gave these `stretches`."""
        assert isinstance(self.parameters, Fused)
        return dataclasses.replace(self, parameters=self.parameters.adapted(stretches))

    def score_people(self, segments: Segments, people: np.ndarray, threads: int = 1) -> Scores:
        """As `score`, but adapted to each person, if it `adapts`."""
        if not self.adapts:
            return self.score(segments, threads)
        models = {
            person: self.adapted(self.stretches(segments.select(np.flatnonzero(people == person))))
            for person in set(people)
        }
        each = [models[person].score(segments.select([n])) for n, person in enumerate(people)]
        return Scores.join(each)

    @serial_torch()
    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Scores on the segments' device."""
        return self.to(segments.features.device).parameters.score(segments, threads)


def joined(affects: list[Any]) -> Any:
    """Several affects as a study table has them; one as it is; none as None."""
    return "+".join(map(str, affects)) if affects[1:] else next(iter(affects), None)


@serial_torch()
def fit_models(
    data: Labelled, subsets: Sequence[np.ndarray], options: Learning, threads: int
) -> list[Model]:
    """A model for each subset of rows, which depends on those rows alone; fitted together."""
    if obstacle := next(filter(None, map(data.obstacle, subsets)), ""):
        raise InputError(f"more than one class is needed: the training data have {obstacle}")
    parts = [data.select(data.usable(rows)) for rows in subsets]
    frames = [int(part.segments.face_counts.sum()) for part in parts]
    backend = choose_backend(options.kmeans, frames, data.segments.features.device)
    trainings = [part.training() for part in parts]
    solver = Solver(backend, threads, _ITERATIONS)
    fitted = _FITTERS[options.method](trainings, options, solver)
    ran = backend if options.offers.clusters else "builtin"
    return [
        Model(
            parameters,
            training.affects,
            options,
            {"kmeans": ran, "segments": len(part.segments), "frames": count} | _usual(part),
        )
        for parameters, part, training, count in zip(fitted, parts, trainings, frames, strict=True)
    ]


def _usual(part: Labelled) -> dict[str, list[float]]:
    """What a gesture is described against, from an even sample of the frames."""
    features = part.segments.faces.features
    sample = features[:: max(1, len(features) // 2000)].cpu().numpy()
    return {"usual": np.median(sample, 0).tolist(), "spread": sample.std(0).tolist()}
