"""Synthetic studies of any size, with the truth of every frame."""

import itertools
import logging
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from torch import Tensor

from padma_gpu.affect_study.commands.run import run
from padma_gpu.affect_study.evaluation import Evaluation
from padma_gpu.compute.devices import Machine, cores
from padma_gpu.compute.executors import thread_map
from padma_gpu.compute.threads import serial_torch
from padma_gpu.demo.puppet import ACTIONS, LEVELS, Puppet
from padma_gpu.errors import InputError
from padma_gpu.files.tables import Table
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_count
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin

EXPRESSIONS = {
    "happiness": {"smile": 1.0},
    "surprise": {"raise brows": 1.0, "drop jaw": 1.0},
    "sadness": {"frown": 1.0, "raise inner brows": 1.0},
    "anger": {"lower brows": 1.0, "pucker": 0.6},
    "disgust": {"sneer": 1.0, "lower brows": 0.5},
    "fear": {"stretch": 1.0, "raise brows": 0.7},
    "interest": {"pucker": 1.0, "raise brows": 0.5},
}
_EPISODE, _RAMP = 1.5, 0.2  # seconds that an expression lasts, and takes to come and go


@serial_torch()
def make_synthetic_study(
    folder: str | Path,
    *,
    subjects: int = 2,
    affects: int = 3,
    segments: int = 12,
    frames: int = 180,
    fps: int = 30,
    size: tuple[int, int] = (320, 240),
    expressive: float = 0.5,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> Path:
    """Render a synthetic study into `folder`, and return the path of its table.

    Each person has `segments` H.264 videos of `frames` frames, in which affects take turns. About
    the share `expressive` of a video shows its affect, in that person's own way, and the rest is
    neutral. The table's `truth` files say which frames show what, and at what `strength`.
    """
    for name, value in {"subjects": subjects, "affects": affects, "segments": segments}.items():
        check_count(name, value)
    for name, value in {"frames": frames, "fps": fps}.items():
        check_count(name, value)
    if not 0 < expressive <= 1 or any(side % 2 or side < 64 for side in size):
        raise InputError("expressive must be above 0 and at most 1; size must be even, from 64")
    out, origin = OutputFolder(Path(folder), logging.getLogger("padma_gpu").warning), Origin("demo")
    names = [*EXPRESSIONS, *(f"affect-{n + 1}" for n in range(len(EXPRESSIONS), affects))][:affects]

    def film(person: int, puppet: Puppet, poses: list[Tensor], clip: int) -> dict[str, str]:
        subject, rng = f"synthetic-{person + 1:02}", np.random.default_rng([seed, person, clip, 1])
        video, truth = f"videos/{subject}-{clip + 1:02}.mp4", f"truth/{subject}-{clip + 1:02}.csv"
        strength, script = _script(names[clip % affects], frames, fps, expressive, rng)
        with out.staged(video, origin, shelve=True) as draft:
            _render(draft, puppet, poses[clip % affects], strength, fps, rng)
        out.write(truth, Table(script).to_csv(), origin)
        return {"path": video, "subject": subject, "affect": names[clip % affects], "truth": truth}

    rows: list[dict[str, str]] = []
    with out:
        out.prepare()
        for person in range(subjects):
            progress("Rendering a synthetic study", person / subjects, 0)
            rng = np.random.default_rng([seed, person])
            puppet = Puppet({action: rng.normal(0, 0.1) for action in ACTIONS}, size)
            poses = [puppet.poses(_own_way(affect, rng)) for affect in names]
            rows += thread_map(
                partial(film, person, puppet, poses), range(segments), workers or cores()
            )
        return out.write("study.csv", Table(rows).to_csv(), origin)


def _own_way(affect: str, rng: np.random.Generator) -> dict[str, float]:
    """The usual actions at a personal strength, and a personal one besides."""
    extras = rng.choice(list(ACTIONS), 1 if affect in EXPRESSIONS else 3, replace=False).tolist()
    usual = {
        name: size * rng.uniform(0.7, 1.1) for name, size in EXPRESSIONS.get(affect, {}).items()
    }
    return {name: rng.uniform(0.3, 0.8) for name in extras} | usual


def _script(
    affect: str, frames: int, fps: int, expressive: float, rng: np.random.Generator
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Each frame's strength of expression, and the same as rows of a truth file."""
    count = max(1, round(frames * expressive / (_EPISODE * fps)))
    length = max(1, int(frames * expressive / count))
    pauses = rng.multinomial(frames - count * length, rng.dirichlet([3] * (count + 1)))
    ramp = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1)) / (_RAMP * fps)
    strength, rows = np.zeros(frames), []
    edges = np.cumsum([0, *(n for pause in pauses for n in (pause, length))])[:-1].tolist()
    for n, (start, end) in enumerate(itertools.pairwise(edges)):
        peak = round(rng.uniform(0.8, 1), 2) * (n % 2)
        if peak:
            strength[start:end] = peak * ramp.clip(0, 1)
        if start < end:
            shown = affect if peak else "neutral"
            rows.append({"start": start / fps, "end": end / fps, "affect": shown, "strength": peak})
    return strength, rows


def _render(
    path: Path,
    puppet: Puppet,
    poses: Tensor,
    strength: np.ndarray,
    fps: int,
    rng: np.random.Generator,
) -> None:
    # The head sways at a few unrelated rates: across, down, in roll, and nearer and farther.
    time = np.arange(len(strength))[:, None, None] / fps
    waves = np.sin(2 * np.pi * (rng.uniform(0.1, 0.6, (4, 3)) * time + rng.random((4, 3)))).mean(2)
    sways = waves * (16, 8, 0.1, 0.05) + (0, 0, 0, 1)
    with av.open(str(path.absolute()), "w", "mp4") as video:
        video.metadata["title"] = "Synthetic: a warped portrait"
        stream = video.add_stream("h264", fps, {"preset": "ultrafast", "crf": "25"})
        for n, (level, sway) in enumerate(
            zip((strength * LEVELS).round(), sways.tolist(), strict=True)
        ):
            frame = av.VideoFrame.from_ndarray(puppet.picture(poses[int(level)], *sway), "yuv420p")
            if n == 0:
                stream.width, stream.height, stream.thread_count = frame.width, frame.height, 1
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def run_demo(out: Path, seed: int = 0, progress: Progress = silent, **options: Any) -> Evaluation:
    """Make a small synthetic study in `out/synthetic-study`, and run it."""
    Machine.resolve(options["device"])  # a wrong one is refused before the rendering
    folder, workers = out / "synthetic-study", options.get("workers")
    study = make_synthetic_study(folder, seed=seed, workers=workers, progress=progress)
    return run(study, out, seed=seed, progress=progress, **options)
