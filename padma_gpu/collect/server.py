"""Recording a calibration: a person watches clips in the browser, and reports how each felt."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from padma_gpu.collect.hosting import hosted
from padma_gpu.collect.routes import Routes, unplayable
from padma_gpu.collect.sitting import RECORDINGS, STUDY, Sitting
from padma_gpu.collect.stimuli import AFFECTS, choices, read_stimuli, shuffled
from padma_gpu.collect.table import as_cell, read_table
from padma_gpu.errors import InputError
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_count
from padma_gpu.runs.results import Result
from padma_gpu.runs.run import Run


@dataclass(frozen=True)
class Collected(Result):
    study: Path = Path(STUDY)
    clips: int = 0
    answered: int = 0
    """How many of the clips have this person's answer, from now or from earlier."""


def _announce(address: str) -> None:
    print(f"Open {address} in a browser on this computer. Ctrl-C stops.", flush=True)


def collect_study(
    stimuli: str | Path,
    out: str | Path,
    subject: str,
    *,
    affects: str | Iterable[str] = AFFECTS,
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
    `consent` is a text file to show before the agreement. `ready` is given the page's address.
    """
    subject, offered, out = _subject(subject), choices(affects), Path(out)
    check_count("seed", seed, 0)
    check_count("max_mb", max_mb)
    if port is not None:
        check_count("port", port, 0, 65535)
    paragraphs = _paragraphs(Path(consent)) if consent else []
    with Run(out, progress, device="cpu") as run:
        clips = run.note(read_stimuli(Path(stimuli), out / RECORDINGS))
        run.folder.prepare([STUDY], [str(Path(stimuli).resolve())])
        sitting = Sitting(
            run.folder, subject, shuffled(clips, subject, int(seed)) if shuffle else clips
        )
        _take_stock(sitting, run)
        if sitting.unanswered():
            routes = Routes(sitting, offered, paragraphs, max_mb, progress)
            with hosted(routes.application(), port) as address:
                ready(address)
                while not routes.finished.wait(0.5):  # an endless wait ignores Ctrl-C on Windows
                    pass
            run.errors += [unplayable(sitting, c) for c in sitting.clips if c in routes.skipped]
        if sitting.study.exists():
            run.written.append(sitting.study)
        answered = len(clips) - len(sitting.unanswered())
        return run.result(Collected, study=sitting.study, clips=len(clips), answered=answered)


def _subject(typed: str) -> str:
    if not isinstance(typed, str) or not typed.strip():
        raise InputError(f"subject must be text that is not blank, not {typed!r}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in typed.strip()):
        raise InputError(f"subject {typed!r} holds a character that cannot be shown")
    return as_cell(typed)


def _paragraphs(path: Path) -> list[str]:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not plain UTF-8 text") from error
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    # The page wraps lines by itself. Only a list's items keep the break before them.
    paragraphs = re.split(r"\n\s*\n", text.strip())
    return [re.sub(r"\n(?!\s*([-*•]|\d+[.)])\s)", " ", paragraph) for paragraph in paragraphs]


def _take_stock(sitting: Sitting, run: Run) -> None:
    """Say what the researcher should know before the person sits down."""
    log = logging.getLogger("padma_gpu")
    run.warnings += read_table(sitting.study).problems
    run.warnings += [f"{path}: {STUDY} has no row for it" for path in sitting.strays()]
    for warning in run.warnings:
        log.warning(warning)
    if answered := len(sitting.clips) - len(sitting.unanswered()):
        log.info(f"{sitting.subject} has already answered {answered} of {len(sitting.clips)} clips")
