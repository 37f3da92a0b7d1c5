"""A real Dask scheduler and two workers, all on loopback."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import padma_gpu as pg
from padma_gpu.compute.devices import Machine, cores
from padma_gpu.compute.executors import run_tasks
from tests.conftest import ROOT
from tests.runs.test_bulk import same_results, wait_for
from tests.support.coded import coded_study

pytestmark = pytest.mark.optional
distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def no_routes(monkeypatch):
    from tests.support.loopback_dask import loopback_only

    monkeypatch.setattr(distributed.utils, "_get_ip", loopback_only)


@pytest.fixture
def cluster(tmp_path):
    def start(role, *arguments):
        command = [sys.executable, "-m", "tests.support.loopback_dask", role, *arguments]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", file]
        processes.append(subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL))

    file, processes = tmp_path / "scheduler.json", []
    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_run_that_loses_a_worker_equals_the_local_one(
    cluster, synthetic, unbroken, tmp_path, monkeypatch
):
    address, (_, *workers) = cluster
    monkeypatch.chdir(synthetic.parent)  # the workers are elsewhere
    monkeypatch.setattr("padma_gpu.affect.folds.fit_models", None)  # nothing is learned here
    monkeypatch.setattr("padma_gpu.extraction.dispatch.supervise", None)
    out = tmp_path / "out"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(pg.run, "study.csv", out, scheduler=address, workers=1)
        wait_for(lambda: list(out.rglob("*.parquet")) or running.done())
        workers[0].kill()
        assert not running.done() or running.result() is None
        result = running.result(timeout=200)
    assert not result.errors and same_results(out, unbroken)
    assert result.inputs.path[0] == "videos/synthetic-01-01.mp4"


def test_a_scheduler_that_dies_is_a_clear_error(cluster, synthetic, tmp_path):
    address, (scheduler, *_) = cluster

    def kill(stage, share, frames):
        scheduler.kill()

    with pytest.raises(pg.PadmaError, match=r"the cluster at .* failed"):
        pg.extract_all(synthetic, tmp_path / "out", scheduler=address, progress=kill)


def test_a_scheduler_that_does_not_answer(synthetic, tmp_path, padma, monkeypatch):
    monkeypatch.setattr("padma_gpu.compute.executors._CONNECT", 0.5)
    arguments = "extract", synthetic, "-o", tmp_path, "--scheduler", "tcp://127.0.0.1:1"
    assert "no Dask scheduler answers at tcp://127.0.0.1:1" in padma(*arguments, status=2)


def test_the_scaling_study_on_a_cluster_equals_the_local_one(cluster, tmp_path):
    table = coded_study(tmp_path, subjects=4, frames=24, sift=True)
    grid = {"subjects": [1, 2], "frames": [24]}
    there = pg.au.scaling(table, tmp_path / "there", scheduler=cluster[0], **grid)
    assert (
        there.metrics["cells"] == pg.au.scaling(table, tmp_path / "here", **grid).metrics["cells"]
    )
    assert pg.au.fit(table, tmp_path, scheduler=cluster[0]).model.exists()


def torch_threads(machine):
    import torch

    return torch.get_num_threads()


def test_a_worker_that_was_given_one_thread_learns_on_all_its_cores(monkeypatch, request):
    for library in ("OMP", "MKL", "OPENBLAS"):  # as Dask's nanny does
        monkeypatch.setenv(f"{library}_NUM_THREADS", "1")
    machine = Machine.resolve("cpu", scheduler=request.getfixturevalue("cluster")[0])
    assert list(run_tasks(machine, torch_threads, [()])) == [(0, cores())]
