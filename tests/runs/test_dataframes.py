"""A study may be a DataFrame, and every table in a result is one."""

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from tests.support.coded import coded_study
from tests.support.studies import feature_rows, write_table


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(feature_rows(tmp_path))
    return table.assign(age=np.arange(18), end=[3.0, np.nan] * 9)


def test_a_dataframe_gives_the_files_of_its_csv(study, tmp_path):
    study.loc[4, "affect"] = None
    study.to_csv("study.csv", index=False)
    awkward = study.astype({"affect": "category"}).rename(columns={"path": " Path"})
    awkward["end"] = pd.to_timedelta(awkward["end"], unit="s")
    result = pg.run(awkward.set_index("subject"), "frame")
    pg.run("study.csv", "file")
    for name in ("segments.csv", "moments.csv", "metrics.csv", "01.padma"):
        assert (tmp_path / "frame" / name).read_bytes() == (tmp_path / "file" / name).read_bytes()
    assert result.segments["age"].tolist() == list(range(18))
    assert result.segments["subject"][0] == "01" and result.segments["predicted"][4] == "glad"


def test_each_table_equals_its_file(study, tmp_path):
    results = {
        "a": (pg.run(study, "a"), ["inputs", "segments", "moments", "confusion"]),
        "b": (pg.predict("a", study, "b"), ["inputs", "segments", "episodes", "moments"]),
    }
    for folder, (result, names) in results.items():
        for name in names:
            table, written = getattr(result, name), pd.read_csv(f"{folder}/{name}.csv")
            assert list(table) == list(written) and len(table) == len(written) > 0
            numbers = table.select_dtypes("number")
            np.testing.assert_allclose(numbers, written[list(numbers)], rtol=1e-6)
    assert pg.suggest("a", study.assign(affect=None), "c", top=2).rows["rank"].max() == 2


def test_a_bad_dataframe_is_named(study):
    with pytest.raises(pg.PadmaError, match="the DataFrame: no column is named affect"):
        pg.fit(study.drop(columns="affect"), "out")
    study.loc[0, "subject"] = None
    assert pg.fit(study, "out").errors == ["the DataFrame, row 2: subject is blank"]


def test_action_units_take_one_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = coded_study(tmp_path, subjects=3, frames=30)
    ours, file = (
        pg.au.evaluate(t, tmp_path, features="shape") for t in (pd.read_csv(table), table)
    )
    pd.testing.assert_frame_equal(ours.rows, file.rows)


def test_an_error_lists_what_led_to_it(tmp_path):
    rows = [{"path": "gone.mp4", "subject": "a", "affect": "x", "start": s} for s in ("soon", "")]
    with pytest.raises(pg.PadmaError, match=r"(?s)row 2: start 'soon'.*row 3: .*no such file"):
        pg.fit(write_table(tmp_path / "s.csv", rows), tmp_path)
