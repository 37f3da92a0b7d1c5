"""Feeding a worker process, and replacing it when a file crashes or hangs it."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from padma_gpu.extraction.workers.jobs import Job, Seat
from padma_gpu.files.atomic import sweep
from padma_gpu.options import Extraction
from padma_gpu.pipeline.outcome import Outcome

BEAT = 0.2
"""Seconds between a worker's reports."""
STALL = 30
"""Seconds without a frame after which a decoder is taken to hang."""
_START = "from padma_gpu.extraction.workers.worker import main; main()"


@dataclass
class Board:
    """What a machine's supervisors share."""

    waiting: deque[Job] = field(default_factory=deque)
    progress: dict[int, tuple[int, float]] = field(default_factory=dict)
    """Of the jobs under way: their frames, and the share that is done."""
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    stopped: bool = False

    def next_job(self) -> Job | None:
        with suppress(IndexError):
            return self.waiting.popleft()
        return None

    def finish(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.number] = outcome
        self.progress.pop(job.number, None)
        self.stopped |= outcome.fatal is not None


class _Worker:
    def __init__(self, options: Extraction, seat: Seat) -> None:
        threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": str(seat.threads)}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `end`)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self.messages: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.send(options, seat)

    def _listen(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout as replies:
            while True:
                self.messages.put(pickle.load(replies))
        self.messages.put(("died",))

    def send(self, *message: Any) -> None:
        with suppress(OSError):  # its death arrives as a message
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def end(self) -> str:
        """Kill it, and say how it had ended."""
        self._process.kill()
        status = self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        with self._log:
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip().splitlines()
        return f"signal {-status}" if status < 0 else (said or [f"status {status}"])[-1]


def supervise(first: Job, board: Board, options: Extraction, seat: Seat) -> None:
    """Extract `first`, and then jobs from the board until there are none.

    After a crash, each job that was under way gets a worker to itself. One that crashes that too
    has failed.
    """
    job: Job | None = first
    while job and not board.stopped:
        for suspect in _shift(job, board, options, seat, alone=False):
            if not board.stopped:
                _shift(suspect, board, options, seat, alone=True)
        job = board.next_job()


def _shift(first: Job, board: Board, options: Extraction, seat: Seat, alone: bool) -> list[Job]:
    """Run one worker until the work is done or it fails. Returns the jobs that it left undone."""
    worker, folders = _Worker(options, seat), []
    active: dict[int, Job] = {}
    hung: list[int] = []
    job: Job | None = first
    # Beats are counted, not seconds, so that a suspended machine does not look like a hang.
    waits: Counter[tuple[int, int]] = Counter()
    silence = 0
    try:
        while not board.stopped and not hung and silence < 2 * STALL / BEAT:
            room = 0 if alone else seat.recordings
            while job or (len(active) < room and (job := board.next_job())):
                active[job.number] = job
                folders.append((job.folder / job.fingerprint.source.name).parent)
                worker.send(job, max(1, min(room, len(active) + len(board.waiting))))
                job = None
            if not active:
                break
            try:
                kind, *content = worker.messages.get(timeout=BEAT)
            except queue.Empty:
                silence += 1
                continue
            silence = 0
            if kind == "died":
                break
            if kind == "done":
                board.finish(active.pop(content[0]), content[1])
                if alone or not board.waiting:
                    worker.send(None, max(1, len(active)))
                continue
            states = {n: state for n, state in content[0].items() if n in active}
            board.progress.update({n: state[:2] for n, state in states.items()})
            wanted = [(n, state[2]) for n, state in states.items() if state[2] is not None]
            waits = Counter({each: waits[each] + 1 for each in wanted})
            hung = [n for (n, _), beats in waits.items() if beats > STALL / BEAT]
    finally:
        ending = worker.end()
        sweep(folders)
    for number in () if board.stopped else hung or (list(active) if alone else ()):
        source = active[number].fingerprint.source
        cause = "its decoder hung" if hung or silence else f"its worker crashed ({ending})"
        board.finish(active.pop(number), Outcome(source, error=f"{source.path}: {cause}"))
    return list(active.values())
