"""A fitted model of any method, and fitting many of them at once."""

import dataclasses
import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from padma_gpu.affect.amil import Amil, fit_amil
from padma_gpu.affect.baselines import Baseline, Smil, Vmil
from padma_gpu.affect.fused.fitting import fit_fused
from padma_gpu.affect.fused.model import Fused
from padma_gpu.affect.kmeans.solver import Solver, choose_backend
from padma_gpu.affect.measures import shared_measures
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Scores, Segments, Training, best
from padma_gpu.compute.threads import serial_torch
from padma_gpu.errors import InputError
from padma_gpu.notices import listed

PARAMETERS: dict[str, Any] = {"fused": Fused, "amil": Amil, "vmil": Vmil, "smil": Smil}
_FITTERS: Any = {"fused": fit_fused, "amil": fit_amil, "vmil": Vmil.fit, "smil": Smil.fit}
# Of each k-means run. Large frame sets would creep on for hundreds, to gain half a percent.
_ITERATIONS = 50


@dataclass(frozen=True)
class Model:
    parameters: Fused | Amil | Baseline
    affects: list[Any]
    """What the scores' columns stand for."""
    options: Learning
    about: dict[str, Any]
    """How it was made: `kmeans`, `segments`, `frames`, each feature's `usual` value and `spread`,
    and `subject` and `landmarker` if known."""

    @property
    def textured(self) -> bool:
        """Whether it needs the appearance that is kept beside a track."""
        return isinstance(self.parameters, Fused) and self.parameters.textured

    @property
    def measures(self) -> list[str]:
        """The names of the measures that it needs from another tool's file."""
        return self.parameters.measures if isinstance(self.parameters, Fused) else []

    def describe(self) -> dict[str, Any]:
        """`about`; for AMIL its labels and gestures, and for fused whether it found them sparse."""
        if isinstance(self.parameters, Fused):
            return self.about | {"sparse": self.parameters.sparse}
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
        if isinstance(self.parameters, Fused) and self.parameters.posed and not segments.extras:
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
        fields = vars(self.parameters).items()
        moved: Any = {name: value.to(device) for name, value in fields if torch.is_tensor(value)}
        return dataclasses.replace(self, parameters=dataclasses.replace(self.parameters, **moved))

    @serial_torch()
    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Scores on the segments' device."""
        return self.to(segments.features.device).parameters.score(segments, threads)


def joined(affects: list[Any]) -> Any:
    """Several affects as a study table has them; one as it is; none as None."""
    return "+".join(map(str, affects)) if affects[1:] else next(iter(affects), None)


class Labelled(NamedTuple):
    """Segments and their labels. Models are fitted to subsets of them."""

    segments: Segments
    affects: list[Any]
    membership: np.ndarray
    """(segments, affects) booleans. A row with none is not for training."""
    groups: np.ndarray

    @classmethod
    def of(
        cls, segments: Segments, labels: Sequence[Sequence[Hashable]], groups: Any = None
    ) -> "Labelled":
        names: set[Any] = {name for label in labels for name in label}
        affects = sorted(
            names, key=lambda a: (1, a.casefold(), a) if isinstance(a, str) else (0, a)
        )
        membership = np.array([[affect in label for affect in affects] for label in labels], bool)
        groups = (
            np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        return cls(segments, affects, membership.reshape(len(labels), len(affects)), groups)

    def select(self, rows: np.ndarray) -> "Labelled":
        """These rows, and only the affects that they have."""
        present = self.membership[rows].any(0)
        affects = list(itertools.compress(self.affects, present))
        return Labelled(
            self.segments.select(rows),
            affects,
            self.membership[rows][:, present],
            self.groups[rows],
        )

    def to(self, device: str) -> "Labelled":
        features = self.segments.features.to(device)
        return self._replace(segments=dataclasses.replace(self.segments, features=features))

    def usable(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` that have a label and a face."""
        return rows[self.membership[rows].any(1) & (self.segments.face_counts[rows] > 0)]

    def obstacle(self, rows: np.ndarray) -> str:
        """Why no model can be fitted to `rows`, if none can."""
        present = np.flatnonzero(self.membership[self.usable(rows)].any(0))
        if len(present) == 1:
            return f"only one affect ({self.affects[present[0]]}); a model needs at least two"
        return "" if len(present) else "no labelled segment with a face"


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
    trainings = [
        Training(part.segments, part.membership, part.groups, part.affects) for part in parts
    ]
    solver = Solver(backend, threads, _ITERATIONS)
    fitted = _FITTERS[options.method](trainings, options, solver)
    ran = backend if options.offers.clusters else "builtin"
    return [
        Model(
            parameters,
            part.affects,
            options,
            {"kmeans": ran, "segments": len(part.segments), "frames": count} | _usual(part),
        )
        for parameters, part, count in zip(fitted, parts, frames, strict=True)
    ]


def _usual(part: Labelled) -> dict[str, list[float]]:
    """What a gesture is described against, from an even sample of the frames."""
    features = part.segments.faces.features
    sample = features[:: max(1, len(features) // 2000)].cpu().numpy()
    return {"usual": np.median(sample, 0).tolist(), "spread": sample.std(0).tolist()}
