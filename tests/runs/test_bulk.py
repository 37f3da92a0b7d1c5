"""Kills, crashes, hangs, full disks and runs side by side."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import padma_gpu as pg
from padma_gpu.affect import folds
from padma_gpu.extraction import dispatch
from padma_gpu.extraction.workers import supervisor
from tests.support.studies import expression, feature_rows, read_table, save_track, write_table
from tests.support.videos import encode

RESULTS = ("segments.csv", "metrics.csv", "synthetic-01.padma", "synthetic-02.padma")
FAULTY = """
import ctypes, os, time
from padma_gpu.video import pyav
sound = pyav.PyAVRecording.frames
def frames(self):
    for n, frame in enumerate(sound(self)):
        if n == 40 and self.path.stem == "crash":
            ctypes.string_at(0)
        if n == 40 and self.path.stem == "hang":
            time.sleep(99)
        if n == 40 and self.path.stem == "freeze":
            ctypes.PyDLL(None).sleep(99)  # holds the GIL
        yield frame
pyav.PyAVRecording.frames = frames
"""


def start(*arguments, **options):
    command = [sys.executable, "-m", "padma_gpu", *map(str, arguments)]
    return psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def same_results(a, b):
    return all((a / name).read_bytes() == (b / name).read_bytes() for name in RESULTS)


def test_killed_twice_and_started_again(synthetic, unbroken, tmp_path, padma):
    for sign in ("tracks/videos/*.parquet", ".folds/[0-9a-f]*"):
        process = start("run", synthetic, "-o", tmp_path)
        wait_for(lambda pattern=sign: list(tmp_path.glob(pattern)))
        children = process.children(recursive=True)
        process.kill()
        process.communicate()
        wait_for(lambda workers=children: all(map(gone, workers)))
    assert "12 reused" in padma("run", synthetic, "-o", tmp_path)
    assert same_results(tmp_path, unbroken) and not list(tmp_path.rglob("*.part"))


def test_only_the_folds_and_models_that_a_change_touches_are_made_again(tmp_path, monkeypatch):
    fitted, fit_models = [], folds.fit_models

    def counting(data, subsets, *arguments, **options):
        fitted.extend(subsets)
        return fit_models(data, subsets, *arguments, **options)

    def work(**options):
        fitted.clear()
        pg.run(
            write_table(tmp_path / "study.csv", rows),
            tmp_path / "out",
            method="amil",
            n_init=1,
            **options,
        )
        return len(fitted)

    monkeypatch.setattr(folds, "fit_models", counting)
    monkeypatch.setattr("padma_gpu.affect_study.learner.fit_models", counting)
    rows = feature_rows(tmp_path)
    assert [work(), work(workers=1), work(seed=1)] == [20, 0, 20]
    save_track(tmp_path / rows[0]["path"], expression(0, np.random.default_rng(5)))
    assert work(seed=1) == 10
    rows[-1]["affect"] = "calm"
    assert work(seed=1) == 9  # the fold that holds that row out has not changed


def test_ctrl_c_leaves_no_worker_and_no_litter(synthetic, tmp_path):
    process = start("extract", synthetic, "-o", tmp_path, start_new_session=True)
    wait_for(lambda: list(tmp_path.rglob("*.part")) and process.children())
    children = process.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode == 130 and "Traceback" not in output
    assert all(map(gone, children)) and not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize(
    ("fault", "said"), [("crash", "crashed (signal 11)"), ("hang", "hung"), ("freeze", "hung")]
)
def test_a_decoders_fault_costs_only_its_file(fault, said, clip, plain, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "_START", FAULTY + supervisor._START)
    monkeypatch.setattr(supervisor, "STALL", 2)
    paths = [shutil.copy(clip, tmp_path / f"{name}.mp4") for name in ("a", fault, "b", "c")]
    result = pg.extract_all(paths, tmp_path / "out", workers=2)
    assert result.inputs.status.tolist() == ["ok", "failed", "ok", "ok"]
    assert said in result.errors[0] and not list(tmp_path.rglob("*.part"))


def test_a_full_disk_is_one_clear_error(synthetic, tmp_path, plain):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    process = start("extract", synthetic, "-o", tmp_path, preexec_fn=limit)
    output = process.communicate()[0]
    assert process.returncode == 2 and output.count("cannot be written: File too large") == 1, (
        output
    )
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size]


def test_two_runs_into_one_folder(synthetic, unbroken, tmp_path):
    runs = [start("run", synthetic, "-o", tmp_path) for _ in range(2)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert same_results(tmp_path, unbroken)


def test_two_runs_whose_videos_have_one_name(pictures, tmp_path):
    for count in (30, 40):
        (tmp_path / str(count)).mkdir()
        encode(tmp_path / f"{count}/a.mp4", pictures[:count])
    for run in [start("extract", tmp_path / str(n), "-o", tmp_path / "out") for n in (30, 40)]:
        run.communicate()
    assert sorted(len(pg.Track.load(path)) for path in tmp_path.glob("out/*.parquet")) == [30, 40]


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_the_work_once(synthetic, unbroken, tmp_path, padma, first):
    for n in range(first, first + 2):
        assert "6 recordings:" in padma("extract", synthetic, "-o", tmp_path, "--shard", f"{n}/2")
    assert len({row["path"] for row in read_table(tmp_path / "inputs.csv")}) == 12
    for n in range(first, first + 2):
        padma("fit", synthetic, "-o", tmp_path, "--tracks", tmp_path, "--shard", f"{n}/2")
    assert all((tmp_path / m).read_bytes() == (unbroken / m).read_bytes() for m in RESULTS[2:])
    assert "I/N" in padma("extract", synthetic, "-o", tmp_path, "--shard", "3/2", status=2)


def test_a_long_run_says_what_it_will_need(synthetic, tmp_path, padma, monkeypatch):
    monkeypatch.setattr(dispatch, "_FORECAST_AFTER", 0)
    monkeypatch.setattr(dispatch, "_LONG", 0)
    output = padma("extract", synthetic, "-o", tmp_path, "--workers", 1)
    assert output.count("Expect about") == 1 and "2 MB of tracks" in output
