"""The fused method on synthetic features, where the truth of every frame is known."""

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.linear_model import Ridge

import padma_gpu as pg
from padma_gpu.affect.fused import linear
from padma_gpu.affect.fused.windows import View, Windows
from padma_gpu.affect.segments import Extra, Segments

NAMES = ["anger", "fear", "joy"]


def segment(rng, affects=(), frames=1500, share=0.06):
    """A take with its own offset, speech and a yawn, in which each affect comes in two episodes.

    Returns the features, and each frame's strength of each affect.
    """
    features = rng.normal(0, 0.5, (frames, 20)) + rng.normal(0, 0.2, 20)
    features[:, 15:] += 2 * np.sin(np.arange(frames)[:, None] / 3 + rng.random(5))
    strength, length = np.zeros((frames, 3)), int(frames * share / 2)
    slots = list(rng.permutation(frames // length) * length)
    if len(slots) > 2 * len(affects):
        features[(at := slots.pop()) : at + length // 2, 12:15] += 4
    for affect in affects * 2:
        strength[(at := slots.pop()) : at + length, affect] = rng.uniform(0.5, 1)
    features[:, :9] += 4 * strength.repeat(3, 1)
    return features.astype(np.float32), strength


def fitted(rng, labels, device="cpu", **shape):
    names = ["+".join(NAMES[a] for a in own) or "calm" for own in labels]
    segments = [torch.tensor(segment(rng, own, **shape)[0], device=device) for own in labels]
    return pg.Padma("fused").fit(segments, names)


@pytest.mark.parametrize("seed", range(3))
def test_rare_episodes_are_found_among_speech_yawns_and_changes_of_take(device, seed):
    rng = np.random.default_rng(seed)
    model = fitted(rng, [(0,), (1,), (2,)] * 3, device)
    tests = [segment(rng, (n % 3,)) for n in range(9)]
    given = [torch.tensor(features, device=device) for features, _ in tests]
    assert model.predict(given).tolist() == NAMES * 3
    np.testing.assert_allclose(model.predict_proba(given).sum(1), 1)
    tables, truth = model.predict_frames(given), np.concatenate([own for _, own in tests])
    flagged, intensity, predicted = (
        np.concatenate([table[name] for table in tables])
        for name in ("indicative", "intensity", "predicted")
    )
    shown = truth.any(1)
    assert flagged[shown].mean() > 0.9 and flagged[~shown].mean() < 0.02
    assert (predicted[shown] == np.array(NAMES)[truth[shown].argmax(1)]).mean() > 0.98
    assert spearmanr(intensity, truth.max(1))[0] > 0.8
    assert spearmanr(intensity[shown], truth.max(1)[shown])[0] > 0.6
    np.testing.assert_allclose(tables[0].filter(like="score_").sum(axis=1), 1)


@pytest.mark.parametrize(("frames", "share"), [(90, 1), (1200, 1), (120, 0.2), (1200, 0.3)])
def test_the_data_decide_whether_an_affect_lasts(frames, share):
    model = fitted(np.random.default_rng(0), [(0,), (1,), (2,)] * 4, frames=frames, share=share)
    assert model.model_.describe()["sparse"] == (share < 1)


def test_a_label_that_shows_nothing_becomes_the_face_at_rest():
    rng = np.random.default_rng(0)
    model = fitted(rng, [(0,), (1,), ()] * 4)
    (angry, strength), (calm, _) = segment(rng, (0,)), segment(rng)
    assert model.predict([angry, calm]).tolist() == ["anger", "calm"]
    expected = np.where(strength.any(1), "anger", "calm")
    assert (model.predict_frames(angry)[0]["predicted"] == expected).mean() > 0.97


@pytest.mark.parametrize("frames", [60, 600])
def test_noise_with_random_labels_is_seldom_flagged(frames):
    flagged = []
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(size=(16, frames, 20))
        model = pg.Padma("fused").fit(noise[:12], (NAMES[: 2 + seed % 2] * 6)[:12])
        flagged += [table["indicative"].mean() for table in model.predict_frames(noise[12:])]
    assert np.mean(flagged) < 0.1


def test_mixed_feelings_are_learned_and_named():
    rng = np.random.default_rng(0)
    tests = [segment(rng, own)[0] for own in [(0,), (0, 2), (1, 2)]]
    expected = [{"anger"}, {"anger", "joy"}, {"fear", "joy"}]
    mixed = fitted(rng, [(0,), (1,), (0, 1), (1, 2), (2,)] * 3)
    assert [set(names.split("+")) for names in mixed.predict(tests)] == expected
    single = fitted(rng, [(0,), (1,), (2,)] * 4)
    assert not any("+" in name for name in single.predict(tests))
    assert list(map(set, single.predict_several(tests))) == expected


@pytest.mark.parametrize("frames", [40, 100, 1500])
def test_one_segment_of_each_affect_is_enough(frames):
    rng = np.random.default_rng(0)

    def clip(affect):
        features = rng.normal(0, 0.3, (frames, 20))
        features[: min(frames, 150), affect] += 5
        features[:, 19] = 1
        return features

    model = pg.Padma("fused").fit([clip(0), clip(1)], ["a", "b"])
    gaps = clip(0)
    gaps[2::3] = np.nan
    assert model.predict([clip(1), gaps, gaps * np.nan, gaps[:0]]).tolist() == [
        "b",
        "a",
        None,
        None,
    ]


def test_a_result_repeats_and_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    segments = [segment(rng, (n % 3,), 400, 0.2)[0] for n in range(9)]
    one = pg.Padma("fused", workers=1).fit(segments, NAMES * 3)
    one.save(tmp_path / "a.padma")
    clone(one).set_params(workers=2).fit(segments, NAMES * 3).save(tmp_path / "b.padma")
    assert (tmp_path / "a.padma").read_bytes() == (tmp_path / "b.padma").read_bytes()
    together = pg.Padma.load(tmp_path / "a.padma").predict_proba(segments)
    np.testing.assert_allclose(together[4], one.predict_proba(segments[4])[0], atol=1e-6)
    assert not hasattr(pg.Padma("amil"), "predict_proba")


@pytest.mark.filterwarnings("ignore:measures that some tracks lack")
def test_a_model_of_tracks_refuses_less(plain):
    model = pg.Padma("fused").fit([plain[:20], plain[20:]], ["a", "b"])
    bare = pg.Track(*list(vars(plain).values())[:7])
    for less, cause in ((plain.features, "more than their features"), (bare, "appearance")):
        with pytest.raises(pg.PadmaError, match=cause):
            model.predict([less])
    with pytest.warns(match="geometry alone"):
        pg.Padma("fused").fit([bare[:20], plain[20:]], ["a", "b"])


def test_windows_and_smoothing_are_plain_means_that_stop_at_gaps(device):
    rng = np.random.default_rng(0)
    features, texture = np.float32(rng.random((24, 2))), rng.integers(256, size=(24, 5), dtype="u1")
    features[4:12] = np.nan
    extras = [Extra(np.zeros((24, 3), "f4"), texture)]
    segments = Segments.join([torch.tensor(features, device=device)], [32], extras)
    found = np.r_[0:4, 12:24]
    vectors = Windows.of(segments, {}).vectors.cpu()
    expected = np.column_stack([features, texture])[found].reshape(2, 8, 7).mean(1)
    np.testing.assert_allclose(vectors[:, [0, 1, *range(10, 15)]], expected, rtol=1e-6)
    literal = [np.nanmean(features[max(0, n - 2) : n + 3], 0) for n in found]
    np.testing.assert_allclose(
        View.each(segments)[0].smooth(segments.faces.features, 1 / 8).cpu(), literal, 1e-5
    )


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)])
def test_the_solver_is_scikit_learns_ridge(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=(shape[0], 3))
    expected, rows = Ridge(0.3, fit_intercept=False).fit(x, y).coef_, torch.tensor(x)
    ours = linear._solve(rows, 0.3, torch.tensor(y.T @ x))
    np.testing.assert_allclose(ours, expected, atol=1e-6)
