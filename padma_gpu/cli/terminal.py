"""What the user sees: progress, messages and the exit status."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import typer

from padma_gpu.errors import OutputError, PadmaError

_MOST = 12  # messages of one kind
_LOG_EVERY = 15  # seconds between lines of progress, where the output is not a terminal


class Display(logging.Handler):
    """Shows progress, and errors as they happen. Text is never read as markup."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, dict[str, None]] = {"error": {}, "warning": {}}
        self._stage, self._began, self._logged = "", 0.0, 0.0
        self._bar: Any = None

    def say(self, kind: str, message: str) -> None:
        if message not in self._shown[kind]:
            self._shown[kind][message] = None
            if len(self._shown[kind]) <= _MOST:
                label = typer.style(f"{kind}:", fg="red" if kind == "error" else "yellow")
                self.stop()
                typer.echo(f"{label} {message}", err=True)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.INFO:
            self.stop()
            typer.echo(record.getMessage(), err=True)
        else:
            self.say(record.levelname.lower(), record.getMessage())

    def __call__(self, stage: str, share: float, frames: int) -> None:
        now = monotonic()
        if stage != self._stage:
            self._stage, self._began, self._logged = stage, now, now
        elapsed, details = now - self._began, []
        if frames and elapsed:
            details.append(f"{frames:,} frames, {frames / elapsed:,.0f} frames/s")
        if 0 < share < 1 and elapsed > 1:
            minutes, seconds = divmod(round(elapsed * (1 - share) / share), 60)
            details.append(f"{minutes}:{seconds:02} left")
        if sys.stderr.isatty():
            self._draw(share, ", ".join(details))
        elif now - self._logged > _LOG_EVERY or (share == 1 and frames):
            self._logged = now
            typer.echo(", ".join([f"{stage}: {share:.0%}", *details]), err=True)

    def _draw(self, share: float, details: str) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn

            columns = (
                "{task.description}",
                BarColumn(24),
                TaskProgressColumn(),
                "{task.fields[details]}",
            )
            self._bar = Progress(
                SpinnerColumn(), *columns, console=Console(stderr=True), transient=True
            )
            self._bar.add_task("", total=1, details="")
            self._bar.start()
        self._bar.update(0, description=self._stage, completed=share, details=details)

    def stop(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def finish(self, out: Path | None = None) -> None:
        """Messages that were too many to show go to a file in `out`."""
        self.stop()
        hidden = sum(max(0, len(shown) - _MOST) for shown in self._shown.values())
        if hidden and out:
            from padma_gpu.runs.folder import OutputFolder
            from padma_gpu.runs.origin import Origin

            lines = (f"{kind}: {text}\n" for kind, shown in self._shown.items() for text in shown)
            text = "".join(lines).encode(errors="backslashreplace")
            with suppress(OutputError), OutputFolder(out, partial(typer.echo, err=True)) as folder:
                path = folder.write("padma-messages.txt", text, Origin())
                typer.echo(f"and {hidden} more; all are in {path}", err=True)


def perform(
    work: Callable[..., Any], arguments: dict[str, Any], *summaries: Callable[[Any], str]
) -> None:
    """Call `work` and print the summaries. Exits with 1 if part of it failed, and 2 if all did."""
    display, logger = Display(), logging.getLogger("padma_gpu")
    logger.addHandler(display)
    logger.setLevel(logging.INFO)
    try:
        flat = {**arguments, **arguments.get("options", {}), "options": None}
        given = {name: value for name, value in flat.items() if value is not None}
        result = work(progress=display, **given)
        for warning in result.warnings:
            display.say("warning", warning)
    except PadmaError as error:
        lines = str(error).splitlines()
        for message in lines if isinstance(error, ValueError) else [str(error)]:
            display.say("error", message)
        raise typer.Exit(2) from None
    except OSError as error:  # a library's cache or temporary file, as on a full disk
        display.say("error", f"{error.filename or 'a temporary file'}: {error.strerror or error}")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        display.say("warning", "stopped; the same command goes on from what is finished")
        raise typer.Exit(130) from None
    finally:
        logger.removeHandler(display)
        out = arguments["out"]
        display.finish(out.parent if out.suffix in (".padma", ".mp4") else out)
    for summary in summaries:
        if text := summary(result):
            typer.echo(text)
    raise typer.Exit(1 if result.errors else 0)
