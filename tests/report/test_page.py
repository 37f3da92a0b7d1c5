"""The reports, in Chromium."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.report.contents import Contents
from padma_gpu.report.page import evaluation_page
from padma_gpu.report.scaling import scaling_page
from tests.report.support import AFFECTS, LONG, SUBJECTS, scaling_study
from tests.support.behaviour import Act, acted
from tests.support.browser import NARROW, WIDE, chromium, overflows, visit


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def lost_on_paper(page):
    """The text that a sheet of A4 would hide, or cut off at the edge of a box or of the sheet."""
    page.set_viewport_size({"width": 703, "height": 1000})  # less its margins
    page.emulate_media(media="print")
    return page.evaluate("""() => [...document.querySelectorAll('main *')].filter(each => {
        if (each.closest('nav, svg, .on-screen, .said')) return false;
        const cut = getComputedStyle(each).overflow != 'visible' &&
            (each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight);
        return cut || !each.checkVisibility() || each.getBoundingClientRect().right > innerWidth;
    }).slice(0, 5).map(each => each.outerHTML.slice(0, 200))""")


def apart(texts):
    return len(set(texts)) == len(texts)


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_an_evaluation_is_all_there_and_names_stay_text(browser, evaluated, out, size):
    with visit(browser, (out / "report.html").as_uri(), size) as page:
        unfold(page)
        assert not overflows(page) and not page.locator("script, img, link, iframe").count()
        assert page.locator(".lead").inner_text() == (
            "100.0% of 27 held-out segments were labelled correctly. Chance is 33.3%."
        )
        assert page.locator("h2").all_inner_texts() == [
            *("Result", "Needs attention", "Confusion", "People", "Do the probabilities hold?"),
            *("Experiments", "Timelines", "Key gestures", "Tracking", "Methods, for a paper"),
            "Settings",
        ]
        assert "gone.mp4" in page.locator("#attention").inner_text()
        assert page.locator("#result tbody th").all_inner_texts()[:2] == ["fused", "vmil"]
        assert page.locator("#people tbody th").all_inner_texts() == list(SUBJECTS)
        assert page.locator("#gestures h3").all_inner_texts() == list(AFFECTS)
        cells = page.locator(".matrix").first.locator(".cell").all_inner_texts()
        counts = evaluated.metrics["confusion"]["counts"]
        assert cells == [str(count or "·") for row in counts for count in row[:-1]]
        assert page.locator(".timelines li").count() == 28
        assert page.locator("#experiments circle").count() == 4
        for drawn in (".timelines path", ".faces path", "#experiments .axes g"):
            assert page.locator(drawn).first.bounding_box()["width"] > 20
        for link in page.locator("nav a").all():
            assert page.locator(link.get_attribute("href")).count() == 1


@pytest.mark.parametrize(
    ("grid", "lead", "points"),
    [
        ({"units": [f"AU{n}" for n in range(30)]}, "subjects helped 29 of 30", 2 * 29 * 12),
        ({"units": ["<script>"], "subjects": [8], "frames": [450]}, "subjects was not tested", 2),
    ],
)
def test_a_scaling_study_of_any_shape(browser, tmp_path, grid, lead, points):
    (path := tmp_path / "report.html").write_bytes(
        scaling_page("<b>.csv", scaling_study(**grid), ["x"])
    )
    with visit(browser, path.as_uri(), NARROW) as page:
        unfold(page)
        assert not overflows(page) and not page.locator("script").count()
        assert page.locator("h1").inner_text() == "<b>.csv"
        assert lead in page.locator(".lead").inner_text()
        assert page.locator("#attention li").all_inner_texts() == ["x"]
        assert page.locator("#more-frames tbody th").all_inner_texts() == grid["units"]
        assert page.locator("circle").count() == points
        if points > 2:
            assert "cannot tell whether more frames would help" in page.inner_text(".lead")
            assert "helped\t+0.140\t+0.110 to +0.170" in page.inner_text("#more-subjects")
        assert not lost_on_paper(page)


def test_everyone_is_in_the_table_and_alike_names_stay_apart(browser, troubled):
    with visit(browser, troubled.written[0].as_uri(), NARROW) as page:
        assert page.inner_text(".verdict") == "This result can be trusted, but not for everyone."
        assert "no result for subjects" in page.inner_text("#limits")
        people = page.locator("#people tbody th")
        assert [each.get_attribute("title") for each in people.all()] == [
            *(LONG.format(n) for n in ("P1", "P2", "P3", "flat", "faceless", "gone", "typo"))
        ]
        causes = [
            "only one affect (calm)",
            "No face was found",
            "gone.mp4: no such",
            "row 41: start",
        ]
        for cause, note in zip(
            causes, page.locator("#people .note").all_inner_texts(), strict=True
        ):
            assert note.startswith("No result.") and cause in note
        box = page.locator("#people .note div").last.bounding_box()
        assert box["x"] + box["width"] <= NARROW["width"]
        assert "of 3 people also borrowed" in page.inner_text("#borrowing")
        assert not lost_on_paper(page)
        page.emulate_media(media="screen")
        page.set_viewport_size(NARROW)
        unfold(page)
        assert not overflows(page)
        for names in (
            "#people tbody th",
            "#timelines summary b",
            ".matrix tbody th",
            ".sticky span",
        ):
            assert apart(page.locator(names).all_inner_texts())


def test_a_wrong_segment_shows_why(browser, troubled):
    (line,) = troubled.segments.query("predicted.notna() and predicted != affect").to_dict(
        "records"
    )
    with visit(browser, troubled.written[0].as_uri()) as page:
        unfold(page)
        page.get_by_text("why?").click()
        card = page.locator(".mistake:target")
        assert f"row {line['row']}," in card.inner_text() and "face in 90%" in card.inner_text()
        likeliest = card.locator(".odds > span").all_inner_texts()[1]
        assert likeliest == f"{line['probability_' + line['predicted']]:.0%}"
        assert card.locator("svg").count() == 5 and card.locator(".typical").count() == 2
        bands = troubled.metrics["calibration"]["bands"]
        assert page.locator("#calibration circle").count() == len(bands)


@pytest.mark.parametrize(("count", "most"), [(7, 9), (7, 9_000_000), (12, 900), (50, 90_000)])
def test_a_large_matrix_is_whole_on_paper(browser, out, tmp_path, count, most):
    contents, affects = Contents.load(out), [LONG.format(f"W{n}") for n in range(count)]
    counts = np.random.default_rng(0).integers(most // 2, most, (count, count + 1))
    metrics = contents.metrics | {"confusion": {"affects": affects, "counts": counts.tolist()}}
    metrics["methods"] = {"fused": metrics["methods"]["fused"]}
    (path := tmp_path / "report.html").write_bytes(
        evaluation_page(replace(contents, metrics=metrics, segments=[], strips=[]), tmp_path)
    )
    with visit(browser, path.as_uri()) as page:
        cells = sorted(page.locator(".cell:visible").all_inner_texts())
        assert not lost_on_paper(page)
        assert sorted(page.locator(".cell:visible").all_inner_texts()) == cells


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_a_rating_has_all_the_parts(browser, rated, size):
    metrics = rated.metrics
    with visit(browser, rated.written[0].as_uri(), size) as page:
        assert not overflows(page) and not page.locator("script, img, link, i:not([style])").count()
        assert f"predicted <i>pain was off by {metrics['mae']:.3g}" in page.inner_text(".lead")
        assert page.locator("#result tbody th").all_inner_texts() == [
            *("fused", "drift baseline", "conditions baseline", "chance")
        ]
        assert page.locator("#agreement td b").all_inner_texts() == [
            f"{metrics[name]:.2f}"
            for name in ("pearson_within", "pearson_between", "pearson", "ccc")
        ]
        assert f"{metrics['coverage']:.1%}" in page.inner_text("#coverage")
        assert [each.locator("circle").count() for each in page.locator(".scatter").all()] == [
            *(27, 27, 3)
        ]
        assert page.locator("#people tbody th").all_inner_texts() == [*SUBJECTS, "lost"]
        assert "gone.mp4: no such file" in page.inner_text("#people")
        assert page.locator("#tracking .bars tbody th").all_inner_texts() == list(SUBJECTS)
        assert f"mean absolute error was {metrics['mae']:.3g}" in page.inner_text("#methods")
        for link in page.locator("a").all():
            assert page.locator(link.get_attribute("href")).count() == 1
        assert not lost_on_paper(page)


def test_a_description_keeps_long_names_apart_and_prints_whole(browser, tmp_path):
    smile = [Act("smile", 1, 2)]
    rows = [
        {"path": acted(tmp_path / f"{LONG.format(n)}.parquet", smile, 4, hidden=[(0, 1)])}
        | {"subject": LONG.format(f"P{n // 2}"), "condition": LONG.format(f"C{n % 2}")}
        for n in range(6)
    ]
    pg.describe(pd.DataFrame(rows), tmp_path / "out")
    with visit(browser, (tmp_path / "out/report.html").as_uri(), NARROW) as page:
        assert not overflows(page)
        levels = page.locator(".levels > :first-child").first.locator("span")
        assert ["C0" in levels.first.inner_text(), "C1" in levels.last.inner_text()] == [True] * 2
        assert levels.first.evaluate("each => each.scrollWidth <= each.clientWidth")
        for names in ("#recordings summary > bdi", "#check tbody th"):
            assert len(set(page.locator(names).all_inner_texts())) == 6
        assert not lost_on_paper(page)


def test_a_released_reports_data_still_draws(browser, tmp_path):
    released = Path(__file__).parents[1] / "files/released/0.2.0/out"
    (path := tmp_path / "report.html").write_bytes(
        evaluation_page(Contents.load(released), released)
    )
    with visit(browser, path.as_uri()) as page:
        assert "not clearly better than guessing" in page.inner_text(".verdict")
        assert "not clearly above chance" in page.inner_text("#attention")
        assert page.locator(".timelines li").count() == 4 and not page.locator("#methods").count()
    with pytest.raises(pg.PadmaError, match="no probabilities"):
        pg.plots.calibration(released)
