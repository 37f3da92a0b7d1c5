"""K-means, by scikit-learn's conventions. It takes NumPy arrays or tensors."""

from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from torch import Tensor

from padma_gpu.affect.kmeans.cpu import plus_plus
from padma_gpu.affect.kmeans.problems import Points, Problem
from padma_gpu.affect.kmeans.solver import MAX_FEATURES, Solver, choose_backend, nearest
from padma_gpu.affect.methods import KMEANS
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.devices import cores, device_for
from padma_gpu.compute.threads import serial_torch
from padma_gpu.errors import InputError
from padma_gpu.options import check_choice, check_count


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
        """Find the centres of the clusters among the rows of `X`."""
        check_choice("backend", self.backend, KMEANS)
        check_count("n_clusters", self.n_clusters)
        check_count("max_iter", self.max_iter)
        x = self._points(X, reset=True)
        if len(x) < self.n_clusters:
            raise InputError(f"n_samples={len(x)} should be >= n_clusters={self.n_clusters}")
        self.backend_ = choose_backend(self.backend, [len(x)], x.device)
        solver = Solver(self.backend_, self.workers or cores(), self.max_iter, self.tol)
        points = Points(x)
        solutions = solver.solve([Problem(points, start) for start in self._starts(x)])
        winner = min(solutions, key=lambda solution: solution.inertia)
        self.cluster_centers_, self.labels_ = to_numpy(winner.centres), to_numpy(winner.labels)
        self.inertia_, self.n_iter_ = winner.inertia, winner.iterations
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The number of the nearest centre, for each row of `X`."""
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
