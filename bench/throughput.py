"""The default command beside MediaPipe's refined mesh and Google's Face Landmarker.

`python bench/throughput.py` rehearses it on tiny inputs, and keeps nothing.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import av
import numpy as np
import videos
from harness import DATA, PADMA, PEER, ROOT, WORK, command, fresh, machine, summary, timed

import padma_gpu as pg
from padma_gpu.compute.devices import cores
from padma_gpu.compute.simd import WIDE
from tests.support.videos import error

TASK = DATA / "landmarker/face_landmarker.task"
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe,+popcnt",
}
# Else the allocator gives back each picture's pages, and the peer waits for them again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
ROUND = ("padma", "avx2", "mediapipe")
TURNS = (*ROUND, "landmarker", *ROUND, *ROUND)
VGA, HD = (640, 480), (1920, 1080)


class Case(NamedTuple):
    make: Callable
    """From a divisor of its length to its videos."""
    people: int
    targets: dict
    """The lead over each peer that is run: with AVX-512, and with AVX2."""


USUAL = {"mediapipe": (3, 2.5), "landmarker": (7, 5)}
CASES = {
    "One long video, 640×480": Case(lambda n: videos.make("long", 1, 20_000 // n, VGA), 1, USUAL),
    "Clips of 3 s, 640×480": Case(
        lambda n: videos.make("clips", 300 // n, 90, VGA)[: max(2, 150 // n)], 1, USUAL
    ),
    "One video, 1920×1080": Case(
        lambda n: videos.make("1080p", 1, 8_000 // n, HD, unique=1000),
        1,
        {"mediapipe": (2, 2), "landmarker": (3, 3)},
    ),
    "No face, 640×480": Case(
        lambda n: videos.make("faceless", 1, 20_000 // n, VGA, faces=False, unique=1000),
        0,
        {"mediapipe": (2.5, 2.5)},
    ),
    "Four people, 960×720": Case(
        lambda n: videos.gallery(3_000 // n), 4, {"mediapipe": (2.5, 2.5), "landmarker": (5, 5)}
    ),
}


def throughput(divisor=1):
    """The slower peer runs once, and the others three times, so that one slow run cannot count."""
    for contender in _contenders(videos.make("clips", 1, 30, VGA), 1).values():
        contender()  # compiling, and reading the libraries from the disk, are not timed
    return {name: _compare(case, divisor) for name, case in CASES.items()}


def _contenders(paths, people):
    def ours(folder, env):
        everyone = ("--face", "all") if people > 1 else ()
        options = "-o", fresh(folder), "--device", "cpu", *everyone
        return command(*PADMA, "extract", *paths, *options, env=env)

    def peer(folder, *options):
        script, faces = ROOT / "bench/peer_mediapipe.py", max(1, people)
        arguments = fresh(folder), cores(), *paths, "--faces", faces, *options
        return command(PEER, script, *arguments, env=KEEP_MEMORY)

    contenders = {"padma": lambda: ours("tracks", {}), "mediapipe": lambda: peer("peer")}
    if WIDE:
        contenders["avx2"] = lambda: ours("tracks-avx2", AVX2)
    if TASK.exists():
        contenders["landmarker"] = lambda: peer("peer-landmarker", "--task", TASK)
    return contenders


def _compare(case, divisor):
    paths, runs = case.make(divisor), {}
    contenders = _contenders(paths, case.people)
    for name in TURNS:
        if name in contenders and name in ("padma", "avx2", *case.targets):
            runs.setdefault(name, []).append(contenders[name]())
    figures = {name: summary(own) for name, own in runs.items()}
    figures |= {"targets": case.targets, "cpu": machine()["cpu"], "wide": WIDE}
    return figures | _quality(paths, case.people) | {"decoding_seconds": decoding_floor(paths)}


def _quality(paths, people):
    def ours(name):
        return pg.Track.load(WORK / "tracks" / f"{name}.parquet").landmarks

    theirs = [np.load(WORK / "peer" / f"{n}.npy") for n in range(len(paths))]
    if people <= 1:
        return agreement([ours(path.name) for path in paths], theirs)
    tracks = [ours(f"{paths[0].name}.person-{n + 1}") for n in range(people)]
    figures = agreement(tracks, [_at_the_place_of(track, theirs[0]) for track in tracks])
    return figures | {"frames": len(tracks[0])}


def _at_the_place_of(track, faces):
    """Of the peer's faces (frames, faces, 68, 3), those that lie on the track's."""
    gaps = np.linalg.norm((faces - track[:, None])[:, :, 30, :2], axis=2)
    nearest = np.nan_to_num(gaps, nan=np.inf).argmin(1)[:, None]
    span = np.linalg.norm(track[:, 36, :2] - track[:, 45, :2], axis=1)
    there = np.take_along_axis(gaps, nearest, 1)[:, 0] < span
    return np.where(there[:, None, None], faces[np.arange(len(faces)), nearest[:, 0]], np.nan)


def agreement(ours, theirs):
    def jitter(points):
        return np.nanmean(np.linalg.norm(np.diff(points[:, 17:, :2], 2, axis=0), axis=2))

    pairs = [(a + 0 * b, b + 0 * a) for a, b in zip(ours, theirs, strict=True)]
    pairs = [(a, b) for a, b in pairs if np.isfinite(a).any()]
    return {
        "frames": sum(map(len, ours)),
        "missed": [
            sum(int(np.isnan(each[:, 0, 0]).sum()) for each in side) for side in (ours, theirs)
        ],
        "error": float(np.mean([np.nanmean(error(*pair)) for pair in pairs])) if pairs else None,
        "jitter": float(np.mean([jitter(a) / jitter(b) for a, b in pairs])) if pairs else None,
    }


def decoding_floor(paths):
    """Decoding alone on one core, over the number of cores."""

    def decode():
        for path in paths:
            with av.open(path) as container:
                container.streams.video[0].thread_count = 1
                for _ in container.decode(video=0):
                    pass

    return round(timed(decode)[0] / cores(), 2)


if __name__ == "__main__":
    print(json.dumps(throughput(divisor=100), indent=1))
