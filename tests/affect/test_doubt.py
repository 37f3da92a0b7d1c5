"""How the fused method doubts, decodes and adapts, on synthetic features."""

import itertools

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import padma_gpu as pg
from padma_gpu.affect import metrics
from padma_gpu.affect.fused.decoding import _best_path
from padma_gpu.affect.fused.people import Person, Population

NAMES = np.array(["anger", "fear", "joy"])


def clips(rng, affects, looks=0.0, strength=1.0, takes=0.3, frames=60):
    """Each affect moves three features; `looks` is the person's own face."""
    faces = rng.normal(looks, takes, (len(affects), 1, 20)) + rng.normal(0, 0.5, (frames, 20))
    for face, affect in zip(faces, affects, strict=True):
        face[:, 3 * affect : 3 * affect + 3] += strength
    return list(np.float32(faces + rng.normal(0, 0.3, faces.shape)))


@pytest.mark.parametrize("seed", range(5))
def test_the_decoded_path_is_the_best_of_all(seed):
    logits = np.random.default_rng(seed).normal(size=(7, 3))

    def worth(path):
        return logits[np.arange(7), path].sum() - 0.8 * np.count_nonzero(np.diff(path))

    best = max(worth(list(path)) for path in itertools.product(range(3), repeat=7))
    assert worth(_best_path(logits, 0.8)) == pytest.approx(best)


def test_episodes_are_few_and_a_half_second_is_found(device):
    rng, affects = np.random.default_rng(0), [0, 1, 2] * 4
    training = [torch.tensor(each, device=device) for each in clips(rng, affects, strength=2)]
    model = pg.Padma().fit(training, NAMES[affects])
    truth = np.repeat([0, 1, 2, 1, 0], [90, 90, 15, 90, 90])
    frames = np.concatenate(clips(rng, truth, strength=2, takes=0.8, frames=1))
    table = model.predict_frames(torch.tensor(frames, device=device))[0]
    assert [name for name, _ in itertools.groupby(table.predicted)] == list(NAMES[[0, 1, 2, 1, 0]])
    assert (table.predicted == NAMES[truth]).mean() > 0.95
    assert (table.filter(like="score_").idxmax(axis=1) == "score_" + table.predicted).all()


@pytest.mark.parametrize(("each", "strength"), [(3, 0), (2, 0.5), (3, 0.5), (8, 0.3)])
def test_probabilities_hold_with_few_segments(each, strength):
    said = []
    for seed in range(12):
        rng, affects, tested = np.random.default_rng(seed), [0, 1, 2] * each, [0, 1, 2] * 5
        model = pg.Padma().fit(clips(rng, affects, strength=strength), affects)
        chances = model.predict_proba(clips(rng, tested, strength=strength))
        said.append(np.c_[chances.max(1), chances.argmax(1) == tested])
    sure, right = np.concatenate(said).T
    assert abs(sure.mean() - right.mean()) < 0.12 and np.mean((sure > 0.9) & (right == 0)) < 0.1


def test_a_rare_affect_is_expected_seldom_where_the_face_says_nothing():
    rng = np.random.default_rng(0)
    model = pg.Padma().fit(clips(rng, [0] * 40, strength=0), ["usual"] * 34 + ["rare"] * 6)
    assert model.predict_proba(clips(rng, [0] * 20, strength=0))[:, 1].mean() == pytest.approx(
        0.85, abs=0.1
    )


def test_an_unknown_face_gets_a_reason_and_wide_probabilities(tmp_path):
    rng, affects = np.random.default_rng(0), [0, 1, 2] * 4
    pg.Padma().fit(clips(rng, affects, strength=2), NAMES[affects]).save(tmp_path / "a.padma")
    model = pg.Padma.load(tmp_path / "a.padma")
    own, other = (clips(rng, affects, looks, 2) for looks in (0, rng.normal(0, 2.5, 20)))
    assert model.doubts(own).count("") >= 11 and model.predict_proba(own).max(1).mean() > 0.9
    assert (
        set(model.doubts(other)) == {"unfamiliar face"} and model.predict_proba(other).max() < 0.8
    )


def test_an_affect_that_was_not_trained_is_not_indicative():
    rng, affects = np.random.default_rng(0), [0, 1] * 4
    model = pg.Padma().fit(clips(rng, affects, strength=2), affects)
    trained, resting = (clips(rng, affects, strength=strength) for strength in (2, 0))
    flagged = [np.mean([f.indicative for f in model.predict_frames(x)]) for x in (trained, resting)]
    assert flagged[0] > 0.7 and flagged[1] < 0.1 and all(model.doubts(resting))


def test_a_stranger_gains_from_unlabelled_video_and_one_affect_is_safe(device, tmp_path):
    rng, affects = np.random.default_rng(0), [0, 1, 2] * 4

    def person(shown):
        return [torch.tensor(x, device=device) for x in clips(rng, shown, rng.normal(0, 0.9, 20))]

    training = [clip for _ in range(8) for clip in person(affects)]
    fitted = pg.Padma().fit(training, affects * 8, subjects=np.arange(8).repeat(12))
    fitted.save(tmp_path / "pooled.padma")
    model, gains = pg.Padma.load(tmp_path / "pooled.padma"), []
    for shown in [affects] * 9 + [[n % 3] * 12 for n in range(18)]:
        new = person(shown)
        gains.append(model.adapt(new).score(new, shown) - model.score(new, shown))
    assert np.mean(gains[:9]) > 0.1 and np.mean(gains[9:]) > -0.03


def test_shared_slopes_are_not_misled_by_who_showed_what():
    rng = np.random.default_rng(0)
    slopes, people = torch.tensor(rng.normal(size=(3, 5))), []
    for shown in ([0, 1], [1, 2], [0, 0, 2]):
        targets = torch.eye(3).double()[shown]
        faces = targets @ slopes + 50 * torch.tensor(rng.normal(size=5))
        people.append(Person.fit(faces, targets, torch.ones(len(shown)).double() / len(shown)))
    shared = Population.of(people, between=0)
    np.testing.assert_allclose(shared.slopes, slopes - slopes.mean(0), atol=1e-9)
    np.testing.assert_allclose(shared.manners, 0, atol=1e-9)


def test_with_many_stills_it_is_scikit_learns_discriminant():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 3
    x = (rng.normal(size=(3000, 6)) + np.eye(3, 6)[y]) @ rng.normal(np.eye(6), 0.2)
    theirs = LinearDiscriminantAnalysis().fit(x[:1500], y[:1500]).predict_proba(x[1500:])
    assert abs(pg.Padma().fit(x[:1500], y[:1500]).predict_proba(x[1500:]) - theirs).mean() < 0.03


def test_calibration_counts_the_gap_in_each_band():
    figures = metrics.calibration(np.repeat([0.9, 0.6], 12), np.r_[[1] * 12, [1, 0] * 6])
    assert [(band["probability"], band["right"]) for band in figures["bands"]] == pytest.approx(
        np.array([(0.6, 0.5), (0.9, 1)])
    )
    assert figures["error"] == pytest.approx(0.1)
    assert figures["bands"][0]["low"] == pytest.approx(0.2538, abs=1e-4)  # Wilson's, of 6 in 12


def test_merging_stays_local_in_a_long_noisy_walk():
    rng = np.random.default_rng(0)
    walk = np.sin(rng.normal(0, 0.01, (60_000, 3)).cumsum(0)) + rng.normal(0, 0.03, (60_000, 3))
    model = pg.Padma("amil", n_clusters=100, n_init=1).fit(np.split(walk, 6), [0, 1] * 3)
    assert 70 < model.model_.describe()["labels"] < 100
