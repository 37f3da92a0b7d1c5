"""Which recordings are split. It goes by their sizes, since only a worker may open them."""

import itertools
import tempfile
from dataclasses import replace
from pathlib import Path

from padma_gpu.compute.devices import Machine
from padma_gpu.extraction.jobs import Job, most_processes
from padma_gpu.extraction.splitting.parts import Split
from padma_gpu.files.atomic import naming_failures
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder

_SEEKABLE = {".mp4", ".m4v", ".mov", ".mkv", ".webm"}
_HELPER_BYTES = 2 << 20  # of video for each helper, below which it is not worth starting
_FEWEST = 3  # helpers


def with_helpers(
    jobs: list[Job], options: Extraction, machine: Machine, folder: OutputFolder
) -> list[Job]:
    """The jobs, and after them helpers for the long ones, which so get whatever would be idle."""
    processes = most_processes(machine, options.landmarker)
    if processes < 2 or options.decoder != "pyav":
        return jobs
    places = 2 * processes  # each reads two recordings at once
    share = sum(job.fingerprint.size for job in jobs) / places
    leaders, teams = [], []
    for job in jobs:
        path, size = job.fingerprint.source.path, job.fingerprint.size
        helpers = min(places - 1, size // _HELPER_BYTES)
        if size > share and helpers >= _FEWEST and _can_seek(path):
            with naming_failures(folder.path):
                job = replace(
                    job, split=Split(Path(tempfile.mkdtemp(dir=folder.scratch())), helpers)
                )
            teams.append([job] * helpers)
        leaders.append(job)
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*teams)))
    return leaders + [replace(job, number=-n, helping=True) for n, job in enumerate(in_turn, 1)]


def _can_seek(path: Path) -> bool:
    return path.suffix.lower() in _SEEKABLE and path.is_file()
