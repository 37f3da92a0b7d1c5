"""Timing commands and calls side by side, and keeping the results."""

import json
import os
import platform
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
WORK = Path(os.environ.get("PADMA_BENCH_WORK", ROOT / "bench/work"))
DATA = next(
    (p for p in (ROOT / "shared/data", ROOT.parent / "shared/data") if p.is_dir()), WORK / "none"
)
sys.path.append(str(ROOT))  # for the tests' helpers
PADMA = [sys.executable, "-m", "padma_gpu"]
PEER = ROOT / ".venv-peer/bin/python"


def command(*arguments, statuses=(0,), env=None):
    """Run a whole command, with `env` added to the environment.

    Returns its seconds, those of its processes on all cores, and the peak of their memory in MB.
    """
    peak, began, used = 0, time.perf_counter(), sum(os.times()[2:4])
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(
            list(map(str, arguments)), stdout=log, stderr=log, env=os.environ | (env or {})
        )
        looked = 0
        while process.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() - looked > 0.1:
                looked = time.perf_counter()
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
        seconds = time.perf_counter() - began
        log.seek(0)
        if process.returncode not in statuses:
            raise RuntimeError(f"{arguments[:6]} failed:\n{log.read().decode()[-3000:]}")
    used = round(sum(os.times()[2:4]) - used, 2)
    return {"seconds": seconds, "cpu_seconds": used, "peak_mb": round(peak / 2**20)}


def timed(call):
    began = time.perf_counter()
    value = call()
    return time.perf_counter() - began, value


def fresh(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


def chosen(cases):
    """PADMA_BENCH_ONLY narrows a sweep to the titles that hold one of its words."""
    words = os.environ.get("PADMA_BENCH_ONLY", "").split(",")
    return {title: case for title, case in cases.items() if any(w in title for w in words)}


def in_turns(contenders, rounds):
    """Call each in turn, `rounds` times. Each returns a dictionary that holds its `seconds`."""
    runs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            runs[name].append(call())
    return {name: summary(own) for name, own in runs.items()}


def summary(runs):
    seconds = [run["seconds"] for run in runs]
    figures = {
        "seconds": statistics.median(seconds),
        "fastest": min(seconds),
        "slowest": max(seconds),
    }
    worst = {key: max(run[key] for run in runs) for key in runs[0]}
    return worst | {key: round(value, 3) for key, value in figures.items()}


def machine():
    from padma_gpu.compute.devices import cores
    from padma_gpu.compute.simd import WIDE

    name = platform.processor()
    with suppress(OSError, KeyError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        facts = {key.strip(): value for key, _, value in (line.partition(": ") for line in lines)}
        name = f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    versions = {"python": platform.python_version()}
    for library in (
        "torch",
        "numba",
        "av",
        "scikit-learn",
        "faiss-cpu",
        "face-alignment",
        "decord",
    ):
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {"cpu": f"{name}{' with AVX-512' * WIDE}", "cores": cores(), "versions": versions}


def record(path, name, figures):
    """Replace one benchmark's entry in a results file."""
    results = json.loads(path.read_text()) if path.exists() else {}
    results[name] = figures
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")
    print(name, json.dumps(figures), flush=True)
