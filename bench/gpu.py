"""Every GPU test and benchmark:  python bench/gpu.py [RESULTS.json]

It needs no network once the weights are in PADMA_MODELS. A skipped test is a failure. Results are
written as they come, and each part has a time limit, so that the whole stays under eight minutes.
The fused method and the scaling study need a second run, with --later.
With --rehearse the benchmarks run small on the CPU, which checks this file and measures nothing.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import extraction
import learning
import numpy as np
import sweep
import videos
from harness import ROOT, fresh, machine, record, timed

import padma_gpu as pg
from padma_gpu.compute.devices import Machine
from padma_gpu.compute.probing import find_gpus
from padma_gpu.options import installed
from tests.support.coded import coded_study
from tests.support.studies import read_table, save_track, write_table
from tests.support.videos import error


def tests(device, scale):
    environment = os.environ | ({"PADMA_REQUIRE_GPU": "1"} if device == "cuda" else {})
    arguments = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "tests"]
    result = subprocess.run(arguments, cwd=ROOT, env=environment, capture_output=True, text=True)
    print(result.stdout[-6000:])
    return {"passed": result.returncode == 0, "summary": result.stdout.splitlines()[-1]}


def files_to_tracks(device, scale):
    """The paper's 275 segments of 640×480, as a whole command."""
    paths = videos.make(
        "paper", max(2, int(275 * scale)), 2972 if scale == 1 else 90, (640, 480), unique=2972
    )
    figures = extraction.extract(paths[0].parent, device=device)
    track = pg.Track.load(videos.WORK / f"tracks/{paths[0].name}.parquet")
    apart = float(np.nanmean(error(track.landmarks, pg.extract(paths[0], device="cpu").landmarks)))
    rate = len(track) * len(paths) / figures["seconds"]
    return figures | {
        "frames_per_second": round(rate),
        "error": apart,
        "passed": rate >= 10_000 and apart < 0.001,
    }


def hardware_decoding(device, scale):
    """NVDEC through PyAV beside one core, to show whether it would be worth using."""
    import av
    from av.codec.hwaccel import HWAccel

    (path,) = videos.make("paper", 1, 2972 if scale == 1 else 90, (640, 480), unique=2972)
    figures = {"passed": True}
    for name, accelerator in (
        ("one_core", None),
        ("nvdec", HWAccel("cuda", allow_software_fallback=False)),
    ):
        try:
            with av.open(path, hwaccel=accelerator) as container:
                container.streams.video[0].thread_count = 1
                seconds, count = timed(lambda c=container: sum(1 for _ in c.decode(video=0)))
            figures[f"{name}_frames_per_second"] = round(count / seconds)
        except (av.FFmpegError, RuntimeError, NotImplementedError) as problem:
            figures[name] = f"not measured: {problem}"
    return figures


def one_model(device, scale):
    figures = learning.one_fit(int(817_080 * scale), device)
    return figures | {"passed": figures["fit"] + figures["score"] <= 2}


def leave_one_out(device, scale):
    """From tracks: 11 people of 25 segments, 275 folds of 10 restarts."""
    (folder := fresh("gpu-study")).mkdir(parents=True)
    rows = [
        {
            "path": save_track(folder / f"{person}-{n}.parquet", part),
            "subject": person,
            "affect": n % 7,
        }
        for person in range(max(1, int(11 * scale)))
        for n, part in enumerate(
            np.array_split(learning.face_like(int(74_280 * scale), person), 25)
        )
    ]
    study = write_table(folder / "study.csv", rows)
    seconds, result = timed(
        lambda: pg.evaluate(study, folder / "out", method="amil", device=device)
    )
    shutil.rmtree(folder)
    return {"seconds": round(seconds, 2), "folds": result.metrics["folds"], "passed": seconds <= 30}


def fused(device, scale):
    """The same size with appearance. It must agree with the CPU, which is timed on one person."""
    (folder := fresh("gpu-study")).mkdir(parents=True)
    study = sweep.track_study(folder, max(1, int(11 * scale)), 25, max(90, int(2972 * scale)), 7)
    seconds, ours = timed(lambda: pg.evaluate(study, folder / "out", device=device))
    first = write_table(folder / "first.csv", read_table(study)[:25])
    cpu_seconds, cpus = timed(lambda: pg.evaluate(first, folder / "cpu", device="cpu"))
    shutil.rmtree(folder)
    same = [a == b for a, b in zip(ours.segments.predicted, cpus.segments.predicted, strict=False)]
    times = {"seconds": round(seconds, 2), "cpu_seconds_a_person": round(cpu_seconds, 2)}
    return times | {"passed": all(same)}


def scaling_study(device, scale):
    """The paper's 36,480 SVMs on synthetic SIFT. Making the 2.4 GB of it is not timed."""
    (folder := fresh("gpu-units")).mkdir(parents=True)
    frames, people = ([450, 900, 1800, 3600], [8, 16, 32, 64]) if scale == 1 else ([8], [2, 4])
    table = coded_study(folder, 80 if scale == 1 else 10, frames[-1], 12, sift=True)
    grid = {"subjects": people, "frames": frames, "device": device}
    seconds, result = timed(lambda: pg.au.scaling(table, folder / "out", **grid))
    shutil.rmtree(folder)
    return {"seconds": round(seconds, 1), "svms": 19 * len(result.rows), "passed": seconds <= 300}


def fan(device, scale):
    if not installed("fan"):
        return {"passed": False, "summary": "not measured: face-alignment is not installed"}
    figures = extraction.fan(device, max(1, int(128 * scale)))
    return figures | {
        "passed": figures["face-alignment"]["seconds"] >= 5 * figures["padma"]["seconds"]
    }


# Each part, and its limit in seconds.
PARTS = {
    tests: 130,
    files_to_tracks: 170,
    one_model: 25,
    leave_one_out: 60,
    fan: 55,
    hardware_decoding: 25,
}
LATER = {fused: 90, scaling_study: 380}
"""The parts that `--later` runs instead, within another eight minutes."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--later", action="store_true", help="fused, and the scaling study")
    parser.add_argument("--part", help="run this part alone")
    options = parser.parse_args()
    device, scale = ("cpu", 0.01) if options.rehearse else ("cuda", 1)
    results = options.results or (
        videos.WORK / "rehearsal.json" if options.rehearse else ROOT / "bench/results/gpu.json"
    )
    Machine.resolve(device)
    if options.part:
        figures = globals()[options.part](device, scale)
        record(results, options.part, figures)
        return not figures["passed"]
    record(results, "machine", machine() | {"gpu": ", ".join(find_gpus().names)})
    failed, deadline = False, time.monotonic()
    for part, limit in (LATER if options.later else PARTS).items():
        deadline += limit  # time that one part leaves over goes to the next
        record(
            results, part.__name__, {"passed": False, "summary": "not measured: it did not finish"}
        )
        arguments = [sys.executable, __file__, *sys.argv[1:], "--part", part.__name__]
        try:
            failed |= bool(
                subprocess.run(arguments, timeout=deadline - time.monotonic()).returncode
            )
        except subprocess.TimeoutExpired:
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
