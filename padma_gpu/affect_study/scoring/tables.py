"""An evaluation's predictions and figures as tables."""

from typing import Any

from padma_gpu.affect.methods import METHODS
from padma_gpu.affect.model import joined
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring.held_out import HeldOut
from padma_gpu.files.study import Row
from padma_gpu.files.tables import Table
from padma_gpu.labelling.episodes import MOMENT, moment_rows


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
    rows = []

    def add(
        level: str, values: dict[str, Any], prefix: str = "", subject: str = "", affect: str = ""
    ) -> None:
        place = {**keys, "level": level, "subject": subject, "affect": affect}
        for name, value in values.items():
            if isinstance(value, int | float):
                rows.append({**place, "metric": prefix + name, "value": value})

    add("segment", dict(zip(("accuracy_low", "accuracy_high"), figures["interval"], strict=True)))
    add("segment", figures.get("drift_baseline") or {}, "drift_baseline_")
    add("segment", figures.get("conditions_baseline") or {}, "conditions_baseline_")
    add("segment", figures.get("calibration") or {}, "calibration_")
    for level, part in _levels(figures).items():
        add(level, part)
        for subject, values in part["per_subject"].items():
            add(level, values, subject=subject)
        for kind in ("pooled", "subject_weighted"):
            add(level, part[kind], f"{kind}_")
            for affect, values in part[kind]["per_affect"].items():
                add(level, values, f"{kind}_", affect=affect)
    return rows


def _levels(figures: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"segment": figures} | ({"frame": figures["frames"]} if "frames" in figures else {})
