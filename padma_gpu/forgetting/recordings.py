"""Planning for a person's recordings, their files of labels, and their tracks."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

from padma_gpu.errors import InputError
from padma_gpu.files.descriptors import KINDS, path_of
from padma_gpu.files.names import SUFFIX
from padma_gpu.files.sources import VIDEOS, Source
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.ownership import Ownership, Whose
from padma_gpu.forgetting.plan import Kind, Plan
from padma_gpu.forgetting.tracks import Name

REASONS = {
    Whose.SHARED: "another person shares it, or is in it too",
    Whose.UNSURE: "it may be theirs, but nothing shows that it is theirs alone",
}
OUTSIDE = "it lies outside the named folders"


def plan_recordings(
    plan: Plan, folders: Folders, owners: Ownership, tables: set[Path], unreadable: list[Path]
) -> None:
    """`tables` are never removed, whoever names them. An `unreadable` one may have others' rows."""
    unread = {table: _bytes_of(table) for table in unreadable}
    for path in filter(owners.names_them, owners.claims):
        theirs = [claim for claim in owners.claims[path] if claim.subject == plan.subject]
        kind = Kind.RECORDING if any(claim.is_recording for claim in theirs) else Kind.LABELS
        kind = Kind.TRACK if path.suffix == ".parquet" else kind
        doubts = [table for table, data in unread.items() if path.name.encode() in data]
        if (whose := owners.of_file(path)) is not Whose.THEIRS or path in tables:
            reason = REASONS.get(whose, REASONS[Whose.SHARED])
        elif doubts:
            reason = f"{folders.shown(doubts[0])} names it too, and cannot be read"
        else:
            reason = "it is no recording" if path.suffix == SUFFIX else ""
        if reason:
            plan.kept |= {path: reason} if path.exists() else {}
            continue
        for file in [*(claim.path for claim in theirs if claim.path.is_symlink()), *_files(path)]:
            if file != path and {c.subject for c in owners.claims.get(file, ())} - {plan.subject}:
                plan.kept[file] = REASONS[Whose.SHARED]
            elif folders.holds(file):
                plan.removals[file.parent.resolve() / file.name] = kind
            else:
                plan.kept[path] = OUTSIDE
        if path in plan.removals and owners.has_passers_by(path):
            plan.warnings.append(f"{folders.shown(path)}: a face that no row names is in it too")
    _name_copies(plan, folders, owners)


def plan_tracks(plan: Plan, folders: Folders, owners: Ownership) -> None:
    verdicts = {track.path: owners.of_track(track) for track in owners.tracks}
    tracks = {path_of(track, kind): track for track in verdicts for kind in KINDS}
    for path in folders.files:
        if path in tracks:
            verdicts[path] = verdicts[tracks[path]]
        elif path.name.endswith(tuple(f".{kind}.safetensors" for kind in KINDS)):  # without one
            name = Name.of_output(folders.name_of(path)[:-1], path.name.rsplit(".", 2)[0])
            verdicts[path] = owners.of_name(name, of_file=True)
    for path, whose in verdicts.items():
        if tracks.get(path, path) in plan.kept:
            continue
        if whose is Whose.THEIRS:
            plan.removals[path] = Kind.TRACK
        elif whose in REASONS and path not in tracks:
            plan.kept[path] = REASONS[whose]


def _files(path: Path) -> list[Path]:
    """The file itself, or the frames in a folder."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    with suppress(InputError):
        return Source(path, PurePosixPath()).files()
    return []


def _name_copies(plan: Plan, folders: Folders, owners: Ownership) -> None:
    originals = {
        (path.stat().st_size, content): path
        for path, content in owners.contents.items()
        if plan.removals.get(path) is Kind.RECORDING
    }
    sizes = {size for size, _ in originals}
    for path in folders.files:
        if path.suffix.lower() in VIDEOS and path not in owners.claims:
            with suppress(OSError, KeyError):
                if (size := path.stat().st_size) in sizes:
                    original = folders.shown(originals[size, folders.digest(path)])
                    plan.kept[path] = f"it is a copy of {original}, but no row of theirs names it"


def _bytes_of(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes().replace(b"\0", b"")
    return b""
