import json
import shutil

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.affect import folds
from padma_gpu.errors import InputError
from padma_gpu.files.model import model_bytes
from tests.support.studies import expression, feature_rows, read_table, save_track, write_table


def evaluate(folder, rows, **options):
    options = {"method": "amil", **options}
    options |= {"n_init": 2} if "amil" in options["method"] else {}
    return pg.evaluate(write_table(folder / "study.csv", rows), folder / "out", **options)


def test_the_files_and_their_figures(tmp_path):
    rows = [row | {"Note": "=1+1", "fold": "mine"} for row in feature_rows(tmp_path)]
    rows[4]["affect"] = ""
    save_track(tmp_path / rows[9]["path"], np.full((50, 20), np.nan))
    result = evaluate(tmp_path, rows, method="amil,vmil")
    lines = read_table(tmp_path / "out/segments.csv")
    assert list(lines[0])[:6] == ["path", "subject", "start", "end", "affect", "predicted"]
    assert (lines[0]["subject"], lines[0]["Note"], lines[0]["study_fold"]) == (
        "01",
        "'=1+1",
        "mine",
    )
    assert (lines[4]["affect"], lines[4]["predicted"], lines[9]["predicted"]) == ("", "glad", "")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics == result.metrics and not result.errors
    assert (metrics["n"], metrics["unpredicted"], metrics["chance"]) == (17, 1, 6 / 17)
    assert metrics["accuracy"] == 16 / 17 and metrics["per_subject"]["01"]["accuracy"] == 1
    for method, figures in metrics["methods"].items():
        right = [line[f"predicted_{method}"] == line["affect"] for line in lines if line["affect"]]
        assert figures["accuracy"] == np.mean(right)
    tidy = read_table(tmp_path / "out/metrics.csv")
    assert len({tuple(row.values())[:-1] for row in tidy}) == len(tidy)
    assert sum(int(row["count"]) for row in read_table(tmp_path / "out/confusion.csv")) == 2 * 17


@pytest.mark.parametrize("protocol", ["dependent", "independent"])
@pytest.mark.parametrize("method", ["fused", "amil", "vmil", "smil"])
def test_a_held_out_segment_cannot_change_its_folds_model(tmp_path, monkeypatch, method, protocol):
    fit_models, files = folds.fit_models, []

    def spy(*arguments):
        for model in (models := fit_models(*arguments)):
            files[-1].append(model_bytes(model))
        return models

    monkeypatch.setattr(folds, "fit_models", spy)
    rows = feature_rows(tmp_path, each=2)
    for changed in (False, True):
        if changed:  # other frames, rate, length and range, and an affect that nobody else has
            save_track(
                tmp_path / rows[0]["path"],
                np.random.default_rng(1).normal(0, 99, (900, 20)),
                fps=240,
            )
            rows[0]["affect"] = "aghast"
        files.append([])
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        evaluate(tmp_path, rows, method=method, protocol=protocol)
    assert files[0][0] == files[1][0]
    assert files[0][1] != files[1][1]  # where it trains, it does count


def test_people_who_differ_are_not_learned_from_each_other(tmp_path):
    metrics = evaluate(tmp_path, feature_rows(tmp_path), protocol="independent").metrics
    assert metrics["accuracy"] == 0 and metrics["folds"] == 2 and metrics["drift_baseline"] is None


@pytest.mark.parametrize("count", [None, 2, 99])
def test_a_group_is_held_out_whole(tmp_path, count):
    rows = [row | {"group": "abc"[n // 3 % 3]} for n, row in enumerate(feature_rows(tmp_path))]
    lines = evaluate(tmp_path, rows, folds=count).segments.to_dict("records")
    assert len({(line["subject"], line["group"], line["fold"]) for line in lines}) == 6
    assert len({line["fold"] for line in lines}) == (4 if count == 2 else 6)


def test_people_in_one_group_are_held_out_together(tmp_path):
    rows = feature_rows(tmp_path, subjects="abcd", each=1)
    pairs = [row | {"group": row["subject"] in "ab"} for row in rows]
    sessions = [row | {"group": n % 3} for n, row in enumerate(rows)]
    assert evaluate(tmp_path, pairs, protocol="independent").metrics["folds"] == 2
    assert evaluate(tmp_path, sessions, protocol="independent").metrics["folds"] == 4


def test_copies_of_a_video_are_held_out_together(tmp_path, synthetic):
    rows = [
        row | {"path": synthetic.parent / row["path"], "truth": ""}
        for row in read_table(synthetic)[:6]
    ]
    rows.append(rows[0] | {"path": shutil.copy(rows[0]["path"], tmp_path / "copy.mp4")})
    result = evaluate(tmp_path, rows)
    assert result.segments.fold[0] == result.segments.fold[6] and "is a copy" in result.warnings[0]


@pytest.mark.parametrize("one_recording", [True, False])
def test_drift_with_no_affect_in_it_does_not_beat_the_baseline(tmp_path, one_recording):
    rng = np.random.default_rng(0)
    walk = rng.normal(0, 0.1, (24 * 150, 20)).cumsum(0) + rng.normal(0, 0.3, (24 * 150, 20))
    rows = [{"subject": "01", "affect": "abcd"[n // 6]} for n in range(24)]
    for n, row in enumerate(rows):
        if one_recording:
            row.update(path=save_track(tmp_path / "a.parquet", walk), start=5 * n, end=5 * n + 5)
        else:
            row.update(path=save_track(tmp_path / f"{n}.parquet", walk[150 * n : 150 * n + 150]))
    result = evaluate(tmp_path, list(rng.permutation(rows)) if one_recording else rows)
    assert result.metrics["accuracy"] > 2 * result.metrics["chance"]
    baseline = result.metrics["drift_baseline"]
    assert not baseline["beaten"] and baseline["accuracy"] >= 21 / 24
    assert baseline["order"] == ("time" if one_recording else "table")
    assert "does not beat the drift baseline" in result.warnings[0]


def test_frame_truth_and_two_classes(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for n in range(8):
        features = np.concatenate([expression(5, rng, 60, 0), expression(n % 2, rng, 90, 1)])
        (tmp_path / f"{n}.csv").write_text(f"start;end;affect\n0;1;Neutral\n2;5;{'AB'[n % 2]}\n")
        name = save_track(tmp_path / f"{n}.parquet", features)
        rows.append(
            {"path": name, "subject": "s", "affect": "ab"[n % 2], "truth": f"{n}.csv", "start": 0.5}
        )
    rows[7]["truth"] = "lost.csv"
    result = evaluate(tmp_path, rows)
    frames = result.metrics["frames"]
    assert frames["confusion"]["affects"] == ["a", "b", "Neutral"] and frames["n"] == 7 * (15 + 90)
    assert frames["accuracy_on_reported_affects"] > 0.95
    assert frames["accuracy"] == pytest.approx(frames["accuracy_on_reported_affects"] * 90 / 105)
    assert result.metrics["accuracy_at_eer"] == 1 and "lost.csv" in result.errors[0]


def test_one_persons_trouble_costs_no_other(tmp_path, padma):
    rows = feature_rows(tmp_path, subjects=("fine", "<script>flat"))
    rows = [row | {"affect": "calm"} if "flat" in row["subject"] else row for row in rows]
    rows += [rows[0] | {"path": "gone.mp4"}, rows[0] | {"affect": "", "start": 9, "end": 12}]
    output = padma(
        "run", write_table(tmp_path / "study.csv", rows), "-o", tmp_path / "out", status=1
    )
    assert output.count("subject <script>flat has only one affect (calm)") == 1
    assert "row 20: " in output and "row 21: the segment runs past the end" in output
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert (metrics["n"], metrics["accuracy"], metrics["skipped"]) == (9, 1, 10)
    assert [path.name for path in (tmp_path / "out").glob("*.padma")] == ["fine.padma"]
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;flat" in page and "<script" not in page and "http" not in page


def test_people_with_different_habits_raise_the_chance_to_beat(tmp_path):
    rows = feature_rows(tmp_path)
    for n, row in enumerate(rows):
        row["affect"] = "ab"[(n % 9 < 7) == (row["subject"] == "01")]
    result = evaluate(tmp_path, rows)
    assert (result.metrics["chance"], result.metrics["personal_chance"]) == (0.5, 14 / 18)
    assert "not clearly above chance" in result.warnings[-1]


def test_likely_typos_and_old_models_are_pointed_out(tmp_path, padma):
    rows = feature_rows(tmp_path, subjects=("Ana", "ana", "old"))
    padma("fit", write_table(tmp_path / "s.csv", rows), "-o", tmp_path / "out")
    rows[0]["affect"] = "clam"
    output = padma("run", write_table(tmp_path / "s.csv", rows[:18]), "-o", tmp_path / "out")
    assert (
        "clam (subject Ana)" in output
        and "Ana and ana" in output
        and "old.padma was trained on someone who is not in" in output
    )


def test_other_tables_in_the_output_folder_are_kept(tmp_path, padma):
    table = write_table(tmp_path / "study.csv", feature_rows(tmp_path))
    (tmp_path / "inputs.csv").write_text("my,list")
    for _ in range(2):
        padma("run", table, "-o", tmp_path)
    evaluated = (tmp_path / "segments.csv").read_bytes()
    assert "/segments.1.csv" in padma("predict", tmp_path, table, "-o", tmp_path)
    assert (tmp_path / "segments.1.csv").read_bytes() == evaluated
    assert [path.read_text() for path in tmp_path.glob("*s.?.csv") if "inputs" in path.name] == [
        "my,list"
    ]


def test_no_input_is_overwritten(tmp_path):
    table = write_table(tmp_path / "segments.csv", feature_rows(tmp_path))
    before = table.read_bytes()
    with pytest.raises(InputError, match="would replace this input"):
        pg.evaluate(table, tmp_path)
    assert table.read_bytes() == before


def test_adaptive_against_fixed_clusters(tmp_path, padma):
    table = write_table(tmp_path / "study.csv", feature_rows(tmp_path))
    padma("experiment", "clusters", table, "-o", tmp_path, "--clusters", "1,40", "--folds", 3)
    adaptive, one, forty = json.loads((tmp_path / "clusters.json").read_text())
    assert (adaptive["clustering"], one["labels"], forty["labels"]) == ("adaptive", 1, 40)
    assert one["accuracy"] == one["chance"] and forty["accuracy"] == adaptive["accuracy"] == 1
    assert {row["k"] for row in read_table(tmp_path / "clusters.csv")} == {"500", "1", "40"}


def test_learning_curves(tmp_path, padma):
    table = write_table(tmp_path / "study.csv", feature_rows(tmp_path, subjects="abcd"))

    def curve(**options):
        result = pg.learning_curve(table, tmp_path, method="amil", n_init=1, repeats=2, **options)
        (points,) = result.metrics.values()
        assert result.points.accuracy.tolist() == [point["accuracy"] for point in points]
        return {point["size"]: (point["n"], point["accuracy"]) for point in points}

    assert curve(sizes=[2, 3, 8]) == {2: (56, pytest.approx(4 / 7)), 3: (48, 1), 8: (8, 1)}
    assert curve(affect="Sad") == {1: (16, 1), 2: (8, 1)}
    assert {size: n for size, (n, _) in curve(over="subjects").items()} == {1: 54, 2: 36, 3: 18}
    assert "size 9" in padma(
        "experiment", "curve", table, "-o", tmp_path, "--sizes", "3,9", status=1
    )


def test_the_acted_emotions(data, acted_tracks, tmp_path):
    study = data / "acted-emotions/study.csv"
    own, others = (
        pg.evaluate(study, tmp_path, protocol=protocol, tracks=acted_tracks).metrics["accuracy"]
        for protocol in ("dependent", "independent")
    )
    assert own >= 0.58 and own - others >= 0.15
    rows = [row | {"path": acted_tracks / f"{row['path']}.parquet"} for row in read_table(study)]
    for subject in {row["subject"] for row in rows}:
        theirs = [row for row in rows if row["subject"] == subject]
        labels = np.random.default_rng(int(subject)).permutation([row["affect"] for row in theirs])
        for row, label in zip(theirs, labels, strict=True):
            row["affect"] = label
    shuffled = evaluate(tmp_path, rows)
    assert (
        shuffled.metrics["accuracy"] < 0.25 and "not clearly above chance" in shuffled.warnings[-1]
    )
