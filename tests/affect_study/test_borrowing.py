"""Personal models that borrow from other people, and pooled ones that adapt. Synthetic features."""

import numpy as np

import padma_gpu as pg
from tests.affect.test_doubt import NAMES, clips
from tests.support.studies import save_track, write_table


def people(folder, count=5):
    rng, rows, affects = np.random.default_rng(0), [], [0, 1, 2] * 4
    for person in range(count):
        for n, clip in enumerate(clips(rng, affects, rng.normal(0, 0.9, 20))):
            name = save_track(folder / f"{person}-{n}.parquet", clip)
            rows.append({"path": name, "subject": f"p{person}", "affect": NAMES[affects[n]]})
    return rows


def test_someone_with_two_labels_gets_the_others_affects_too(tmp_path):
    rows = people(tmp_path)
    models = pg.fit(write_table(tmp_path / "study.csv", rows[:2] + rows[12:]), tmp_path).models
    said = pg.predict(models["p0"], write_table(tmp_path / "new.csv", rows[2:12]), tmp_path / "new")
    assert (said.segments.predicted == said.segments.affect).mean() >= 0.8


def test_a_held_out_label_reaches_no_model_that_scores_it(tmp_path):
    rows, out = people(tmp_path), tmp_path / "out"
    before = pg.evaluate(write_table(tmp_path / "study.csv", rows), out)
    rows[0]["affect"] = "joy"
    after = pg.evaluate(write_table(tmp_path / "study.csv", rows), out)
    old, new = (
        result.segments.filter(like="probability_").to_numpy() for result in (before, after)
    )
    assert (old[0] == new[0]).all() and (old[12] != new[12]).any()
    assert before.metrics["borrowers"] == 5


def test_nobody_borrows_from_themselves_under_another_name(tmp_path, padma):
    rows = [row | {"subject": row["subject"].replace("p1", "P0")} for row in people(tmp_path, 4)]
    study = write_table(tmp_path / "study.csv", rows)
    assert "borrowed" in padma("run", study, "-o", tmp_path / "out")
    assert "borrowed" not in padma("run", study, "-o", tmp_path / "own", "--no-borrow")
    lent, alone = (pg.fit(study, tmp_path / o, borrow=o == "out").models for o in ("out", "own"))
    assert pg.Padma.load(lent["p0"]).model_.about["people"] == ["p0", "p2", "p3"]
    assert pg.Padma.load(alone["p0"]).model_.about["people"] == ["p0"]


def test_shards_give_the_models_of_one_run_and_a_lender_can_leave(tmp_path):
    study = write_table(tmp_path / "study.csv", rows := people(tmp_path, 4))
    whole = pg.fit(study, tmp_path / "whole").models
    parts = [pg.fit(study, tmp_path / "parts", shard=f"{n}/2").models for n in range(2)]
    assert [list(part) for part in parts] == [["p0", "p2"], ["p1", "p3"]]
    assert all(
        path.read_bytes() == whole[who].read_bytes() for who, path in (parts[0] | parts[1]).items()
    )
    left = pg.fit(write_table(study, rows[:36]), tmp_path / "whole").models
    assert pg.Padma.load(left["p0"]).model_.about["people"] == ["p0", "p1", "p2"]


def test_predict_adapts_as_evaluate_does_and_keeps_people_apart(tmp_path):
    rows = people(tmp_path)
    held_out = pg.evaluate(
        write_table(tmp_path / "all.csv", rows), tmp_path, protocol="independent"
    )
    model = pg.fit(write_table(tmp_path / "others.csv", rows[12:]), tmp_path, pooled=True).models[
        None
    ]
    said = pg.predict(model, tmp_path / "all.csv", tmp_path / "new").segments
    ours, theirs = (each.filter(like="probability_")[:12] for each in (said, held_out.segments))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    unnamed = pg.predict(model, [tmp_path / row["path"] for row in rows[:3]], tmp_path / "bare")
    plain = pg.Padma.load(model).predict_proba(
        [pg.Track.load(tmp_path / r["path"]) for r in rows[:3]]
    )
    np.testing.assert_allclose(unnamed.segments.filter(like="probability_"), plain, atol=1e-6)


def test_a_recording_of_rest_keeps_rest_from_being_indicative(tmp_path):
    rng, affects = np.random.default_rng(0), [0, 1] * 3
    faces = clips(rng, affects, takes=0.35) + clips(rng, [0] * 21, strength=0, takes=0.35)
    rows = [
        {"path": save_track(tmp_path / f"{n}.parquet", face), "subject": "a"}
        for n, face in enumerate(faces)
    ]
    labelled = [row | {"affect": "ab"[n % 2]} for n, row in enumerate(rows[:6])]
    flagged = []
    for baseline in ("", "yes"):
        study = write_table(tmp_path / "study.csv", [*labelled, rows[6] | {"baseline": baseline}])
        model = pg.Padma.load(pg.fit(study, tmp_path).models["a"])
        tracks = [pg.Track.load(tmp_path / row["path"]) for row in rows[7:]]
        flagged.append(np.mean([frames.indicative for frames in model.predict_frames(tracks)]))
    assert flagged[1] < 0.6 * flagged[0]


def test_a_few_labels_and_other_people_beat_either_alone(data, acted_tracks, tmp_path):
    study, options = data / "acted-emotions/study.csv", {"tracks": acted_tracks}
    pooled = pg.evaluate(study, tmp_path, protocol="independent", **options).metrics["accuracy"]
    both, alone = (
        pg.learning_curve(
            study, tmp_path, sizes=[6], repeats=4, borrow=borrow, **options
        ).points.accuracy[0]
        for borrow in (True, False)
    )
    assert both > max(alone, pooled) + 0.02 and pooled > 0.55
