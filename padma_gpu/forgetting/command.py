"""`padma forget`."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from padma_gpu.errors import InputError
from padma_gpu.files.sources import IMAGES
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.models import LEARNED
from padma_gpu.forgetting.plan import Kind, Plan
from padma_gpu.forgetting.removal import Removal
from padma_gpu.forgetting.survey import Survey
from padma_gpu.notices import listed


@dataclass(frozen=True)
class Forgotten:
    done: bool
    """Whether anything was changed. If not, the rest says what would be."""
    removed: list[Path]
    edited: list[Path]
    """The tables and JSON files that lose their rows or figures."""
    kept: dict[Path, str]
    """What is theirs in part, or may be, and why it stays."""
    refit: list[Path]
    """The models that others share, and that learned from them or may have."""
    errors: list[str]
    warnings: list[str]
    listing: str = field(repr=False)
    """The files in words."""
    leftovers: list[Path] = field(default_factory=list)
    """Once it is `done`, the other files that still have their name, or a recording's."""


def forget(
    subject: str,
    *folders: str | Path | Iterable[str | Path],
    yes: bool = False,
    confirm: Callable[[Forgotten], bool] | None = None,
) -> Forgotten:
    """Remove a person's recordings, rows, tracks, models and results from `folders`, for good.

    Without `yes` it only lists them, unless `confirm`, which is given that list, returns True.
    `subject` is matched exactly. Nothing that another person shares is removed, and nothing
    outside the folders is changed.
    """
    if not isinstance(subject, str) or not subject.strip():
        raise InputError(f"subject must be text that is not blank, not {subject!r}")
    subject = unicodedata.normalize("NFC", subject.strip())
    named = [
        folder
        for given in folders
        for folder in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    survey = Survey(subject, Folders(named))
    plan = survey.plan
    if not (plan.removals or plan.edits or plan.kept or _surely_hold_them(plan)):
        alike = survey.namesakes(0.6)
        hint = f"; did you mean {listed(alike)}?" if alike else ""
        where = listed([str(folder) for folder in named])
        verdict = f"nothing of {subject} was found in {where}{hint}"
        if named_so := _to_look_at(survey.leftovers()):
            verdict = f"no table or record says that those are {subject}'s, so they were left{hint}"
        raise InputError("\n".join([*plan.errors, *named_so, verdict]))
    if not yes:
        if not (confirm and confirm(_result(plan, done=False))):
            return _result(plan, done=False)
        survey = Survey(subject, Folders(named))
        if _listing(survey.plan) != _listing(plan):
            raise InputError("the folders changed meanwhile, so nothing was removed; try again")
    return carry_out(survey)


def carry_out(survey: Survey) -> Forgotten:
    Removal(survey).run()
    leftovers = survey.leftovers()
    survey.plan.warnings += _to_look_at(leftovers)
    return replace(_result(survey.plan, done=True), leftovers=leftovers)


def _to_look_at(leftovers: list[Path]) -> list[str]:
    return [
        f"{Folders.shown(path)}: it still has their name, or that of a recording; look at it"
        for path in leftovers
    ]


def _surely_hold_them(plan: Plan) -> bool:
    return any(fact.startswith(LEARNED) for fact in plan.refit.values())


def _result(plan: Plan, done: bool) -> Forgotten:
    files = list(plan.removals), list(plan.edits), plan.kept, list(plan.refit)
    return Forgotten(done, *files, plan.errors, list(plan.warnings), _listing(plan))


def _listing(plan: Plan) -> str:
    sections: dict[str, list[str]] = {}
    for kind in reversed(Kind):
        paths = sorted(path for path, each in plan.removals.items() if each is kind)
        sections[f"{kind.value} to remove"] = _by_folder(paths, kind)
    edits = {path: edit.what for path, edit in plan.edits.items()}
    for heading, remarks in (
        ("Tables to take them out of", edits),
        ("Not removed", plan.kept),
        ("Models that must be fitted again", plan.refit),
    ):
        sections[heading] = [f"{Folders.shown(path)}: {remarks[path]}" for path in sorted(remarks)]
    return "\n".join(
        f"{heading}:\n" + "".join(f"  {line}\n" for line in lines)
        for heading, lines in sections.items()
        if lines
    )


def _by_folder(paths: list[Path], kind: Kind) -> list[str]:
    """Every file is named, but for a cache's, and the frames of a folder."""
    files = defaultdict(list)
    for path in paths:
        files[path.parent].append(path)
    lines = []
    for folder, inside in files.items():
        if kind is Kind.CACHE or (
            len(inside) > 20 and all(p.suffix.lower() in IMAGES for p in inside)
        ):
            lines.append(f"{Folders.shown(folder)}: {len(inside):,} file(s)")
        else:
            lines += map(Folders.shown, inside)
    return lines
