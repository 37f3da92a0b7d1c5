"""Scores, folds, the shape model and the regression, against independent references."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.transform import Rotation
from sklearn import metrics

from padma_gpu.features.alignment import TEMPLATE
from padma_gpu.features.lifting import MODES
from padma_gpu.features.shape import ShapeModel, canonical
from padma_gpu.units import scoring
from padma_gpu.units.folds import deal, roles
from padma_gpu.units.regression import conclusion, regress


@pytest.mark.parametrize("seed", range(5))
def test_auc_f1_and_mcc_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice([0, 1, np.nan], 200, p=[0.6, 0.2, 0.2])
    scores = (np.nan_to_num(codes) + rng.normal(size=(3, 200))).round(1)
    known = ~np.isnan(codes)
    truth, seen = codes[known], scores[0, known]
    expected = [metrics.roc_auc_score(truth, own[known]) for own in scores]
    np.testing.assert_allclose(scoring.auc(scores, codes), expected)
    counts = scoring.counts(scores[0] > 0.5, codes)
    assert scoring.f1(counts) == pytest.approx(metrics.f1_score(truth, seen > 0.5))
    assert scoring.mcc(counts) == pytest.approx(metrics.matthews_corrcoef(truth, seen > 0.5))
    best = max(metrics.matthews_corrcoef(truth, seen > cut) for cut in np.unique(seen))
    cut = scoring.best_threshold(scores[0], codes)
    assert metrics.matthews_corrcoef(truth, seen > cut) == pytest.approx(best)
    assert np.isnan(scoring.auc(scores, codes * 0)).all()


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_families_whole_and_even_out_base_rates(seed):
    rng = np.random.default_rng(seed)
    rates, families = rng.beta(1, 3, (80, 4)), np.minimum(np.arange(80), 77)
    rates[rng.random(rates.shape) < 0.05] = np.nan
    fold = deal(rates, families, 10, seed)
    assert np.bincount(fold).tolist() == [8] * 10 and len(set(fold[77:])) == 1

    def spread(fold):
        return np.std([np.nanmean(rates[fold == n], 0) for n in range(10)], 0).mean()

    assert spread(fold) < 0.5 * spread(rng.permutation(fold))
    rounds = [roles(fold, n) for n in range(10)]
    for parts in (*rounds, [each[1] for each in rounds], [each[2] for each in rounds]):
        assert sorted(np.concatenate(parts)) == list(range(80))


def test_shape_features_ignore_the_head_and_equal_an_iterated_fit(device):
    rng = np.random.default_rng(0)
    faces = TEMPLATE + (MODES @ rng.normal(size=(12, 300))).transpose(2, 0, 1)
    turns = Rotation.from_euler("xyz", rng.uniform(-40, 40, (300, 3)), degrees=True).as_matrix()
    shapes = torch.tensor(canonical(faces @ turns * 80 + 300), device=device)
    model = ShapeModel.fit(shapes)
    rebuilt, still = (
        (model.mean + model.amounts(own) @ model.modes.T).cpu().numpy()
        for own in (shapes, torch.tensor(canonical(faces), device=device))
    )
    np.testing.assert_allclose(rebuilt, still, atol=1e-5)
    mean, modes = model.mean.cpu().numpy(), model.modes.cpu().numpy()
    assert rebuilt.shape == (300, 192) and modes.shape[1] <= 13
    for seen, ours in zip(shapes.cpu().numpy()[:10], rebuilt, strict=False):
        seen, guess = seen.reshape(64, 3) - seen.reshape(64, 3).mean(0), mean
        for _ in range(30):  # equation 2, fitted in turns: the rigid part, and then q
            centre = guess.reshape(64, 3).mean(0)
            goal = guess.reshape(64, 3) - centre
            turned = Rotation.align_vectors(goal, seen)[0].apply(np.float64(seen))
            placed = turned * (goal * goal).sum() / (turned * goal).sum() + centre
            guess = mean + modes @ (modes.T @ (placed.ravel() - mean))
        assert np.linalg.norm(ours - guess) < 0.05 * np.linalg.norm(guess - mean)


def test_the_regression_is_the_textbooks():
    sizes = np.array([(s, f) for s in (8, 16, 32, 64) for f in (450, 900, 1800, 3600)])
    areas = 0.7 + 0.002 * sizes[:, 0] + np.random.default_rng(0).normal(0, 0.01, 16)
    effects = regress(sizes, areas)
    # The predictors of a full grid are uncorrelated, so each beta is a plain correlation.
    betas = np.array([stats.pearsonr(own, areas)[0] for own in sizes.T])
    ts = betas / np.sqrt((1 - betas @ betas) / 13)
    expected = np.column_stack([betas, ts, 2 * stats.t.sf(abs(ts), 13)])
    np.testing.assert_allclose([[own[k] for k in ("beta", "t", "p")] for own in effects], expected)
    assert [own["verdict"] for own in effects] == ["helped", "cannot tell"]
    changes = np.array([stats.linregress(own, areas).slope * np.ptp(own) for own in sizes.T])
    np.testing.assert_allclose(
        [[own["change_low"], own["change_high"]] for own in effects],
        np.transpose(stats.t.interval(0.95, 13, changes, changes / ts)),
    )
    steadier = 0.7 + 0.002 * sizes[:, 0] + np.random.default_rng(0).normal(0, 0.002, 16)
    assert regress(sizes, steadier)[1]["verdict"] == "no effect"
    assert regress(sizes, 1 - areas)[0]["verdict"] == "hurt"
    assert regress(sizes, 0.9 + 1e-6 * sizes[:, 0])[0]["verdict"] == "no effect"
    assert regress(sizes[:2], areas[:2])[1]["verdict"] == "not tested"
    line = dict(zip(("subjects", "frames"), regress(sizes[::4], areas[::4]), strict=True))
    sentence = conclusion("AU1", line, {"subjects": [8, 64], "frames": [450]})
    assert "more people helped" in sentence and "frames of each could not be judged" in sentence
