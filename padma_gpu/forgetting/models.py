"""Planning for models: a person's own go, and those that others share are named."""

from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays
from padma_gpu.files.names import POOLED, SUFFIX, UNITS, model_names
from padma_gpu.files.sources import SUPERSEDED
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.ownership import Ownership
from padma_gpu.forgetting.plan import Kind, Plan
from padma_gpu.runs.origin import Origin

LEARNED = "it learned from them"
_UNKNOWN = "it does not say whom it learned from"
_FITTING = {POOLED: "padma fit --pooled", UNITS: "padma au fit"}


def plan_models(plan: Plan, folders: Folders, owners: Ownership) -> None:
    for path in folders.files:
        if path.suffix != SUFFIX:
            continue
        try:
            about = load_arrays(path, "a model")[1].get("about") or {}
        except InputError:  # a damaged one is known by its name
            if path.name == model_names([plan.subject])[plan.subject]:
                plan.removals[path] = Kind.MODEL
            continue
        people = set(about.get("people") or ())
        if about.get("subject") in owners.subjects or (people and people <= owners.subjects):
            plan.removals[path] = Kind.MODEL
            continue
        holds_them = _holds_them(about, folders.origin(path), owners)
        if holds_them is not False:
            plan.refit[path] = f"{LEARNED if holds_them else _UNKNOWN}; {_remedy(path, folders)}"


def _holds_them(about: dict[str, Any], origin: Origin | None, owners: Ownership) -> bool | None:
    """Whether a model that is not theirs learned from them. It is None if nothing says."""
    if about.get("people"):
        return not owners.subjects.isdisjoint(about["people"])
    if about.get("subject") is not None:  # of a release in which nobody borrowed
        return False
    if origin and origin.subjects:
        return owners.went_into(origin)
    theirs = {
        content[:16]
        for path, content in owners.contents.items()
        if content and owners.names_them(path)
    }
    if "trained_on" in about and theirs:
        return any(extent[0] in theirs for extent in about["trained_on"])
    return None


def _remedy(path: Path, folders: Folders) -> str:
    if SUPERSEDED in path.relative_to(folders.output_of(path)).parts:
        return "it is no longer in use, so delete it"
    return f"{_FITTING.get(path.name, 'padma run or padma fit')} replaces it"
