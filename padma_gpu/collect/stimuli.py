"""What a person is shown: the clips, their order, and the affects to choose from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from padma_gpu.collect.table import COLUMNS, PROBLEM, VIEWING, as_cell
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import read_sheet
from padma_gpu.files.sources import VIDEOS, Source, digest, find_sources
from padma_gpu.files.study import resolve, split_affects
from padma_gpu.notices import Noted
from padma_gpu.video.pyav import open_video

AFFECTS = ("happiness", "interest", "boredom", "sadness", "disgust", "fear", "anger")
"""The paper's."""
NEUTRAL, NONE = "neutral", "none of these"
RESERVED = {*COLUMNS, PROBLEM, VIEWING, "start", "end", "group", "face", "fps", "truth", "tier"}
"""In a study, these columns would say something of the recording, and not of the clip."""
RESERVED |= {"labels", "labels2"}
_BROWSER_FORMATS = {"mp4", "webm"}
_BROWSER_CODECS = {"h264", "vp8", "vp9", "av1"}


@dataclass(frozen=True, eq=False)
class Stimulus:
    path: Path
    name: str
    """What the study's `stimulus` column says."""
    extra: dict[str, str]
    """The cells that pass through to the study, by their headings."""
    repeat: int = 0
    """How often the same clip is shown before."""


def read_stimuli(path: Path, recordings: Path, scales: Iterable[str] = ()) -> Noted[list[Stimulus]]:
    """The clips of a folder or a table. Those that are not videos are reported and left out.

    A table's column that has the name of one of the rating `scales` makes way for it.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    is_table = not path.is_dir() and path.suffix.lower() not in VIDEOS
    stimuli: list[Stimulus] = []
    shown: Counter[str] = Counter()
    clips = (
        _listed(path, RESERVED | set(map(str.casefold, scales)))
        if is_table
        else _found(path, recordings)
    )
    errors, warnings = list(clips.errors), list(clips.warnings)
    for source, extra in clips.value:
        try:
            warnings += _inspect(source)
        except InputError as error:
            errors.append(f"{source.origin}: {error}" if source.origin else str(error))
            continue
        name = as_cell(str(source.name))
        stimuli.append(Stimulus(source.path, name, extra, shown[name]))
        shown[name] += 1
    if not stimuli:
        raise InputError("\n".join([*errors, f"{path}: there is no clip to show"]))
    return Noted(stimuli, errors, warnings)


def _found(path: Path, recordings: Path) -> Noted[list[tuple[Source, dict[str, str]]]]:
    sources = find_sources(path, False, recordings)
    return Noted([(source, {}) for source in sources if source.path.suffix.lower() in VIDEOS])


def _listed(path: Path, taken: set[str]) -> Noted[list[tuple[Source, dict[str, str]]]]:
    sheet = read_sheet(path, ["path"])
    clips, errors, warnings = [], list(sheet.problems), []
    if {"start", "end"} & set(sheet.titles):
        warnings.append(f"{path}: start and end cut nothing; each clip is played whole")
    titles = {name: title for name, title in sheet.titles.items() if name != "path"}
    for name in taken & set(titles):
        while titles[name].casefold() in {*sheet.titles, *taken}:
            titles[name] = f"stimulus_{titles[name]}"
    for number, cells in sheet.rows:
        origin, typed = f"{path}, row {number}", cells["path"]
        try:
            if not typed:
                raise ValueError("path is blank")
            clip, place = resolve(path.parent, typed), PurePosixPath(typed.replace("\\", "/"))
        except ValueError as error:
            errors.append(f"{origin}: {error}")
            continue
        extra = {titles[name]: cells[name] for name in titles}
        clips.append((Source(clip, place, origin=origin), extra))
    return Noted(clips, errors, warnings)


def _inspect(source: Source) -> list[str]:
    """Refuse what is not a video, and warn of one that a browser may not play."""
    if source.path.is_dir():
        raise InputError(f"{source.path}: a folder, not a clip")
    container, stream = open_video(*source.files())
    with container:
        formats, codec = container.format.name, stream.codec_context.codec.canonical_name
    if codec not in _BROWSER_CODECS or not _BROWSER_FORMATS & set(formats.split(",")):
        return [
            f"{source.path}: a browser may not play this clip ({codec} in "
            f"{source.path.suffix or formats}); convert it to H.264 in MP4, or to WebM"
        ]
    return []


def shuffled(stimuli: Iterable[Stimulus], subject: str, seed: int) -> list[Stimulus]:
    """An order of the subject's own. Adding or removing a clip leaves the others in theirs."""
    order = sorted(stimuli, key=lambda s: digest(repr((seed, subject, s.name, s.repeat))))
    shown: Counter[str] = Counter()
    for n, stimulus in enumerate(order):
        order[n] = replace(stimulus, repeat=shown[stimulus.name])
        shown[stimulus.name] += 1
    return order


def choices(affects: str | Iterable[str]) -> dict[str, str]:
    """The answers on offer, each with the affect that is saved for it."""
    named: dict[str, str] = {}
    for typed in affects.split(",") if isinstance(affects, str) else affects:
        parts = split_affects(as_cell(typed))
        if len(parts) > 1:
            raise InputError(f"affects: {typed!r} would be read as two, since + joins affects")
        if parts and parts[0].casefold() not in (NEUTRAL, NONE):
            named.setdefault(parts[0].casefold(), parts[0])
    if not named:
        raise InputError(f"affects must name at least one besides {NEUTRAL}")
    return {affect: affect for affect in (*named.values(), NEUTRAL)} | {NONE: ""}
