"""Feeding a worker process, and replacing it when a file crashes or hangs it."""

import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing import Pipe
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from padma_gpu.compute.channels import inheriting
from padma_gpu.extraction.jobs import Allotment, Job, JobState
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.options import Extraction

if TYPE_CHECKING:
    from padma_gpu.face.gpu.owner import Owner

BEAT = 0.2
"""Seconds between a worker's reports."""
STALL = 30
"""Seconds without a frame after which a decoder is taken to hang."""
_START = "from padma_gpu.extraction.workers.worker import main; main()"


@dataclass
class JobQueue:
    """The jobs that a machine's supervisors share: waiting, under way and done."""

    waiting: deque[Job] = field(default_factory=deque)
    progress: dict[int, JobState] = field(default_factory=dict)
    outcomes: dict[int, list[Outcome]] = field(default_factory=dict)
    kept: deque[str] = field(default_factory=deque)
    """Messages about tracks that had to be moved aside."""
    stopped: bool = False

    def next_job(self) -> Job | None:
        with suppress(IndexError):
            return self.waiting.popleft()
        return None

    def finish(self, job: Job, outcomes: list[Outcome]) -> None:
        if job.helping:  # whatever went wrong for it, its leader will meet and report
            return
        if job.split:
            job.split.close()
        self.outcomes[job.number] = outcomes
        self.progress.pop(job.number, None)
        self.stopped |= outcomes[0].fatal is not None


@dataclass(frozen=True)
class Post:
    """What one worker after another is started with."""

    options: Extraction
    allotment: Allotment
    owner: "Owner | None" = None
    """Of the allotment's GPU."""


def _environment(cores: int) -> dict[str, str]:
    threads = {"OMP_NUM_THREADS": str(cores), "MKL_NUM_THREADS": str(cores)}
    own = threads | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    # Or else glibc gives each file's frames back to the system, and waits to get them again.
    memory = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
    return os.environ | own | memory


class _Worker:
    def __init__(self, post: Post) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `end`)
        self._channel, theirs = Pipe()
        ends, allotment = [theirs], post.allotment
        if post.owner:
            ends.append(post.owner.connect())
            allotment = replace(allotment, line=ends[-1].fileno())
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=_environment(allotment.machine.cores),
                **inheriting(ends),
            )
        finally:  # with the worker's copies the only ones, its death closes the channels
            for end in ends:
                end.close()
        self.messages: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.send(post.options, allotment)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self.messages.put(self._channel.recv())
        self.messages.put(("died",))

    def send(self, *message: Any) -> None:
        with suppress(OSError):  # its death arrives as a message
            self._channel.send(message)

    def end(self) -> str:
        """Kill it, and say how it had ended."""
        self._process.kill()
        status = self._process.wait()
        self._listener.join()
        self._channel.close()
        with self._log:
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip().splitlines()
        return f"signal {-status}" if status < 0 else (said or [f"status {status}"])[-1]


def supervise(first: Job, queue: JobQueue, post: Post) -> None:
    """Extract `first`, and then jobs from the queue until there are none.

    After a crash, each job that was under way gets a worker to itself. One that crashes that too
    has failed.
    """
    job: Job | None = first
    while job and not queue.stopped:
        for suspect in _run_worker(job, queue, post, alone=False):
            if not queue.stopped:
                _run_worker(suspect, queue, post, alone=True)
        job = queue.next_job()


def _run_worker(first: Job, queue: JobQueue, post: Post, alone: bool) -> list[Job]:
    """Run one worker until the work is done or it fails. Returns the jobs that it left undone."""
    worker = _Worker(post)
    active: dict[int, Job] = {}
    hung: list[int] = []
    job: Job | None = first
    # Beats are counted, not seconds, so that a suspended machine does not look like a hang.
    waits: Counter[tuple[int, int]] = Counter()
    silence = 0

    def room() -> int:
        largest = max((each.fingerprint.size for each in active.values()), default=0)
        return 0 if alone else post.allotment.room(largest)

    try:
        while not queue.stopped and not hung and silence < 2 * STALL / BEAT:
            while job or (len(active) < room() and (job := queue.next_job())):
                active[job.number] = job
                worker.send(job, max(1, min(room(), len(active) + len(queue.waiting))))
                job = None
            if not active:
                break
            try:
                kind, *content = worker.messages.get(timeout=BEAT)
            except Empty:
                silence += 1
                continue
            silence = 0
            if kind == "died":
                break
            if kind == "kept":
                queue.kept.append(content[0])
                continue
            if kind == "done":
                queue.finish(active.pop(content[0]), content[1])
                if alone or not queue.waiting:
                    worker.send(None, max(1, len(active)))
                continue
            states = {n: state for n, state in content[0].items() if n in active}
            queue.progress.update({n: states[n] for n in states if not active[n].helping})
            wanted = [
                (n, state.decoding) for n, state in states.items() if state.decoding is not None
            ]
            waits = Counter({each: waits[each] + 1 for each in wanted})
            hung = [n for (n, _), beats in waits.items() if beats > STALL / BEAT]
    finally:
        ending = worker.end()
    for number in () if queue.stopped else hung or (list(active) if alone else ()):
        source = active[number].fingerprint.source
        cause = "its decoder hung" if hung or silence else f"its worker crashed ({ending})"
        queue.finish(active.pop(number), [Outcome(source, error=f"{source.path}: {cause}")])
    return list(active.values())
