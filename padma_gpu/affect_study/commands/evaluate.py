"""`padma evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from padma_gpu.affect.methods import choose_methods
from padma_gpu.affect_study.evaluation import OUTPUTS, Evaluation, evaluate_corpus
from padma_gpu.affect_study.loading import load_corpus, of_rating
from padma_gpu.affect_study.protocol import Protocol
from padma_gpu.files.sheets import TableLike
from padma_gpu.notices import Progress, silent
from padma_gpu.runs.run import Run


def evaluate(
    study: TableLike,
    out: str | Path,
    *,
    rating: str | None = None,
    method: str | Sequence[str] | None = None,
    protocol: str = "dependent",
    folds: int | None = None,
    photos: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Cross-validate, and write `report.html`, `segments.csv`, `metrics.json` and tidy tables.

    "dependent" holds out each of a person's segments, and "independent" each person; with `folds`,
    that many sets of them. The method is "fused" by default. Several share the tracks and the
    folds, and the first leads the results. With `rating`, the numbers in that column are learned in
    place of the affects. With `photos`, the report shows real faces. `options` are those of `Run`
    and `Learning`.
    """
    scheme = Protocol(protocol, folds)
    methods, options = choose_methods(method, options, rating)
    with Run(out, progress, of_rating("evaluate", rating), **options) as run:
        corpus = load_corpus(run, study, OUTPUTS, rating=rating)
        metrics = evaluate_corpus(run, corpus, scheme, methods, photos)
        return run.result(Evaluation, metrics=metrics)
