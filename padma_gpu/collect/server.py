"""Recording a calibration: a person watches clips in the browser, and reports how each felt."""

import logging
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from padma_gpu.collect.address import AddressNote
from padma_gpu.collect.checking import Checker
from padma_gpu.collect.consent import read_consent
from padma_gpu.collect.hosting import hosted
from padma_gpu.collect.routes import Protocol, Routes, unplayable
from padma_gpu.collect.scales import read_scales
from padma_gpu.collect.sitting import Sitting
from padma_gpu.collect.stimuli import AFFECTS, choices, read_stimuli, shuffled
from padma_gpu.collect.table import PROBLEM, as_cell, read_table
from padma_gpu.errors import InputError, SetupError
from padma_gpu.files.answers import STUDY
from padma_gpu.files.sources import RECORDINGS
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_count
from padma_gpu.runs.results import Result
from padma_gpu.runs.run import Run

_log = logging.getLogger("padma_gpu")
_LONGEST_REST = 600  # seconds


@dataclass(frozen=True)
class Collected(Result):
    study: Path = Path(STUDY)
    subject: str = ""
    clips: int = 0
    answered: int = 0
    """How many of the clips have this person's answer, from now or from earlier."""
    withdrawn: bool = False


def _announce(address: str) -> None:
    print(f"Open {address} in a browser on this computer. Ctrl-C stops.", flush=True)


def collect_study(
    stimuli: str | Path,
    out: str | Path,
    subject: str,
    *,
    affects: str | Iterable[str] = AFFECTS,
    scale: str | Iterable[str] | None = None,
    rest: float = 5.0,
    shuffle: bool = False,
    seed: int = 0,
    consent: str | Path | None = None,
    port: int | None = None,
    max_mb: int = 2048,
    ready: Callable[[str], None] = _announce,
    progress: Progress = silent,
) -> Collected:
    """Serve the recording page on 127.0.0.1, and return when `subject` has been through the clips.

    `stimuli` is a folder of clips, or a table with `path`. Each answer adds a recording to
    `out/recordings` and a row to `out/study.csv`; clips that have a row are not shown again.
    `scale` gives rating scales, such as "valence" or "liking:1..7:not at all:very much". `rest` is
    the seconds of resting face to record first, or 0. `consent` is a text file to show before the
    agreement. `ready` is given the page's address, which holds a secret.
    """
    subject, out, scales = _subject(subject), Path(out), read_scales(scale)
    check_count("seed", seed, 0)
    check_count("max_mb", max_mb)
    if port is not None:
        check_count("port", port, 0, 65535)
    if not (isinstance(rest, Real) and (rest == 0 or 1 <= rest <= _LONGEST_REST)):
        raise InputError(f"rest must be 0, or from 1 to {_LONGEST_REST} seconds, not {rest!r}")
    agreement = read_consent(Path(consent) if consent else None, rest)
    protocol = Protocol(agreement, choices(affects), scales, float(rest))
    with Run(out, progress, device="cpu") as run:
        rated = [scale.name for scale in scales]
        clips = run.note(read_stimuli(Path(stimuli), out / RECORDINGS, rated))
        run.folder.prepare([STUDY], [str(Path(stimuli).resolve())])
        sitting = Sitting(
            run.folder, subject, shuffled(clips, subject, int(seed)) if shuffle else clips
        )
        sitting.mend()
        _take_stock(sitting, run)
        note, withdrawal = AddressNote(run.folder, subject), None
        has_work = bool(sitting.unanswered() or _poor(sitting))
        if has_work or note.read().ports:  # a page may be open at its last answers
            with _checker(run) as checker:
                routes = Routes(sitting, protocol, checker, max_mb, progress)
                _serve(routes, note, port, ready, has_work)
            run.errors += [unplayable(sitting, c) for c in sitting.clips if c in routes.skipped]
            withdrawal = routes.withdrawal
        sitting.mend()
        run.warnings += sitting.warnings
        if withdrawal:
            run.fail(*withdrawal.errors)
            run.fail(*(f"{path}: not removed: {why}" for path, why in withdrawal.kept.items()))
        run.fail(*_poor(sitting))
        if sitting.study.exists():
            run.written.append(sitting.study)
        counts = {"clips": len(clips), "answered": len(clips) - len(sitting.unanswered())}
        return run.result(
            Collected, study=sitting.study, subject=subject, withdrawn=bool(withdrawal), **counts
        )


def _serve(
    routes: Routes,
    note: AddressNote,
    port: int | None,
    ready: Callable[[str], None],
    has_work: bool,
) -> None:
    address = note.read()
    with hosted(routes.application(address.secret), address, port) as (link, port):
        if address.ports and port != address.ports[0]:
            _log.warning(
                f"the port is no longer {address.ports[0]}. A page that was left open can still "
                "save: paste the new address into it."
            )
        address.ports = list(dict.fromkeys([port, *address.ports]))
        note.write(address)
        if not has_work:
            routes.expect_no_page()
        ready(link)
        while not routes.is_over():
            time.sleep(0.05)
    note.remove()


@contextmanager
def _checker(run: Run) -> Iterator[Checker]:
    """A person who has come is recorded even if the networks cannot be had."""
    from padma_gpu.face.cpu.engine import CpuEngine

    try:
        engine = CpuEngine(1)
    except SetupError as error:
        run.warnings.append(f"recordings are checked for light and stalls, but not faces: {error}")
        _log.warning(run.warnings[-1])
        yield Checker(None)
        return
    with closing(engine):
        (checker := Checker(engine)).warm_up()
        yield checker


def _subject(typed: str) -> str:
    if not isinstance(typed, str) or not typed.strip():
        raise InputError(f"subject must be text that is not blank, not {typed!r}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in typed.strip()):
        raise InputError(f"subject {typed!r} holds a character that cannot be shown")
    return as_cell(typed)


def _poor(sitting: Sitting) -> list[str]:
    return [
        f"{sitting.out / row.cells['path']}: {row.problem}. The same command offers "
        f"{sitting.name_of(clip)} again, unless you clear its {PROBLEM} in {STUDY}."
        for clip, row in sitting.saved().items()
        if row.problem
    ]


def _take_stock(sitting: Sitting, run: Run) -> None:
    """Say what the researcher should know before the person sits down."""
    run.warnings += read_table(sitting.study).problems
    run.warnings += [f"{path}: {STUDY} has no row for it" for path in sitting.strays()]
    for warning in run.warnings:
        _log.warning(warning)
    if answered := len(sitting.clips) - len(sitting.unanswered()):
        _log.info(
            f"{sitting.subject} has already answered {answered} of {len(sitting.clips)} clips"
        )
    if poor := len(_poor(sitting)):
        _log.info(f"{poor} of their recordings had a problem, and will be offered again")
