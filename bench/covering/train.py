"""Trains the read-out of covered mouths and blur. It needs kornia and the test data.

    python bench/covering/train.py             rewrites padma_gpu/face/flaws/readout.npz
    python bench/covering/train.py --validate  leaves out each source in turn, and scores on it

The examples are kept in bench/work/covering. Delete that folder to make them again.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
from examples import Examples, make_examples
from filming import CALLS, PHOTOGRAPHS
from fitting import fit
from harness import DATA, ROOT, WORK, record
from validation import validate

from padma_gpu.face.flaws.readout import WEIGHTS

CAMERAS = [PHOTOGRAPHS] * 13 + [CALLS] * 8


def stored_examples():
    paths = [WORK / "covering" / f"{n}.npz" for n in range(len(CAMERAS) + 1)]
    if not paths[-1].exists():
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for path, part in zip(paths, make_examples(DATA, CAMERAS), strict=True):
            np.savez(path, **part._asdict())
    parts = [np.load(path) for path in paths]
    return Examples(*(np.concatenate([part[name] for part in parts]) for name in Examples._fields))


if __name__ == "__main__":
    if "--validate" in sys.argv:
        figures = validate(stored_examples(), DATA)
        record(ROOT / "bench/results/cpu.json", "covering_validation", figures)
    else:
        fit(stored_examples()).save(WEIGHTS)
