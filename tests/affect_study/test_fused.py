"""The fused method on real faces, and a study that grows."""

import shutil

import numpy as np
import pytest
from scipy.stats import spearmanr

import padma_gpu as pg
from padma_gpu.files.labels import frames_of
from tests.files.test_other_tools import openface, save
from tests.support.spliced import retake, spliced_study
from tests.support.studies import feature_rows, read_table, save_track, write_table


@pytest.fixture(scope="module")
def acted(data):
    return data / "acted-emotions/study.csv"


def test_acted_emotions_and_shuffled_labels(acted, acted_tracks, tmp_path):
    result = pg.evaluate(acted, tmp_path, tracks=acted_tracks)
    assert result.metrics["method"] == "fused" and result.metrics["accuracy"] >= 0.84
    assert result.metrics["sparse_share"] < 0.05
    sure = [row[f"probability_{row['predicted']}"] for row in result.segments.to_dict("records")]
    assert np.mean(sure) == pytest.approx(result.metrics["accuracy"], abs=0.12)
    rows = [row | {"path": acted.parent / row["path"]} for row in read_table(acted)]
    labels = np.random.default_rng(0).permutation([row["affect"] for row in rows])
    rows = [
        row | {"path": acted_tracks / "videos" / f"{row['path'].name}.parquet", "affect": label}
        for row, label in zip(rows, labels, strict=True)
    ]
    assert pg.evaluate(write_table(tmp_path / "s.csv", rows), tmp_path).metrics["accuracy"] < 0.27


@pytest.mark.parametrize("neutral", [False, True])
def test_spliced_sparse_recordings(acted, acted_tracks, tmp_path, neutral):
    subjects = sorted({row["subject"] for row in read_table(acted)})[::2]
    study = spliced_study(acted, acted_tracks, tmp_path, neutral=neutral, subjects=subjects)
    ours, amil = (
        pg.evaluate(study, tmp_path / "out", method="fused,amil").metrics["methods"].values()
    )
    assert ours["accuracy"] >= amil["accuracy"] + 0.1 and ours["sparse_share"] == 1
    for key in ("balanced_accuracy", "balanced_accuracy_with_rest"):
        assert ours["frames"][key] >= amil["frames"][key] + 0.1


def test_light_and_framing_do_not_decide(acted, acted_tracks, tmp_path):
    rows = [row for row in read_table(acted) if row["subject"] == read_table(acted)[-1]["subject"]]
    tracks = [pg.Track.load(acted_tracks / f"{row['path']}.parquet") for row in rows]
    affects, rng = [row["affect"] for row in rows], np.random.default_rng(0)
    model = pg.Padma("fused").fit(tracks[:18], affects[:18])
    changed = [
        retake(acted.parent / r["path"], tmp_path / f"{n}.mp4", rng)
        for n, r in enumerate(rows[18:])
    ]
    assert model.score(changed, affects[18:]) >= model.score(tracks[18:], affects[18:]) - 0.17
    assert model.score(changed, affects[18:]) >= 0.8


def test_intensity_and_moments_follow_what_was_planted(padma, tmp_path):
    study = pg.make_synthetic_study(tmp_path, subjects=1, segments=9, frames=240, expressive=0.4)
    rows = read_table(study)
    known, new = (
        write_table(tmp_path / f"{n}.csv", own) for n, own in enumerate((rows[:6], rows[6:]))
    )
    padma("fit", known, "-o", tmp_path / "out")
    result = pg.predict(tmp_path / "out", new, tmp_path / "new")
    planted, measured = [], []
    for row, said in zip(rows[6:], result.segments.to_dict("records"), strict=True):
        frames = read_table(tmp_path / "new" / f"{row['path']}.frames.csv")
        times, truth = np.arange(240) / 30, tmp_path / row["truth"]
        strength = np.zeros(240)
        for label, line in zip(pg.read_labels(truth), read_table(truth), strict=True):
            strength[frames_of(label, times)] = float(line["strength"])
        planted += list(strength)
        measured += [float(frame["intensity"]) for frame in frames]
        assert said["predicted"] == row["affect"] and said[f"probability_{row['affect']}"] > 0.6
        assert said[f"share_{row['affect']}"] == pytest.approx(0.4, abs=0.07)
        moments = [
            each for each in result.moments.to_dict("records") if each["path"] == row["path"]
        ]
        assert all(strength[round(each["peak"] * 30)] for each in moments[:2])
        reviewed = pg.read_labels(tmp_path / "new" / f"{row['path']}.eaf")
        episodes = result.episodes.loc[result.episodes.path == row["path"], ["start", "end"]]
        np.testing.assert_allclose([label[:2] for label in reviewed], episodes, atol=1e-3)
    assert spearmanr(planted, measured)[0] >= 0.8
    assert "mouth" in result.moments.gesture[0] or "lip" in result.moments.gesture[0]


def test_a_study_grows_without_its_old_videos(padma, synthetic, unbroken, tmp_path):
    folder, out = shutil.copytree(synthetic.parent, tmp_path / "study"), tmp_path / "out"
    rows = read_table(synthetic)
    study = write_table(folder / "study.csv", rows[:-2])
    pg.run(study, out)
    before = {path.name: path.stat().st_mtime_ns for path in out.glob("*.padma")}
    for row in rows[:-2]:
        (folder / row["path"]).unlink()
    write_table(study, rows[:-2] + [row | {"affect": "awe"} for row in rows[-2:]])
    result = pg.run(study, out)
    assert result.inputs.reused.tolist() == [True] * 10 + [False] * 2 and not result.errors
    changed = [name for name, time in before.items() if (out / name).stat().st_mtime_ns != time]
    assert changed == ["synthetic-02.padma"] and "awe" in pg.Padma.load(out / changed[0]).classes_
    # Sent on with no videos at all, the table and the tracks still give the same models.
    (sent := tmp_path / "sent").mkdir()
    padma("fit", shutil.copy(synthetic, sent), "-o", sent, "--tracks", out / "tracks")
    for name in before:
        assert (sent / name).read_bytes() == (unbroken / name).read_bytes()
    # But a file that is missing from a folder that exists is not answered by a namesake's track.
    (sent / "videos").mkdir()
    assert "no such file" in padma(
        "fit", sent / "study.csv", "-o", sent, "--tracks", out / "tracks", status=2
    )


def test_a_track_without_appearance_is_made_again_or_else_named(synthetic, tmp_path):
    folder = shutil.copytree(synthetic.parent, tmp_path / "study")
    rows = [row for n, row in enumerate(read_table(synthetic)) if n % 6 < 2]
    study = write_table(folder / "study.csv", rows)
    pg.fit(study, tmp_path, method="amil")
    assert not list(tmp_path.rglob("*.safetensors"))
    (folder / rows[0]["path"]).unlink()
    result = pg.fit(study, tmp_path)
    assert result.inputs.reused.tolist() == [True, False, False, False]
    assert any(
        "geometry alone is used for subject synthetic-01," in text for text in result.warnings
    )
    assert [pg.Padma.load(path).model_.textured for path in result.models.values()] == [False, True]
    bare = tmp_path / "tracks" / f"{rows[0]['path']}.parquet"
    with pytest.raises(pg.PadmaError, match="needs the face's appearance"):
        pg.predict(result.models["synthetic-02"], bare, tmp_path / "new")


def test_other_tools_files_with_no_measures_use_geometry_and_say_so(padma, plain, tmp_path):
    table = openface(plain).assign(timestamp=plain.frame / 10)
    row = {"path": save(table, tmp_path / "a.csv"), "subject": "a"}
    rows = [row | {"affect": "ab"[n % 2], "start": n, "end": n + 1} for n in range(4)]
    shown = padma("run", write_table(tmp_path / "study.csv", rows), "-o", tmp_path / "out")
    assert "geometry alone" in shown and "has no pixels" in shown


def test_fused_is_the_default_everywhere_and_refuses_amils_settings(padma, tmp_path):
    study = write_table(tmp_path / "study.csv", feature_rows(tmp_path, subjects=["a"]))
    assert pg.Padma().method == pg.evaluate(study, tmp_path).metrics["method"] == "fused"
    assert set(pg.learning_curve(study, tmp_path, sizes=[6], repeats=1).points.method) == {"fused"}
    assert 'method="amil"' in padma("run", study, "-o", tmp_path, "--kmeans", "builtin", status=2)
    for call in (
        lambda: pg.evaluate(study, tmp_path, n_clusters=500),
        lambda: pg.fit(study, tmp_path, method="vmil", merge=False),
        lambda: pg.Padma(n_init=10).fit([np.zeros((9, 20)), np.ones((9, 20))], "ab"),
    ):
        with pytest.raises(pg.PadmaError, match='method="amil"'):
            call()
    both = pg.evaluate(study, tmp_path, method="fused,amil", n_clusters=20).metrics
    assert (both["method"], both["settings"]["n_clusters"]) == ("fused", 20)


def test_an_edited_elan_file_is_kept(unbroken, clip, tmp_path):
    given = unbroken / "synthetic-01.padma", clip, tmp_path
    assert not pg.predict(*given).warnings and not pg.predict(*given).warnings
    path = tmp_path / f"{clip.name}.eaf"
    path.write_text(edited := path.read_text().replace("happiness", "glee"))
    assert "had been edited" in pg.predict(*given).warnings[0]
    assert path.with_suffix(".1.eaf").read_text() == edited


def test_suggestions_begin_with_the_doubtful_and_skip_the_labelled(padma, tmp_path):
    rng = np.random.default_rng(0)

    def clip(lean):
        return rng.normal(0, 1, (60, 20)) + np.repeat([4 * lean, 4 - 4 * lean], 10)

    rows = [
        {"path": save_track(tmp_path / f"{n}.parquet", clip(n % 2)), "affect": "ab"[n % 2]}
        for n in range(8)
    ]
    parts = [clip(0.5), clip(0), clip(0.5), clip(1), clip(1) * np.nan]
    long = save_track(tmp_path / "long.parquet", np.concatenate(parts))
    pg.fit(write_table(tmp_path / "s.csv", [row | {"subject": "x"} for row in rows]), tmp_path)
    rows += [{"path": long, "affect": "a", "end": 2}, {"path": long, "affect": ""}]
    study = write_table(tmp_path / "s.csv", [row | {"subject": "x"} for row in rows])
    padma("suggest", tmp_path, study, "-o", tmp_path / "next", "--seconds", "2")
    lines = read_table(path := tmp_path / "next/suggestions.csv")
    assert (lines[0]["start"], lines[0]["end"]) == ("4", "6") and len(lines) == 3
    assert float(lines[0]["doubt"]) > 3 * float(lines[1]["doubt"])
    write_table(path, [line | {"affect": "ab"[n % 2]} for n, line in enumerate(lines)])
    assert not pg.fit(shutil.copy(path, tmp_path), tmp_path / "more").errors
    assert "had been edited" in padma("suggest", tmp_path, study, "-o", tmp_path / "next")


def test_a_video_finds_its_studys_track_and_a_mistyped_one_finds_none(unbroken, clip, tmp_path):
    model, tracks = unbroken / "synthetic-01.padma", unbroken / "tracks"
    assert pg.predict(model, clip, tmp_path, tracks=tracks).inputs.reused[0]
    pg.predict(model, clip, tmp_path)
    with pytest.raises(pg.PadmaError, match="no such file"):
        pg.predict(model, tmp_path / "typo" / clip.name, tmp_path)


def test_columns_that_look_mistyped_are_named(tmp_path):
    rows = [row | {"strat": 0, "Stop (s)": 1, "note": ""} for row in feature_rows(tmp_path, "a")]
    warnings = pg.fit(write_table(tmp_path / "study.csv", rows), tmp_path).warnings
    assert [text.split()[-1] for text in warnings if "passes through" in text] == ["start?", "end?"]
