"""What the report is made from."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import padma_gpu as pg
from padma_gpu.features.alignment import TEMPLATE
from padma_gpu.report import charts, faces, page, style, timelines
from padma_gpu.report.contents import NO_FACE, NOTHING, TALLEST, Contents
from padma_gpu.report.scaling import scaling_page
from tests.report.support import AFFECTS, SUBJECTS, face_study, scaling_study
from tests.support.studies import feature_rows, write_table
from tests.support.videos import pictures_of

QUICK = {"n_clusters": 12, "n_init": 1}


def write_report(folder, contents):
    (folder / "report.html").write_bytes(page.evaluation_page(contents, folder))


def test_timelines_agree_with_the_tables_and_the_tracks(evaluated, out):
    contents = Contents.load(out)
    rows = {
        row["row"]: row
        for row in evaluated.segments.fillna({"predicted": ""}).to_dict("records")
        if row["predicted"]
    }
    assert {each.row: each.predicted[0] for each in contents.segments} == {
        n: row["predicted"] for n, row in rows.items()
    }
    *labelled, blank = contents.segments
    assert (blank.right, blank.start, blank.end) == (None, 1, pytest.approx(2.5))
    assert np.mean([each.right for each in labelled]) == evaluated.metrics["accuracy"]
    for each in labelled:
        shown = each.steps["affect"]
        assert np.flatnonzero(shown == NO_FACE).tolist() == list(range(9))
        assert contents.affects[shown[45]] == each.reported[0]
    assert contents.subjects["=SUM(1)"] == {"frames": 810, "faces": 729, "turned": 0, "flaws": {}}


def test_gestures_are_upright_and_peak_where_the_jaw_drops(out):
    strips = Contents.load(out).strips
    assert {(s.subject, s.affect) for s in strips} == {(s, a) for s in SUBJECTS for a in AFFECTS}
    for strip in strips:
        assert strip.times == sorted(set(strip.times)) and 1 <= strip.times[strip.peak] < 2
        assert strip.usual == pytest.approx(TEMPLATE[:, :2], abs=2e-3) and not strip.photos
        drops = strip.faces[:, 8, 1] - strip.usual[8, 1]
        assert drops[[0, strip.peak, -1]] == pytest.approx([0, 0.2, 0], abs=2e-3)


def test_a_brief_expression_survives_in_two_hours():
    frames = 216_000
    shown, strength = np.full(frames, NOTHING), np.zeros(frames)
    shown[100_000:100_010], strength[100_000:100_010], shown[-21_600:] = 1, 1, NO_FACE
    edges = 5 + np.arange(frames + 1) / 30
    steps = timelines.condense(edges, shown, strength, shown == 1, shown, timelines.resolution(1))
    (seen,) = steps[steps["affect"] == 1]
    assert len(steps) == 480 and steps["end"][-1] == 7200
    assert (seen["height"], seen["flag"], seen["truth"]) == (TALLEST, True, 1)
    assert 0 < seen["end"] - 100_000 / 30 <= 15 and (steps["affect"] == NO_FACE).sum() == 48


def test_a_photograph_is_a_strip_of_one_face():
    assert faces.choose_frames(np.zeros(1), np.ones(1, bool), np.ones(1), 0, 1, 0).tolist() == [0]


def test_very_many_affects_leave_the_commonest_in_the_matrix():
    counts = np.ones((50, 51), int) + np.eye(50, 51, dtype=int) * np.arange(50)[:, None]
    affects = [f"a{n}" for n in range(50)]
    matrix = charts.confusion({"confusion": {"affects": affects, "counts": counts.tolist()}})
    assert matrix.columns == [*affects[10:], "(another)", "(no prediction)"]
    assert matrix.counts.sum(1).tolist() == counts.sum(1)[10:].tolist()


def test_times_and_long_names():
    assert list(map(style.clock, (4.24, 59.97, 65, 7200))) == [
        "4.2 s",
        "1:00.0",
        "1:05.0",
        "2:00:00",
    ]
    assert style.short("a\0b" + "c" * 50 + "end", 9) == "a bc…cend"


def test_equal_results_give_equal_bytes_and_name_no_folder(awkward, tmp_path):
    for name in "ab":
        pg.evaluate(awkward, tmp_path / name, folds=2)
    for name in ("report.html", "report.data"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    text = (tmp_path / "a/report.html").read_text()
    assert "gone.mp4: no such file" in text and str(awkward.parent) not in text
    write_report(tmp_path, Contents.load(tmp_path / "a"))
    assert (tmp_path / "report.html").read_text() == text


@pytest.mark.parametrize("method", ["amil", "vmil", "smil"])
def test_every_method_has_timelines_and_gestures(method, tmp_path):
    study = face_study(tmp_path, ["01"], ["glad", "sad"])
    result = pg.evaluate(
        study, tmp_path, method=method, folds=3, **(QUICK if method == "amil" else {})
    )
    contents = Contents.load(tmp_path)
    right = {
        row["affect"]
        for row in result.segments.to_dict("records")
        if row["affect"] == row["predicted"]
    }
    assert right and {strip.affect for strip in contents.strips} == right
    assert all((each.steps["affect"] >= 0).any() for each in contents.segments)


def test_the_independent_protocol_says_so_and_its_doubts_come_first(tmp_path):
    rows = [*feature_rows(tmp_path), {"path": "gone.mp4", "subject": "01", "affect": "sad"}]
    pg.evaluate(write_table(tmp_path / "study.csv", rows), tmp_path, protocol="independent")
    text = (tmp_path / "report.html").read_text()
    assert "a model of other people" in text and "drift" not in text
    assert text.index("not clearly above chance") < text.index("gone.mp4")


def test_tracks_with_no_landmarks_or_video_still_give_a_report(tmp_path):
    pg.evaluate(write_table(tmp_path / "study.csv", feature_rows(tmp_path)), tmp_path, photos=True)
    assert "gesture to draw for calm, glad, sad" in (tmp_path / "report.html").read_text()


def test_photographs_come_on_request_and_go_again(tmp_path):
    study = pg.make_synthetic_study(tmp_path, subjects=1, affects=2, segments=4, frames=36)
    out = tmp_path / "out"
    pg.evaluate(study, out, photos=True)
    strip = Contents.load(out).strips[0]
    assert len(strip.photos) == len(strip.faces) == 5
    assert (out / "report.html").read_text().count("data:image/jpeg") == 10
    truths = [set(each.steps["truth"].tolist()) for each in Contents.load(out).segments]
    assert truths == [{NOTHING, 0}, {NOTHING, 1}] * 2
    photo = np.asarray(Image.open(io.BytesIO(strip.photos[strip.peak])))
    frame = round(30 * strip.times[strip.peak])
    x, y, _ = pg.Track.load(out / f"tracks/{strip.name}.parquet").landmarks[frame, 30].astype(int)
    nose = pictures_of(tmp_path / strip.name)[frame][y - 8 : y + 8, x - 8 : x + 8]
    assert photo[54:78, 52:76].mean((0, 1)) == pytest.approx(nose.mean((0, 1)), abs=20)

    (tmp_path / strip.name).unlink()
    said = "\n".join(pg.evaluate(study, out, photos=True).warnings)
    assert "no video to photograph" in said
    for kept in (out / "report.1.html", out / "report.1.data"):  # they cannot be made again
        assert str(kept) in said
        kept.unlink()
    assert [bool(each.photos) for each in Contents.load(out).strips] == [False, True]

    pg.evaluate(study, out)
    for path in (path for path in out.iterdir() if path.is_file()):
        assert b"JFIF" not in path.read_bytes() and b"data:image" not in path.read_bytes()


def test_experiments_join_an_evaluations_report_and_no_other(awkward, tmp_path):
    def experiment():
        pg.learning_curve(awkward, tmp_path, over="subjects", repeats=1)

    report = tmp_path / "report.html"
    pg.evaluate(awkward, tmp_path, folds=3)
    assert "Learning curve" not in report.read_text()
    (tmp_path / "clusters.json").write_text('{"mine": 1}')
    experiment()
    text = report.read_text()
    assert "Learning curve over subjects" in text and "<li>clusters.json: damaged" in text
    report.write_bytes(scaling_page("units.csv", scaling_study(), []))
    experiment()
    assert "action units" in report.read_text()
    report.unlink()
    experiment()
    assert not report.exists()


def test_a_huge_study_gives_a_bounded_page_with_everyone_on_it(out, tmp_path):
    contents = Contents.load(out)
    one = contents.segments[0]._replace(steps=contents.segments[0].steps[::4])
    segments = [one._replace(subject=f"s{n // 25}") for n in range(5000)]
    write_report(tmp_path, replace(contents, segments=segments, notes=["note"] * 5000))
    text = (tmp_path / "report.html").read_text()
    assert text.count('<span class="said') == 2000 and "<bdi>s199</bdi>" in text
    assert "And 4,700 more" in text and len(text) < 3e6
