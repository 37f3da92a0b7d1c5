"""Settings that say how work is done, checked once for the command line and Python alike."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from importlib.util import find_spec
from numbers import Integral
from typing import Any, TypeVar

from padma_gpu.errors import InputError, SetupError

T = TypeVar("T")
FACES = ("largest", "left", "right")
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

    device: str = "auto"
    workers: int | None = None
    """Cores to use. All of them by default."""
    batch_size: int | None = None
    """Frames under way at once in each process. By default, what the engine needs and can hold."""
    landmarker: str = "mesh"
    decoder: str = "pyav"
    face: str = "largest"
    """Whom to follow, where a study's row does not say."""
    fps: float | None = None
    """The rate of files that have no times. With it, a folder's images are one recording."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""
    appearance: bool = True
    """Whether the texture that the fused method needs is kept beside each track."""
    sift: bool = False
    """Whether the SIFT that action-unit detectors need is kept too."""
    cell: float = 9.0
    """The side of SIFT's cells, in pixels of the registered face."""

    @property
    def described(self) -> tuple[str, ...]:
        """The kinds of descriptor to keep. Appearance is a part of SIFT, so it comes with that."""
        return ("appearance",) * (self.appearance or self.sift) + ("sift",) * self.sift

    def __post_init__(self) -> None:
        check_cell(self.cell)
        check_choice("landmarker", self.landmarker, ("mesh", "fan"))
        check_choice("decoder", self.decoder, ("pyav", "decord"))
        check_choice("face", self.face, FACES)
        for setting in ("workers", "batch_size"):
            if getattr(self, setting) is not None:
                check_count(setting, getattr(self, setting))
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f"fps must be above 0, not {self.fps}")


METHODS = ("fused", "amil", "vmil", "smil")
KMEANS = ("auto", "builtin", "cuml", "sklearn")


@dataclass(frozen=True)
class Learning:
    """How models are fitted. The defaults are the paper's, or ours where it is silent."""

    method: str = "amil"
    n_clusters: int = 500
    """Expression labels before merging; at most a quarter of the distinct frames."""
    n_init: int = 10
    """Restarts of k-means."""
    merge: bool = True
    """Whether clusters between which the face jitters are merged."""
    xi: float = 1.0
    """Standard deviations above the mean at which a jitter count is high."""
    jitter_frames: int | None = None
    """The paper's T. By default a tenth of a second, and at least 2."""
    max_gesture: int = 4
    min_support: int = 2
    """A gesture is a run of up to `max_gesture` labels that occurs this many times."""
    kmeans: str = "auto"
    seed: int = 0
    device: str = "auto"
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("kmeans", self.kmeans, KMEANS)
        check_count("seed", self.seed, least=0)
        check_count("n_clusters", self.n_clusters, most=10_000)
        check_count("max_gesture", self.max_gesture, most=16)
        for setting in ("n_init", "min_support"):
            check_count(setting, getattr(self, setting))
        for setting in ("jitter_frames", "workers"):
            if getattr(self, setting) is not None:
                check_count(setting, getattr(self, setting))


OF_AMIL = (
    "n_clusters",
    "n_init",
    "merge",
    "xi",
    "jitter_frames",
    "max_gesture",
    "min_support",
    "kmeans",
)
OF_THE_MACHINE = ("device", "workers", "kmeans", "scheduler")
"""The fields of `Learning` that a model does not keep, so that it opens on any machine."""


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


def split_options(
    options: dict[str, Any], method: str | Sequence[str] | None = None
) -> tuple[Extraction, dict[str, Learning]]:
    """Sort keyword arguments into the two kinds of settings, with a `Learning` for each method.

    Commas may separate methods. Appearance is extracted if one of them needs it.
    """
    names = [{field.name for field in fields(kind)} for kind in (Extraction, Learning)]
    if unknown := set(options) - names[0] - names[1]:
        raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
    extraction, learning = ({key: options[key] for key in own & set(options)} for own in names)
    given = [method] if isinstance(method, str) else method or [_default_method(learning)]
    methods = [name.strip() for each in given for name in each.split(",")]
    extraction.setdefault("appearance", "fused" in methods)
    return Extraction(**extraction), {name: Learning(name, **learning) for name in methods}


def _default_method(learning: dict[str, Any]) -> str:
    """Fused, unless a setting is given that only AMIL has."""
    return "amil" if any(learning.get(name, "auto") != "auto" for name in OF_AMIL) else "fused"
