"""Planning for what commands have made: each recording's files, reports, figures and caches."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from padma_gpu.files.tables import to_json
from padma_gpu.forgetting.claims import real
from padma_gpu.forgetting.folders import CACHES, Folders
from padma_gpu.forgetting.mentions import Mentions
from padma_gpu.forgetting.ownership import Ownership, Whose
from padma_gpu.forgetting.plan import Edit, Kind, Plan
from padma_gpu.forgetting.recordings import REASONS
from padma_gpu.forgetting.tracks import NOBODY, Name

_KEPT = r"(?P<kept>\.\d+)?"  # the number of an older file that was kept
_OF_RECORDING = re.compile(
    rf"(?P<stem>.+?)(?P<kind>\.frames|\.measures|\.units|\.events|\.overlay)?{_KEPT}"
    r"(?P<suffix>\.csv|\.eaf|\.mp4)",
    re.DOTALL,
)
_REPORT = re.compile(r"(report|description)(\.\d+)?\.data|padma-messages(\.\d+)?\.txt")
_FIGURES = re.compile(rf"(metrics|description|scaling|clusters|curve-\w+){_KEPT}\.json")


def plan_recordings_results(
    plan: Plan, folders: Folders, owners: Ownership, tables: set[Path]
) -> None:
    """Frames, ELAN files, exports and overlays. `tables` are never among them."""
    for path in folders.files:
        match = _OF_RECORDING.fullmatch(path.name)
        if not match or plan.has_settled(path) or path in tables or path in owners.claims:
            continue
        whose = _whose_result(path, match, folders, owners)
        if whose is Whose.THEIRS:
            plan.removals[path] = Kind.RESULT
        elif whose in REASONS:
            plan.kept[path] = REASONS[whose]


def _whose_result(path: Path, match: re.Match[str], folders: Folders, owners: Ownership) -> Whose:
    name = Name.of_output(folders.name_of(path)[:-1], match["stem"])
    origin, by_name = folders.origin(path, edited=True), owners.of_name(name, of_file=True)
    is_video = match["suffix"] == ".mp4"
    if origin and (is_video or origin.command == "export"):
        # A name that the user chose for an overlay may since have been given to a recording.
        is_ours = match["kind"] or folders.origin(path)
        contents = origin.rows if is_ours else []
    elif origin:
        contents = list(origin.contents) if match["kind"] or match["suffix"] == ".eaf" else []
    elif is_video and match["kind"] != ".overlay":
        return Whose.UNKNOWN
    else:
        if (beside := path.with_name(name.parts[-1])).exists():  # the recording that it is of
            return by_name if real(beside) in owners.claims else Whose.UNKNOWN
        if by_name is Whose.THEIRS and folders.output_of(path) not in folders.outputs:
            return Whose.UNSURE
        # It is an edited file that was kept, or one of a release that had no record.
        newer = path.with_name(f"{match['stem']}{match['kind'] or ''}{match['suffix']}")
        successor = folders.origin(newer, edited=True)
        if by_name is Whose.THEIRS and successor and not owners.went_into(successor):
            return Whose.UNSURE
        return by_name
    if len(contents) != 1:
        return Whose.UNKNOWN
    whose = owners.of_content(contents[0], name.face)
    if whose in (Whose.SHARED, Whose.UNKNOWN) and set(origin.subjects) - {NOBODY}:
        if origin.subjects == [owners.digest]:
            return Whose.THEIRS
        return Whose.SHARED if owners.digest in origin.subjects else Whose.OTHERS
    if whose is Whose.SHARED and by_name in (Whose.THEIRS, Whose.OTHERS):
        return by_name  # each has a copy of the recording
    return whose


def plan_reports(plan: Plan, folders: Folders, owners: Ownership, mentions: Mentions) -> None:
    """A report cannot be edited, but can be made again. Call it once the tables are planned."""
    with_rows = {path.parent for path, edit in plan.edits.items() if edit.is_result}
    for path in folders.files:
        if path.parent not in folders.outputs and not _is_report(path):
            continue
        if _REPORT.fullmatch(path.name) or _is_report(path):
            origin = folders.origin(path)
            page = path.with_suffix(".html") if path.suffix == ".data" else path
            shows_them = owners.went_into(origin) if origin else path.parent in with_rows
            if shows_them or mentions.in_file(page):
                plan.removals[path] = Kind.REPORT
        elif _FIGURES.fullmatch(path.name):
            with suppress(OSError, ValueError):
                if mentions.out_of_json(value := json.loads(path.read_bytes())) != value:
                    edited = partial(_figures_without, path, mentions)
                    plan.edits[path] = Edit("their figures", edited, is_result=True)


def _is_report(path: Path) -> bool:
    if path.suffix == ".html":
        with suppress(OSError), path.open("rb") as file:
            return b"<title>padma: " in file.read(1024)
    return False


def _figures_without(path: Path, mentions: Mentions) -> bytes:
    return to_json(mentions.out_of_json(json.loads(path.read_bytes())))


def plan_caches(plan: Plan, folders: Folders) -> None:
    """Nothing says who is in a cached fold, so all go from a folder that has worked on them."""
    touched = [*plan.removals, *plan.edits, *plan.refit]
    worked = {folders.output_of(path) for path in touched}
    worked |= {folder.parent for folder in worked if folder.name == "tracks"}
    for cache in (folder / name for folder in sorted(worked & folders.outputs) for name in CACHES):
        if cache.is_dir() and not cache.is_symlink():
            files = (path for path in sorted(cache.iterdir()) if not path.is_dir())
            plan.removals |= dict.fromkeys(files, Kind.CACHE)
