"""Learning a number. The features are synthetic."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, ttest_1samp

import padma_gpu as pg
from padma_gpu.affect import correlations
from padma_gpu.affect.metrics import t_test
from tests.support.studies import save_track, write_table


def rated(folder, subjects="abcd", slope=0.5, habits=0.0, count=14):
    """A rating from 1 to 7 moves three features. `habits` is how people's mean ratings differ."""
    rng, rows = np.random.default_rng(0), []
    for person, subject in enumerate(subjects):
        looks = rng.normal(0, 0.3, 20)
        for n in range(count):
            rating, face = 1 + n * 3 % 7, rng.normal(looks, 0.3) + rng.normal(0, 0.5, (45, 20))
            face[:, :3] += slope * rating
            name = save_track(folder / f"{subject}{n}.parquet", face)
            rows.append({"path": name, "subject": subject, "Pain": rating + habits * person})
    return rows


def test_the_figures_are_scipys_and_lins():
    rng = np.random.default_rng(0)
    people = np.arange(60) % 5
    truth = 1e4 + rng.normal(people, 1)
    predicted = 0.5 + rng.normal(truth, 1)
    figures = correlations.agreement(truth, predicted, people, np.arange(60), 0)
    table = pd.DataFrame({"x": truth, "y": predicted})
    means = table.groupby(people).transform("mean")
    covariance = np.cov(truth, predicted, bias=True)
    expected = {
        "pearson": pearsonr(truth, predicted)[0],
        "pearson_within": pearsonr(*(table - means).to_numpy().T)[0],
        "pearson_between": pearsonr(*means.to_numpy().T)[0],
        "ccc": 2 * covariance[0, 1] / (covariance.trace() + (truth.mean() - predicted.mean()) ** 2),
        "mae": abs(truth - predicted).mean(),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["intervals"]["pearson"] == pytest.approx(
        list(pearsonr(truth, predicted).confidence_interval()), abs=0.05
    )
    flat = correlations.agreement(truth, np.full(60, 3.1), people, np.arange(60), 0)
    assert flat["pearson"] is flat["pearson_within"] is flat["intervals"]["pearson"] is None


def test_the_t_test_is_scipys():
    gains = np.random.default_rng(0).normal(0.3, 1, 9)
    assert t_test(gains) == pytest.approx(ttest_1samp(gains, 0, alternative="greater").pvalue)


def test_a_rating_is_learned_for_segments_and_frames(padma, tmp_path):
    study, out = write_table(tmp_path / "study.csv", rated(tmp_path)), tmp_path / "out"
    assert "correlation within people 0.9" in padma("run", study, "-o", out, "--rating", "pain")
    metrics, table = (
        json.loads((out / "metrics.json").read_text()),
        pd.read_csv(out / "segments.csv"),
    )
    assert metrics["pearson"] == pytest.approx(pearsonr(table.Pain, table.predicted)[0])
    assert metrics["ccc"] > 0.9 and metrics["mae"] < 0.5 and len(metrics["warnings"]) == 1
    assert (
        metrics["coverage"]
        == table.rating.between(table.predicted_low, table.predicted_high).mean()
        > 0.88
    )
    again = pg.predict(out, study, tmp_path / "again").segments
    assert (again.predicted_low.min(), again.predicted_high.max()) == (1, 7)
    ramp = np.random.default_rng(1).normal(
        pg.Track.load(tmp_path / "a0.parquet").features.mean(0), 0.5, (300, 20)
    )
    ramp[:, :3] += np.linspace(0, 3, 300)[:, None]
    ramp[:5] = np.nan
    new = tmp_path / save_track(tmp_path / "ramp.parquet", ramp)
    assert pg.predict(out / "a.padma", new, tmp_path / "new").segments.predicted[
        0
    ] == pytest.approx(4, abs=0.8)
    frames = pd.read_csv(tmp_path / "new/ramp.parquet.frames.csv").predicted
    assert frames[:5].isna().all() and pearsonr(frames[5:], np.arange(295))[0] > 0.9


def test_a_rating_is_learned_across_people_on_any_scale(tmp_path, device):
    rows, errors = rated(tmp_path), []
    for scale in (1, 1000):
        scaled = write_table(
            tmp_path / "s.csv", [row | {"Pain": scale * row["Pain"]} for row in rows]
        )
        options = {"rating": "Pain", "protocol": "independent", "device": device}
        errors.append(pg.evaluate(scaled, tmp_path, **options).metrics["mae"] / scale)
    assert errors[0] == pytest.approx(errors[1], rel=1e-3) and errors[0] < 0.8


def test_people_s_different_means_do_not_pass_for_skill(tmp_path):
    study = write_table(tmp_path / "study.csv", rated(tmp_path, slope=0, habits=5))
    result = pg.evaluate(study, tmp_path, rating="pain")
    assert result.metrics["pearson"] > 0.85 and result.metrics["pearson_within"] < 0.2
    low, high = result.metrics["intervals"]["pearson_within"]
    assert low < 0 < high
    assert any("report pearson_within" in text for text in result.warnings)
    assert any("not clearly above chance" in text for text in result.warnings)


def test_ratings_as_people_type_them(tmp_path):
    rows = [row | {"Pain": row["Pain"] - 3.5} for row in rated(tmp_path, "a")]
    clean = pg.evaluate(
        write_table(tmp_path / "clean.csv", rows[:11]), tmp_path / "a", rating="pain"
    )
    cells = [str(row["Pain"]).replace(".", ",").replace("-", "−") for row in rows[:11]] + [
        "",
        "NA",
        "high",
    ]
    lines = [f"{row['path']};a; {cell}" for row, cell in zip(rows, cells, strict=True)]
    (typed := tmp_path / "typed.csv").write_text("\n".join(["path;subject;PAIN", *lines]))
    result = pg.evaluate(typed, tmp_path / "b", rating=" Pain")
    assert result.errors == [f"{typed}, row 15: PAIN 'high' is not a number"]
    assert result.metrics["mae"] == clean.metrics["mae"] and result.segments.predicted.notna().all()


@pytest.mark.parametrize("code", [-9, -99, 999])
def test_a_code_for_a_missing_rating_is_like_a_blank(code, tmp_path):
    rows, results = rated(tmp_path, "a"), []
    rows = [row | {"Pain": round(abs(row["Pain"]), 2)} for row in rows]
    for cell in ("", code):
        study = write_table(tmp_path / "study.csv", [*rows[:-1], rows[-1] | {"Pain": cell}])
        results.append(pg.evaluate(study, tmp_path / f"out{cell}", rating="pain"))
    assert results[0].metrics["mae"] == results[1].metrics["mae"]
    assert "row 15: that Pain is far off the scale" in results[1].warnings[0]


def test_what_cannot_be_done_with_a_rating_is_said(padma, tmp_path):
    rows = rated(tmp_path, "a")
    study = write_table(tmp_path / "study.csv", [*rows[:-1], rows[-1] | {"Pain": -99}])
    assert "no column is named valence" in padma(
        "fit", study, "-o", tmp_path, "--rating", "valence", status=2
    )
    assert "amil cannot learn" in padma(
        "fit", study, "-o", tmp_path, "--rating", "pain", "--method", "amil", status=2
    )
    assert "row 15: that Pain is far off the scale" in padma(
        "fit", study, "-o", tmp_path, "--rating", "pain"
    )
    assert pg.predict(tmp_path / "a.padma", study, tmp_path / "new").segments.predicted.min() > -1
    assert "`padma predict` only" in padma(
        "suggest", tmp_path / "a.padma", study, "-o", tmp_path, status=2
    )
    numbers = write_table(study, [{"affect": row.pop("Pain")} | row for row in rows])
    assert "--rating affect" in padma("run", numbers, "-o", tmp_path / "out")
    assert pg.evaluate(numbers, tmp_path / "out", rating="affect").metrics["pearson"] > 0.8
    kept = {path.name for path in (tmp_path / "out").glob("*.1.csv")}
    assert (
        kept >= {"confusion.1.csv", "segments.1.csv"}
        and not (tmp_path / "out/confusion.csv").exists()
    )
    pg.fit(numbers, tmp_path / "out", rating="affect")
    assert not pg.Padma.load(tmp_path / "out/superseded/a.padma").model_.rates


def walk(rng, columns):
    return np.sin(rng.normal(0, 0.05, (3600, columns)).cumsum(0))


@pytest.mark.parametrize("shown", [True, False])
def test_a_trace_is_learned_and_slow_drift_is_not(tmp_path, shown):
    rng = np.random.default_rng(0)
    drift = rng.normal(0, 0.03, (3600, 21)).cumsum(0)
    face, trace = (
        drift[:, 1:] + rng.normal(0, 0.3, (3600, 20)),
        walk(rng, 1)[:, 0] if shown else drift[:, 0],
    )
    face[:, :3] += 8 * shown * trace[:, None]
    pd.DataFrame({"Time": np.arange(0, 3600, 3) / 30, "dial": trace[::3]}).to_csv(
        tmp_path / "trace.csv", sep=";", decimal=",", index=False
    )
    row = {"path": save_track(tmp_path / "a.parquet", face), "subject": "a", "labels": "trace.csv"}
    result = pg.run(write_table(tmp_path / "study.csv", [row]), tmp_path / "out", rating="dial")
    assert (result.metrics["n"], result.metrics["folds"]) == (120, 5) and not result.errors
    np.testing.assert_allclose(
        result.segments.rating, trace[::3].reshape(120, 10).mean(1), atol=1e-6
    )
    doubted = any("not clearly above chance" in text for text in result.warnings)
    assert result.metrics["pearson"] > 0.85 if shown else doubted
    assert result.metrics["chance_baseline"]["mae"] == pytest.approx(
        abs(result.segments.rating - result.segments.rating.mean()).mean()
    )
