"""An evaluation's predictions and figures as tables."""

from typing import Any

from padma_gpu.affect.methods import METHODS
from padma_gpu.affect.model import joined
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring.held_out import HeldOut
from padma_gpu.files.study import Row
from padma_gpu.files.tables import Table
from padma_gpu.labelling.episodes import MOMENT, moment_rows
from padma_gpu.labelling.predictions import rating_cells


def segments_table(corpus: Corpus, by_method: dict[str, list[HeldOut]]) -> Table:
    """The first method gives `predicted` and the probabilities."""
    method, first = next(iter(by_method.items()))
    cells: dict[Row, dict[str, Any]] = {}
    for n, each in enumerate(first):
        line = cells[corpus.rows[each.place]] = {"predicted": joined(each.choices)}
        for name, predictions in by_method.items() if len(by_method) > 1 else ():
            line[f"predicted_{name}"] = joined(predictions[n].choices)
        line["fold"] = each.fold
        for affect in corpus.data.affects if METHODS[method].probabilities else ():
            line[f"probability_{affect}"] = each.scores.get(affect)
        line |= corpus.segments[each.place].shares() | {"reason": each.doubt or None}
    blank = dict.fromkeys(line)
    return Table([row.beside(cells.get(row, blank)) for row in corpus.study.rows])


def ratings_table(corpus: Corpus, predictions: list[HeldOut]) -> Table:
    cells = {
        corpus.rows[each.place]: rating_cells(each.rating, *each.limits)
        | {"fold": each.fold}
        | corpus.segments[each.place].shares()
        | {"reason": each.doubt or None}
        for each in predictions
    }
    blank = dict.fromkeys(next(iter(cells.values())))
    return Table([row.beside(cells.get(row, blank)) for row in corpus.study.rows])


def moments_table(corpus: Corpus, predictions: list[HeldOut]) -> Table:
    rows = []
    for each in sorted(predictions, key=lambda each: each.place):
        segment = corpus.segments[each.place]
        lines = moment_rows(segment, each.timeline, each.choices, each.about)
        rows += [line | {"row": segment.row.number} for line in lines]
    return Table(rows, (*MOMENT, "row"))


def confusion_table(by_method: dict[str, dict[str, Any]]) -> Table:
    rows = []
    for method, figures in by_method.items():
        for level, part in _levels(figures).items():
            affects = part["confusion"]["affects"]
            for affect, counts in zip(affects, part["confusion"]["counts"], strict=True):
                place = {"method": method, "level": level, "affect": affect}
                pairs = zip([*affects, None], counts, strict=True)
                rows += [place | {"predicted": guess, "count": count} for guess, count in pairs]
    return Table(rows)


def tidy(figures: dict[str, Any], **keys: Any) -> list[dict[str, Any]]:
    """One method's figures as rows of `keys`, level, subject, affect, metric and value."""
    low, high = figures["interval"]
    rows = _rows_of({"accuracy_low": low, "accuracy_high": high}, keys, "segment")
    for name in ("drift_baseline", "conditions_baseline", "calibration"):
        rows += _rows_of(figures.get(name) or {}, keys, "segment", f"{name}_")
    for level, part in _levels(figures).items():
        rows += _rows_of(part, keys, level)
        for subject, values in part["per_subject"].items():
            rows += _rows_of(values, keys, level, subject=subject)
        for kind in ("pooled", "subject_weighted"):
            rows += _rows_of(part[kind], keys, level, f"{kind}_")
            for affect, values in part[kind]["per_affect"].items():
                rows += _rows_of(values, keys, level, f"{kind}_", affect=affect)
    return rows


def tidy_ratings(figures: dict[str, Any], **keys: Any) -> list[dict[str, Any]]:
    """As `tidy`, for a rating."""
    overall = dict(figures)
    for name, limits in figures["intervals"].items():
        if limits:
            overall[f"{name}_low"], overall[f"{name}_high"] = limits
    for name in ("chance_baseline", "drift_baseline", "conditions_baseline"):
        overall |= {f"{name}_{key}": value for key, value in (figures[name] or {}).items()}
    rows = _rows_of(overall, keys, "segment")
    for subject, values in figures["per_subject"].items():
        rows += _rows_of(values, keys, "segment", subject=subject)
    return rows


def _rows_of(
    values: dict[str, Any],
    keys: dict[str, Any],
    level: str,
    prefix: str = "",
    subject: str = "",
    affect: str = "",
) -> list[dict[str, Any]]:
    """One for each of the values that is a number."""
    place = {**keys, "level": level, "subject": subject, "affect": affect}
    return [
        {**place, "metric": prefix + name, "value": value}
        for name, value in values.items()
        if isinstance(value, int | float)
    ]


def _levels(figures: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"segment": figures} | ({"frame": figures["frames"]} if "frames" in figures else {})
