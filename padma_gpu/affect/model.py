"""A fitted model of any method, and fitting many of them at once."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from padma_gpu.affect.amil import Amil, fit_amil
from padma_gpu.affect.baselines import Baseline, Smil, Vmil
from padma_gpu.affect.kmeans.solver import Solver, choose_backend
from padma_gpu.affect.segments import Scores, Segments, Training
from padma_gpu.compute.devices import cores
from padma_gpu.errors import InputError
from padma_gpu.options import Learning

PARAMETERS: dict[str, Any] = {"amil": Amil, "vmil": Vmil, "smil": Smil}
_FITTERS: dict[str, Any] = {"amil": fit_amil, "vmil": Vmil.fit, "smil": Smil.fit}
# Training frames, over all models, that are worked on together.
_BATCH_FRAMES = {"cpu": 400_000, "cuda": 4_000_000}


@dataclass(frozen=True)
class Model:
    parameters: Amil | Baseline
    affects: list[Any]
    """What the scores' columns stand for."""
    options: Learning
    about: dict[str, Any]
    """How it was made: `kmeans`, `segments`, `frames`, and `subject` and `landmarker` if known."""

    def describe(self) -> dict[str, Any]:
        """`about`, and for AMIL how many expression labels and gestures it has."""
        if not isinstance(self.parameters, Amil):
            return self.about
        labels, gestures = len(self.parameters.merged.unique()), len(self.parameters.keys)
        return self.about | {"labels": labels, "gestures": gestures}

    def refusal(self, features: int, landmarker: str | None) -> str:
        """Why the model cannot be applied to such segments, if it cannot."""
        own = self.about.get("landmarker")
        if own and landmarker and own != landmarker:
            return f"the model was fitted on landmarks from {own}, and these are from {landmarker}"
        if features != len(self.parameters.low):
            return f"the model takes {len(self.parameters.low)} features, not {features}"
        return ""

    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Scores on the segments' device."""
        fields = vars(self.parameters).items()
        device = segments.features.device
        moved: Any = {name: value.to(device) for name, value in fields if torch.is_tensor(value)}
        return dataclasses.replace(self.parameters, **moved).score(segments, threads)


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

    def usable(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` that have a label and a face."""
        return rows[self.membership[rows].any(1) & (self.segments.face_counts[rows] > 0)]

    def obstacle(self, rows: np.ndarray) -> str:
        """Why no model can be fitted to `rows`, if none can."""
        present = np.flatnonzero(self.membership[self.usable(rows)].any(0))
        if len(present) == 1:
            return f"only one affect ({self.affects[present[0]]}); a model needs at least two"
        return "" if len(present) else "no labelled segment with a face"


def fit_models(
    data: Labelled, subsets: Sequence[np.ndarray], options: Learning, flags: bool = True
) -> Iterator[Model]:
    """A model for each subset of rows, which depends on those rows alone.

    Without `flags`, no frame will be called indicative, which saves setting the threshold.
    """
    if obstacle := next(filter(None, map(data.obstacle, subsets)), ""):
        raise InputError(f"the training data have {obstacle}")
    subsets = [data.usable(rows) for rows in subsets]
    frames = [int(data.segments.face_counts[rows].sum()) for rows in subsets]
    device = data.segments.features.device
    backend = choose_backend(options.kmeans, frames, device)
    solver = Solver(backend, options.workers or cores())
    for batch in _batches(frames, _BATCH_FRAMES[device.type]):
        columns = [data.membership[subsets[n]].any(0) for n in batch]
        trainings = [
            Training(
                data.segments.select(rows), data.membership[rows][:, present], data.groups[rows]
            )
            for rows, present in zip((subsets[n] for n in batch), columns, strict=True)
        ]
        fitted = _FITTERS[options.method](trainings, options, solver, flags)
        for n, present, parameters in zip(batch, columns, fitted, strict=True):
            affects = [data.affects[column] for column in np.flatnonzero(present)]
            about = {"segments": len(subsets[n]), "frames": frames[n]}
            ran = backend if options.method == "amil" else "builtin"
            yield Model(parameters, affects, options, {"kmeans": ran, **about})


def _batches(frames: Iterable[int], budget: int) -> Iterator[list[int]]:
    batch: list[int] = []
    total = 0
    for n, count in enumerate(frames):
        cost = max(count, budget // 64)  # many small models still report their progress
        if batch and total + cost > budget:
            yield batch
            batch, total = [], 0
        batch.append(n)
        total += cost
    if batch:
        yield batch
