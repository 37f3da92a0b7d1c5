"""The report of a description in Chromium, and its plots."""

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from tests.support.behaviour import Act, acted
from tests.support.browser import NARROW, WIDE, chromium, overflows, visit

PEOPLE = ("<script>alert(1)</script>", "李 $x^2$", "007")
LEVELS = ("<b>calm</b>", "a very long name for a condition, which goes on and on")


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    """Person n blinks n times in one condition, and smiles in the other, which lasts longer."""
    folder, rows = tmp_path_factory.mktemp("described"), []
    for n, person in enumerate(PEOPLE):
        blinks = [Act("blink", 1 + m, 0.3) for m in range(n)]
        paths = acted(folder / f"{n}a.parquet", blinks, 10), folder / f"{n}<i>.parquet"
        acted(paths[1], [Act("smile", 2, 4)], 20, hidden=[(10, 15 if n else 10)])
        for path, level in zip(paths, LEVELS, strict=True):
            rows.append({"path": path, "subject": person, "<u>condition": level})
    rows.append({"path": folder / "gone.mp4", "subject": PEOPLE[0], "<u>condition": LEVELS[0]})
    return pg.describe(pd.DataFrame(rows), folder / "out")


def test_the_page_is_all_there_and_names_stay_text(described):
    path = described.written[0].parent / "report.html"
    assert str(path.parents[1]) not in path.read_text("utf-8")
    with chromium() as browser:
        for size in (WIDE, NARROW):
            with visit(browser, path.as_uri(), size) as page:
                page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
                assert not overflows(page) and not page.locator("script, img, link, u").count()
                assert page.locator(".lead").inner_text() == (
                    "7 recordings of 3 people. A face could be measured in 88.9% of 90.0 seconds."
                )
                blinks = page.locator("#conditions figure").first
                assert blinks.locator("span").all_inner_texts()[::2] == [LEVELS[0], "6.0"]
                assert PEOPLE[0] in page.locator("#recordings summary").first.inner_text()
                assert page.locator("#check tbody th").all_inner_texts() == [
                    *("gone.mp4, row 8", "1<i>.parquet", "2<i>.parquet")
                ]
                assert page.locator(".lanes .event").count() == 5
                for drawn in (".levels .dots", "#time .curve", ".lanes .event", ".lanes .lost"):
                    assert page.locator(drawn).first.bounding_box()["width"] > 20
                for link in page.locator("a").all():
                    assert page.locator(link.get_attribute("href")).count() == 1


def test_the_page_stays_small_with_many_people(tmp_path):
    acted(path := tmp_path / "a.parquet", [Act("smile", 2, 4)])
    sizes = []
    for count in (300, 1000):
        table = pd.DataFrame({"path": path, "participant": np.arange(count) // 2})
        pg.describe(table.assign(condition=np.arange(count) % 2), tmp_path / "out")
        sizes.append((tmp_path / "out/report.html").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0] < 1 << 20


def test_the_plots_show_the_tables_numbers(described):
    (axes,) = pg.plots.conditions(described, names="blink_per_minute").axes
    people, mean = (line.get_xdata() for line in axes.lines)
    np.testing.assert_allclose(people.reshape(3, 3)[:, :2], [[0, 0], [6, 0], [12, 0]], atol=1e-4)
    np.testing.assert_allclose(mean, [6, 0], atol=1e-4)

    (axes,) = pg.plots.time_course(described, names=["smile"]).axes
    calm, smiling = (np.interp([1, 4, 8], *line.get_data()) for line in axes.lines)
    np.testing.assert_allclose([calm, smiling], [[0, 0, 0], [0, 0.7, 0]], atol=1e-3)

    figure = pg.plots.measures(described, described.summary.path[4], names=["eye_closure"], end=5)
    (axes,) = figure.axes
    assert len(axes.lines[0].get_xdata()) == 151 and len(axes.collections[0].get_paths()) == 2
    text = pg.plots.conditions(described).encoded("svg").decode()
    assert "&lt;b&gt;calm" in text


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        ("measures", {}, "name one recording; there are 0a.parquet"),
        ("measures", {"path": "b.mp4"}, "no recording is named 'b.mp4'"),
        ("measures", {"path": "0a.parquet", "start": 99}, "no frame lies from 99"),
        ("time_course", {"names": ["grin"]}, "no measure named 'grin'"),
        ("conditions", {"by": "mood"}, "no comparison has the column 'mood'"),
    ],
)
def test_a_plot_says_what_it_can_draw(described, plot, options, message):
    with pytest.raises(InputError, match=message):
        getattr(pg.plots, plot)(described, **options)
