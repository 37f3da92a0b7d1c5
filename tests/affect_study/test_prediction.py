import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from tests.support.studies import expression, feature_rows, read_table, save_track, write_table


@pytest.fixture
def table(tmp_path, padma):
    table = write_table(tmp_path / "study.csv", feature_rows(tmp_path, subjects=("01", "../x")))
    padma("fit", table, "-o", tmp_path / "models")
    return table


def test_frames_episodes_and_summaries_agree(table, tmp_path, padma):
    rng = np.random.default_rng(9)
    features = np.concatenate(
        [expression(1, rng, 90, 1), np.full((15, 20), np.nan), expression(2, rng, 30, 1)]
    )
    save_track(tmp_path / "new.parquet", features)
    padma("predict", tmp_path / "models/01.padma", tmp_path / "new.parquet", "-o", tmp_path / "out")
    frames = pd.read_csv(tmp_path / "out/new.parquet.frames.csv")
    scores = ["score_calm", "score_glad", "score_sad"]
    assert list(frames) == [
        "frame",
        "time",
        "predicted",
        "indicative",
        *scores,
        "intensity",
        "flaw",
    ]
    (own,) = pg.Padma.load(tmp_path / "models/01.padma").predict_frames(tmp_path / "new.parquet")
    np.testing.assert_allclose(frames[scores], own[scores], rtol=1e-6)
    assert frames["predicted"].fillna("").tolist() == own["predicted"].fillna("").tolist()
    (segment,) = read_table(tmp_path / "out/segments.csv")
    assert segment["predicted"] == "glad" and float(segment["face_share"]) == pytest.approx(
        120 / 135
    )
    shown = frames["predicted"].where(frames["indicative"])  # the others are at rest
    assert float(segment["share_sad"]) == pytest.approx((shown == "sad").sum() / 120)
    assert float(segment["mean_lip_gap"]) == pytest.approx(np.nanmean(features[:, 17]), rel=1e-4)
    rebuilt = np.full(135, "", object)
    for episode in pd.read_csv(tmp_path / "out/episodes.csv").itertuples():
        rebuilt[round(episode.start * 30) : round(episode.end * 30)] = episode.affect
    assert rebuilt.tolist() == shown.fillna("").tolist()


def test_each_person_gets_their_own_model(table, tmp_path):
    lines = pg.predict(tmp_path / "models", table, tmp_path / "out").segments.to_dict("records")
    assert all(line["predicted"] == line["affect"] for line in lines)
    assert {line["model"] for line in lines} == {"01.padma", "%2E.%2Fx.padma"}


def test_a_damaged_model_costs_only_its_person(table, tmp_path, padma):
    padma("fit", table, "-o", tmp_path / "models", "--pooled")
    (tmp_path / "models/01.padma").write_bytes(b"damaged")
    output = padma("predict", tmp_path / "models", table, "-o", tmp_path / "out", status=1)
    assert "01.padma: damaged" in output
    assert [bool(line["predicted"]) for line in read_table(tmp_path / "out/segments.csv")] == [
        0
    ] * 9 + [1] * 9
    output = padma("predict", tmp_path / "models/01.padma", table, "-o", tmp_path / "out", status=2)
    assert "01.padma: damaged" in output


def test_new_people_need_the_pooled_model(table, tmp_path, padma):
    new = write_table(
        tmp_path / "new.csv", [{"path": "0-1.parquet", "subject": "07", "start": 1, "end": 2}]
    )
    arguments = "predict", tmp_path / "models", new, "-o", tmp_path / "out"
    assert "no model for subject 07" in padma(*arguments, status=2)
    padma("fit", table, "-o", tmp_path / "models", "--pooled")
    assert "pooled.padma was used" in padma(*arguments)
    assert pd.read_csv(tmp_path / "out/0-1.parquet.frames.csv")["frame"].tolist() == list(
        range(30, 60)
    )


def test_a_folder_of_tracks_and_why_some_get_no_label(table, tmp_path, padma):
    for name, value in (("far", 99.0), ("nobody", np.nan)):
        save_track(tmp_path / f"tracks/{name}.parquet", np.full((9, 20), value))
    pg.Padma("amil", min_support=999).fit([np.zeros((9, 20)), np.ones((9, 20))], "ab").save(
        tmp_path / "m"
    )
    output = padma("predict", tmp_path / "m", tmp_path / "tracks", "-o", tmp_path / "out")
    assert "no prediction (no known gesture)" in output and "no prediction (no face)" in output
    assert "model first" in padma(
        "predict", table, tmp_path / "m", "-o", tmp_path / "out", status=2
    )


def test_a_model_refuses_another_landmarkers_tracks(table, tmp_path, padma):
    save_track(tmp_path / "fan.parquet", np.ones((9, 20)), landmarker="fan")
    arguments = tmp_path / "models/01.padma", tmp_path / "fan.parquet", "-o", tmp_path / "out"
    assert "these are from fan" in padma("predict", *arguments, status=2)


def test_a_face_at_rest_makes_no_episode_though_the_model_never_saw_one(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for n in range(12):
        save_track(tmp_path / f"{n}.parquet", expression(n % 3, rng, 60, 1))
        rows.append({"path": f"{n}.parquet", "subject": "a", "affect": f"affect {n % 3}"})
    model = pg.fit(write_table(tmp_path / "study.csv", rows), tmp_path).models["a"]
    parts = expression(1, rng, 90, 1), expression(0, rng, 120, 0)
    paths = [tmp_path / "shown.parquet", tmp_path / "rest.parquet"]
    for path, part in zip(paths, parts, strict=True):
        save_track(path, part)
    result = pg.predict(model, paths, tmp_path / "out")
    assert result.episodes.affect.tolist() == ["affect 1"]
    assert result.segments.filter(like="share_affect").sum(axis=1).tolist() == pytest.approx([1, 0])
