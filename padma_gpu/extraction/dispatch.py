"""Spreading extraction over this machine's cores and GPUs, or over a cluster's."""

import logging
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic

from padma_gpu.compute.devices import Device, choose_device
from padma_gpu.compute.executors import open_pool, worker_cores
from padma_gpu.extraction.workers.jobs import Job, plan_seats
from padma_gpu.extraction.workers.supervisor import Board, supervise
from padma_gpu.face.cpu.programs import load_program
from padma_gpu.face.weights import SOURCES, have_weights, load_weights
from padma_gpu.features.appearance import WIDTHS
from padma_gpu.files.track import BYTES_PER_FRAME
from padma_gpu.options import Extraction
from padma_gpu.pipeline.outcome import Outcome, Progress, silent

_TASK_BYTES, _TASK_JOBS = 512 << 20, 256  # the most in one of a cluster's tasks
_FORECAST_AFTER, _LONG = 3, 10  # seconds


def extract_jobs(jobs: list[Job], options: Extraction, progress: Progress) -> dict[int, Outcome]:
    """Each job's outcome by its number. A fault that would fail them all is raised."""
    jobs = sorted(jobs, key=lambda job: -job.fingerprint.size)
    board = Board()
    meter = _Meter(jobs, board, progress, options)
    if options.scheduler is None:
        _here(jobs, options, board, progress, meter.show)
    else:
        with open_pool(options.scheduler) as pool:
            tasks = ((batch, options) for batch in _batches(jobs, pool.width()))
            for _, outcomes in pool.spread(_on_a_cluster_worker, tasks, meter.show):
                board.outcomes.update(outcomes)
        for job in jobs:  # as the user named it, and not by its absolute path
            board.outcomes[job.number] = replace(
                board.outcomes[job.number], source=job.fingerprint.source
            )
    meter.show(done=True)
    return board.outcomes


def _here(
    jobs: list[Job], options: Extraction, board: Board, progress: Progress, tick: Callable[[], None]
) -> None:
    device = choose_device(options.device)
    if not all(job.fingerprint.source.is_table for job in jobs):
        _prepare_networks(device, options.landmarker, progress)
    sizes = [job.fingerprint.size for job in jobs]
    seats = plan_seats(sizes, worker_cores(options.workers), device, options.landmarker)
    board.waiting = deque(jobs[len(seats) :])
    tasks = [(job, board, options, seat) for job, seat in zip(jobs, seats, strict=False)]
    with open_pool(None, len(seats)) as pool:
        try:
            list(pool.spread(supervise, tasks, tick))
        finally:
            board.stopped = True
    for outcome in board.outcomes.values():
        if outcome.fatal:
            raise outcome.fatal


def _on_a_cluster_worker(jobs: list[Job], options: Extraction) -> dict[int, Outcome]:
    board = Board()
    _here(jobs, options, board, silent, lambda: None)
    return board.outcomes


def _batches(jobs: list[Job], width: int) -> Iterator[list[Job]]:
    """Tasks small enough to keep `width` busy, with paths that hold in any working folder."""
    most = min(_TASK_BYTES, sum(job.fingerprint.size for job in jobs) // (2 * width))
    batch: list[Job] = []
    for job in jobs:
        batch.append(Job(job.number, job.fingerprint.absolute(), job.folder.absolute()))
        full = len(batch) == _TASK_JOBS or sum(each.fingerprint.size for each in batch) >= most
        if full or job is jobs[-1]:
            yield batch
            batch = []


def _prepare_networks(device: Device, landmarker: str, progress: Progress) -> None:
    """Done here, once, so that workers do not each fetch and convert."""
    if not have_weights():
        progress("Fetching the face networks", 0, 0)
        for name in SOURCES:
            load_weights(name)
    for name in () if device.gpus else SOURCES:
        load_program(name)
    if landmarker == "fan":
        from padma_gpu.face.fan import WEIGHTS, weights_file

        for name in WEIGHTS:
            weights_file(name)


class _Meter:
    """Reports progress by bytes of input, and once, early, what the rest will take."""

    def __init__(
        self, jobs: list[Job], board: Board, progress: Progress, options: Extraction
    ) -> None:
        self._frame_bytes = BYTES_PER_FRAME + sum(WIDTHS[kind] for kind in options.described)
        self._board, self._progress, self._folder = board, progress, jobs[0].folder
        self._sizes = {job.number: job.fingerprint.size + 1 for job in jobs}
        self._total = sum(self._sizes.values())
        self._counted = self._frames = self._bytes = 0
        self._first: tuple[float, float] | None = None
        self._forecast = False

    def show(self, done: bool = False) -> None:
        for number, outcome in list(self._board.outcomes.items())[self._counted :]:
            self._counted, self._bytes = self._counted + 1, self._bytes + self._sizes[number]
            self._frames += outcome.metadata.get("frames", 0)
        under_way = self._board.progress.copy()
        frames = self._frames + sum(count for count, _ in under_way.values())
        size = self._bytes + sum(self._sizes[n] * part for n, (_, part) in under_way.items())
        share = 1.0 if done else min(size / self._total, 0.999)
        self._progress("Extracting", share, frames)
        if frames and share and not self._forecast:
            self._first = self._first or (monotonic(), share)
            elapsed, gained = monotonic() - self._first[0], share - self._first[1]
            if elapsed > _FORECAST_AFTER and gained > 0:
                self._forecast = True
                self._announce(frames / share, elapsed * (1 - share) / gained)

    def _announce(self, frames: float, seconds: float) -> None:
        existing = next(
            path for path in self._folder.absolute().joinpath("_").parents if path.exists()
        )
        needed, free = frames * self._frame_bytes, shutil.disk_usage(existing).free
        if seconds > _LONG or needed > free:
            duration = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
            logging.getLogger("padma_gpu").log(
                logging.WARNING if needed > free else logging.INFO,
                f"Expect about {float(f'{frames:.2g}'):,.0f} frames, {duration} more, and "
                f"{needed / 1e6:,.0f} MB of tracks ({free / 1e6:,.0f} MB are free)",
            )
