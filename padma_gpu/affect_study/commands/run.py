"""`padma run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from padma_gpu.affect.methods import choose_methods
from padma_gpu.affect_study.evaluation import OUTPUTS, Evaluation, evaluate_corpus
from padma_gpu.affect_study.fitting import fit_corpus
from padma_gpu.affect_study.loading import load_corpus, of_rating
from padma_gpu.affect_study.protocol import Protocol
from padma_gpu.affect_study.stale import retire_models
from padma_gpu.files.sheets import TableLike
from padma_gpu.notices import Progress, silent
from padma_gpu.runs.run import Run


def run(
    study: TableLike,
    out: str | Path,
    *,
    rating: str | None = None,
    method: str | Sequence[str] | None = None,
    folds: int | None = None,
    photos: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Do all that `evaluate` does within each person, and then fit each person's model.

    The options are those of `evaluate`. The result's `models` has each subject's file.
    """
    protocol = Protocol("dependent", folds)
    methods, options = choose_methods(method, options, rating)
    with Run(out, progress, of_rating("evaluate", rating), **options) as run:
        corpus = load_corpus(run, study, OUTPUTS, rating=rating)
        retire_models(run, corpus, corpus.study.subjects)
        metrics = evaluate_corpus(run, corpus, protocol, methods, photos)
        models = fit_corpus(run, corpus, methods[0], pooled=False)
        return run.result(Evaluation, metrics=metrics, models=models)
