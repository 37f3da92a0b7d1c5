"""Tables for the licensed data sets UNBC-McMaster, DISFA and BP4D, from their own layouts."""

import itertools
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.sources import IMAGES, VIDEOS, Source

# The units that each set codes throughout.
_UNBC_UNITS = (4, 6, 7, 9, 10, 12, 20, 25, 26, 27, 43)
_BP4D_UNKNOWN = 9
_DISFA_PRESENT = 2


class Take(NamedTuple):
    """One recording of a data set."""

    name: str
    subject: str
    path: Path
    codes: list[dict[str, Any]]
    """Rows of `frame`, from 0, and 0, 1 or None for each unit."""
    affect: str | None = None
    frames: list[str] | None = None
    """Each frame's affect."""


Reader = Callable[[], Take]
"""Reads one recording. One that fails costs no other."""


def _numbers(path: Path, delimiter: str | None = None) -> np.ndarray:
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return np.loadtxt(lines, delimiter=delimiter, ndmin=2) if lines else np.zeros((0, 1))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not a table of numbers ({error})") from error


def _number(path: Path) -> float:
    values = _numbers(path)
    if values.size != 1:
        raise InputError(f"{path}: should hold one number")
    return float(values.item())


def _folder(root: Path, name: str) -> Path:
    """The folder `name`, which unpacking an archive may have put inside another of that name."""
    for folder in (root / name / name, root / name):
        if folder.is_dir():
            return folder
    raise InputError(f"{root}: has no {name} folder; give the data set's top folder")


def _subfolders(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.is_dir())


def _images(folder: Path) -> list[Path]:
    return Source(folder, PurePosixPath(folder.name)).files()


def unbc(root: Path) -> list[Reader]:
    """Pain at an observer rating of 3 or more and none at 0; a frame is pain at a PSPI above 0."""
    images, by_frame = _folder(root, "Images"), _folder(root, "Frame_Labels")
    ratings = _folder(root, "Sequence_Labels")

    def read(folder: Path) -> Take:
        inner = folder.relative_to(images)
        frames, codes = [], []
        for n, image in enumerate(_images(folder)):
            file = inner / f"{image.stem}_facs.txt"
            frames.append("pain" if _number(by_frame / "PSPI" / file) > 0 else "no pain")
            present = _numbers(by_frame / "FACS" / file)[:, 0]
            codes.append({"frame": n} | {f"AU{unit}": int(unit in present) for unit in _UNBC_UNITS})
        rating = _number(ratings / "OPR" / f"{inner}.txt")
        affect = "pain" if rating >= 3 else "no pain" if rating == 0 else None
        return Take(folder.name, inner.parts[0], folder, codes, affect, frames)

    return [partial(read, folder) for folder in _subfolders(images, "*/*")]


def disfa(root: Path) -> list[Reader]:
    """A unit is present from intensity 2. The left camera's video is taken where there are two."""
    videos = sorted(path for path in root.rglob("*SN*") if path.suffix.lower() in VIDEOS)
    videos.sort(key=lambda path: "left" not in path.name.lower())

    def read(folder: Path) -> Take:
        video = next((path for path in videos if folder.name in path.name), None)
        if video is None:
            raise InputError(f"{root}: has no video of {folder.name}")
        rows: dict[int, dict[str, Any]] = {}
        matches = (re.fullmatch(r"SN.*_au(\d+)\.txt", path.name) for path in folder.iterdir())
        files = {int(match[1]): folder / match.string for match in matches if match}
        for unit, path in sorted(files.items()):
            for frame, *intensity in _numbers(path, ",").astype(int).tolist():
                code = int(intensity[0] >= _DISFA_PRESENT) if intensity else None
                rows.setdefault(frame, {"frame": frame - 1})[f"AU{unit}"] = code
        return Take(folder.name, folder.name, video, [rows[frame] for frame in sorted(rows)])

    people = _subfolders(_folder(root, "ActionUnit_Labels"), "SN*")
    return [partial(read, folder) for folder in people]


def bp4d(root: Path) -> list[Reader]:
    """A code's frame is the image that has its number for a name."""
    coding = _folder(root, "AUCoding")
    sequences: dict[str, Path] = {}
    for folder, inner, files in os.walk(root):
        inner.sort()
        is_task = re.fullmatch(r"T\d+", Path(folder).name)
        if is_task and any(Path(file).suffix.lower() in IMAGES for file in files):
            sequences.setdefault("_".join(Path(folder).parts[-2:]), Path(folder))

    def read(path: Path) -> Take:
        if path.stem not in sequences:
            raise InputError(f"{root}: has no folder {path.stem.replace('_', '/')} of images")
        images = _images(sequences[path.stem])
        place = {int(image.stem): n for n, image in enumerate(images) if image.stem.isdecimal()}
        header, *rows = _numbers(path, ",").astype(int).tolist() or [[]]
        # The frame is the first column, whatever its heading: BP4D+ calls it 1, like a unit.
        coded = [n for n in range(1, len(header)) if any(row[n] != _BP4D_UNKNOWN for row in rows)]
        codes = []
        for row in rows:
            if row[0] in place:
                units = {f"AU{header[n]}": row[n] if row[n] in (0, 1) else None for n in coded}
                codes.append({"frame": place[row[0]], **units})
        return Take(path.stem, path.stem.partition("_")[0], sequences[path.stem], codes)

    tables = sorted(coding.glob("AU_OCC/*_T*.csv")) or sorted(coding.glob("*_T*.csv"))
    return [partial(read, path) for path in tables]


def intervals(frames: list[str], fps: float) -> list[dict[str, Any]]:
    """Each frame's affect as the rows of a truth file."""
    rows, start = [], 0
    for affect, run in itertools.groupby(frames):
        end = start + len(list(run))
        rows.append({"start": start / fps, "end": end / fps, "affect": affect})
        start = end
    return rows
