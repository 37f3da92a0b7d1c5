"""The public plots."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

import padma_gpu as pg
from padma_gpu import plots
from padma_gpu.report.scaling import scaling_plots
from tests.report.support import SUBJECTS, scaling_study

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def texts(path):
    return [each.text for each in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("accuracy", {}, ["fused", "vmil", "drift baseline", "conditions baseline", "33.3%"]),
        ("calibration", {}, ["Stated probability", "Share right"]),
        ("confusion", {"method": "vmil"}, ["$x^$", "喜び"]),
        ("people", {}, SUBJECTS),
        ("tracking", {}, [*SUBJECTS, "90.0%"]),
        (
            "timelines",
            {"subject": SUBJECTS[0]},
            ["✓ $x^$", "0-0.parquet from 1.0 s", "no face, or flawed"],
        ),
        ("gestures", {"affect": "$x^$"}, ["$x^$", *SUBJECTS[1:]]),
        ("learning_curve", {"over": "subjects"}, ["Training subjects", "fused", "chance"]),
        ("clusters", {}, ["merged from K = 12", "fixed, K = 8"]),
    ],
)
def test_each_plot_keeps_its_labels_as_text(name, options, expected, out, tmp_path, caplog):
    before = dict(matplotlib.rcParams.copy().find_all("^(text|svg|font)"))
    getattr(plots, name)(out, **options).savefig(tmp_path / "plot.svg")
    assert set(expected) <= set(texts(tmp_path / "plot.svg")) and not caplog.records
    assert dict(matplotlib.rcParams.find_all("^(text|svg|font)")) == before


def test_a_result_and_its_folder_give_the_same_bytes(evaluated, out, tmp_path):
    for name, source in (("a", evaluated), ("b", str(out))):
        for kind in ("svg", "png"):
            plots.confusion(source).savefig(tmp_path / f"{name}.{kind}")
    for kind in ("svg", "png"):
        assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()


def test_bars_and_curves_have_the_results_values(evaluated, awkward, tmp_path):
    widths = [bar.get_width() for bar in plots.people(evaluated, method="vmil").axes[0].patches]
    people = evaluated.metrics["methods"]["vmil"]["per_subject"].values()
    assert widths == [own["accuracy"] for own in people]
    curve = pg.learning_curve(awkward, tmp_path, method="fused", over="subjects", repeats=1)
    drawn = plots.learning_curve(curve).axes[0].lines[0].get_xydata().tolist()
    assert drawn == curve.points[["size", "accuracy"]].to_numpy().tolist()
    assert len(plots.timelines(evaluated, rows=range(2, 5)).axes[0].get_yticks()) == 3


def test_calibration_and_ratings_have_the_results_values(troubled, rated):
    drawn = plots.calibration(troubled).axes[0].lines[0].get_xydata().tolist()
    bands = troubled.metrics["calibration"]["bands"]
    assert drawn == [[band["probability"], band["right"]] for band in bands]
    overall, within, between = (each.lines[0].get_xydata() for each in plots.ratings(rated).axes)
    assert overall == pytest.approx(
        rated.segments[["rating", "predicted"]].dropna().to_numpy(float)
    )
    for name, points in {"pearson_within": within, "pearson_between": between}.items():
        assert np.corrcoef(points.T)[0, 1] == pytest.approx(rated.metrics[name])
    assert plots.accuracy(rated).axes[0].patches[0].get_width() == rated.metrics["mae"]
    assert len(plots.people(rated.written[0].parent).axes[0].patches) == 3
    for plot in (plots.confusion, plots.timelines, plots.gestures):
        with pytest.raises(pg.PadmaError, match="of the rating <i>pain"):
            plot(rated)
    with pytest.raises(pg.PadmaError, match="evaluated for affects"):
        plots.ratings(troubled)
    labels = [each.get_text() for each in plots.people(troubled).axes[0].get_yticklabels()]
    assert [f"P{n}" in label for n, label in enumerate(labels, 1)] == [True] * 3


def test_scaling_plots(tmp_path):
    study = scaling_study()
    paths = []
    for name, picture in scaling_plots(study):
        paths.append(tmp_path / name)
        paths[-1].write_bytes(picture)
    assert sorted(tmp_path.iterdir()) == sorted(paths) and len(paths) == 4
    assert {"AU12", "not tested", "450 frames"} <= set(texts(tmp_path / "auc-by-subjects.svg"))
    assert Image.open(tmp_path / "auc-by-frames.png").width >= 900
    (figure := plots.scaling(SimpleNamespace(metrics=study))).draw_without_rendering()
    assert all(axes.get_position().width > 0.35 for axes in figure.axes)
    (tmp_path / "scaling.json").write_text(json.dumps(study))
    for source in (tmp_path, SimpleNamespace(metrics=study)):
        line = plots.scaling(source, over="frames").axes[0].lines[0]
        assert line.get_xydata().tolist() == [
            [cell["frames"], cell["auc"]["AU1"]] for cell in study["cells"][:3]
        ]


def test_what_cannot_be_drawn_is_named(evaluated, out, tmp_path):
    def refusal(plot, *arguments, **options):
        with pytest.raises(pg.PadmaError) as caught:
            plot(*arguments, **options)
        return str(caught.value)

    assert "nowhere: no such folder" in refusal(plots.people, tmp_path / "nowhere")
    assert "holds no report.data" in refusal(plots.people, tmp_path)
    assert "not int" in refusal(plots.people, 3)
    assert "scaling.json: no such file" in refusal(plots.scaling, evaluated)
    assert "fused, vmil" in refusal(plots.confusion, out, method="amil")
    assert "truth column" in refusal(plots.confusion, out, level="frame")
    assert "subject 1; there are '<script>" in refusal(plots.timelines, out, subject=1)
    assert "none of the rows [999]" in refusal(plots.timelines, out, rows=[999])
    shutil.copy(out / "report.data", tmp_path)
    earlier = SimpleNamespace(written=[tmp_path / "report.html"], metrics={"methods": {}})
    assert "a later run" in refusal(plots.timelines, earlier)
    (tmp_path / "report.data").write_bytes((out / "report.data").read_bytes()[:-9])
    assert "report.data: damaged" in refusal(plots.timelines, tmp_path)


def test_the_page_needs_no_matplotlib_and_the_plots_no_pyplot_or_torch(out, tmp_path):
    script = f"""
import sys, pathlib
from padma_gpu.report import contents, page
shown = contents.Contents.load(pathlib.Path({str(out)!r}))
pathlib.Path("report.html").write_bytes(page.evaluation_page(shown, pathlib.Path()))
assert "matplotlib" not in sys.modules
from padma_gpu import plots
plots.gestures({str(out)!r}).savefig("faces.png")
assert not {{"matplotlib.pyplot", "torch"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
