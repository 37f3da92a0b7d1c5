"""The affect model, by scikit-learn's conventions. It takes NumPy arrays or tensors."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from padma_gpu.affect.labelled import Labelled
from padma_gpu.affect.measures import unshared_measures
from padma_gpu.affect.methods import CLUSTER_SETTINGS, DEFAULT, METHODS, Learning, choose_methods
from padma_gpu.affect.model import Model, fit_models, joined
from padma_gpu.affect.segments import Scores, Segments, best, margin
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import Machine
from padma_gpu.errors import InputError
from padma_gpu.estimators.segments import as_batch, as_labels, as_list, landmarker_of, plain
from padma_gpu.features.measures import EXPRESSIONS
from padma_gpu.files.atomic import write_bytes
from padma_gpu.files.model import load_model, model_bytes
from padma_gpu.files.sources import IMAGES, TABLES, VIDEOS
from padma_gpu.files.track import Track
from padma_gpu.labelling.training import Extent
from padma_gpu.notices import listed

_STILLS: Any = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class Padma(ClassifierMixin, BaseEstimator):
    """An affect model learned from one label for each segment.

    A segment is a `Track`, a path to extract, a table with the features' columns, or an array
    (frames, 20) shot at `fps` whose rows are NaN where there is no face. A model may instead be
    fitted on one matrix, whose rows are stills, and then takes such matrices. An affect of None or
    "" is left out of training, and "a+b" is both. The frames of a track or table that have a
    `flaw` count as having no face, unless `keep_flawed`.

    The default method, "fused", uses the pose, appearance and strengths of tracks, the measures
    of an OpenFace or py-feat file, and the geometry alone of tables and arrays. `n_clusters` to
    `min_support`, and `kmeans`, are for `method="amil"`; where they are None, `Learning` has their
    values.

    Segments that share frames, or that lie side by side in time, flatter any cross-validation.

    >>> rng = np.random.default_rng(0)
    >>> segments = [rng.normal(level, 1, (100, 20)) for level in (0, 0, 3, 3)]
    >>> model = Padma().fit(segments, ["calm", "calm", "tense", "tense"])
    >>> model.predict([rng.normal(3, 1, (50, 20)), np.full((50, 20), np.nan)]).tolist()
    ['tense', None]
    """

    def __init__(
        self,
        method: str = DEFAULT,
        *,
        n_clusters: int | None = None,
        n_init: int | None = None,
        merge: bool | None = None,
        xi: float | None = None,
        jitter_frames: int | None = None,
        max_gesture: int | None = None,
        min_support: int | None = None,
        fps: float = 30.0,
        keep_flawed: bool = False,
        kmeans: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
        workers: int | None = None,
    ) -> None:
        self.method, self.n_clusters, self.n_init = method, n_clusters, n_init
        self.merge, self.xi, self.jitter_frames = merge, xi, jitter_frames
        self.max_gesture, self.min_support, self.fps = max_gesture, min_support, fps
        self.kmeans, self.random_state = kmeans, random_state
        self.device, self.workers, self.keep_flawed = device, workers, keep_flawed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, subjects: Any = None) -> "Padma":
        """From segments and their affects. `groups` stay together when a method tunes itself.

        With the `subjects` of several people, the model is one for strangers; see `adapt`.
        """
        seed = plain(self.random_state)
        seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        settings = {name: plain(getattr(self, name)) for name in CLUSTER_SETTINGS}
        options = choose_methods(self.method, settings | {"seed": seed})[0][0]
        if stills := _is_matrix(X):
            X, y = validate_data(self, to_numpy(X) if isinstance(X, Tensor) else X, y, **_STILLS)
            check_classification_targets(y)
        items = as_list(X[:, None] if stills else X, options.offers.texture)
        batch, labels = as_batch(items, self.device, self.fps, self.keep_flawed), as_labels(y)
        if len(labels) != len(batch):
            raise InputError(f"there are {len(batch)} segments but {len(labels)} affects")
        pooled = subjects is not None and len(set(subjects)) > 1
        data = Labelled.of(batch, labels, subjects if pooled else groups, subjects)
        (model,) = fit_models(data, [np.arange(len(batch))], options, self._cores())
        model.about.update(landmarker=landmarker_of(items), stills=stills)
        if all(isinstance(item, Track) for item in items):
            tracks = (items[place] for place in data.usable(np.arange(len(items))))
            model.about["trained_on"] = [Extent.of_track(track) for track in tracks]
        if options.offers.texture and batch.extras:
            _warn_of_unused(model, batch)
        return self._adopt(model)

    def adapt(self, X: Any) -> "Padma":
        """A copy of a model of several people, adapted to the one new person whom these show.

        It needs no labels. Any other model is returned as it is.
        """
        batch = self._batch(X)
        if not self.model_.adapts:
            return self
        return clone(self)._adopt(self.model_.adapted(self.model_.stretches(batch)))

    def doubts(self, X: Any) -> list[str]:
        """For each segment, why its prediction should not be trusted, or "" with no such reason."""
        batch, scores = self._scores(X)
        return scores.doubts or [""] * len(batch)

    def decision_function(self, X: Any) -> np.ndarray:
        """(segments, affects) scores in the order of `classes_`; NaN with nothing to go on.

        With two affects it is (segments,), above 0 for the second, and 0 with no known gesture.
        """
        batch, found = self._scores(X)
        scores = to_numpy(found.segments)[:, self._columns]
        if scores.shape[1] > 2:
            return scores
        if self.model_.options.offers.probabilities:  # log-odds keep sure answers in order
            return np.diff(np.log(scores.clip(np.finfo(scores.dtype).tiny)))[:, 0]
        return np.where(batch.face_counts > 0, np.nan_to_num(margin(scores)), np.nan)

    @available_if(lambda self: self.method in METHODS and METHODS[self.method].probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """(segments, affects) in the order of `classes_`."""
        return to_numpy(self._scores(X)[1].segments)[:, self._columns]

    def predict(self, X: Any) -> np.ndarray:
        """Each segment's affect, or None where it has no face or no known gesture.

        A fused model that learned from mixed feelings may give "a+b".
        """
        scores = self._scores(X)[1]
        choices = self.model_.choices(scores)
        if all(len(affects) < 2 for affects in choices):
            return self._names(scores.segments)
        return np.array(list(map(joined, choices)), object)

    def predict_several(self, X: Any) -> list[list[Any]]:
        """Each segment's affects, the likeliest first. Only fused finds more than one."""
        scores = self._scores(X)[1]
        return self.model_.choices(scores, several=True)

    def predict_frames(self, X: Any) -> list[pd.DataFrame]:
        """For each segment, its frames' `predicted`, `indicative` and `score_<affect>`, and from
        the fused method their `intensity`."""
        batch, scores = self._scores(X)
        names = [f"score_{affect}" for affect in self.model_.affects]
        table = pd.DataFrame(to_numpy(scores.frames), columns=names)
        table.insert(0, "indicative", to_numpy(scores.indicative))
        table.insert(0, "predicted", self._names(scores.frames))
        if scores.intensity is not None:
            table["intensity"] = to_numpy(scores.intensity)
        return [table.iloc[batch.span(n)].reset_index(drop=True) for n in range(len(batch))]

    def score(self, X: Any, y: Iterable[Any], sample_weight: Any = None) -> float:
        """The share of labelled segments that get one of their affects. No answer is wrong."""
        labels = [[str(affect).casefold() for affect in label] for label in as_labels(y)]
        guesses = self._names(self._scores(X)[1].segments)
        pairs = zip(guesses, labels, strict=True)
        right = [guess is not None and str(guess).casefold() in label for guess, label in pairs]
        weights = np.array([bool(label) for label in labels], float)
        if sample_weight is not None:
            weights *= sample_weight
        return float(np.average(right, weights=weights))

    def save(self, path: str | Path) -> None:
        """Write the fitted model as a `.padma` file, for `Padma.load` or `padma predict`."""
        check_is_fitted(self)
        if Path(path).suffix.lower() in VIDEOS | IMAGES | TABLES | {".parquet"}:
            raise InputError(f"{path}: this would replace data; end a model's name in .padma")
        write_bytes(Path(path), model_bytes(self.model_))

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> "Padma":
        """Open a file from `save` or from `padma fit`."""
        if (model := load_model(Path(path))).rates:
            raise InputError(f"{path}: this is a model of a rating; apply it with `pg.predict`")
        options, usual = vars(model.options), vars(Learning())
        names = CLUSTER_SETTINGS if model.options.offers.clusters else ()
        changed = {name: options[name] for name in names if options[name] != usual[name]}
        loaded = cls(options["method"], random_state=options["seed"], device=device, **changed)
        return loaded._adopt(model)

    def _adopt(self, model: Model) -> "Padma":
        self.model_, self.n_features_in_ = model, model.parameters.features
        alike = len(set(map(type, model.affects))) == 1
        self._affects = np.array(model.affects, None if alike else object)
        # scikit-learn's scorers take the columns to be in NumPy's order, which has capitals first.
        self._columns = np.argsort(self._affects) if alike else np.arange(len(model.affects))
        self.classes_ = self._affects[self._columns]
        return self

    def _names(self, scores: Tensor) -> np.ndarray:
        chosen = best(scores)
        if (chosen >= 0).all() and self._affects.dtype.kind != "U":
            return self._affects[chosen]
        return np.array([*self.model_.affects, None], object)[chosen]

    def _cores(self) -> int:
        return Machine.resolve("cpu", self.workers).cores

    def _scores(self, X: Any) -> tuple[Segments, Scores]:
        batch = self._batch(X)
        return batch, self.model_.score(batch, self._cores())

    def _batch(self, X: Any) -> Segments:
        check_is_fitted(self)
        if self.model_.about.get("stills") and (_is_matrix(X) or getattr(X, "ndim", 0) == 1):
            X = to_numpy(X) if isinstance(X, Tensor) else X
            X = validate_data(self, X, reset=False, **_STILLS)[:, None]
        items = as_list(X, self.model_.textured)
        batch = as_batch(items, self.device, self.fps, self.keep_flawed)
        if problem := self.model_.refusal(batch, landmarker_of(items)):
            raise InputError(problem)
        return batch


def _warn_of_unused(model: Model, batch: Segments) -> None:
    if not model.textured and not set(model.measures) - set(EXPRESSIONS):
        warnings.warn("some tracks have no appearance, so geometry alone is used", stacklevel=3)
    if unused := [name for name in unshared_measures(batch.extras) if name not in model.measures]:
        warnings.warn(
            f"measures that some tracks lack are left out: {listed(unused)}", stacklevel=3
        )


def _is_matrix(X: Any) -> bool:
    """Whether `X` is rows of numbers, and not a list of segments."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], list | tuple | np.ndarray) and np.ndim(X[0]) == 1
    return len(getattr(X, "shape", ())) == 2 or (
        hasattr(X, "__array__") and np.asarray(X).ndim == 2
    )
