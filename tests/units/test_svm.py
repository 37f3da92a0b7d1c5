"""`fit_svms` against LIBLINEAR, and against the conditions of an optimum."""

import numpy as np
import pytest
import torch
from sklearn.svm import LinearSVC

import padma_gpu as pg
from padma_gpu.units import rows, svm
from padma_gpu.units.svm import COSTS


@pytest.fixture
def device(device, monkeypatch):
    """A GPU has 200 KB, so most matrices are sent to it in blocks; a CPU compiles its loops."""
    monkeypatch.setattr(rows, "free_memory", lambda device: 200_000)
    monkeypatch.setattr(rows, "_BLOCK", {"cpu": 100_000, "cuda": 100_000})
    monkeypatch.setattr(rows, "_PART", 30_000)
    return device


def objective(w, x, y, cost):
    known = ~np.isnan(y)
    slack = 1 - (2 * y[known] - 1) * (np.float64(x[known]) @ w[:-1] + w[-1])
    return w @ w / 2 + cost * np.square(slack.clip(0)).sum()


def liblinear(x, y, cost, **options):
    known = ~np.isnan(y)
    peer = LinearSVC(C=cost, **{"dual": False, "tol": 1e-9, "max_iter": 100_000} | options)
    peer.fit(np.float64(x[known]), y[known])
    return np.append(peer.coef_, peer.intercept_)


def problem(frames, features, seed=0):
    """Correlated features about a large mean; units that are separable, noisy, rare and patchy."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(frames, 12))
    x = causes @ rng.normal(size=(12, features)) / 4 + rng.normal(1, 0.2, (frames, features))
    noise = rng.normal(size=frames)
    y = np.float64([causes[:, 0] > 0, causes[:, 1] > noise, causes[:, 2] > 1.6, causes[:, 3] > 0])
    y[3, rng.random(frames) < 0.5] = np.nan
    return np.float32(x * 4 / np.sqrt(features)), y.T


@pytest.mark.parametrize("shape", [(1500, 30), (201, 900), (400, 300), (3, 5)], ids=str)
def test_objectives_match_liblinears_over_the_whole_range(device, shape):
    x, y = problem(*shape)
    y[:2] = [[0], [1]]
    weights = pg.fit_svms(torch.tensor(x, device=device), y, COSTS)
    assert weights.shape == (19, 4, shape[1] + 1) and weights.device.type == device
    for n, unit in ((n, unit) for n in range(0, 19, 3) for unit in range(4)):
        given = x, y[:, unit], COSTS[n]
        ours = objective(weights[n, unit].cpu().numpy(), *given)
        assert ours == pytest.approx(objective(liblinear(*given), *given), rel=1e-3)


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_real_sift_as_floats_and_as_raw_bytes(data):
    sift = pg.extract(data / "clips/expressive.mp4", sift=True)[::2]
    y = np.float64(sift.features[:, [1, 14]] > np.median(sift.features[:, [1, 14]], 0))
    for x, costs in ((np.float32(sift.sift / 512), COSTS[::9]), (sift.sift, [512.0])):
        for cost, weights in zip(costs, pg.fit_svms(x, y, costs), strict=True):
            given = x, y[:, 1], cost
            peer = liblinear(*given, dual=True, tol=1e-5, max_iter=3000)
            assert objective(weights[1], *given) <= objective(peer, *given) * 1.001


@pytest.mark.parametrize("room", [0, 8 * 4 * 150**2], ids=["iterative", "small caches"])
def test_the_answer_does_not_depend_on_how_steps_are_found(monkeypatch, room):
    x, y = problem(600, 200, seed=1)
    costs = [64, 0.01, 1, 64]
    usual = pg.fit_svms(x, y, costs, device="cpu")
    monkeypatch.setattr(svm, "_GRAM_BYTES", room)
    other = pg.fit_svms(x, y, costs, device="cpu")
    for n, unit in np.ndindex(4, 4):
        given = x, y[:, unit], costs[n]
        expected = objective(usual[n, unit], *given)
        assert objective(other[n, unit], *given) == pytest.approx(expected, rel=3e-4)


def test_workers_and_memory_maps_change_nothing(tmp_path):
    x, y = problem(9000, 256)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    one, two = (pg.fit_svms(own, y, [0.1], workers=n) for own, n in ((x, 1), (mapped, 3)))
    assert np.array_equal(one, two)


def test_units_with_one_class_or_no_code_are_solved_too(device):
    x, _ = problem(50, 8)
    y = np.tile([0, np.nan], (50, 1))
    weights = pg.fit_svms(torch.tensor(x, device=device), y, [1.0]).cpu().numpy()[0]
    assert (x @ weights[0, :-1] + weights[0, -1] < 0).all() and not weights[1].any()


@pytest.mark.parametrize(
    ("x", "y", "costs", "cause"),
    [
        ([[1.0], [2.0]], [[0]], [1], "must be"),
        ([[1.0], [np.nan]], [[0], [1]], [1], "NaN"),
        ([[1.0], [2.0]], [[-1], [1]], [1], "0, 1"),
        ([[1.0], [2.0]], [[0], [1]], [0], "above 0"),
    ],
)
def test_bad_arguments_are_named(x, y, costs, cause):
    with pytest.raises(pg.PadmaError, match=cause):
        pg.fit_svms(x, y, costs)
