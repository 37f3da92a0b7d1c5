"""Finished folds, each kept under a digest of all that it depends on.

So a run that was killed goes on from where it stopped, and a changed study is never answered from
the past.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, pack_arrays
from padma_gpu.runs.folder import OutputFolder

Fields = dict[str, Any]
"""Arrays, and values that JSON can hold."""


@cache
def code_digest(package: ModuleType) -> str:
    """Results are not reused across a change to how they are computed."""
    sources = sorted(Path(package.__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def compute_once(
    folder: OutputFolder,
    digests: Sequence[str],
    compute: Callable[[list[int]], Iterator[tuple[int, Fields]]],
) -> list[Fields]:
    """A result for each digest. `compute` is given the numbers of those not yet kept."""
    names, results = [f".folds/{digest[:32]}" for digest in digests], {}
    for n, name in enumerate(names):
        with suppress(InputError):
            arrays, plain = load_arrays(folder.path / name, "a fold")
            results[n] = arrays | plain
    if missing := [n for n in range(len(names)) if n not in results]:
        for n, fields in compute(missing):
            results[n] = fields
            arrays = {key: value for key, value in fields.items() if isinstance(value, np.ndarray)}
            plain = {key: fields[key] for key in fields.keys() - arrays}
            folder.save_cache(names[n], pack_arrays(arrays, plain))
    return [results[n] for n in range(len(names))]
