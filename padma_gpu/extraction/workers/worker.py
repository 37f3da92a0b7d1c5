"""The worker process. `supervisor` starts it, so that a decoder can take down nothing else.

Its argument is a channel, on which it receives (options, allotment), and then jobs. It sends
("done", number, outcome), ("kept", message), and five times a second ("progress", {number:
JobState}). When the channel closes, as it does when the supervisor dies, it ends at once.
"""

import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from padma_gpu.compute.channels import inherited
from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.jobs import Job
from padma_gpu.extraction.saving import extract_job
from padma_gpu.extraction.workers.supervisor import BEAT
from padma_gpu.runs.folder import OutputFolder


def _start_numba_without_scipy() -> None:
    """It would import SciPy's linear algebra, for a tenth of a second, just to see if it can."""
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        with suppress(ImportError):
            importlib.import_module("numba.np.arraymath")
        del sys.modules["scipy.linalg"]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the supervisor's to act on
    gc.set_threshold(50_000)
    _start_numba_without_scipy()
    channel, lock = inherited(int(sys.argv[1])), threading.Lock()
    extractor = Extractor(*channel.recv())
    watches: dict[int, Watch] = {}

    def send(*message: Any) -> None:
        with lock:
            channel.send(message)

    @cache
    def folder_at(path: Path) -> OutputFolder:
        return OutputFolder(path, lambda message: send("kept", message))

    def work(job: Job, folder: OutputFolder) -> None:
        outcomes = []
        if job.split and job.helping:
            with suppress(Exception):  # its leader will meet the same, and report it
                extractor.assist(job.fingerprint.source, job.split, watches[job.number])
        else:
            outcomes = extract_job(extractor, job, folder, watches[job.number])
        del watches[job.number]
        send("done", job.number, outcomes)

    def beat() -> None:
        while True:
            time.sleep(BEAT)
            send("progress", {n: watch.state() for n, watch in watches.copy().items()})

    def start(function: Callable[..., None], *arguments: Any) -> None:
        threading.Thread(target=function, args=arguments, daemon=True).start()

    threading.excepthook = lambda failure: os._exit(1)  # a job must never be left unanswered
    start(beat)
    with suppress(EOFError, OSError):
        while True:
            job, extractor.sharing = channel.recv()
            if job is not None:
                watches[job.number] = Watch()
                start(work, job, folder_at(job.folder))
    os._exit(0)
