"""Each way of giving codes means the same frames."""

from pathlib import Path

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.files.elan import elan_bytes
from padma_gpu.files.labels import units_named
from padma_gpu.notices import silent
from padma_gpu.runs.run import Run
from padma_gpu.unit_study.coded import load_coded
from padma_gpu.unit_study.table import read_coded_table
from tests.support.coded import coded_study
from tests.support.studies import write_table

# Of 30 frames, 3 to 26 are coded. AU12 is on in 6 to 11, AU4 in 9 to 14, and 21 to 23 are hidden.
CODED = [n for n in range(3, 27) if not 21 <= n < 24]
EXPECTED = [[9 <= n < 15, 6 <= n < 12] for n in CODED]
FILES = {
    "frames.csv": "Frame;au 12;AU04;Occluded\n"
    + "".join(
        f"{n};{int(6 <= n < 12)};{9 <= n < 15};{int(n not in CODED)}\n" for n in range(3, 27)
    ),
    "blanks.csv": "frame,AU12,AU4,note\n"
    + "".join(f"{n},{b:d}.0,{a:d},x\n" for n, (a, b) in zip(CODED, EXPECTED, strict=True))
    + "28,,NA,\n",
    "timed.csv": "start,end,unit\n0.2,0.3,12B\n0.3,0.4,4+12\n0.4,0.5,AU4\n0.7,0.8,Occluded\n",
    "observer.csv": "Time_Relative_sf;Duration_sf;Behavior;Event_Type\n0,2;0,2;AU12;State start\n"
    "0,3;0,2;AU04;State start\n0,4;0;AU12;State stop\n0,7;0,1;AU 73;State start\n",
    "boris.csv": "Subject,Behavior,Start (s),Stop (s)\nana,AU12,.2,.4\nana,AU4,.3,.5\nben,AU4,0,1\n"
    "ana,occlusion,.7,.8\nana,talks,0,1\n",
}


@pytest.fixture
def load(tmp_path):
    coded_study(tmp_path, subjects=1, frames=30)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    tiers = [(0.2, 0.4, "", "AU12"), (0.3, 0.5, "3", "AU04"), (0.7, 0.8, "hand", "Occlusion")]
    (tmp_path / "tiers.eaf").write_bytes(elan_bytes(tiers, Path("none"), tmp_path))

    def load(*rows):
        rows = [{"path": "0.parquet", "subject": "ana", "start": 0.1, "end": 0.9} | r for r in rows]
        with Run(tmp_path / "out", silent, appearance=False) as run:
            table = run.note(read_coded_table(write_table(tmp_path / "t.csv", rows), "largest"))
            return load_coded(run, table, [])

    return load


@pytest.mark.parametrize("name", [*FILES, "tiers.eaf"])
def test_every_format_gives_the_same_codes(load, name):
    data = load({"labels": name})
    assert data.units == ["AU4", "AU12"] and data.codes.tolist() == EXPECTED


def test_a_unit_that_is_not_listed_is_absent_in_intervals_and_unknown_elsewhere(load, tmp_path):
    (tmp_path / "quiet.csv").write_text("start,end,unit\n")
    rows = {"labels": "timed.csv"}, {"labels": "quiet.csv", "end": 0.2}, {"AU12": 1, "end": 0.2}
    np.testing.assert_equal(load(*rows).codes[len(CODED) :], [[0, 0]] * 3 + [[np.nan, 1]] * 3)


@pytest.mark.parametrize(
    ("text", "cells", "cause"),
    [
        ("start,end,unit\n0,1,12\n", {"end": ""}, "needs the coded span"),
        ("start,end,unit\n0,1,smile\n", {}, "'smile', is a unit"),
        ("start,end,unit\n0,1,AU1 off\n", {}, "'AU1 off' is unclear"),
        ("frame,AU1\n0,0\n1,3\n", {}, r"x\.csv, row 3: AU1 is '3'"),
        ("frame,AU1\n0,0\n0,1\n", {}, "coded twice"),
        ("frame,AU1,AU01\n0,0,1\n", {}, "more than one column is AU1"),
        ("frame,AU1\n1,0\n30,1\n", {}, "codes frames 1 to 30, but 0.parquet has frames 0 to 29"),
        (FILES["boris.csv"], {"subject": "cy"}, "tier column, from: ana, ben"),
        ("", {"labels": "gone.csv"}, r"row 2: .*gone\.csv: cannot be read"),
        ("", {"labels": ""}, "no row has codes"),
        ("frame,AU1\n5,0\n", {"subject": ""}, "subject is blank"),
    ],
)
def test_mistakes_name_their_cause(load, tmp_path, text, cells, cause):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(pg.PadmaError, match=cause):
        load({"labels": "x.csv"} | cells)


def test_two_coders_are_compared_on_the_frames_that_both_coded(load, padma, tmp_path):
    (tmp_path / "late.csv").write_text("start,end,unit\n0.3,0.4,12\n0.3,0.5,4\n")
    load({"labels": "frames.csv", "labels2": "late.csv"})
    assert "1.000" in padma("au", "agreement", tmp_path / "t.csv", "-o", tmp_path / "out")
    figures = pg.au.agreement(tmp_path / "t.csv", tmp_path / "out").metrics["AU12"]
    expected = np.corrcoef([(6 <= n < 12, 9 <= n < 12) for n in CODED], rowvar=False)[0, 1]
    assert figures == {"mcc": pytest.approx(expected), "frames": 21}


@pytest.mark.parametrize(
    ("units", "texts"),
    [
        ([6, 12], ["6 12", "AU6, AU12", "au6;au12", "6/12", "AU6 & AU12", "6b and R12", "AU6+12"]),
        ([12], ["AU12L", "AU12_r", "AU-12", "smile (AU12)", "AU 12 lip corner puller", "012"]),
        ([], ["AU0", "talks", "plateau 3", "take 2", "1st try", ""]),
        (None, ["AU12 absent", "no AU4", "2 people talking", "AU12 3", "smile AU6+12", "1.5"]),
    ],
)
def test_labels_as_coders_type_them(units, texts):
    assert [units_named(text) for text in texts] == [units] * len(texts)


def test_what_was_passed_over_is_named(load, padma, tmp_path):
    (tmp_path / "x.csv").write_text("frame,AU 4 (brow),AU6_L,Occluded?\n3,1,1,0\n4,0,0,1\n5,0,0,\n")
    assert load({"labels": "x.csv"}).codes.tolist() == [[1], [0]]
    load({"labels": "x.csv", "labels2": "boris.csv"})
    assert "'AU6_L', 'talks'" in padma("au", "agreement", tmp_path / "t.csv", "-o", tmp_path)
