"""Which unlabelled stretches are most worth labelling next."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.doubt import doubt, in_turn
from padma_gpu.errors import InputError
from padma_gpu.files.frames import durations
from padma_gpu.files.sheets import read_sheet
from padma_gpu.files.study import Row
from padma_gpu.files.tables import rename_aside
from padma_gpu.files.track import span
from padma_gpu.options import check_count
from padma_gpu.pipeline.corpus import Cut
from padma_gpu.pipeline.outcome import Progress, Result, silent
from padma_gpu.pipeline.reading import Reader

_OUTPUT = "suggestions.csv"
_COLUMNS = ("path", "subject", "affect", "start", "end", "face", "rank", "doubt", "guess", "second")


@dataclass
class Suggestions(Result):
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The rows of `suggestions.csv`."""


def suggest(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path = "padma-suggestions",
    *,
    seconds: float = 30.0,
    top: int = 20,
    tracks: str | Path | None = None,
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
    out, result = Path(out), Suggestions()
    reader = Reader(model, inputs, out, [_OUTPUT], options, result)
    labelled = defaultdict(list)
    for row in filter(lambda row: row.affects, reader.rows):
        labelled[row.source.key].append(row)
    reader.rows = [row for row in reader.rows if not row.affects]
    if not reader.rows:
        raise InputError("every row has an affect; add recordings, or rows with a blank affect")
    found: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for outcome, cuts in reader.recordings(tracks, progress, "Ranking"):
        for part in _stretches(cuts, labelled[outcome.source.key], seconds):
            if (reading := reader.read(part)) is None:
                break
            if faces := float(np.mean(~np.isnan(part.features[:, 0]))):
                fitted = reader.models[part.row.subject][1]
                value, pair = doubt(reading.scores)
                names = [fitted.affects[n] for n in pair] or [None, None]
                end = part.times[-1] + durations(part.times)[-1]
                subject = part.row.subject or fitted.about.get("subject") or ""
                row = part.row
                path = row.path if row.source.origin else str(row.source.path.absolute())
                place = path, subject, None, part.times[0], end
                line = *place, part.row.source.face, None, round(value * faces, 4), *names
                found[subject].append(dict(zip(_COLUMNS, line, strict=True)))
    for own in found.values():
        kinds = [frozenset((line["guess"], line["second"])) for line in own]
        order = in_turn([line["doubt"] for line in own], kinds)[:top]
        result.rows += [own[n] | {"rank": rank} for rank, n in enumerate(order, 1)]
    result.rows.sort(key=lambda line: line["rank"])
    if not result.rows:
        raise InputError("\n".join(result.errors) or "no unlabelled stretch has a face")
    _write(out / _OUTPUT, result)
    return result


def _stretches(cuts: list[Cut], labelled: list[Row], seconds: float) -> Iterator[Cut]:
    """Equal parts of what is free in each cut. Scraps between labelled rows are left out."""
    taken = [row.span for row in labelled]
    for cut in cuts:
        free = np.ones(len(cut.times), bool)
        for start, end in taken:
            free[span(cut.times, start, end)] = False
        taken.append(cut.row.span)
        edges = np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2)
        for first, last in edges.tolist():
            length = cut.times[last - 1] - cut.times[first]
            if length >= min(1, seconds) or free.all():
                count = min(last - first, max(1, math.ceil(length / seconds)))
                bounds = np.linspace(first, last, count + 1).round().astype(int).tolist()
                yield from map(cut.between, bounds, bounds[1:])


def _write(path: Path, result: Suggestions) -> None:
    """People fill this file in, so one that has any affect is kept."""
    with suppress(InputError, OSError):
        if any(cells["affect"] for _, cells in read_sheet(path, ("affect",)).rows):
            result.warnings.append(
                f"{path} had been filled in, and is now {rename_aside(path).name}"
            )
    result.write(path, result.rows, ",".join(_COLUMNS))
    result.written.append(path)
