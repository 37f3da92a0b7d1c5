"""Extraction of many recordings: reusing tracks, and spreading the rest over the machine."""

import heapq
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor, wait
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from padma_gpu.compute.devices import Device, choose_device, cores
from padma_gpu.compute.executors import local_executor
from padma_gpu.errors import InputError
from padma_gpu.face.programs import load_program
from padma_gpu.face.weights import SOURCES, have_weights, load_weights
from padma_gpu.files.sources import TABLES, Source, distinct, find_sources
from padma_gpu.files.store import Fingerprint, locate
from padma_gpu.files.study import Row, read_study
from padma_gpu.files.tables import prepare_output, write_rows
from padma_gpu.files.track import Track, read_metadata
from padma_gpu.options import Extraction
from padma_gpu.pipeline.board import Board
from padma_gpu.pipeline.outcome import Outcome, Progress, Result, silent
from padma_gpu.pipeline.worker import Extractor, Job, Seat, extract_batch, settings_of

_THREADS = 4  # to a process: with more, they queue for the GIL
_PROCESS_BYTES = (
    8 << 20
)  # of video, below which another process takes longer to start than it saves


def extract(path: str | Path, **options: Any) -> Track:
    """The track of one video, photograph or, with `fps`, folder of frames.

    `options` are the fields of `Extraction`. Nothing is written; see `extract_all`.
    """
    settings = Extraction(**options)
    source = Source(Path(path), PurePosixPath(Path(path).name), settings.face)
    if source.is_track:
        return Track.load(path)
    device = choose_device(settings.device)
    seat = Seat(device.first, settings.workers or cores())
    metadata: dict[str, Any] = {}
    try:
        fingerprint = Fingerprint(source)
        with closing(Extractor(settings, seat)) as extractor:
            return Track.join(list(extractor.blocks(fingerprint, metadata)), metadata)
    except OSError as error:
        raise InputError(Outcome.of_error(source, error).error) from error


def extract_all(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write tracks to `out` for videos, images, folders or study tables, and `out/inputs.csv`.

    Tracks that are up to date are kept. An input that fails is listed in the result's `errors`.
    """
    settings, result = Extraction(**options), Result()
    paths = as_paths(inputs)
    rows = list_rows(paths, settings, result)
    prepare_output(Path(out), ["inputs.csv"], paths)
    gather_tracks(
        distinct(row.source for row in rows), Path(out), Path(out), settings, progress, result
    )
    return result


def as_paths(inputs: str | Path | Iterable[str | Path]) -> list[Path]:
    return [Path(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]


def list_rows(paths: list[Path], options: Extraction, result: Result) -> list[Row]:
    """The rows of the tables among `paths`, and a row for each other recording."""
    rows: list[Row] = []
    for path in paths:
        try:
            if path.suffix.lower() in TABLES:
                study = read_study(path, options.face, labelled=False)
                rows += study.rows
                result.fail(*study.problems)
            else:
                sources = find_sources(path, options.face, options.fps is not None)
                rows += [Row(str(source.path), source) for source in sources]
        except InputError as error:
            result.fail(str(error))
    if not rows:
        raise InputError("\n".join(result.errors) or "there is no input")
    return rows


def gather_tracks(
    sources: Sequence[Source],
    folder: Path,
    out: Path,
    options: Extraction,
    progress: Progress,
    result: Result,
) -> list[Outcome]:
    """Find or make each source's track in `folder`; tell `result` and `out/inputs.csv` of it."""
    device = choose_device(options.device)
    if device.overlooked:
        result.warnings.append(f"This machine's GPU was not used: {device.reason}")
    outcomes: dict[Source, Outcome] = {}
    jobs: list[Job] = []
    for source in sources:
        try:
            if source.is_track:
                target, metadata = source.path, read_metadata(source.path)
                outcomes[source] = Outcome(source, target, metadata, reused=True)
                continue
            fingerprint = Fingerprint(source)
            target, found = locate(folder, fingerprint, settings_of(source, options))
            if found is None:
                jobs.append(Job(len(jobs), fingerprint, target))
            else:
                outcomes[source] = Outcome(source, target, found, reused=True)
        except (InputError, OSError) as error:
            outcomes[source] = Outcome.of_error(source, error)
    for outcome in outcomes.values():
        result.note(outcome)
    if jobs:
        _prepare_networks(device, progress)
        outcomes |= {outcome.source: outcome for outcome in _run(jobs, options, device, progress)}
    for job in jobs:
        result.note(outcomes[job.fingerprint.source])
    result.inputs = ordered = [outcomes[source] for source in sources]
    write_rows(out / "inputs.csv", [outcome.row() for outcome in ordered])
    if all(outcome.error for outcome in ordered):
        raise InputError("\n".join(result.errors))
    return ordered


def _prepare_networks(device: Device, progress: Progress) -> None:
    """Done here, once, so that workers do not each fetch and convert."""
    if not have_weights():
        progress("Fetching the face networks", 0, 0)
        for name in SOURCES:
            load_weights(name)
    for name in () if device.gpus else SOURCES:
        load_program(name)


def _run(jobs: list[Job], options: Extraction, device: Device, progress: Progress) -> list[Outcome]:
    batches, processes = plan(jobs, options, device)
    sizes = np.array([job.fingerprint.size for job in jobs], np.float64)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        board = Board(Path(scratch, "board"), len(jobs))
        with local_executor(processes) as executor:
            try:
                futures = [
                    executor.submit(extract_batch, batch, options, seat, board)
                    for batch, seat in batches
                ]
                while True:
                    share = float(np.average(board.shares, weights=sizes + 1))
                    progress("Extracting", share, int(board.frames.sum()))
                    if not wait(futures, timeout=0.1).not_done:
                        break
                progress("Extracting", 1, int(board.frames.sum()))
            finally:
                board.cancel()
    outcomes = []
    for future, (batch, _) in zip(futures, batches, strict=True):
        try:
            outcomes += future.result()
        except BrokenExecutor:
            cause = "a worker process died; run again to go on from the finished tracks"
            sources = [job.fingerprint.source for job in batch]
            outcomes += [Outcome(source, error=f"{source.path}: {cause}") for source in sources]
    return outcomes


def plan(
    jobs: list[Job], options: Extraction, device: Device
) -> tuple[list[tuple[list[Job], Seat]], int]:
    """Share the jobs out as batches of about equal bytes, and say how many processes to use."""
    workers = options.workers or cores()
    total = sum(job.fingerprint.size for job in jobs)
    processes = max(-(-workers // _THREADS), device.gpus)
    if options.landmarker == "fan":  # the network is all of the work, and has threads of its own
        processes = max(1, device.gpus)
    processes = min(processes, len(jobs), 1 + total // _PROCESS_BYTES)
    # On a CPU, small batches even out what bytes do not predict. A GPU's engine is dear to start.
    count = processes if device.gpus or processes == 1 else min(len(jobs), 4 * processes)
    loads: list[tuple[int, int, list[Job]]] = [(0, n, []) for n in range(count)]
    for job in sorted(jobs, key=lambda job: -job.fingerprint.size):
        size, n, batch = loads[0]
        batch.append(job)
        heapq.heapreplace(loads, (size + job.fingerprint.size + 1, n, batch))
    batches = []
    for n, (size, _, batch) in enumerate(sorted(loads, reverse=True)):
        threads = max(1, workers // processes, workers * size // (total + len(jobs)))
        if device.gpus:
            seat = Seat(f"cuda:{n % device.gpus}", threads, -(-processes // device.gpus))
        else:
            seat = Seat("cpu", threads)
        batches.append((batch, seat))
    return batches, processes
