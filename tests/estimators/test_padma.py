import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import padma_gpu as pg
from padma_gpu.affect.svm import fit_svm, search
from padma_gpu.errors import InputError
from tests.support.studies import expression, save_track

AFFECTS = ["calm", "glad", "sad"]
METHODS = ["fused", "amil", "vmil", "smil"]
QUICK = {"amil": {"n_init": 2}}


def study(seed=0, each=4, **options):
    rng = np.random.default_rng(seed)
    return [expression(n % 3, rng, **options) for n in range(3 * each)], AFFECTS * each


@pytest.mark.parametrize("method", METHODS)
def test_learns_saves_and_loads(method, device, tmp_path):
    segments, affects = study()
    model = pg.Padma(method, **QUICK.get(method, {})).fit(
        [torch.tensor(s, device=device) for s in segments], affects
    )
    new, truth = study(seed=1, each=2)
    assert model.predict([torch.tensor(s, device=device) for s in new]).tolist() == truth
    model.save(tmp_path / "a.padma")
    loaded = pg.Padma.load(tmp_path / "a.padma", device="cpu")
    np.testing.assert_allclose(
        loaded.decision_function(new), model.decision_function(new), rtol=0.02
    )
    assert loaded.get_params() | {"device": "auto"} == model.get_params()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_seed_gives_the_same_file_whatever_the_workers(method, where, tmp_path):
    for n, workers in enumerate((1, 3)):
        pg.Padma(method, workers=workers, device=where).fit(*study()).save(tmp_path / f"{n}")
    assert (tmp_path / "0").read_bytes() == (tmp_path / "1").read_bytes()


@pytest.mark.parametrize("method", METHODS)
def test_no_face_is_no_prediction(method, device):
    segments, affects = study()
    nobody, gappy = np.full((30, 20), np.nan), segments[0].copy()
    gappy[10:20] = np.nan
    model = pg.Padma(method, **QUICK.get(method, {}), device=device).fit(
        [*segments, nobody], [*affects, "absent"]
    )
    assert model.classes_.tolist() == AFFECTS
    assert model.predict([nobody, nobody[:0], gappy]).tolist() == [None, None, "calm"]
    assert model.predict([nobody]).tolist() == [None]
    (frames,) = model.predict_frames([gappy])
    assert frames["predicted"][10:20].isna().all() and frames["score_sad"][10:20].isna().all()
    assert not frames["indicative"][10:20].any()


def test_the_callers_torch_keeps_its_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    pg.Padma("amil", n_init=1).fit(*study()).predict(study()[0])
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3


def test_degenerate_training_data():
    still = [np.ones((9, 20)), np.ones((9, 20))]
    assert not pg.Padma("amil").fit(still, ["a", "b"]).decision_function(still).any()
    single = [np.zeros((1, 20)), np.ones((1, 20))]
    assert pg.Padma("amil", min_support=3).fit(single, ["a", "b"]).predict(single).tolist() == [
        None,
        None,
    ]
    with pytest.raises(InputError, match="only one affect"):
        pg.Padma("amil").fit(still, ["a", "a"])
    with pytest.raises(InputError, match="2 segments but 1 affects"):
        pg.Padma("amil").fit(still, ["a"])
    with pytest.raises(InputError, match="20 features, not 5"):
        pg.Padma("amil").fit(still, ["a", "b"]).predict([np.ones((9, 5))])


def test_clusters_are_capped_at_a_quarter_of_the_distinct_frames():
    segments = [np.tile(segment[:20], (9, 1)) for segment in study(each=1)[0]]
    assert len(pg.Padma("amil").fit(segments, AFFECTS).model_.parameters.centres) == 15


def test_blank_and_joined_affects():
    segments, affects = study()
    plain = pg.Padma("amil").fit(segments, affects).decision_function(segments)
    padded = pg.Padma("amil").fit(
        [*segments, *study(5)[0][:3]], [" Calm", *affects[1:], None, "", np.nan]
    )
    np.testing.assert_array_equal(padded.decision_function(segments), plain)
    joined = pg.Padma("amil").fit(segments, [a.replace("glad", "glad+proud") for a in affects])
    assert joined.classes_.tolist() == ["calm", "glad", "proud", "sad"]
    np.testing.assert_array_equal(*joined.decision_function(segments)[:, 1:3].T)


def test_works_in_scikit_learns_tools_with_numbers_for_labels():
    segments, _ = study()
    scores = cross_val_score(
        clone(pg.Padma("amil", n_init=1)), segments, np.arange(12) % 3, cv=2, scoring="f1_macro"
    )
    assert scores.min() == 1


@pytest.mark.parametrize(
    ("method", "names", "scoring"),
    [(method, ["calm", "Tense"], "roc_auc") for method in METHODS]
    + [("fused", [False, True], name) for name in ("roc_auc", "average_precision", "f1")]
    + [("fused", ["calm", "Tense", "sad"], n) for n in ("roc_auc_ovr", "neg_log_loss", "accuracy")],
)
def test_scorers_read_the_columns_rightly_whatever_the_letter_case(method, names, scoring):
    rng = np.random.default_rng(0)
    segments = [expression(n % len(names), rng) for n in range(8 * len(names))]
    model = pg.Padma(method, **QUICK.get(method, {}))
    scores = cross_val_score(model, segments, names * 8, cv=2, scoring=scoring, error_score="raise")
    assert scores.min() > (-0.5 if scoring == "neg_log_loss" else 0.85)


# These give n_clusters to any estimator that has it, and only AMIL accepts it.
SETS_CLUSTERS = ["dont_overwrite_parameters", "fit2d_1sample", "fit2d_1feature", "fit2d_predict1d"]
SETS_CLUSTERS += ["methods_sample_order_invariance", "methods_subset_invariance"]


@parametrize_with_checks([pg.Padma()])
def test_scikit_learns_checks(estimator, check):
    name = check.func.__name__.removeprefix("check_")
    if name == "estimators_pickle":  # it would subtract the None of a still that has no face
        model = estimator.fit(*study())
        assert pickle.loads(pickle.dumps(model)).predict(study()[0]).tolist() == study()[1]
    else:
        check(pg.Padma("amil") if name in SETS_CLUSTERS else estimator)


def test_tracks_paths_and_tables_are_segments(tmp_path):
    segments, affects = study()
    paths = [tmp_path / save_track(tmp_path / f"{n}.parquet", s) for n, s in enumerate(segments)]
    tracks = [pg.Track.load(path) for path in paths]
    model = pg.Padma("amil").fit(tracks, affects)
    for form in (paths, tracks, [track.to_pandas() for track in tracks], np.array(segments)):
        np.testing.assert_array_equal(
            model.decision_function(form), model.decision_function(segments)
        )
    save_track(tmp_path / "fan.parquet", segments[0], landmarker="fan")
    with pytest.raises(InputError, match="from mesh, and these are from fan"):
        model.predict([tmp_path / "fan.parquet"])


@pytest.mark.parametrize("memory", [0.0, 0.9, 0.995])
@pytest.mark.parametrize(("count", "frames", "affects"), [(4, 300, 2), (24, 100, 6), (12, 1500, 3)])
def test_noise_is_rarely_indicative(memory, count, frames, affects):
    from scipy.signal import lfilter

    shares = []
    for seed in range(3):
        noise = np.random.default_rng(seed).normal(size=(count + 12, frames + 400, 20))
        segments = lfilter([1], [1, -memory], noise, axis=1)[:, 400:]
        model = pg.Padma("amil", n_init=1).fit(segments[:count], np.arange(count) % affects)
        shares += [table["indicative"].mean() for table in model.predict_frames(segments[count:])]
    assert np.mean(shares) <= 0.1


def test_expressions_are_indicative_and_the_neutral_face_is_not():
    model = pg.Padma("amil", n_init=1).fit(*study(each=8, frames=2000, share=0.2))
    new, _ = study(seed=1, each=1, frames=2000, share=0.2)
    flags = np.concatenate([table["indicative"] for table in model.predict_frames(new)])
    shown = np.concatenate(
        [segment[:, 3 * n : 3 * n + 3].mean(1) > 4 for n, segment in enumerate(new)]
    )
    assert flags[shown].mean() > 0.8 and flags[~shown].mean() < 0.1


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_stored_svm_votes_as_libsvm_does(classes, degree):
    rng = np.random.default_rng(classes)
    x, y, new = rng.normal(size=(90, 5)), np.arange(90) % classes, rng.normal(size=(200, 5))
    theirs = SVC(C=3, kernel="poly", degree=degree, gamma=0.2, coef0=1, break_ties=True).fit(x, y)
    votes = fit_svm(x, y, degree, 3).votes(torch.tensor(new))
    np.testing.assert_array_equal(votes.argmax(1), theirs.predict(new))


def test_the_grid_search_finds_the_degree_that_the_data_need():
    x = np.random.default_rng(0).normal(size=(400, 3))
    degree, _ = search(list(x[:, None]), (x.prod(1) > 0).astype(int), np.arange(400), seed=0)
    assert degree == 3
