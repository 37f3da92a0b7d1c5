"""Both reports, in Chromium."""

import pytest

from padma_gpu.report.scaling import scaling_page
from tests.report.support import AFFECTS, SUBJECTS, scaling_study
from tests.support.browser import NARROW, WIDE, chromium, overflows, visit


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_an_evaluation_is_all_there_and_names_stay_text(browser, evaluated, out, size):
    with visit(browser, (out / "report.html").as_uri(), size) as page:
        unfold(page)
        assert not overflows(page) and not page.locator("script, img, link, iframe").count()
        assert page.locator(".lead").inner_text() == (
            "100.0% of 27 held-out segments were labelled correctly. Chance is 33.3%."
        )
        assert page.locator("h2").all_inner_texts() == [
            *("Needs attention", "Confusion", "People", "Experiments", "Timelines"),
            *("Key gestures", "Tracking", "Settings"),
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
        for drawn in (".timelines path", ".faces path", ".axes g"):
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
