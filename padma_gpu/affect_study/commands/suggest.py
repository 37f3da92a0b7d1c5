"""`padma suggest`: which unlabelled stretches are most worth labelling next."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.model import Model
from padma_gpu.affect.ranking import doubt, in_turn
from padma_gpu.errors import InputError
from padma_gpu.extraction.everyone import with_everyone
from padma_gpu.files.study import Row
from padma_gpu.files.tables import Table
from padma_gpu.files.track import span
from padma_gpu.labelling.models import match_models
from padma_gpu.labelling.predictions import Prediction, predict_segments, segments_for
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_count
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.results import AsDataFrame, Result
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import Segment

_OUTPUT = "suggestions.csv"


@dataclass(frozen=True)
class Suggestions(Result):
    rows = AsDataFrame()


def suggest(
    model: str | Path,
    inputs: Inputs,
    out: str | Path = "padma-suggestions",
    *,
    seconds: float = 30.0,
    top: int = 20,
    progress: Progress = silent,
    **options: Any,
) -> Suggestions:
    """Write `suggestions.csv`: for each person, the `top` stretches that their model doubts most.

    Recordings are cut into stretches of up to `seconds`. What a study has labelled is left out.
    Its rows are a study's, with blank affects, and paths as the table has them or else absolute.
    """
    check_count("top", top)
    if not 0.5 <= seconds < math.inf:
        raise InputError(f"seconds must be at least 0.5, not {seconds}")
    with Run(out, progress, "suggest", **options) as run:
        study = run.note(read_inputs(inputs, run.extraction, Path(out)))
        models = run.note(match_models(Path(model), study))
        study = with_everyone(run, study, run.extraction_with(**models.extraction))
        run.folder.prepare([_OUTPUT], study.files)
        labelled, found = defaultdict(list), defaultdict(list)
        for row in study.rows:
            if row.affects:
                labelled[row.source.key].append(row)
        study = models.covered(study.only(row for row in study.rows if not row.affects))
        if not study.rows:
            raise InputError("every row has an affect; add recordings, or rows with a blank affect")
        for segments in segments_for(run, study, models, "Ranking"):
            stretches = _stretches(segments, labelled[segments[0].row.source.key], seconds)
            stretches = (stretch for stretch in stretches if stretch.found.any())
            for each in run.note(predict_segments(models, list(stretches), run.machine)):
                line = _line(each, models.of[each.segment.row.subject])
                found[line["subject"]].append(line)
        ranked = []
        for lines in found.values():
            kinds = [frozenset((line["guess"], line["second"])) for line in lines]
            order = in_turn([line["doubt"] for line in lines], kinds)[:top]
            ranked += [lines[n] | {"rank": rank} for rank, n in enumerate(order, 1)]
        if not ranked:
            raise InputError("no unlabelled stretch has a face that could be labelled")
        run.write_table(_OUTPUT, Table(sorted(ranked, key=lambda line: line["rank"])), "rows")
        return run.result(Suggestions)


def _line(prediction: Prediction, model: Model) -> dict[str, Any]:
    row, (value, pair) = prediction.segment.row, doubt(prediction.scores)
    edges = prediction.timeline.edges()
    return {
        "path": row.path if row.source.origin else str(row.source.path.absolute()),
        "subject": row.subject or model.about.get("subject") or "",
        "affect": None,
        "start": edges[0],
        "end": edges[-1],
        "face": str(row.source.photograph or row.source.face),
        "rank": None,
        "doubt": round(value * float(prediction.segment.found.mean()), 4),
        "guess": model.affects[pair[0]] if pair else None,
        "second": model.affects[pair[1]] if pair else None,
    }


def _stretches(segments: list[Segment], labelled: list[Row], seconds: float) -> Iterator[Segment]:
    """Equal parts of what is free in each segment. Scraps between labelled rows are left out."""
    taken = [row.span for row in labelled]
    for segment in segments:
        free = np.ones(len(segment.times), bool)
        for start, end in taken:
            free[span(segment.times, start, end)] = False
        taken.append(segment.row.span)
        edges = np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2)
        for first, last in edges.tolist():
            length = segment.times[last - 1] - segment.times[first]
            if length >= min(1, seconds) or free.all():
                count = min(last - first, max(1, math.ceil(length / seconds)))
                bounds = np.linspace(first, last, count + 1).round().astype(int).tolist()
                yield from map(segment.between, bounds, bounds[1:])
