"""The conclusion, the methods paragraph, and shortened names."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.affect_study.protocol import MANY_FOLDS, MOST_LEFT_OUT
from padma_gpu.affect_study.scoring.doubts import doubts_of, doubts_of_ratings
from padma_gpu.report.conclusion import conclude
from padma_gpu.report.contents import Contents
from padma_gpu.report.names import Names, shortened
from tests.report.support import LONG, SUBJECTS
from tests.support.studies import feature_rows, write_table


def variants(metrics, faults):
    """The figures with every set of these faults."""
    for chosen in itertools.product([False, True], repeat=len(faults)):
        changed = dict(metrics)
        for fault in itertools.compress(faults, chosen):
            changed |= fault
        yield changed | {"methods": {"fused": changed}}


def expected_grade(warnings):
    if any("for subject" not in warning for warning in warnings):
        return "unsound"
    return "partly" if warnings else "sound"


def with_person(metrics, **figures):
    people = metrics["per_subject"]
    return {"per_subject": people | {SUBJECTS[1]: people[SUBJECTS[1]] | figures}}


def test_the_conclusion_on_affects_agrees_with_the_warnings(evaluated):
    metrics, grades = evaluated.metrics, set()
    faults = [
        {"interval": [0.3, 1]},
        {"drift_baseline": {"accuracy": 0.9, "beaten": False, "order": "table"}},
        {"conditions_baseline": {"accuracy": 0.9, "beaten": False, "differed": []}},
        with_person(metrics, accuracy=0.2),
    ]
    for changed in variants(metrics, faults):
        said, warnings = conclude(changed, {}, Names()), doubts_of("fused", changed, leads=True)
        assert said.grade == expected_grade(warnings) and said.steps
        explained = "the way of filming may explain" in " ".join(said.reasons)
        assert explained == ("conditions baseline" in " ".join(warnings))
        assert (SUBJECTS[1] in " ".join(said.limits)) == (SUBJECTS[1] in " ".join(warnings))
        grades.add(said.grade)
    assert len(grades) == 3


def test_the_conclusion_on_a_rating_agrees_with_the_warnings(rated):
    metrics, grades = rated.metrics, set()
    close = {"mae": metrics["mae"], "beaten": False, "order": "time", "differed": []}
    faults = [
        {"chance_baseline": metrics["chance_baseline"] | {"beaten": False}},
        {"drift_baseline": close},
        {"conditions_baseline": close},
        {"intervals": metrics["intervals"] | {"pearson_within": [-0.1, 0.5]}},
        with_person(metrics, mae=99),
    ]
    for changed in variants(metrics, faults):
        said = conclude(changed, {}, Names())
        assert said.grade == expected_grade(doubts_of_ratings("fused", changed)) and said.steps
        grades.add(said.grade)
    assert len(grades) == 3
    assert "held only 60.0%" in " ".join(conclude(metrics | {"coverage": 0.6}, {}, Names()).limits)


def test_a_careless_design_or_a_failed_second_method_is_in_the_conclusion(evaluated):
    metrics = evaluated.metrics
    lamp = metrics["conditions_baseline"] | {"differed": ["the background"]}
    for fault, words in [
        ({"single_takes": 2}, "pieces of one take"),
        ({"conditions_baseline": lamp}, "the background differed"),
    ]:
        said = conclude(metrics | fault, {}, Names())
        assert said.grade == "unsound" and words in said.reasons[0]
    methods = {"fused": metrics, "vmil": metrics | {"interval": [0.1, 0.9]}}
    said = conclude(metrics | {"methods": methods}, {}, Names())
    assert said.grade == "partly" and "Do not rely on vmil" in said.limits[0]


def test_the_methods_paragraph_says_what_this_run_did(evaluated, out):
    paragraph, references = Contents.load(out).write_up
    for words in (
        f"padma-gpu {pg.__version__} (Python",
        "compared with vMIL",
        "not leave-one-out: 27 segments or groups of segments were held out in 10 folds, up to 3",
        "fused models of 3 participants also drew on",
        "27 segments of 3 participants; 1 more could not be tested",
        "Accuracy was 100.0% (87.2% to 100.0%), against 33.3% for chance",
    ):
        assert words in paragraph
    assert "SIFT" not in paragraph and "adapted" not in paragraph  # tracks alone, personal models
    assert all(each.split()[0].strip(",.") in paragraph for each in references[:-1])
    limits = f"over {MOST_LEFT_OUT} groups of segments gets {MANY_FOLDS} folds"
    assert limits in (out / "report.html").read_text()


def test_the_papers_are_cited_as_the_project_cites_them():
    from padma_gpu.affect_study.reporting.write_up import _GIRARD, _HUANG

    cff = (Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8")
    for entry, ours in zip(cff.split("  - type: ")[1:3], (_HUANG, _GIRARD), strict=True):
        for fact in re.findall(r"(?:title|year|family-names): (.+?)(?: }|$)", entry, re.M):
            assert fact.casefold() in ours.casefold()


@pytest.mark.parametrize("people", [3, 4])
def test_adapting_to_strangers_is_said_where_it_happens(people, tmp_path):
    rows = feature_rows(tmp_path, "abcd"[:people], each=2)
    pg.evaluate(write_table(tmp_path / "study.csv", rows), tmp_path, protocol="independent")
    paragraph = Contents.load(tmp_path).write_up.paragraph
    assert ("adapted to each held-out person, from" in paragraph) == (people == 4)
    assert "drew on" not in paragraph and "drift" not in paragraph


def test_long_names_keep_the_part_in_which_they_differ():
    texts = shortened([LONG.format(n) for n in ("P07", "P12", "P17")] + ["short"])
    assert [n in text for n, text in zip(("P07", "P12", "P17"), texts, strict=False)] == [True] * 3
    assert texts[-1] == "short" and max(map(len, texts)) <= 28


def test_no_two_names_ever_become_one():
    rng = np.random.default_rng(0)
    for _ in range(100):
        pieces = rng.choice(["a" * 9, "a", "b", "_", "\0", " ", "…"], (20, 3))
        names = ["x" * 20 + "-long-".join(row) + "y" * rng.integers(19, 22) for row in pieces]
        texts = shortened(names, int(rng.integers(15, 45)))
        assert len(set(texts)) == len(set(names)) == len(set(zip(names, texts, strict=True)))
