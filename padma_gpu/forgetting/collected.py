"""Planning for what `collect` keeps of a person besides their rows."""

from functools import partial
from pathlib import Path

from padma_gpu.files.answers import answers_file, pack_answers, read_answers
from padma_gpu.forgetting.claims import collected, real
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.ownership import Ownership
from padma_gpu.forgetting.plan import Edit, Plan
from padma_gpu.notices import listed


def plan_reassigned(plan: Plan, folders: Folders, owners: Ownership) -> None:
    """Name what was recorded for them, and what a table now gives to somebody else."""
    for path in collected(folders, plan.subject):
        if not plan.has_settled(path):
            others = listed(sorted({claim.subject for claim in owners.claims[path]} - {""}))
            plan.kept[path] = f"it was recorded for them, but a table gives it to {others}"


def plan_answers(plan: Plan, folders: Folders) -> None:
    """The copies of their answers, also under a name that has since been corrected."""
    for folder in sorted({*folders.outputs, *folders.roots}):
        theirs = {
            answer.cells["path"]
            for answer in read_answers(folder)
            if answer.cells["subject"] == plan.subject
            or real(folder / answer.cells["path"]) in plan.removals
        }
        if theirs and folders.holds(answers_file(folder)):
            what, edited = f"{len(theirs):,} saved answer(s)", partial(_without, folder, theirs)
            plan.edits[answers_file(folder)] = Edit(what, edited, is_result=True)


def _without(folder: Path, paths: set[str]) -> bytes:
    return pack_answers([a for a in read_answers(folder) if a.cells["path"] not in paths])
