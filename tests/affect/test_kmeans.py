import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn.cluster
import torch
from sklearn.utils.estimator_checks import parametrize_with_checks

import padma_gpu as pg
from padma_gpu.affect.kmeans import solver
from padma_gpu.affect.kmeans.problems import Points, Problem
from padma_gpu.affect.kmeans.solver import Solver, choose_backend
from padma_gpu.errors import SetupError


def blobs(count, features, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(5, 2, (30, features))
    return np.float32(centres[rng.integers(30, size=count)] + rng.normal(size=(count, features)))


@pytest.mark.parametrize(
    "shape", [(3001, 20, 70), (500, 1, 7), (1500, 33, 400), (17, 3, 17), (40, 2, 1)]
)
def test_equals_scikit_learn_from_the_same_start(device, shape):
    count, features, clusters = shape
    x = blobs(count, features)
    ours = pg.KMeans(clusters, init=x[:clusters], n_init=1).fit(torch.tensor(x, device=device))
    theirs = sklearn.cluster.KMeans(clusters, init=x[:clusters], n_init=1).fit(np.float64(x))
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-3, abs=1e-6)
    assert (ours.labels_ == theirs.labels_).mean() > 0.98
    gaps = ((x[:, None] - np.float64(ours.cluster_centers_)) ** 2).sum(2)
    np.testing.assert_allclose(gaps[np.arange(count), ours.labels_], gaps.min(1), atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_bounds_never_hide_a_nearer_centre(seed):
    rng = np.random.default_rng(seed)
    count, features, clusters, steps = rng.integers((300, 1, 2, 1), (6000, 24, 150, 40)).tolist()
    x = np.float32(rng.normal(size=(count, features)).cumsum(0) * 10.0 ** rng.integers(-6, 6))
    model = pg.KMeans(
        clusters, init="random", n_init=1, max_iter=steps, tol=0, random_state=seed
    ).fit(x)
    assert -model.score(x) == pytest.approx(model.inertia_, rel=1e-9)


def test_threads_and_company_change_nothing(device):
    sets = [torch.tensor(blobs(n, 20, n), device=device) for n in (17_000, 900, 700)]
    together = Solver(threads=3, max_iter=6).restarts(sets, [20, 20, 9], 2, seed=4)
    for points, joint in zip(sets, together, strict=True):
        (alone,) = Solver(threads=1, max_iter=6).restarts([points], [len(joint.centres)], 2, seed=4)
        assert torch.equal(alone.centres, joint.centres) and torch.equal(alone.labels, joint.labels)
    one, two = (pg.KMeans(20, workers=n, max_iter=6).fit(sets[0]).cluster_centers_ for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_restarts_keep_the_most_compact():
    x = torch.tensor(blobs(2000, 5))
    best = [Solver().restarts([x], [40], count, seed=0)[0] for count in range(1, 9)]
    spreads = [solution.spread for solution in best]
    assert spreads == sorted(spreads, reverse=True) and spreads[-1] < spreads[0]
    distances = (x - best[0].centres[best[0].labels]).norm(dim=1)
    assert spreads[0] == pytest.approx(
        np.mean([distances[best[0].labels == k].mean() for k in range(40)])
    )


def test_seeding_is_as_good_as_scikit_learns():
    x = blobs(3000, 20)
    ours, theirs = (
        np.mean([kind(100, random_state=seed).fit(x).inertia_ for seed in range(4)])
        for kind in (pg.KMeans, sklearn.cluster.KMeans)
    )
    assert ours < 1.01 * theirs


def test_empty_clusters_are_refilled_where_there_are_points_for_them(device):
    x = torch.tensor(blobs(400, 3), device=device)
    assert len(set(pg.KMeans(6, init=np.zeros((6, 3))).fit(x).labels_)) == 6
    few = pg.KMeans(6).fit(x[:2].repeat(20, 1))
    assert few.inertia_ == 0 and np.isfinite(few.cluster_centers_).all()


def test_the_adapter_serves_scikit_learn_and_cumls_interface(monkeypatch):
    x = torch.tensor(blobs(1000, 20))
    problem = Problem(Points(x), x[:30])
    asked = []

    def lookalike(**options):
        asked.append(options)
        return sklearn.cluster.KMeans(**options | {"tol": 1e-4})

    monkeypatch.setitem(sys.modules, "cuml.cluster", SimpleNamespace(KMeans=lookalike))
    ours, *others = (Solver(name).solve([problem])[0] for name in ("builtin", "sklearn", "cuml"))
    assert [other.inertia for other in others] == pytest.approx([ours.inertia] * 2, rel=1e-4)
    assert asked[0]["tol"] == pytest.approx(1e-4 * x.var(0).mean().item(), rel=0.01)
    assert pg.KMeans(3, backend="sklearn").fit(x).backend_ == "sklearn"


def test_cuml_takes_only_single_large_fits_on_a_gpu(monkeypatch):
    monkeypatch.setattr(solver, "installed", lambda name: True)
    gpu, cpu = torch.device("cuda"), torch.device("cpu")
    assert choose_backend("auto", [500_000], gpu) == "cuml"
    for request, frames, where in (
        ("auto", [499_999], gpu),
        ("auto", [600_000] * 2, gpu),
        ("auto", [600_000], cpu),
        ("builtin", [600_000], gpu),
    ):
        assert choose_backend(request, frames, where) == "builtin"
    with pytest.raises(SetupError, match="needs a GPU"):
        choose_backend("cuml", [600_000], cpu)


@parametrize_with_checks([pg.KMeans(3, device="cpu")])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)
