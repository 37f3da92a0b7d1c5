"""How loops are compiled with numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

_IN_THE_RUNTIME = (  # other folders' files that are compiled into `face/cpu`
    *("face/regions.py", "face/vertices.py", "video/crop.py", "video/shuffling.py"),
    *("features/registration.py", "features/sift.py"),
)
_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner = njit(_nrt=False, **_INNER)
"""Compiles a function that allocates nothing and that only other compiled functions call."""
fused = njit(_nrt=False, fastmath={"contract"}, **_INNER)
"""As `inner`, but a product and a sum may be rounded as one."""


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that runs without the GIL, and keep its machine code on disk.

    numba watches only the function's own file, so the cache's name is made to depend on the
    neighbouring files too: they hold the helpers and constants that are compiled into it.
    """
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    options = {"nogil": True, "error_model": "numpy"} | options
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return njit(**options)(function)


def reordered(function: Callable[..., Any]) -> Any:
    """As `compiled`, but sums may be reordered to fill the vector registers."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


@cache
def _digest(folder: Path) -> str:
    paths = sorted(folder.glob("*.py"))
    if folder.name == "cpu":
        paths += [folder.parents[1] / name for name in _IN_THE_RUNTIME]
    paths += [Path(__file__).with_name(name) for name in ("simd.py", "pairs.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:8]
