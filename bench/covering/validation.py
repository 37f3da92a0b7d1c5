"""Scores of single pictures from a source that the read-out was not trained on."""

import looks
import numpy as np
from canvas import SURROUND, Canvas
from examples import MATERIALS, MIDDLE, PLAIN, STORED, files_of, looked_at, stacked
from fitting import CLEAR, fit
from pictures import upright_faces
from scenes import OCCLUDERS

from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.flaws.verdicts import MOST_BLUR, SURELY_COVERED

BEARDED = (4, 22, 29, 33, 36, 37, 41, 44, 61, 70, 92, 96, 101, 104, 105, 108, 123)
"""The portraits' people who have a beard or heavy stubble; model-labelled. None wears glasses."""


def _flagged(readout, examples):
    """How many there are, and the share that would be called covered if they stood alone."""
    inputs = examples.lip_grid.astype(np.float32), examples.activations.astype(np.float32)
    covered = readout(*inputs).cover > SURELY_COVERED
    return {"pictures": len(covered), "covered": round(float(covered.mean()), 4)}


def _by_kind(readout, examples):
    examples = examples.only(examples.blur < MOST_BLUR)
    occluder, hidden = examples.occluder, examples.hidden
    kinds = {
        "as recorded": occluder == PLAIN,
        "varied": occluder == 0,
        "something near the mouth": (occluder > 0) & (hidden < CLEAR),
        **{name: (occluder == n) & (hidden > 0.5) for n, name in enumerate(OCCLUDERS) if n},
    }
    return {name: _flagged(readout, examples.only(chosen)) for name, chosen in kinds.items()}


def _by_group(readout, examples, data):
    """False alarms on the portraits: as they are, and varied as in training."""
    mesh, random = CompiledNetwork("mesh"), np.random.default_rng(0)
    paths, lightness, drawn = files_of(data, "portraits"), [], {looks.beard: [], looks.glasses: []}
    for path in paths:
        (face,) = upright_faces(path, 1, mesh, STORED, SURROUND)
        lightness.append(Canvas(face.picture, face.points, random).skin().mean())
        for change, rows in drawn.items():
            change(canvas := Canvas(face.picture, face.points, random))
            rows += looked_at(mesh, canvas.pixels[MIDDLE].clip(0, 1), 0, 0, PLAIN, 0.0, 0.5)
    fifth = np.argsort(np.argsort(lightness)) * 5 // len(paths)
    bearded = np.isin([int(path.stem) for path in paths], BEARDED)
    groups = {"darkest fifth": fifth == 0, "middle": (fifth > 0) & (fifth < 4)}
    groups |= {"lightest fifth": fifth == 4, "beard or stubble": bearded, "no beard": ~bearded}
    figures = {}
    for name, members in groups.items():
        theirs = examples.only(members[examples.recording] & (examples.blur < MOST_BLUR))
        figures[name] = {
            "as recorded": _flagged(readout, theirs.only(theirs.occluder == PLAIN)),
            "varied": _flagged(readout, theirs.only(theirs.occluder == 0)),
        }
    for change, rows in drawn.items():
        figures[f"synthetic {change.__name__}"] = {"as recorded": _flagged(readout, stacked(rows))}
    return figures


def validate(examples, data):
    """The real hands come from the gestures, and so are left out of training with them."""
    figures = {"sources": {}, "examples": len(examples.source)}
    real_hand = examples.occluder == list(OCCLUDERS).index("real hand")
    for source, name in enumerate(MATERIALS):
        left_out = examples.source == source
        readout = fit(examples.only(~left_out & ~real_hand if name == "gestures" else ~left_out))
        figures["sources"][name] = _by_kind(readout, examples.only(left_out))
        if name == "portraits":
            figures["portraits"] = _by_group(readout, examples.only(left_out), data)
    return figures
