import re
import runpy

import pytest

from tests.conftest import ROOT

FIGURES = runpy.run_path(str(ROOT / "bench/figures.py"))


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL
    ):
        exec(block, names)
    assert names["result"].metrics["n"] == 12 and not names["result"].errors


@pytest.mark.parametrize("page", FIGURES["pages"](), ids=lambda page: page.name)
def test_figures_are_the_measured_ones_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert FIGURES["rebuilt"](text) == text
    for file, anchor in re.findall(r"\]\(([\w./]+)#?([\w-]*)\)", text):
        target = (page.parent / file).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
