"""`padma au`, on the portraits and on synthetic tracks."""

import json
import shutil

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.unit_study import trials
from tests.support.coded import coded_study
from tests.support.studies import read_table, write_table


@pytest.fixture(scope="module")
def portraits(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portraits")
    assert not pg.extract_all(data / "portraits/units.csv", folder, sift=True).errors
    rows = read_table(data / "portraits/units.csv")
    return [row | {"path": data / "portraits" / row["path"]} for row in rows], folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return coded_study(tmp_path_factory.mktemp("coded"), subjects=6, frames=40, sift=True)


@pytest.mark.parametrize("features", ["sift", "shape"])
def test_the_smile_is_detected_and_shuffled_labels_are_not(padma, portraits, tmp_path, features):
    rows, tracks = portraits
    shuffled = np.random.default_rng(0).permutation([row["AU12"] for row in rows])
    rows = [row | {"AU99": code} for row, code in zip(rows, shuffled, strict=True)]
    table = write_table(tmp_path / "units.csv", rows)
    shown = padma(
        "au", "evaluate", table, "-o", tmp_path, "--features", features, "--tracks", tracks
    )
    figures = json.loads((tmp_path / "metrics.json").read_text())
    assert figures["auc"]["AU12"] >= 0.9 and figures["mcc"]["AU12"] > 0.6 and "AUC" in shown
    assert abs(figures["auc"]["AU99"] - 0.5) < 0.15 and figures["base_rate"]["AU12"] == 0.5
    tested = [subject for fold in figures["folds"] for subject in fold["subjects"]]
    assert sorted(tested) == sorted({row["subject"] for row in rows})


@pytest.mark.parametrize("features", ["sift", "shape"])
def test_detectors_carry_to_new_people_and_to_video(padma, portraits, data, tmp_path, features):
    rows, tracks = portraits
    known, new = (
        write_table(tmp_path / f"{n}.csv", own) for n, own in enumerate((rows[:100], rows[100:]))
    )
    model = tmp_path / "smile.padma"
    padma("au", "fit", known, "-o", model, "--features", features, "--tracks", tracks)
    result = pg.au.predict(model, new, tmp_path / "new", tracks=tracks)
    said = [
        row["AU12"] == int(given["AU12"])
        for row, given in zip(result.rows.to_dict("records"), rows[100:], strict=True)
    ]
    assert np.mean(said) >= 0.9
    clips = [data / "clips/expressive.mp4", data / "clips/no_face.mp4"]
    padma("au", "predict", model, *clips, "-o", tmp_path)
    frames = read_table(tmp_path / "expressive.mp4.units.csv")
    sad, smiling = (float(frames[n]["score_AU12"]) for n in (10, -40))
    assert len(frames) == 472 and smiling > max(sad, 0)
    seen = [row for row in frames if not row["flaw"]]  # a hand covers the mouth for a while
    assert len(seen) > 250
    assert all((float(row["score_AU12"]) > 0) == (row["AU12"] == "1") for row in seen)
    assert {row["AU12"] for row in read_table(tmp_path / "no_face.mp4.units.csv")} == {""}
    assert "padma au predict" in padma("predict", model, *clips, "-o", tmp_path, status=2)


def test_no_person_or_copy_of_their_video_is_on_both_sides(small, tmp_path, monkeypatch):
    """Each person's codes for one unit are their number, in a form that the spy can read."""
    rows = [row | {"path": small.parent / row["path"]} for row in read_table(small)]
    rows = [
        {"path": r["path"], "subject": r["subject"], f"AU{n + 1}": n % 2}
        for n, r in enumerate(rows)
    ]
    track = pg.Track.load(rows[0]["path"])  # the first gives way to a seventh in one recording
    track.landmarks[20] = track.features[20] = np.nan
    track.save(shared := tmp_path / "shared.parquet")
    rows[0] |= {"path": shared, "end": 0.6}
    rows.append(rows[0] | {"subject": "twin", "start": 0.8, "end": ""})
    rows = [row | {"AU20": n % 2} for n, row in enumerate(rows)]
    seen, real = [], trials.trial

    def spy(*parts):
        seen.append([set(np.nonzero(~np.isnan(part.codes[:, :6]))[1]) for part in parts[:3]])
        return real(*parts)

    monkeypatch.setattr(trials, "trial", spy)
    result = pg.au.evaluate(write_table(tmp_path / "t.csv", rows), tmp_path, features="shape")
    assert len(seen) == 6 and any("6 folds" in text for text in result.warnings)
    assert all(sorted(n for part in parts for n in part) == list(range(6)) for parts in seen)


def test_the_whole_grid_recovers_what_was_planted_and_resumes(padma, tmp_path, monkeypatch):
    table, out = coded_study(tmp_path, subjects=80, frames=64), tmp_path / "out"
    command = "au", "scaling", table, "-o", out, "--features", "shape", "--frames", "8,16,32,64"
    real, calls = trials.trial, []

    def dying(*parts):
        calls.append(len(parts[0].codes))
        if len(calls) == 50:
            raise KeyboardInterrupt
        return real(*parts)

    monkeypatch.setattr(trials, "trial", dying)
    padma(*command, status=130)
    shown = padma(*command)
    assert len(calls) == 161 and {min(calls), max(calls)} == {8 * 8, 64 * 64}
    assert "AU1: more people helped" in shown and "AU2: more people had no effect" in shown
    assert "frames of each had no effect" in shown and "frames of each helped" not in shown
    assert "cannot tell whether more frames of each would help" in shown  # AU1 varies too much
    assert (
        len(read_table(out / "scaling.csv")) == 320 and len(read_table(out / "regression.csv")) == 4
    )
    assert "more people helped" in (out / "report.html").read_text() and list(out.glob("*.svg"))


def test_a_grid_that_cannot_be_filled_is_refused_with_the_largest_that_can(padma, small, tmp_path):
    command = "au", "scaling", small, "-o", tmp_path, "--features", "shape"
    assert "at most 4 can train" in padma(*command, status=2)
    refusal = padma(*command, "--subjects", "2,4", status=2)
    assert "largest is 4 × 40 (--subjects 1,2,4 --frames 5,10,20,40)" in refusal
    padma(*command, "--subjects", "2,4", "--frames", "40")


def test_devices_agree(small, tmp_path, device, monkeypatch):
    monkeypatch.setattr("padma_gpu.units.rows.free_memory", lambda device: 1 << 26)
    for features in ("sift", "shape"):
        result = pg.au.evaluate(small, tmp_path, features=features, device=device, folds=3)
        assert result.metrics["auc"]["AU2"] > 0.99


def test_sift_needs_pixels_or_its_file(padma, small, data, tmp_path):
    folder = shutil.copytree(small.parent, tmp_path / "copy")
    (folder / "0.sift.safetensors").unlink()
    rows = read_table(small)
    rows.append({"path": data / "peer-outputs/openface-714.csv", "subject": "x", "AU1": 1})
    shown = padma("au", "fit", write_table(folder / "table.csv", rows), "-o", tmp_path, status=1)
    assert "0.parquet: has no SIFT" in shown and "714.csv: has no pixels" in shown
    assert (tmp_path / "units.padma").exists()


def test_corrected_codes_and_other_commands_results_are_kept(padma, small, unbroken, tmp_path):
    out, track = shutil.copytree(unbroken, tmp_path / "out"), small.parent / "0.parquet"
    before = {name: (out / name).read_bytes() for name in ("metrics.json", "report.html")}
    padma("au", "evaluate", small, "-o", out, "--features", "shape", "--folds", 3)
    pg.au.scaling(small, out, features="shape", subjects=[2], frames=[9], folds=3)
    assert all((out / name.replace(".", ".1.")).read_bytes() == before[name] for name in before)
    pg.au.fit(small, out, features="shape")
    assert not any(pg.au.predict(out, track, out).warnings for _ in range(2))
    rows = read_table(codes := out / "0.parquet.units.csv")
    rows[3]["AU1"] = 1 - int(rows[3]["AU1"])
    edited = write_table(codes, rows).read_text()
    table = write_table(tmp_path / "back.csv", [{"path": track, "subject": "a", "labels": codes}])
    assert "would replace this input" in padma("au", "predict", out, table, "-o", out, status=2)
    assert "had been edited" in padma("au", "predict", out, track, "-o", out)
    assert codes.with_suffix(".1.csv").read_text() == edited


def test_a_subject_whose_zeros_were_stripped_stays_in_one_fold(small, tmp_path):
    rows = [
        {key: small.parent / row[key] for key in ("path", "labels")} for row in read_table(small)
    ]
    rows = [row | {"subject": name} for row, name in zip(rows, ["001", "1", *"2345"], strict=True)]
    result = pg.au.evaluate(write_table(tmp_path / "t.csv", rows), tmp_path, features="shape")
    assert ["001", "1"] in [fold["subjects"] for fold in result.metrics["folds"]]
