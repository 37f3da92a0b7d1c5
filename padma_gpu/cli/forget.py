"""`padma forget`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import padma_gpu as pg
from padma_gpu.errors import PadmaError


def forget(
    subject: Annotated[str, typer.Argument(help="Who, exactly as the study has it.")],
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER...", help="Where the study, its tracks and results are."),
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove a person's recordings, rows, tracks, models and results, for good."""
    said: set[str] = set()

    def say(kind: str, messages: list[str]) -> None:
        """All are shown: a file of the rest would have the person's name in it."""
        label = typer.style(f"{kind}:", fg="red" if kind == "error" else "yellow")
        for message in messages:
            if message not in said:
                said.add(message)
                typer.echo(f"{label} {message}", err=True)

    def tell(found: Any) -> None:
        if found.listing not in said:
            said.add(found.listing)
            typer.echo(found.listing)
        say("warning", found.warnings)
        say("error", found.errors)

    def confirm(found: Any) -> bool:
        tell(found)
        if not (found.removed or found.edited):
            return True
        try:
            return typer.confirm(f"Remove {subject} for good?")
        except typer.Abort:  # nobody is there to answer, or they pressed Ctrl-C
            typer.echo()
            return False

    try:
        result = pg.forget(subject, folders, yes=yes, confirm=confirm)
    except PadmaError as error:
        say("error", str(error).splitlines())
        raise typer.Exit(2) from None
    tell(result)
    typer.echo(_summary(result))
    raise typer.Exit(0 if result.done and not result.errors else 1)


def _summary(result: Any) -> str:
    if not result.done:
        return "Nothing was removed. Answer y, or give --yes."
    lines = [f"Removed {len(result.removed):,} file(s), and rewrote {len(result.edited):,}."]
    if result.kept:
        lines.append(f"{len(result.kept):,} file(s) were not removed; see above.")
    if result.leftovers:
        lines.append(f"{len(result.leftovers):,} other file(s) still have their name; see above.")
    if result.refit:
        lines.append(f"{len(result.refit):,} model(s) must be fitted again; see above.")
    if result.removed or result.edited:
        lines.append("Figures over everyone still count this person until you make them again.")
    return "\n".join(lines)
