"""Trains the read-out of expression strengths. It needs the `readout` extra and the test data.

    python bench/readout/train.py             rewrites padma_gpu/face/readout.npz
    python bench/readout/train.py --validate  scores on sources and people that are left out

The examples are kept in bench/work/readout. Delete that folder to make them again.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
import pandas as pd
import targets
from examples import MATERIALS, Examples, make_examples
from fitting import fit
from harness import DATA, ROOT, WORK, record
from teacher import BLENDSHAPES, Teacher

from padma_gpu.face.details import Details
from padma_gpu.face.readout import WEIGHTS, Inputs, levelled

PARTS = 14
SYNTHETIC, SYNTHETIC_TO_VALIDATE = 250_000, 40_000
_CLIPS_OF_TWO_ACTORS = 48


def stored_examples(teacher):
    paths = [WORK / "readout" / f"{n}.npz" for n in range(PARTS + 1)]
    if not paths[-1].exists():
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for path, part in zip(paths, make_examples(DATA, teacher, PARTS), strict=True):
            np.savez(path, **part._asdict())
    parts = [np.load(path) for path in paths]
    return Examples(*(np.concatenate([part[name] for part in parts]) for name in Examples._fields))


def _only(examples, chosen):
    return Examples(*(field[chosen] for field in examples))


def _scores(examples, teacher, left_out):
    """Ours and the teacher's on the recorded faces among those `left_out` of a new fit."""
    readout = fit(_only(examples, ~left_out), teacher, SYNTHETIC_TO_VALIDATE)
    tested = _only(examples, left_out & examples.plain)
    scores = teacher.blendshapes(levelled(tested.shapes)[0])
    theirs = targets.strengths(dict(zip(BLENDSHAPES, scores.T, strict=True)))
    return pd.DataFrame(readout(Inputs.of(Details.from_rows(tested.details)))), pd.DataFrame(theirs)


def validate(examples, teacher):
    """Pearson's r with each source left out, and on the actors with two left out at a time."""
    folds = {name: [examples.source == n] for n, name in enumerate(MATERIALS)}
    (acted,), pair = folds["acted-emotions"], examples.recording // _CLIPS_OF_TWO_ACTORS
    folds["actors"] = [acted & (pair == n) for n in np.unique(pair[acted])]
    figures = {}
    for name, parts in folds.items():
        scored = [_scores(examples, teacher, left_out) for left_out in parts]
        ours, theirs = map(pd.concat, zip(*scored, strict=True))
        figures[name] = {
            measure: targets.correlation(ours[measure].to_numpy(), theirs[measure].to_numpy())
            for measure in theirs
        }
    record(ROOT / "bench/results/cpu.json", "readout_validation", figures)


if __name__ == "__main__":
    teacher = Teacher(DATA / "landmarker/face_landmarker.task")
    examples = stored_examples(teacher)
    if "--validate" in sys.argv:
        validate(examples, teacher)
    else:
        fit(examples, teacher, SYNTHETIC).save(WEIGHTS)
