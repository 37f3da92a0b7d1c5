"""The estimators, by scikit-learn's conventions. They take NumPy arrays or tensors."""

import dataclasses
import math
import warnings
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from torch import Tensor

from padma_gpu.affect.kmeans.cpu import plus_plus
from padma_gpu.affect.kmeans.problems import Points, Problem
from padma_gpu.affect.kmeans.solver import MAX_FEATURES, Solver, choose_backend, nearest
from padma_gpu.affect.model import Labelled, Model, fit_models, joined
from padma_gpu.affect.segments import Extra, Scores, Segments, best, frame_rate
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import cores, device_for
from padma_gpu.compute.threads import serial_torch
from padma_gpu.errors import InputError
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.model import load_model, save_model
from padma_gpu.files.study import spellings, split_affects
from padma_gpu.files.track import Track
from padma_gpu.options import KMEANS, Learning, check_choice, check_count
from padma_gpu.pipeline.extraction import extract

if TYPE_CHECKING:
    import pandas as pd


class KMeans(ClusterMixin, BaseEstimator):
    """Lloyd's k-means in single precision. The same seed gives the same result.

    The parameters are scikit-learn's, with `backend` ("auto", "builtin", "cuml" or "sklearn"),
    `device` and `workers`. After `fit`, `backend_` says which ran.

    >>> KMeans(2).fit([[0.0], [1.0], [10.0], [11.0]]).inertia_
    1.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = 0,
        backend: str = "auto",
        device: str = "auto",
        workers: int | None = None,
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state
        self.backend, self.device, self.workers = backend, device, workers

    def fit(self, X: Any, y: None = None) -> "KMeans":
        check_choice("backend", self.backend, KMEANS)
        check_count("n_clusters", self.n_clusters)
        check_count("max_iter", self.max_iter)
        x = self._points(X, reset=True)
        if len(x) < self.n_clusters:
            raise InputError(f"n_samples={len(x)} should be >= n_clusters={self.n_clusters}")
        self.backend_ = choose_backend(self.backend, [len(x)], x.device)
        solver, points = (
            Solver(self.backend_, self.workers or cores(), self.max_iter, self.tol),
            Points(x),
        )
        solutions = solver.solve([Problem(points, start) for start in self._starts(x)])
        winner = min(solutions, key=lambda solution: solution.inertia)
        self.cluster_centers_, self.labels_ = to_numpy(winner.centres), to_numpy(winner.labels)
        self.inertia_, self.n_iter_ = winner.inertia, winner.iterations
        return self

    def predict(self, X: Any) -> np.ndarray:
        return to_numpy(self._nearest(X)[0])

    def score(self, X: Any, y: None = None) -> float:
        """Minus the summed squared distances to the nearest centres."""
        return -float(self._nearest(X)[1].double().sum())

    def _nearest(self, X: Any) -> tuple[Tensor, Tensor]:
        check_is_fitted(self)
        x = self._points(X, reset=False)
        return nearest(
            x, torch.tensor(self.cluster_centers_, device=x.device), self.workers or cores()
        )

    @serial_torch()
    def _points(self, X: Any, reset: bool) -> Tensor:
        device = device_for(self.device, X)
        if isinstance(X, Tensor):
            validate_data(self, to_numpy(X[:1].float()), reset=reset)
            x = X.detach().to(device, torch.float32).contiguous()
        else:
            array = validate_data(self, X, reset=reset, dtype="f4", order="C", force_writeable=True)
            x = torch.from_numpy(array).to(device)
        if not all(abs(float(extreme)) < 1e17 for extreme in x.aminmax()):
            raise InputError("X contains NaN, infinity, or values whose squares would overflow")
        if x.shape[1] > MAX_FEATURES:
            raise InputError(f"X has {x.shape[1]} features; the most is {MAX_FEATURES}")
        return x

    def _starts(self, x: Tensor) -> list[Tensor]:
        if not isinstance(self.init, str):
            given = torch.tensor(check_array(to_numpy(self.init), dtype="f4", order="C"))
            if given.shape != (self.n_clusters, x.shape[1]):
                raise InputError(f"init must have shape {(self.n_clusters, x.shape[1])}")
            return [given.to(x.device)]
        check_choice("init", self.init, ("k-means++", "random"))
        count: Any = (
            {"k-means++": 1, "random": 10}[self.init] if self.n_init == "auto" else self.n_init
        )
        check_count("n_init", count)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        if self.init == "random":
            return [x[rng.choice(len(x), self.n_clusters, replace=False)] for _ in range(count)]
        return [plus_plus(x, self.n_clusters, rng) for _ in range(count)]


class Padma(ClassifierMixin, BaseEstimator):
    """An affect model learned from one label for each segment.

    A segment is a `Track`, a path to extract, a table with the features' columns, or an array
    (frames, 20) shot at `fps` whose rows are NaN where there is no face. An affect of None or ""
    is left out of training, and "a+b" is both. `random_state` is the seed; the other parameters
    are those of `options.Learning`. The method "fused" is the most accurate; it uses the pose and
    appearance of tracks, and the geometry alone of tables and arrays.

    Segments that share frames, or that lie side by side in time, flatter any cross-validation.

    >>> rng = np.random.default_rng(0)
    >>> segments = [rng.normal(level, 1, (100, 20)) for level in (0, 0, 3, 3)]
    >>> model = Padma().fit(segments, ["calm", "calm", "tense", "tense"])
    >>> model.predict([rng.normal(3, 1, (50, 20)), np.full((50, 20), np.nan)]).tolist()
    ['tense', None]
    """

    def __init__(
        self,
        method: str = "amil",
        *,
        n_clusters: int = 500,
        n_init: int = 10,
        merge: bool = True,
        xi: float = 1.0,
        jitter_frames: int | None = None,
        max_gesture: int = 4,
        min_support: int = 2,
        fps: float = 30.0,
        kmeans: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
        workers: int | None = None,
    ) -> None:
        self.method, self.n_clusters, self.n_init = method, n_clusters, n_init
        self.merge, self.xi, self.jitter_frames = merge, xi, jitter_frames
        self.max_gesture, self.min_support, self.fps = max_gesture, min_support, fps
        self.kmeans, self.random_state = kmeans, random_state
        self.device, self.workers = device, workers

    def fit(self, segments: Iterable[Any], affects: Iterable[Any], groups: Any = None) -> "Padma":
        """`groups` names the segments that stay together when a method tunes itself."""
        settings = {name: _plain(value) for name, value in self.get_params().items()}
        del settings["fps"], settings["random_state"]
        seed = _plain(self.random_state)
        seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        options = Learning(seed=seed, **settings)
        batch, landmarker = self._segments(segments)
        labels = [_labels(affect) for affect in affects]
        spelling = spellings(a for label in labels for a in label if isinstance(a, str))
        labels = [
            [spelling[a.casefold()] if isinstance(a, str) else a for a in own] for own in labels
        ]
        if len(labels) != len(batch):
            raise InputError(f"there are {len(batch)} segments but {len(labels)} affects")
        (model,) = fit_models(Labelled.of(batch, labels, groups), [np.arange(len(batch))], options)
        model.about["landmarker"] = landmarker
        if self.method == "fused" and batch.extras and not model.textured:
            warnings.warn("some tracks have no appearance, so geometry alone is used", stacklevel=2)
        return self._adopt(model)

    def decision_function(self, segments: Iterable[Any]) -> np.ndarray:
        """(segments, affects) scores in the order of `classes_`; NaN with nothing to go on."""
        return to_numpy(self._scores(segments)[1].segments)

    @available_if(lambda self: self.method == "fused")
    def predict_proba(self, segments: Iterable[Any]) -> np.ndarray:
        """The fused method's `decision_function`, whose rows sum to 1."""
        return self.decision_function(segments)

    def predict(self, segments: Iterable[Any]) -> np.ndarray:
        """Each segment's affect, or None where it has no face or no known gesture.

        A fused model that learned from mixed feelings may give "a+b".
        """
        scores = self._scores(segments)[1]
        choices = self.model_.choices(scores)
        if all(len(own) < 2 for own in choices):
            return self._names(scores.segments)
        return np.array(list(map(joined, choices)), object)

    def predict_several(self, segments: Iterable[Any]) -> list[list[Any]]:
        """Each segment's affects, the likeliest first. Only fused finds more than one."""
        return self.model_.choices(self._scores(segments)[1], several=True)

    def predict_frames(self, segments: Iterable[Any]) -> list["pd.DataFrame"]:
        """For each segment, its frames' `predicted`, `indicative` and `score_<affect>`, and from
        the fused method their `intensity`."""
        import pandas as pd

        batch, scores = self._scores(segments)
        table = pd.DataFrame(to_numpy(scores.frames), columns=[f"score_{a}" for a in self.classes_])
        table.insert(0, "indicative", to_numpy(scores.indicative))
        table.insert(0, "predicted", self._names(scores.frames))
        if scores.intensity is not None:
            table["intensity"] = to_numpy(scores.intensity)
        return [table.iloc[batch.span(n)].reset_index(drop=True) for n in range(len(batch))]

    def score(self, X: Iterable[Any], y: Iterable[Any], sample_weight: Any = None) -> float:
        """The share of labelled segments that get one of their affects. No answer is wrong."""
        labels = [_labels(affect) for affect in y]
        right = [
            str(guess).casefold() in [str(a).casefold() for a in label] and guess is not None
            for guess, label in zip(self._names(self._scores(X)[1].segments), labels, strict=True)
        ]
        weights = np.array(list(map(bool, labels))) * (
            1 if sample_weight is None else sample_weight
        )
        return float(np.average(right, weights=weights))

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        save_model(Path(path), self.model_)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> "Padma":
        """Open a file from `save` or from `padma fit`."""
        model = load_model(Path(path))
        settings: Any = dataclasses.asdict(model.options) | {"device": device}
        del settings["scheduler"]
        return cls(random_state=settings.pop("seed"), **settings)._adopt(model)

    def _adopt(self, model: Model) -> "Padma":
        self.model_, self.n_features_in_ = model, model.parameters.features
        alike = len(set(map(type, model.affects))) == 1
        self.classes_ = np.array(model.affects, None if alike else object)
        return self

    def _names(self, scores: Tensor) -> np.ndarray:
        chosen = best(scores)
        if (chosen >= 0).all() and self.classes_.dtype.kind != "U":
            return self.classes_[chosen]
        return np.array([*self.model_.affects, None], object)[chosen]

    def _scores(self, segments: Iterable[Any]) -> tuple[Segments, Scores]:
        check_is_fitted(self)
        batch, landmarker = self._segments(segments)
        if problem := self.model_.refusal(batch, landmarker):
            raise InputError(problem)
        return batch, self.model_.score(batch, self.workers or cores())

    @serial_torch()
    def _segments(self, segments: Any) -> tuple[Segments, str | None]:
        """The segments as one batch, and the landmarker behind those that are tracks."""
        alone = isinstance(segments, Track | str | Path) or getattr(segments, "ndim", 0) == 2
        items = [segments] if alone else list(segments)
        if not items:
            raise InputError("there are no segments")
        device, parts, rates, landmarkers = device_for(self.device, items[0]), [], [], set()
        extras = []
        for n, item in enumerate(items):
            if isinstance(item, str | Path):
                item = extract(item, appearance=self.method == "fused")
            rate = self.fps
            if isinstance(item, Track):
                landmarkers.add(item.metadata.get("landmarker"))
                extras.append(Extra(item.pose, item.appearance))
                rate, item = frame_rate(item.time), item.features
            elif set(FEATURE_NAMES) <= set(getattr(item, "columns", ())):
                rate = frame_rate(item["time"].to_numpy()) if "time" in item else rate
                item = item[list(FEATURE_NAMES)]
            if not isinstance(item, Tensor):
                item = torch.from_numpy(np.require(item, np.float32, ["C", "W"]))
            parts.append(item.detach().to(device, torch.float32))
            rates.append(rate)
            if (
                item.ndim != 2
                or item.shape[1] != parts[0].shape[1]
                or not 0 < item.shape[1] <= MAX_FEATURES
            ):
                raise InputError(
                    f"segment {n} has shape {tuple(item.shape)}, not (frames, features)"
                )
        if len(landmarkers - {None}) > 1:
            raise InputError("the tracks come from different landmarkers, which do not mix")
        whole = extras if len(extras) == len(parts) else []
        return Segments.join(parts, rates, whole), next(iter(landmarkers - {None}), None)


def _plain(value: Any) -> Any:
    """A NumPy or torch scalar as Python's own."""
    return value.item() if isinstance(value, np.generic | Tensor) else value


def _labels(affect: Any) -> list[Hashable]:
    affect = _plain(affect)
    if isinstance(affect, str):
        return list(split_affects(affect))
    if isinstance(affect, list | tuple | set | frozenset):
        return [label for each in affect for label in _labels(each)]
    return [affect] if isinstance(affect, int | float) and not math.isnan(affect) else []
