"""`describe`'s tables, from synthetic tracks."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.files.elan import read_elan
from tests.support.behaviour import EVENTS, Act, acted, perform, resting, save
from tests.support.studies import read_table, write_table

ACTS = [Act("blink", 1, 0.3), Act("smile", 4, 3), Act("nod", 9, 0.6), Act("blink", 14, 0.3)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_one_recording_gives_every_file(padma, tmp_path):
    acted("a.parquet", ACTS, hidden=[(15, 20)])
    assert "blink       2      8.0" in padma("describe", "a.parquet", "-o", "out")
    (line,) = read_table(tmp_path / "out/summary.csv")
    wanted = {"path": "a.parquet", "status": "ok", "seconds": "20", "usable_share": "0.75"}
    wanted |= {"blink_count": "2", "blink_per_minute": "8", "frown_per_minute": "0"}
    assert line.items() >= wanted.items()
    assert float(line["smile_share"]) == pytest.approx(2.85 / 15, abs=0.01)
    events = pd.read_csv("out/events.csv")
    assert list(events)[:4] == ["path", "event", "start", "end"]
    assert list(events.event) == [act.kind for act in ACTS]
    starts, _, texts, tiers = zip(
        *sorted(read_elan(tmp_path / "out/a.parquet.events.eaf")), strict=True
    )
    assert list(texts) == list(tiers) == list(events.event)
    np.testing.assert_allclose(starts, events.start, atol=1e-3)
    frames = pd.read_csv("out/a.parquet.measures.csv")
    np.testing.assert_allclose(frames.smile, pg.Track.load("a.parquet")["smile"], atol=1e-4)
    assert list(frames.usable) == [1] * 450 + [0] * 150


def test_frames_count_for_the_time_that_they_are_shown():
    rng = np.random.default_rng(0)
    lengths = np.append(np.full(600, 1 / 60), np.full(100, 1 / 10))
    times = np.append(0, lengths.cumsum()[:-1])
    smile, found = np.where(times < 9.99, 0.1, 0.7) + rng.random(700) / 10, rng.random(700) > 0.2
    save("a.parquet", times, {"smile": smile, "AU99": smile * 2}, found)
    (line,) = pg.describe("a.parquet", "out").summary.itertuples()
    weights = lengths * found
    assert line.usable_share == pytest.approx(weights.sum() / 20, abs=1e-6)
    assert line.smile_mean == pytest.approx(np.average(smile, weights=weights), abs=1e-5)
    assert line.smile_sd == pytest.approx(np.cov(smile, aweights=weights, ddof=0) ** 0.5, abs=1e-5)
    assert line.AU99_mean == pytest.approx(2 * line.smile_mean, abs=1e-5)


def test_a_hole_in_a_recording_is_not_usable_time():
    times = np.append(np.arange(150), np.arange(450, 600)) / 30
    save("a.parquet", times, perform([], times))
    summary = pg.describe("a.parquet", "out", bin=5).summary
    assert list(summary.usable_share) == [1, 0, 0, 1]
    assert list(summary.smile_mean.isna()) == list(summary.blink_count.isna())
    assert list(summary.status) == ["ok", "no face", "no face", "ok"]


@pytest.mark.parametrize("width", [0.1, 0.77, 5, 60])
def test_bins_add_up_to_the_whole(width):
    acted("a.parquet", ACTS, fps=29.97, hidden=[(11, 13)])
    whole = pg.describe("a.parquet", "whole").summary.iloc[0]
    bins = pg.describe("a.parquet", "bins", bin=width).summary
    assert list(bins.bin) == list(range(1, len(bins) + 1))
    np.testing.assert_allclose(bins.start, width * np.arange(len(bins)), atol=1e-6)
    for name in ("seconds", "usable_seconds", *(f"{event}_count" for event in EVENTS)):
        assert bins[name].sum() == pytest.approx(whole[name], abs=0.035)
    for name in ("smile_mean", "smile_share", "blink_per_minute"):
        pooled = (bins[name] * bins.usable_seconds).sum() / whole.usable_seconds
        assert pooled == pytest.approx(whole[name], abs=1e-3)


def test_one_bin_for_each_row_is_written_as_no_bins_are():
    acted("a.parquet", ACTS), acted("b.parquet", [], hidden=[(0, 20)])
    table = {"path": ["a.parquet", "gone.mp4", "b.parquet"], "age": [21, 34, 55]}
    table = pd.DataFrame(table | {"note": ['=1,"2"\n3', None, "é"], "dose": [0.5, np.nan, 2]})
    whole, binned = pg.describe(table, "whole"), pg.describe(table, "binned", bin=60)
    lines = read_table(Path("binned/summary.csv"))
    assert [line.pop("bin") for line in lines] == ["1", "", "1"]
    assert lines[0]["note"] == '\'=1,"2"\n3' and lines[1]["status"] == "failed"
    written = [pd.read_csv(f"{name}/summary.csv") for name in ("binned", "whole")]
    for first, second in (written, (binned.summary, whole.summary)):
        pd.testing.assert_frame_equal(
            first.drop(columns=["bin", "flaws"]), second.drop(columns="flaws")
        )


def test_an_event_across_a_segments_edge_is_counted_once():
    acted("a.parquet", ACTS)
    table = pd.DataFrame({"path": "a.parquet", "start": [0, 5, 0], "end": [5, 10, 10]})
    result = pg.describe(table.assign(trial=[7, 8, 9], status="theirs"), "out")
    assert list(result.summary.smile_count) == [1, 0, 1]
    np.testing.assert_allclose(result.summary.smile_share, [0.19, 0.38, 0.285], atol=0.015)
    assert list(result.summary.trial) == [7, 8, 9] and set(result.summary.study_status) == {
        "theirs"
    }
    assert list(result.events.event) == ["blink", "smile", "nod"]
    assert list(result.events.row) == [2, 2, 3]
    assert result.metrics["events"]["smile"]["count"] == 1
    assert result.metrics["events"]["smile"]["per_minute"] == pytest.approx(6)


def test_what_cannot_be_described_has_a_row_with_its_cause(tmp_path):
    acted("a.parquet", ACTS), acted("empty.parquet", [], hidden=[(0, 20)])
    (tmp_path / "junk.parquet").write_text("junk")
    rows = [{"path": f"{name}.parquet", "kind": name} for name in ("empty", "junk", "gone", "a")]
    rows[1:1] = [{"path": "a.parquet", "start": "soon", "kind": "typo"}]
    rows += [{"path": "a.parquet", "start": 50, "kind": "late"}, {"kind": "pathless"}]
    result = pg.describe(write_table(tmp_path / "study.csv", rows), "out")
    summary = result.summary.set_index("kind")
    assert list(summary.index) == [row["kind"] for row in rows] and len(result.errors) == 5
    causes = {"empty": "no frame", "typo": "not a time", "junk": "damaged", "gone": "no such file"}
    causes |= {"late": "past the end", "pathless": "path is blank"}
    for kind, cause in causes.items():
        assert cause in summary.cause[kind] and summary.status[kind] != "ok"
        assert summary.loc[kind, "blink_count":].isna().all()
    assert summary.loc["a", "blink_count":].notna().all()


def test_a_study_with_no_face_at_all_and_a_row_that_cannot_be_split(tmp_path):
    acted("a.parquet", [], hidden=[(0, 20)])
    (tmp_path / "study.csv").write_text("path,condition\na.parquet,x\nb,c,d\na.parquet,y\n")
    result = pg.describe("study.csv", "out", baseline="rest")
    assert list(result.summary.status) == ["no face", "invalid", "no face"]
    assert result.summary.loc[:, "blink_count":].isna().all(axis=None) and result.events.empty
    assert result.metrics["events"]["blink"]["count"] is None
    with pytest.raises(InputError, match="nothing to draw"):
        pg.plots.measures(result)


def test_what_a_source_cannot_give_is_blank_and_said():
    times = np.arange(600) / 30
    save("pose.parquet", times, {"pitch": perform(ACTS, times)["pitch"]})
    acted("slow.parquet", ACTS, fps=5), acted("photo.parquet", [], seconds=1, fps=1)
    result = pg.describe(["pose.parquet", "slow.parquet", "photo.parquet"], "out")
    pose, slow, photo = result.summary.itertuples()
    assert pose.nod_count == 1 and np.isnan([pose.smile_mean, pose.blink_per_minute]).all()
    assert slow.smile_count == 1 and np.isnan([slow.blink_count, slow.nod_per_minute]).all()
    assert photo.smile_mean == 0 and np.isnan([photo.smile_sd, photo.smile_count]).all()
    assert "blink, smile" in pose.cause and "5 frames a second" in slow.cause
    assert len(result.warnings) == 3 and not result.errors


def two_people(**more):
    """Each has a plain clip and one with a frown throughout. Ben's brows rest low."""
    rows = []
    for name, level in (("ana", 0.0), ("ben", 0.4)):
        for condition, acts in (("plain", []), ("cross", [Act("frown", -1, 10)])):
            path = f"{name}-{condition}.parquet"
            acted(path, acts, 5, rest=resting() | {"brow_lower": level})
            rows.append({"path": path, "Participant": name, "condition": condition})
    return pd.DataFrame(rows).iloc[[0, 2, 1, 3]].assign(**more)


@pytest.mark.parametrize(
    ("baseline", "more"),
    [("rest", {}), ("Condition=PLAIN", {}), (None, {"baseline": ["yes", "x", "", "no"]})],
)
def test_a_persons_rest_comes_from_all_their_clips(baseline, more):
    summary = pg.describe(two_people(**more), "out", baseline=baseline).summary
    assert list(summary.frown_count) == [0, 0, 1, 1]
    np.testing.assert_allclose(summary.brow_lower_mean, [0, 0.4, 0.5, 0.9], atol=1e-5)
    np.testing.assert_allclose(summary.brow_lower_relative, [0, 0, 0.5, 0.5], atol=1e-5)
    if baseline != "rest":
        assert list(summary.frown_per_minute_relative) == [0, 0, 12, 12]


@pytest.mark.parametrize(("usable", "frowns"), [(5, 1), (1, 0)])
def test_a_resting_recording_reveals_a_frown_that_fills_a_long_clip(usable, frowns):
    rest = resting() | {"brow_lower": 0.1}
    acted("rest.parquet", [], 5, rest=rest | {"gaze_pitch": 25}, hidden=[(usable, 5)])
    acted("clip.parquet", [Act("frown", 2, 66)], 70, rest=rest)
    table = {"path": ["rest.parquet", "clip.parquet"], "subject": "ana", "baseline": ["Yes", ""]}
    summary = pg.describe(pd.DataFrame(table), "out", baseline="rest").summary
    assert list(summary.frown_count) == [0, frowns] and summary.look_away_count[1] == 0
    assert summary.brow_lower_relative[1] == pytest.approx(0.47 if frowns else -0.03, abs=0.01)


@pytest.mark.parametrize("event", ["frown", "brow_raise", "look_away"])
def test_what_may_fill_a_lone_clip_is_blank_and_a_plain_face_gets_its_zero(event):
    acted("filled.parquet", [Act(event, -1, 10)], 5), acted("plain.parquet", [], 5)
    acted("passing.parquet", [Act(event, 2, 1.5)], 5)
    result = pg.describe(["filled.parquet", "plain.parquet", "passing.parquet"], "out")
    counts = result.summary.filter(like="_count")
    np.testing.assert_array_equal(counts[f"{event}_count"], [np.nan, 0, 1])
    assert counts.isna().sum(axis=None).sum() == 1
    assert result.summary.cause[0].startswith(f"{event} could not be told from the resting face")
    (warning,) = result.warnings
    assert warning.startswith(f"filled.parquet: {event}") and not any(result.summary.cause[1:])


def test_low_brows_are_rest_in_a_long_recording_or_one_that_is_marked_so():
    rest = resting() | {"brow_lower": 0.4}
    acted("long.parquet", [], 40, rest=rest), acted("marked.parquet", [], 5, rest=rest)
    table = pd.DataFrame({"path": ["long.parquet", "marked.parquet"], "baseline": ["", "yes"]})
    assert list(pg.describe(table, "out").summary.frown_count) == [0, 0]


def test_unnamed_clips_share_the_rest_of_their_sitting_and_of_no_other():
    times, paths = np.arange(150) / 30, []
    for acts in ([Act("frown", -1, 10)], []):
        for look, level in ((0, 0.0), (2, 0.4)):
            signals = perform(acts, times, resting() | {"brow_lower": level})
            signatures = [[look + 0.5 * len(acts)] + [0] * 39]
            paths.append(save(f"{len(paths)}.parquet", times, signals, signatures=signatures))
    result = pg.describe(paths, "out")
    assert list(result.summary.frown_count) == [1, 1, 0, 0] and not result.warnings
    assert list(result.summary.rest_recordings) == [2] * 4
    assert list(result.events.path) == paths[:2]
    named = pg.describe(pd.DataFrame({"path": paths, "subject": list("abcd")}), "named")
    assert list(named.summary.rest_recordings) == [1] * 4


def test_somebody_with_no_baseline_has_blanks():
    result = pg.describe(two_people(first=[1, 0, 0, 0]), "out", baseline="first")
    assert list(result.summary.smile_relative.isna()) == [False, True, False, True]
    assert "no usable baseline row for ben" in result.warnings[0]


def test_two_people_in_one_recording_have_their_own_rests():
    times = np.arange(600) / 30
    signals = perform([Act("frown", 14, 2)], times)
    signals["brow_lower"] += 0.4 * (times >= 10)
    save("a.parquet", times, signals, found=abs(times - 10) > 0.3)
    table = {"path": "a.parquet", "subject": ["ana", "ben"], "start": [0, 10.5], "end": [9.5, 20]}
    (event,) = pg.describe(pd.DataFrame(table), "out").events.itertuples()
    assert (event.subject, event.event, round(event.start), round(event.end)) == (
        "ben",
        "frown",
        14,
        16,
    )


def test_rows_that_give_one_face_to_two_people_say_so():
    acted("a.parquet", ACTS), acted("b.parquet", ACTS)
    paths = ["a.parquet", "a.parquet", "b.parquet"]
    summary = pg.describe(pd.DataFrame({"path": paths, "subject": list("xyz")}), "out").summary
    assert ["the same face" in cause for cause in summary.cause] == [True, True, False]


def test_conditions_are_the_columns_of_few_values():
    table = pd.concat([two_people(block=n) for n in (1, 2)])
    table = table.assign(age=[21, 34] * 4, trial=range(8), notes=list("aabbaabb"), face="largest")
    table["film"] = table.condition + ".mp4"
    by = pg.describe(table.drop(columns="age"), "out").metrics["settings"]["by"]
    assert by == ["condition", "block"]
    assert pg.describe(table, "out", by="AGE").metrics["settings"]["by"] == ["age"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"bin": width}, "bin must be at least 0.1") for width in (0, 1e-9, np.nan, np.inf, "5")),
        ({"by": "mood"}, "no column named 'mood'.*Participant, condition"),
        ({"baseline": "mood=calm"}, "no column named 'mood'"),
        ({"baseline": "condition=calm"}, "no row has calm under condition.*cross, plain"),
    ],
)
def test_bad_settings_are_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        pg.describe(two_people(), "out", **options)
    assert not (tmp_path / "out").exists()


def test_too_many_bins_are_refused():
    save("a.parquet", np.array([0, 1e12]), {})
    with pytest.raises(InputError, match="over 500,000 rows"):
        pg.describe("a.parquet", "out", bin=1)


def test_neither_torch_nor_pandas_is_loaded():
    acted("a.parquet", ACTS)
    code = "import sys, padma_gpu as pg; pg.describe('a.parquet', 'out', device='cpu', bin=1); "
    subprocess.run(
        [sys.executable, "-c", code + "assert not {'torch', 'pandas'} & {*sys.modules}"], check=True
    )
