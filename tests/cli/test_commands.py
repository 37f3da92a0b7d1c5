import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from padma_gpu import options
from padma_gpu.cli import terminal


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "padma_gpu", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "extract" in result.stdout and "numpy" not in result.stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_without_a_gpu_is_an_error(padma, synthetic, tmp_path):
    for command in (
        ["extract", synthetic],
        ["run", synthetic],
        ["demo"],
        ["predict", "m", synthetic],
    ):
        assert "cuda was asked for, but" in padma(
            *command, "-o", tmp_path, "--device", "cuda", status=2
        )
    assert "cpu, because" in padma("doctor")
    assert not list(tmp_path.iterdir())


@pytest.mark.gpu
def test_doctor_runs_a_kernel(padma):
    assert "kernels run" in padma("doctor")


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--landmarker", "fan", "not installed: pip install face-alignment"),
        ("--decoder", "decord", "not installed: pip install decord"),
        ("--kmeans", "cuml", "not installed: pip install cuml-cu13"),
        ("--method", "magic", "must be one of fused"),
        ("--workers", 0, "at least 1"),
        ("--folds", 1, "at least 2"),
        ("--fps", "nan", "above 0"),
    ],
)
def test_a_bad_setting_is_one_line(padma, synthetic, tmp_path, monkeypatch, option, value, said):
    monkeypatch.setattr(options, "find_spec", lambda name: None)
    (line,) = padma("run", synthetic, "-o", tmp_path, option, value, status=2).splitlines()
    assert said in line


def test_many_messages_stay_short_and_none_is_lost(padma, tmp_path):
    (tmp_path / "s.csv").write_text("path,subject,affect,start\n" + "a.mp4,1,x,soon\n" * 40)
    assert len(padma("run", tmp_path / "s.csv", "-o", tmp_path, status=2).splitlines()) == 13
    assert len((tmp_path / "padma-messages.txt").read_text().splitlines()) == 40


def test_an_unwritable_output_is_found_before_the_work(padma, synthetic, tmp_path):
    (tmp_path / "file").touch()
    assert "it is a file" in padma("run", synthetic, "-o", tmp_path / "file", status=2)


@pytest.mark.parametrize("tty", [False, True])
def test_progress_gives_the_rate_and_the_time_left(monkeypatch, capsys, tty):
    now = [0]
    monkeypatch.setattr(terminal, "monotonic", lambda: now[0])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: tty)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    display = terminal.Display()
    display("Extracting", 0, 0)
    now[0] = 20
    display("Extracting", 0.2, 30_000)
    display.finish()
    assert "1,500 frames/s, 1:20 left" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["doctor", "--device", "cpu"]])
@pytest.mark.parametrize("output", ["full", "closed", "a pipe that nobody reads"])
def test_an_output_that_cannot_be_written_is_one_line(arguments, output):
    def break_it():
        if output == "full":
            os.dup2(os.open("/dev/full", os.O_WRONLY), 1)
        elif output == "closed":
            os.close(1)
        else:
            reading, writing = os.pipe()
            os.dup2(writing, 1)
            os.close(reading)

    command = [sys.executable, "-m", "padma_gpu", *arguments]
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, preexec_fn=break_it)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and line.startswith("error: standard output cannot be written")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_messages_that_cannot_be_written_do_not_stop_the_work(clip, tmp_path):
    command = [sys.executable, "-m", "padma_gpu", "extract", clip, "gone.mp4", "-o", tmp_path]
    with Path("/dev/full").open("w") as full:
        assert subprocess.run(command, stderr=full, stdout=subprocess.DEVNULL).returncode == 1
    assert (tmp_path / f"{clip.name}.parquet").exists()
