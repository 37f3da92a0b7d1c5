"""`padma fit`."""

from pathlib import Path
from typing import Any

from padma_gpu.affect.methods import choose_methods
from padma_gpu.affect_study.fitting import Fitted, fit_corpus
from padma_gpu.affect_study.loading import load_corpus
from padma_gpu.affect_study.stale import retire_models
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike
from padma_gpu.notices import Progress, silent
from padma_gpu.options import Shard
from padma_gpu.runs.run import Run


def fit(
    study: TableLike,
    out: str | Path,
    *,
    rating: str | None = None,
    method: str | None = None,
    pooled: bool = False,
    shard: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Fitted:
    """Write `out/<subject>.padma` for each person, or one `out/pooled.padma` for new people.

    With `shard` "I/N", every N-th person is fitted. With `rating`, the numbers in that column are
    learned. The method is "fused" by default. `options` are those of `Run` and `Learning`.
    """
    methods, options = choose_methods(method, options, rating)
    if len(methods) > 1:
        raise InputError("fit takes one method; use evaluate to compare several")
    if pooled and shard:
        raise InputError("a pooled model is one fit, and cannot be split into shards")
    part = Shard.parse(shard)
    with Run(out, progress, "fit", **options) as run:
        corpus = load_corpus(run, study, [], methods[0], rating, part)
        retire_models(run, corpus, [] if pooled else part.of(corpus.study.subjects))
        return run.result(Fitted, models=fit_corpus(run, corpus, methods[0], pooled, part))
