"""The fused method learns from another tool's measures. The studies here are synthetic."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.features.alignment import TEMPLATE
from padma_gpu.files.arrays import load_arrays
from tests.support.studies import write_table

RELEASED = Path(__file__).parents[1] / "files/released"
AFFECTS = ["calm", "glad"] * 6
NAMES = ["AU04_r", "AU06_c", "AU12_r", "gaze_angle_x"]
FRAMES = 60


def openface_file(affect, rng, frames=FRAMES):
    """A face that only jitters. Nothing but AU12_r shows its affect."""
    points = 60 * TEMPLATE + (0, 0, 500) + rng.normal(0, 0.3, (frames, 68, 3))
    columns = {"frame": np.arange(frames) + 1, "timestamp": np.arange(frames) / 30, "success": 1}
    columns |= {f"{axis}_{n}": points[:, n, a] for a, axis in enumerate("XYZ") for n in range(68)}
    columns["gaze_angle_x"] = rng.normal(0, 0.1, frames)
    columns["AU12_r"] = rng.normal(2.5 if affect == "glad" else 1, 0.3, frames)
    columns["AU04_r"] = rng.uniform(0, 2, frames)
    columns["AU06_c"] = rng.integers(2, size=frames)
    return pd.DataFrame(columns)


def write_study(folder, subjects="a"):
    rng, rows = np.random.default_rng(0), []
    for subject in subjects:
        for n, affect in enumerate(AFFECTS):
            openface_file(affect, rng).to_csv(folder / f"{subject}{n}.csv", index=False)
            rows.append({"path": f"{subject}{n}.csv", "subject": subject, "affect": affect})
    return write_table(folder / "study.csv", rows)


def change(path, edit):
    edit(pd.read_csv(path)).to_csv(path, index=False)


def with_measures(track, **values):
    changed = {name: np.full(len(track), each, np.float32) for name, each in values.items()}
    return replace(track, measures=track.measures | changed)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("measures"))


@pytest.fixture(scope="module")
def tracks(study):
    return [pg.extract(study.with_name(f"a{n}.csv")) for n in range(len(AFFECTS))]


def test_a_label_in_an_action_unit_alone_is_learned_by_fused_only(study, tracks, tmp_path):
    result = pg.run(study, tmp_path, method="fused,vmil")
    assert result.metrics["accuracy"] == 1 and result.metrics["methods"]["vmil"]["accuracy"] < 0.8
    assert not any("geometry alone" in text or "left out" in text for text in result.warnings)
    saved, fitted = pg.Padma.load(result.models["a"]), pg.Padma().fit(tracks, AFFECTS)
    assert saved.model_.measures == fitted.model_.measures == NAMES
    np.testing.assert_allclose(saved.predict_proba(tracks), fitted.predict_proba(tracks), 1e-5)
    predicted = pg.predict(result.models["a"], study, tmp_path / "new").segments
    np.testing.assert_allclose(predicted.probability_glad, fitted.predict_proba(tracks)[:, 1], 1e-5)


def test_a_brief_action_unit_is_found_in_its_frames(tmp_path):
    rng, segments, shown = np.random.default_rng(1), [], []
    for n, affect in enumerate(AFFECTS):
        openface_file("calm", rng, 300).to_csv(path := tmp_path / f"{n}.csv", index=False)
        burst = abs(np.arange(300) - 40 - 18 * n) < 20
        values = rng.normal(1, 0.2, 300) + 2 * burst * (affect == "glad")
        segments.append(with_measures(pg.extract(path), AU12_r=values))
        shown.append(burst)
    labels = [affect.replace("calm", "neutral") for affect in AFFECTS]
    model = pg.Padma().fit(segments[:10], labels[:10])
    assert model.predict(segments[10:]).tolist() == labels[10:]
    assert ((model.predict_frames(segments[11])[0].predicted == "glad") == shown[11]).mean() > 0.9


@pytest.mark.parametrize("method", ["amil", "vmil", "smil"])
def test_the_papers_methods_see_the_twenty_features_alone(tracks, method):
    bare = [replace(track, measures={}) for track in tracks]
    with_them, without = (pg.Padma(method).fit(each, AFFECTS) for each in (tracks, bare))
    np.testing.assert_array_equal(
        with_them.decision_function(bare), without.decision_function(bare)
    )


@pytest.mark.filterwarnings("ignore:some tracks have no appearance")
def test_our_own_expression_strengths_are_used_and_gaze_is_not(tracks):
    ours = [
        replace(
            track,
            metadata={"landmarker": "mesh"},
            measures={"smile": track["AU12_r"] / 5, "gaze_yaw": track["AU04_r"]},
        )
        for track in tracks
    ]
    model = pg.Padma().fit(ours[:8], AFFECTS[:8])
    assert model.model_.measures == ["smile"] and model.score(ours[8:], AFFECTS[8:]) == 1


def test_a_held_out_segment_is_scored_by_a_model_of_the_others_alone(tracks, tmp_path):
    """Its values change wildly, so neither the cache of folds nor a leak can go unseen."""
    study, out = write_study(tmp_path), tmp_path / "out"
    others = pg.Padma().fit(tracks[1:], AFFECTS[1:])
    chances = []
    for edit in (lambda table: table, lambda table: table.assign(AU12_r=1.9, AU04_r=4)):
        change(tmp_path / "a0.csv", edit)
        chances.append(pg.evaluate(study, out).segments.probability_glad[0])
        expected = others.predict_proba(tmp_path / "a0.csv")[0, 1]
        assert chances[-1] == pytest.approx(expected, rel=1e-4)
    assert chances[1] > 2 * chances[0]


def test_a_track_that_lacks_a_measure_is_refused_by_name(tracks, tmp_path, padma):
    model = pg.Padma().fit(tracks, AFFECTS)
    fewer = replace(tracks[0], measures={name: tracks[0][name] for name in NAMES[1:]})
    for track in (fewer, with_measures(tracks[0], AU04_r=np.nan)):
        with pytest.raises(InputError, match="the model needs AU04_r, for which"):
            model.predict([tracks[1], track])
    model.save(tmp_path / "a.padma")
    fewer.save(tmp_path / "fewer.parquet")
    arguments = tmp_path / "a.padma", tmp_path / "fewer.parquet", "-o", tmp_path / "out"
    shown = padma("predict", *arguments, status=2)
    assert "fewer.parquet" in shown and "AU04_r" in shown


def test_the_order_of_columns_and_further_ones_change_nothing(tracks):
    model = pg.Padma().fit(tracks, AFFECTS)
    turned = replace(tracks[0], measures=dict(reversed(tracks[0].measures.items())))
    first, second = model.predict_proba([tracks[0], with_measures(turned, AU01_r=3)])
    np.testing.assert_array_equal(first, second)


def test_files_with_different_columns_give_those_that_all_have(tmp_path):
    study, out = write_study(tmp_path, "ab"), tmp_path / "out"
    change(tmp_path / "a3.csv", lambda table: table.drop(columns="AU04_r"))
    result = pg.run(study, out)
    (warning,) = [text for text in result.warnings if "left out" in text]
    assert "for subject a, and in any shared model: AU04_r" in warning and "a3.csv" in warning
    assert [pg.Padma.load(result.models[who]).model_.measures for who in "ab"] == [NAMES[1:], NAMES]
    assert result.metrics["accuracy"] == 1
    assert pg.evaluate(study, out, protocol="independent").metrics["accuracy"] == 1
    assert pg.Padma.load(pg.fit(study, out, pooled=True).models[None]).model_.measures == NAMES[1:]
    with pytest.warns(UserWarning, match="left out: AU04_r"):
        model = pg.Padma().fit([tmp_path / f"a{n}.csv" for n in range(4)], AFFECTS[:4])
    assert model.model_.measures == NAMES[1:]


def test_a_gap_in_a_measure_is_not_a_frame_with_no_face(tracks):
    gaps = np.arange(FRAMES) % 7 < 3
    gappy = [with_measures(t, AU12_r=np.where(gaps, np.nan, t["AU12_r"])) for t in tracks]
    frames = pg.Padma().fit(gappy[:10], AFFECTS[:10]).predict_frames(gappy[10:])
    assert [set(each.predicted) for each in frames] == [{"calm"}, {"glad"}]


def test_a_file_with_no_face_costs_the_others_no_measure(tmp_path):
    study = write_study(tmp_path)
    change(tmp_path / "a0.csv", lambda table: table.assign(success=0))
    result = pg.run(study, tmp_path / "out")
    assert result.segments.predicted.isna().tolist() == [True] + [False] * 11
    assert pg.Padma.load(result.models["a"]).model_.measures == NAMES


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (5, 0), (0, 1e-5)])
def test_a_measure_that_stood_still_in_training_has_no_say(tracks, level, noise):
    rng = np.random.default_rng(0)
    still = [with_measures(track, AU04_r=rng.normal(level, noise, FRAMES)) for track in tracks]
    model = pg.Padma().fit(still[:11], AFFECTS[:11])
    np.testing.assert_allclose(model.predict_proba(tracks), model.predict_proba(still), atol=1e-3)


def test_only_a_fused_model_has_the_new_format(tracks, tmp_path):
    def header(method):
        pg.Padma(method).fit(tracks, AFFECTS).save(tmp_path / "a.padma")
        return load_arrays(tmp_path / "a.padma", "a model")[1]

    new, old = header("fused"), header("amil")
    released = load_arrays(RELEASED / "0.2.0/models/amil.padma", "a model")[1]
    assert (new["format"], new["numbers"]["measures"]) == (2, NAMES)
    assert old["format"] == 1
    assert all(old[part].keys() == released[part].keys() for part in ("numbers", "options"))


@pytest.mark.parametrize("name", ["openface-1", "openface-2"])
def test_released_models_of_openface_files_score_as_they_did(name):
    """Release 0.2.0 fitted the first, and so it passes over the measures."""
    expected = json.loads((RELEASED / "openface.json").read_text())[name]
    track = pg.extract(RELEASED / "openface.csv")
    frames = pg.Padma.load(RELEASED / f"{name}.padma").predict_frames(track)[0]
    assert sorted(track.measures) == NAMES
    np.testing.assert_allclose(frames["intensity"], expected, rtol=1e-4, atol=1e-5)


def test_a_real_file_is_learned_from(data, tmp_path):
    row = {"path": data / "peer-outputs/openface-714.csv", "subject": "a"}
    rows = [row | {"affect": "ab"[n % 2], "start": n, "end": n + 1} for n in range(4)]
    result = pg.run(write_table(tmp_path / "study.csv", rows), tmp_path / "out")
    assert len(pg.Padma.load(result.models["a"]).model_.measures) == 17 + 18 + 8
    assert np.isfinite(result.segments.probability_a).all()
