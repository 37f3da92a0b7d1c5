"""The methods of learning affect, what each offers, and their settings. It needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.options import check_choice, check_count


class Method(NamedTuple):
    probabilities: bool = False
    """Whether a segment's scores, and a frame's, are probabilities."""
    intensity: bool = False
    """Whether it says how strongly each frame shows its affect."""
    indicative: bool = False
    """Whether it flags the frames whose affect stands out."""
    texture: bool = False
    """Whether it uses a track's pose, its appearance and its measures."""
    ratings: bool = False
    """Whether it can learn a number."""
    clusters: bool = False
    """Whether it clusters frames, and so has the `CLUSTER_SETTINGS`."""


METHODS = {
    "fused": Method(
        probabilities=True, intensity=True, indicative=True, texture=True, ratings=True
    ),
    "amil": Method(indicative=True, clusters=True),
    "vmil": Method(),
    "smil": Method(),
}
DEFAULT = "fused"
KMEANS = ("auto", "builtin", "cuml", "sklearn")


@dataclass(frozen=True)
class Learning:
    """How models are fitted. AMIL's defaults are the paper's, or ours where it is silent."""

    method: str = DEFAULT
    seed: int = 0
    borrow: bool = True
    """Whether a personal fused model leans on the study's other people."""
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

    def __post_init__(self) -> None:
        check_choice("method", self.method, tuple(METHODS))
        check_choice("kmeans", self.kmeans, KMEANS)
        check_count("seed", self.seed, least=0)
        check_count("n_clusters", self.n_clusters, most=10_000)
        check_count("max_gesture", self.max_gesture, most=16)
        check_count("n_init", self.n_init)
        check_count("min_support", self.min_support)
        if self.jitter_frames is not None:
            check_count("jitter_frames", self.jitter_frames)

    @property
    def offers(self) -> Method:
        return METHODS[self.method]


_COMMON = ("method", "seed", "borrow")
CLUSTER_SETTINGS = tuple(f.name for f in fields(Learning) if f.name not in _COMMON)


def choose_methods(
    method: str | Sequence[str] | None, options: dict[str, Any], rating: str | None = None
) -> tuple[list[Learning], dict[str, Any]]:
    """The settings of each method named, and the rest of `options`, which concern extraction.

    Commas may separate methods. Appearance is extracted if one of them needs it.
    """
    texts = [method] if isinstance(method, str) else method or [DEFAULT]
    names = dict.fromkeys(name.strip() for text in texts for name in text.split(","))
    given = {
        key: options[key] for key in CLUSTER_SETTINGS if options.get(key) not in (None, "auto")
    }
    methods = [
        Learning(name, options.get("seed", 0), options.get("borrow", True), **given)
        for name in names
    ]
    if given and not any(each.offers.clusters for each in methods):
        raise InputError(
            f"{' and '.join(names)} has no setting {', '.join(given)}. That belongs to AMIL: "
            'give method="amil" (--method amil), or leave it out'
        )
    if rating and (unable := [each.method for each in methods if not each.offers.ratings]):
        raise InputError(f"{unable[0]} cannot learn a rating; use the fused method")
    rest = {
        key: value for key, value in options.items() if key not in (*_COMMON, *CLUSTER_SETTINGS)
    }
    texture = any(each.offers.texture for each in methods)
    return methods, {"appearance": texture, "measures": texture, **rest}
