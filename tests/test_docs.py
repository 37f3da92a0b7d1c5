import importlib
import re
import shlex
import shutil
import sys

import pytest

from tests.conftest import ROOT
from tests.support.coded import coded_study
from tests.support.studies import read_table, write_table

sys.path.append(str(ROOT / "bench"))
figures = importlib.import_module("figures")


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_the_commands_and_the_readme_run(padma, synthetic, unbroken, tmp_path, monkeypatch):
    """On synthetic videos that have the examples' names. `collect` waits for a browser."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    videos = sorted(synthetic.parent.glob("videos/*.mp4"))
    for n, video in enumerate(videos[:4], 1):
        shutil.copy(video, f"videos/ana-{n}.mp4")
    shutil.copy(videos[4], "new.mp4")
    shutil.copy(videos[5], "call.mp4")
    (table,) = blocks("csv", "README.md")
    (tmp_path / "study.csv").write_text(table)
    (tmp_path / "later.csv").write_text("path,subject\nnew.mp4,ana\n")
    coded_study(tmp_path, subjects=4, frames=16, sift=True)
    rows = [row | {"labels2": "0.csv"} for row in read_table(tmp_path / "table.csv")]
    write_table(tmp_path / "units.csv", rows)
    exec(*blocks("python", "README.md"), {})
    (tmp_path / "trials.csv").write_text(*blocks("csv", "docs/describe.md"))
    exec(*blocks("python", "docs/describe.md"), {})
    (tmp_path / "rated.csv").write_text(*blocks("csv", "docs/labels.md"))
    topics = "describe", "people", "study", "labels", "overlay", "units"
    for page in ("README.md", *(f"docs/{topic}.md" for topic in topics)):
        for line in filter(None, "".join(blocks("sh", page)).splitlines()):
            name, *words = shlex.split(line, comments=True)
            words += ["--subjects", "2", "--frames", "16"] * ("scaling" in words)
            if "independent" in words:
                words[1] = synthetic
                words += ["--tracks", unbroken / "tracks"]
            if words[1:4] == ["call.mp4", "--face", "2"]:  # it shows one person
                words[3] = "1"
            if name == "padma":
                assert padma(*words)


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("python", "docs/python.md") + blocks("python", "docs/report.md"):
        exec(block, names)
    assert names["result"].metrics["n"] == 12 and not names["result"].errors


@pytest.mark.parametrize("page", figures.pages(), ids=lambda page: str(page.relative_to(ROOT)))
def test_figures_are_the_measured_ones_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert figures.rebuilt(text) == text
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", text):
        target = (page.parent / file).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        assert not anchor or anchor in map(anchor_of, headings)
