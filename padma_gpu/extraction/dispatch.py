"""Spreading extraction over this machine's cores and GPUs, or over a cluster's."""

import logging
import shutil
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from time import monotonic

from padma_gpu.compute.devices import Machine
from padma_gpu.compute.executors import on_machine, open_pool
from padma_gpu.extraction.jobs import Allotment, Job, allot
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.teams import with_helpers
from padma_gpu.extraction.workers.supervisor import JobQueue, Post, supervise
from padma_gpu.face.cpu.programs import load_program
from padma_gpu.face.weights import SOURCES, have_weights, load_weights
from padma_gpu.features.appearance import WIDTHS
from padma_gpu.files.track import BYTES_PER_FRAME
from padma_gpu.notices import Progress, silent
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder

_TASK_BYTES, _TASK_JOBS = 512 << 20, 256  # the most in one of a cluster's tasks
_FORECAST_AFTER, _LONG = 3, 10  # seconds


def extract_jobs(
    jobs: list[Job],
    options: Extraction,
    machine: Machine,
    progress: Progress,
    tell_kept: Callable[[str], None],
) -> dict[int, list[Outcome]]:
    """Each job's outcomes by its number. A fault that would fail them all is raised."""
    jobs, queue = sorted(jobs, key=lambda job: -job.fingerprint.size), JobQueue()
    meter = _Meter(jobs, queue, progress, options)

    def tick() -> None:
        while queue.kept:
            tell_kept(queue.kept.popleft())
        meter.show()

    if machine.scheduler is None:
        _extract_here(jobs, options, machine, queue, progress, tick)
    else:
        with open_pool(machine.scheduler) as pool:
            tasks = (
                (machine, _extract_here, part, options) for part in _batches(jobs, pool.width())
            )
            for _, finished in pool.spread(on_machine, tasks, tick):
                queue.outcomes.update(finished.outcomes)
                queue.kept += finished.kept
    meter.show(done=True)
    return queue.outcomes


def _extract_here(
    jobs: list[Job],
    options: Extraction,
    machine: Machine,
    queue: JobQueue | None = None,
    progress: Progress = silent,
    tick: Callable[[], None] = lambda: None,
) -> JobQueue:
    if all(job.fingerprint.source.is_table for job in jobs):
        machine = replace(machine, device="cpu", gpus=0)
    else:
        _prepare_networks(machine, options.landmarker, progress)
    queue = queue or JobQueue()
    with ExitStack() as stack:
        # Leaving the folder clears what the workers, which are killed, had begun.
        folder = stack.enter_context(OutputFolder(jobs[0].folder, queue.kept.append))
        jobs = with_helpers(jobs, options, machine, folder)
        allotments = allot([job.fingerprint.size for job in jobs], machine, options.landmarker)
        posts = stack.enter_context(_posts(options, allotments))
        queue.waiting = deque(jobs[len(posts) :])
        tasks = [(job, queue, post) for job, post in zip(jobs, posts, strict=False)]
        pool = stack.enter_context(open_pool(None, len(tasks)))
        try:
            list(pool.spread(supervise, tasks, tick))
        finally:
            queue.stopped = True
    for outcome, *_ in queue.outcomes.values():
        if outcome.fatal:
            raise outcome.fatal
    return queue


@contextmanager
def _posts(options: Extraction, allotments: list[Allotment]) -> Iterator[list[Post]]:
    """This process owns each GPU that they name, for as long as the block lasts."""
    decoders = Counter(share.machine.device for share in allotments if share.machine.gpus)
    with ExitStack() as stack:
        owners = {}
        for device, count in decoders.items():
            from padma_gpu.face.gpu.owner import Owner

            owners[device] = stack.enter_context(closing(Owner(device, options.landmarker, count)))
        yield [Post(options, share, owners.get(share.machine.device)) for share in allotments]


def _batches(jobs: list[Job], width: int) -> Iterator[list[Job]]:
    """Tasks small enough to keep `width` busy, with paths that hold in any working folder."""
    most = min(_TASK_BYTES, sum(job.fingerprint.size for job in jobs) // (2 * width))
    batch: list[Job] = []
    for job in jobs:
        wanted = tuple(replace(source, path=source.path.absolute()) for source in job.wanted)
        batch.append(Job(job.number, job.fingerprint.of(wanted[0]), job.folder.absolute(), wanted))
        full = len(batch) == _TASK_JOBS or sum(each.fingerprint.size for each in batch) >= most
        if full or job is jobs[-1]:
            yield batch
            batch = []


def _prepare_networks(machine: Machine, landmarker: str, progress: Progress) -> None:
    """Done here, once, so that workers do not each fetch and convert."""
    if not have_weights():
        progress("Fetching the face networks", 0, 0)
        for name in SOURCES:
            load_weights(name)
    for name in () if machine.gpus else SOURCES:
        load_program(name)
    if landmarker == "fan":
        from padma_gpu.face.fan import WEIGHTS, weights_file

        for name in WEIGHTS:
            weights_file(name)


class _Meter:
    """Reports progress by bytes of input, and once, early, what the rest will take."""

    def __init__(
        self, jobs: list[Job], queue: JobQueue, progress: Progress, options: Extraction
    ) -> None:
        self._frame_bytes = BYTES_PER_FRAME + sum(WIDTHS[kind] for kind in options.described)
        self._queue, self._progress, self._folder = queue, progress, jobs[0].folder
        self._sizes = {job.number: job.fingerprint.size + 1 for job in jobs}
        self._total = sum(self._sizes.values())
        self._counted = self._frames = self._bytes = 0
        self._first: tuple[float, float] | None = None
        self._forecast = False

    def show(self, done: bool = False) -> None:
        for number, (outcome, *_) in list(self._queue.outcomes.items())[self._counted :]:
            self._counted, self._bytes = self._counted + 1, self._bytes + self._sizes[number]
            self._frames += outcome.metadata.get("frames", 0)
        under_way = self._queue.progress.copy()
        frames = self._frames + sum(state.frames for state in under_way.values())
        size = self._bytes + sum(self._sizes[n] * state.share for n, state in under_way.items())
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
