"""`padma au predict`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from padma_gpu.errors import InputError
from padma_gpu.extraction.everyone import with_everyone
from padma_gpu.files.detectors import Detectors
from padma_gpu.files.frames import frames_csv, units_table
from padma_gpu.files.names import UNITS, check_model_first
from padma_gpu.files.tables import Table
from padma_gpu.notices import Progress, silent
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.origin import table_places
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import Segment, load_segments
from padma_gpu.unit_study.features import extraction_for, face_values
from padma_gpu.unit_study.trials import UnitResult
from padma_gpu.units import scoring
from padma_gpu.units.detectors import detect


def predict(
    model: str | Path,
    inputs: Inputs,
    out: str | Path,
    *,
    progress: Progress = silent,
    **options: Any,
) -> UnitResult:
    """Write a `.units.csv` for each recording, with a score and a presence for each unit and
    frame, and `presence.csv`, with each unit's share of each input's frames."""
    check_model_first(Path(model))
    detectors = Detectors.load(Path(model, UNITS) if Path(model).is_dir() else Path(model))
    landmarker = "fan" if detectors.landmarker == "fan" else "mesh"
    options = {"landmarker": landmarker, **options, "cell": detectors.cell}
    command = f"au predict {table_places([Path(model)], Path(out))}"
    with Run(out, progress, command, **extraction_for(detectors.features, options)) as run:
        study, rows = run.note(read_inputs(inputs, run.extraction, Path(out))), []
        study = with_everyone(run, study, run.extraction)
        names = [f"{source.name}.units.csv" for source in study.sources]
        run.folder.prepare(["presence.csv", *names], study.files)
        for segments in load_segments(run, study, run.extraction, "Detecting"):
            try:
                rows += _detect(run, detectors, segments)
            except InputError as error:
                run.fail(str(error))
        if not rows:
            raise InputError("nothing could be scored")
        run.write_table("presence.csv", Table(rows), "rows")
        return run.result(UnitResult)


def _detect(run: Run, detectors: Detectors, segments: list[Segment]) -> list[dict[str, Any]]:
    """Write one recording's file, and return its rows of `presence.csv`."""
    outcome, weights, parts, rows = segments[0].outcome, torch.tensor(detectors.weights), [], []
    if len({detectors.landmarker, outcome.landmarker} - {None}) > 1:
        raise InputError(
            f"{outcome.source.path}: the detectors were fitted on landmarks from "
            f"{detectors.landmarker}, and these are from {outcome.landmarker}"
        )
    for segment, values in zip(segments, face_values(segments, run.extraction), strict=True):
        found, scores = segment.found, np.full((len(weights), len(segment.times)), np.nan, "f4")
        scores[:, found] = detect(weights, values, run.machine)
        parts.append(
            units_table(detectors.units, segment.frames, segment.times, scores, segment.flaw)
        )
        shares = scoring.mean((scores[:, found] > 0).T).tolist()
        row = {key: getattr(segment.row, key) for key in ("path", "subject", "start", "end")}
        row |= {"person": int(face)} if (face := outcome.source.face).isdigit() else {}
        row |= {"frames": len(found), **segment.shares()}
        rows.append(row | dict(zip(detectors.units, shares, strict=True)))
    origin = run.origin(segment.row for segment in segments)
    run.folder.write(f"{outcome.source.name}.units.csv", frames_csv(parts), origin)
    return rows
