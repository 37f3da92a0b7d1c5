"""Runs each guide in docs/guides on synthetic videos, and compares what it prints with the page.

The words must be the same. Numbers may differ, as times do from run to run. To write today's output
into the pages, run `PADMA_REWRITE_GUIDES=1 pytest tests/test_guides.py`.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import ROOT
from tests.support.calls import call, looped
from tests.support.videos import pictures_of

GUIDES = ROOT / "docs/guides"
PROGRESS = re.compile(r"^[A-Z][\w -]*: \d+%.*\n", re.MULTILINE)
STEP = re.compile(
    r"```console\n(?P<console>.*?)```"
    r"|```csv (?P<name>\S+)\n(?P<table>.*?)```"
    r"|(?P<shown>```(?P<language>python|r)\n(?P<code>.*?)```\n\n```text\n).*?```"
    r"|<!-- test: confirm (?P<eaf>\S+) as (?P<saved>\S+) -->",
    re.DOTALL,
)


@pytest.fixture
def videos(synthetic, tmp_path, monkeypatch):
    """A working folder with the videos that the guides name."""
    monkeypatch.chdir(tmp_path)
    Path("videos").mkdir()
    for person in (1, 2):
        for n in range(1, 7):
            video = synthetic.parent / f"videos/synthetic-0{person}-0{n}.mp4"
            shutil.copy(video, f"videos/p0{person}-{n}.mp4")


@pytest.fixture
def follow(padma, videos):
    def commands(block):
        for line in re.findall(r"^\$ (.*)", block, re.MULTILINE):
            yield f"$ {line}\n" + PROGRESS.sub("", padma(*shlex.split(line)[1:]))

    def take(step):
        """Does one step, and returns its text with the real output."""
        if step["console"]:
            return f"```console\n{''.join(commands(step['console']))}```"
        if step["language"] == "python":
            return f"{step['shown']}{printed_by_python(step['code'])}```"
        if step["language"] == "r" and shutil.which("Rscript"):
            printed = subprocess.check_output(["Rscript", "-"], input=step["code"], text=True)
            return f"{step['shown']}{printed}```"
        if step["table"]:
            Path(step["name"]).write_text(step["table"])
        if step["eaf"]:
            confirm(Path(step["eaf"]), Path(step["saved"]))
        return step[0]

    def run(name):
        page = GUIDES / f"{name}.md"
        written = page.read_text("utf-8")
        real = STEP.sub(take, written)
        if os.environ.get("PADMA_REWRITE_GUIDES"):
            page.write_text(real, "utf-8")
        else:
            assert words(real) == words(written), f"{page.name} is out of date: {__doc__}"

    return run


def printed_by_python(code):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {})
    return printed.getvalue()


def confirm(eaf, saved):
    """What a reader does in ELAN to each guess that is right."""
    end = "</ANNOTATION_VALUE>"
    saved.write_text(eaf.read_text("utf-8").replace(end, f"!{end}"), "utf-8")


def words(text):
    return re.sub(r"-?\d[\d,.]*", "0", text).split()


def test_a_folder(follow):
    follow("folder")
    assert len(pd.read_csv("described/summary.csv")) == 12


def test_two_conditions(follow):
    follow("conditions")
    means = pd.read_csv("compared/summary.csv").groupby("film")["smile_mean"].mean()
    assert means["comedy"] > means["thriller"]


def test_a_call(follow):
    clips = [looped(pictures_of(f"videos/{name}.mp4")) for name in ("p01-1", "p02-2")]
    call("call.mp4", clips, [(72, [0, 1])], (320, 240), columns=2)
    follow("call")
    smiles = pd.read_csv("callers/summary.csv", index_col="subject")["smile_mean"]
    assert smiles["p01"] > smiles["p02"]


def test_coming_from_openface(follow, plain):
    columns = {"frame": plain.frame + 1, "timestamp": plain.time, "confidence": 0.98, "success": 1}
    columns |= {"AU12_r": 5 * plain["smile"], "AU45_r": 5 * plain["eye_closure"]}
    Path("processed").mkdir()
    pd.DataFrame(columns).to_csv("processed/p01-1.csv", index=False)
    follow("openface")
    assert "AU12_r_mean" in pd.read_csv("from-openface/summary.csv")


def test_training_and_then_correcting_in_elan(follow):
    shutil.copy("videos/p02-1.mp4", "new.mp4")
    follow("training")
    assert pd.read_csv("labelled/segments.csv")["predicted"].tolist() == ["amused"]
    follow("elan")
    assert "new.mp4" in pd.read_csv("out/segments.csv")["path"].tolist()


def test_a_large_study_in_shards(follow):
    follow("large")
    assert pd.read_csv("described/inputs.csv")["reused"].tolist() == [True] * 12
