"""Settings that say how work is done, checked once for the command line and Python alike."""

import math
import re
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral
from typing import Any, TypeVar

from padma_gpu.errors import InputError, SetupError

T = TypeVar("T")
EXTRAS = {
    "fan": ("face_alignment", "face-alignment"),
    "decord": ("decord", "decord"),
    "cuml": ("cuml", "cuml-cu13"),
    "cluster": ("distributed", "distributed"),
}


def installed(backend: str) -> bool:
    return backend not in EXTRAS or find_spec(EXTRAS[backend][0]) is not None


def install_command(backend: str) -> str:
    return f"pip install {EXTRAS[backend][1]}"


def require(backend: str) -> None:
    if not installed(backend):
        raise SetupError(f"the {backend} back end is not installed: {install_command(backend)}")


def check_choice(setting: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not one of `choices`, or that names a back end not installed."""
    if value not in choices:
        raise InputError(f"{setting} must be one of {', '.join(choices)}, not {value!r}")
    require(str(value))


def check_count(setting: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{setting} must be a whole number {limits}, not {value!r}")


def check_cell(cell: float) -> None:
    if not 2 <= cell <= 32:
        raise InputError(f"cell must be from 2 to 32 pixels, not {cell}")


@dataclass(frozen=True)
class Extraction:
    """How recordings become tracks."""

    batch_size: int | None = None
    """Frames under way at once in each process. By default, what the engine needs and can hold."""
    landmarker: str = "mesh"
    decoder: str = "pyav"
    face: str = "largest"
    """Whom to follow, where a study's row does not say: "largest", "left", "right", "all", a
    person's number, or the path of a photograph of them."""
    fps: float | None = None
    """The rate of files that have no times. With it, a folder's images are one recording."""
    appearance: bool = True
    """Whether the texture that the fused method needs is kept beside each track."""
    measures: bool = False
    """Whether segments are to hold their tracks' expression strengths and gaze."""
    sift: bool = False
    """Whether the SIFT that action-unit detectors need is kept too."""
    cell: float = 9.0
    """The side of SIFT's cells, in pixels of the registered face."""
    keep_flawed: bool = False
    """Whether frames that have a flaw are used like any other. It does not change a track."""

    @property
    def described(self) -> tuple[str, ...]:
        """The kinds of descriptor to keep. Appearance is a part of SIFT, so it comes with that."""
        if self.sift:
            return "appearance", "sift"
        return ("appearance",) if self.appearance else ()

    def __post_init__(self) -> None:
        check_cell(self.cell)
        check_choice("landmarker", self.landmarker, ("mesh", "fan"))
        check_choice("decoder", self.decoder, ("pyav", "decord"))
        object.__setattr__(self, "face", str(self.face))
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size)
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f"fps must be above 0, not {self.fps}")


@dataclass(frozen=True)
class Shard:
    """One of `count` equal parts of a job."""

    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        """From "I/N". Shard N is shard 0, so a job array may count from 0 or from 1."""
        match = re.fullmatch(r"(\d{1,9})/([1-9]\d{0,8})", "0/1" if text is None else text)
        if not match or int(match[1]) > int(match[2]):
            raise InputError(f"shard must be I/N with I from 0 to N, as in 2/8, not {text!r}")
        return cls(int(match[1]) % int(match[2]), int(match[2]))

    def of(self, items: list[T]) -> list[T]:
        return items[self.index :: self.count]


WHOLE = Shard()
