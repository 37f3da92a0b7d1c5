"""Every GPU test and benchmark, in sittings of under ten minutes, the most valuable first.

    python bench/gpu.py            every sitting
    python bench/gpu.py 1          one sitting
    python bench/gpu.py one_file   one benchmark

Each result is saved as it comes. A skipped test is a failure. It needs no network once the weights
are in PADMA_MODELS. With --rehearse all runs small on the CPU, which checks this file and measures
nothing.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import extraction
import learning
import made_up
import numpy as np
import psutil
import videos
from harness import PADMA, ROOT, command, fresh, machine, record, timed

import padma_gpu as pg
from padma_gpu.compute.devices import Machine, cores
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


def _files_to_tracks(device, files, frames, size, unique):
    """A whole command with the default measures. Its first frames must be the CPU's."""
    paths = videos.make("gpu", files, frames, size, unique=unique)
    (start,) = videos.make("gpu-start", 1, unique, size, unique=unique)
    extraction.extract(start, device=device, appearance=True)  # compiling is not timed
    figures = extraction.extract(paths[0].parent, device=device, appearance=True)
    track = pg.Track.load(videos.WORK / f"tracks/{paths[0].name}.parquet")
    exact = pg.extract(start, device="cpu").landmarks
    apart = float(np.nanmean(error(track.landmarks[:unique], exact)))
    rate = round(files * len(track) / figures["seconds"])
    return figures | {"frames_per_second": rate, "error": apart}


def _at_20_000(figures):
    return figures | {"passed": figures["frames_per_second"] >= 20_000 and figures["error"] < 0.001}


def many_files(device, scale):
    """The paper's 275 segments."""
    files, frames = (275, 2972) if scale == 1 else (2, 90)
    return _at_20_000(_files_to_tracks(device, files, frames, (640, 480), frames))


def one_file(device, scale):
    times, unique = (275, 2972) if scale == 1 else (2, 90)
    return _at_20_000(_files_to_tracks(device, 1, times * unique, (640, 480), unique))


def full_hd(device, scale):
    files, frames = (60, 1500) if scale == 1 else (1, 20)
    figures = _files_to_tracks(device, files, frames, (1920, 1080), frames)
    return figures | {"passed": figures["error"] < 0.001}


def launches(device, scale):
    """Milliseconds for one launch of each network by its number of lanes, to choose those by."""
    import torch

    from padma_gpu.compute.cuda import mark, new_stream, on_stream
    from padma_gpu.face.gpu.lanes import Lanes

    counts = {"mesh": (64, 128, 256, 512), "near": (16, 32, 64), "far": (4, 8, 16)}
    place, figures = torch.device("cuda:0" if device == "cuda" else "cpu"), {}
    with on_stream(new_stream(place)):
        for name in counts:
            for count in counts[name] if scale == 1 else (2,):
                lanes = Lanes(name, place, count)
                mark(place)()
                began = time.perf_counter()
                for _ in range(20):
                    lanes.launch()
                mark(place)()
                figures[f"{name} {count}"] = round((time.perf_counter() - began) * 1000 / 20, 2)
    return figures | {"passed": True}


def whole_study(device, scale):
    """`padma run`, from synthetic video. One person is rendered, and the others are copies."""
    shape = learning.PAPER if scale == 1 else {"affects": 2, "segments": 4, "frames": 40}
    folder, people = fresh("gpu-videos"), 11 if scale == 1 else 2
    made = pg.make_synthetic_study(folder, size=(640, 480), **shape | {"subjects": 1})
    rows = []
    for person in range(people):
        for n, row in enumerate(read_table(made)):
            padding = (9).to_bytes(4) + b"free" + bytes([person])  # so that they are not duplicates
            copy = folder / f"{person}-{n}.mp4"
            copy.write_bytes((folder / row["path"]).read_bytes() + padding)
            rows.append({"path": copy.name, "subject": person, "affect": row["affect"]})
    study = write_table(folder / "copies.csv", rows)
    figures = command(*PADMA, "run", study, "-o", folder / "out", "--device", device)
    shutil.rmtree(folder)
    return figures | {"frames": len(rows) * shape["frames"], "passed": figures["seconds"] <= 60}


def hardware_decoding(device, scale):
    """1080p through PyAV, a stream for each core: on the cores, and on NVDEC with the way back."""
    import av
    from av.codec.hwaccel import HWAccel

    frames = 1500 if scale == 1 else 20
    (path,) = videos.make("gpu-start", 1, frames, (1920, 1080), unique=frames)

    def decode(kind):
        accelerator = HWAccel("cuda", allow_software_fallback=False) if kind == "nvdec" else None
        with av.open(path, hwaccel=accelerator) as container:
            container.streams.video[0].thread_count = 1
            return sum(1 for _ in container.decode(video=0))

    figures = {"passed": True}
    for kind in ("cores", "nvdec") if device == "cuda" else ("cores",):
        began = time.perf_counter()
        try:
            with ThreadPoolExecutor(cores()) as pool:
                count = sum(pool.map(decode, [kind] * cores()))
            figures[f"{kind}_frames_per_second"] = round(count / (time.perf_counter() - began))
        except (av.FFmpegError, RuntimeError, NotImplementedError) as problem:
            figures |= {kind: f"not measured: {problem}", "passed": False}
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
    study = made_up.track_study(folder, max(1, int(11 * scale)), 25, max(90, int(2972 * scale)), 7)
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


# Each benchmark, and its limit in seconds. The limits of a sitting add up to nine minutes at most.
SITTINGS = {
    "1": {tests: 180, many_files: 160, one_file: 160, launches: 40},
    "2": {whole_study: 350, one_model: 30, leave_one_out: 70, fused: 90},
    "3": {full_hd: 200, hardware_decoding: 100, fan: 100},
    "4": {scaling_study: 540},
}
BENCHMARKS = {each.__name__: each for sitting in SITTINGS.values() for each in sitting}


def run_sitting(limits, results, rehearse):
    """Each benchmark has a process of its own. Returns whether any failed."""
    failed, deadline = False, time.monotonic()
    for benchmark, limit in limits.items():
        name, deadline = benchmark.__name__, deadline + limit  # time left over goes to the next
        record(results, name, {"passed": False, "summary": "not measured: it did not finish"})
        arguments = [sys.executable, __file__, name, "--results", results]
        process = psutil.Popen(arguments + ["--rehearse"] * rehearse)
        try:
            failed |= bool(process.wait(max(1, deadline - time.monotonic())))
        except psutil.TimeoutExpired:
            failed = True
            for each in (*process.children(recursive=True), process):  # they would slow the next
                with suppress(psutil.NoSuchProcess):
                    each.kill()
    return failed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", nargs="?", choices=[*SITTINGS, *BENCHMARKS])
    parser.add_argument("--results", type=Path, help="by default, bench/results/gpu.json")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    device, scale = ("cpu", 0.01) if options.rehearse else ("cuda", 1)
    results = options.results or (
        videos.WORK / "rehearsal.json" if options.rehearse else ROOT / "bench/results/gpu.json"
    )
    videos.WORK.mkdir(exist_ok=True)
    Machine.resolve(device)
    record(results, "machine", machine() | {"gpu": ", ".join(find_gpus().names)})
    if options.what in BENCHMARKS:
        figures = BENCHMARKS[options.what](device, scale)
        record(results, options.what, figures)
        return not figures["passed"]
    sittings = [SITTINGS[options.what]] if options.what else SITTINGS.values()
    failures = [run_sitting(limits, results, options.rehearse) for limits in sittings]
    return any(failures)


if __name__ == "__main__":
    sys.exit(main())
