"""Cross-validating a study, and the whole job in one call."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu import __version__
from padma_gpu.affect.folds import Fold, hold_out, members
from padma_gpu.affect.model import joined
from padma_gpu.errors import InputError
from padma_gpu.files.study import Row
from padma_gpu.options import OF_AMIL, Learning, check_choice, check_count, split_options
from padma_gpu.pipeline.corpus import Corpus, load_corpus
from padma_gpu.pipeline.drift import DriftBaseline, drift_warning
from padma_gpu.pipeline.episodes import MOMENT
from padma_gpu.pipeline.fitting import Fitted, fit_corpus
from padma_gpu.pipeline.learner import device_kind
from padma_gpu.pipeline.outcome import Progress, Result, listed, silent
from padma_gpu.pipeline.reporting import report_evaluation
from padma_gpu.pipeline.tally import Tally, levels, tidy
from padma_gpu.pipeline.truth import FrameTruth

_TABLES = ("segments", "moments", "metrics", "confusion")
_OUTPUTS = ("report.html", "metrics.json", *(f"{name}.csv" for name in _TABLES))


@dataclass
class Evaluation(Fitted):
    metrics: dict[str, Any] = field(default_factory=dict)
    """What `metrics.json` holds."""
    segments: list[dict[str, Any]] = field(default_factory=list)
    """The rows of `segments.csv`."""
    moments: list[dict[str, Any]] = field(default_factory=list)
    """The rows of `moments.csv`."""


@dataclass(frozen=True)
class Protocol:
    name: str = "dependent"
    folds: int | None = None

    def __post_init__(self) -> None:
        check_choice("protocol", self.name, ("dependent", "independent"))
        if self.folds is not None:
            check_count("folds", self.folds, least=2)

    def units(self, corpus: Corpus) -> np.ndarray:
        """For each row, the number of what is held out whole."""
        return corpus.data.groups if self.name == "dependent" else corpus.families

    def grouped(self, corpus: Corpus) -> Corpus:
        """The corpus, with folds inside the training data made as the outer ones are."""
        return corpus if self.name == "dependent" else corpus.pooled()

    def split(self, corpus: Corpus, seed: int, result: Result) -> list[Fold]:
        """Folds that test every row once. No row without a label is ever trained on."""
        membership, folds = corpus.data.membership, []
        if self.name == "independent":
            families = members(np.arange(len(corpus.rows)), corpus.families)
            if len(families) < 2:
                raise InputError("the independent protocol needs at least two people")
            for train, test in hold_out(families, membership, self.folds, seed):
                folds.append(Fold(corpus.labelled(train), test))
        else:
            for rows in corpus.learnable(result).values():
                known = corpus.labelled(rows)
                folds += hold_out(members(known, corpus.data.groups), membership, self.folds, seed)
                if len(known) < len(rows):
                    folds.append(Fold(known, np.setdiff1d(rows, known)))
            result.warnings += _lone_affects(corpus)
        blocked = [fold for fold in folds if corpus.data.obstacle(fold.train)]
        if blocked:
            people = ", ".join(dict.fromkeys(corpus.subjects[fold.test[0]] for fold in blocked))
            message = (
                f"{len(blocked)} of {len(folds)} folds (subject {people}) leave fewer than two "
                "affects to train on, so their segments get no prediction"
            )
            if len(blocked) == len(folds):
                raise InputError(f"{message}. Add segments, or use `fit`, which holds none out.")
            result.warnings.append(message)
        return folds


def _lone_affects(corpus: Corpus) -> list[str]:
    counts = Counter((row.subject, affect) for row in corpus.rows for affect in row.affects)
    lone = [f"{affect} (subject {subject})" for (subject, affect), n in counts.items() if n == 1]
    message = f"one segment alone has {listed(lone)}, so it cannot be got right; is that a typo?"
    return [message] * bool(lone)


def evaluate(
    study: str | Path,
    out: str | Path,
    *,
    method: str | Sequence[str] | None = None,
    protocol: str = "dependent",
    folds: int | None = None,
    photos: bool = False,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Cross-validate, and write `report.html`, `segments.csv`, `metrics.json` and tidy tables.

    "dependent" holds out each of a person's segments, and "independent" each person; with `folds`,
    that many sets of them. The method is "fused" by default. Several share the tracks and the
    folds, and the first leads the results. With `photos`, the report shows real faces. `options`
    are the fields of `Extraction` and `Learning`.
    """
    scheme = Protocol(protocol, folds)
    return _evaluate(study, Path(out), method, scheme, photos, tracks, progress, options)[0]


def run(
    study: str | Path,
    out: str | Path,
    *,
    method: str | Sequence[str] | None = None,
    folds: int | None = None,
    photos: bool = False,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Do all that `evaluate` does within each person, and then fit each person's model."""
    out, protocol = Path(out), Protocol("dependent", folds)
    result, corpus, learning = _evaluate(
        study, out, method, protocol, photos, tracks, progress, options
    )
    fit_corpus(corpus, out, learning, False, progress, result)
    return result


def _evaluate(
    study: str | Path,
    out: Path,
    method: str | Sequence[str] | None,
    protocol: Protocol,
    photos: bool,
    tracks: str | Path | None,
    progress: Progress,
    options: dict[str, Any],
) -> tuple[Evaluation, Corpus, Learning]:
    (extraction, methods), result = split_options(options, method), Evaluation()
    learning = next(iter(methods.values()))
    corpus = protocol.grouped(
        load_corpus(study, out, tracks, _OUTPUTS, extraction, progress, result)
    )
    folds, truth = protocol.split(corpus, learning.seed, result), FrameTruth(corpus, result)
    baseline = DriftBaseline(corpus, folds) if protocol.name == "dependent" else None
    tallies, figures = {}, {}
    for name, settings in methods.items():
        tallies[name] = Tally(corpus, truth).run(
            folds, settings, out, progress, f"Evaluating {name}"
        )
        figures[name] = tallies[name].figures(protocol.units(corpus), learning.seed)
        figures[name]["drift_baseline"] = baseline and baseline.compare(tallies[name])
        if baseline and (warning := drift_warning(name, figures[name])):
            result.warnings.append(warning)
        chance = figures[name]["personal_chance" if baseline else "chance"]
        if figures[name]["interval"][0] <= chance:
            whose = "each person's" if baseline else "the"
            result.warnings.append(
                f"{name} is not clearly above chance: always guessing {whose} commonest affect "
                f"scores {chance:.1%}"
            )
    first = next(iter(methods))
    people = figures[first]["per_subject"]
    weak = [name for name, own in people.items() if own["accuracy"] <= own["chance"] < 1]
    if weak and figures[first]["interval"][0] > figures[first]["personal_chance"]:
        result.warnings.append(f"{first} does no better than chance for subject {listed(weak)}")
    amils = () if "amil" in methods else OF_AMIL
    tested = {corpus.rows[row] for row in tallies[first].rows}
    result.metrics = {
        "method": first,
        "protocol": protocol.name,
        "folds": len(folds),
        **figures[first],
        "skipped": sum(bool(row.affects) and row not in tested for row in corpus.table)
        + corpus.rejected,
        "methods": figures,
        "warnings": result.warnings,
        "settings": {
            **asdict(extraction),
            **{k: v for k, v in asdict(methods[first]).items() if k not in amils},
            "release": __version__,
        }
        | {"device": device_kind(learning), "landmarker": corpus.landmarker},
    }
    result.segments = _segment_rows(corpus, tallies, folds)
    result.moments = tallies[first].moments()
    _write(out, result)
    progress("Writing the report", 0, 0)
    report_evaluation(out, Path(study), result.metrics, tallies[first], result, photos)
    return result, corpus, methods[first]


def describe(row: Row, results: dict[str, Any]) -> dict[str, Any]:
    """A line of `segments.csv`. The study's own columns follow, renamed where they clash."""
    line = {"path": row.path, "subject": row.subject, "start": row.start, "end": row.end}
    line |= {"affect": "+".join(row.affects), **results, "row": row.number or None}
    return line | {f"study_{key}" if key in line else key: text for key, text in row.extra.items()}


def _segment_rows(
    corpus: Corpus, tallies: dict[str, Tally], folds: list[Fold]
) -> list[dict[str, Any]]:
    columns: dict[str, dict[Row, Any]] = {
        f"predicted_{method}": {corpus.rows[n]: joined(said.choices) for n, said in t.said.items()}
        for method, t in tallies.items()
    }
    columns = {"predicted": next(iter(columns.values())), **(columns if len(columns) > 1 else {})}
    columns["fold"] = {corpus.rows[row]: n for n, fold in enumerate(folds) for row in fold.test}
    method, tally = next(iter(tallies.items()))
    for affect in corpus.data.affects if method == "fused" else ():
        shares = {corpus.rows[n]: said.scores.get(affect) for n, said in tally.said.items()}
        columns[f"probability_{affect}"] = shares
    return [
        describe(row, {name: own.get(row) for name, own in columns.items()}) for row in corpus.table
    ]


def _write(out: Path, result: Evaluation) -> None:
    methods = result.metrics["methods"]
    cells = [
        {"method": method, "level": level, "affect": affect, "predicted": predicted, "count": count}
        for method, figures in methods.items()
        for level, part in levels(figures).items()
        for affects in [part["confusion"]["affects"]]
        for affect, counts in zip(affects, part["confusion"]["counts"], strict=True)
        for predicted, count in zip([*affects, None], counts, strict=True)
    ]
    values = [row for name in methods for row in tidy(methods[name], method=name)]
    moment = (*MOMENT, "row")
    result.write(out / "segments.csv", result.segments, r"path,.*,predicted(_\w+)?,fold,")
    result.write(out / "metrics.csv", values, "method,level,")
    result.write(out / "confusion.csv", cells, "method,level,")
    result.write(out / "moments.csv", result.moments, ",".join(moment), moment)
    result.write_json(out / "metrics.json", result.metrics, "accuracy")
    result.written += [out / name for name in _OUTPUTS]
