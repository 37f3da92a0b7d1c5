"""Fitting a study's models and saving them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.names import POOLED, SUFFIX, UNITS, model_names
from padma_gpu.options import Learning, Shard, split_options
from padma_gpu.pipeline.corpus import Corpus, load_corpus
from padma_gpu.pipeline.learner import Learner
from padma_gpu.pipeline.outcome import Progress, Result, listed, silent


@dataclass
class Fitted(Result):
    models: dict[str | None, Path] = field(default_factory=dict)
    """Each subject's model file. A pooled model is under None."""


def fit(
    study: str | Path,
    out: str | Path,
    *,
    method: str | None = None,
    pooled: bool = False,
    shard: str | None = None,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Fitted:
    """Write `out/<subject>.padma` for each person, or one `out/pooled.padma` for new people.

    With `shard` "I/N", every N-th person is fitted. The method is "fused" by default. `options`
    are the fields of `Extraction` and `Learning`.
    """
    (extraction, methods), result = split_options(options, method), Fitted()
    learning, *others = methods.values()
    if others:
        raise InputError("fit takes one method; use evaluate to compare several")
    if pooled and shard:
        raise InputError("a pooled model is one fit, and cannot be split into shards")
    corpus = load_corpus(study, out, tracks, [], extraction, progress, result, Shard.parse(shard))
    fit_corpus(corpus, Path(out), learning, pooled, progress, result)
    return result


def fit_corpus(
    corpus: Corpus, out: Path, options: Learning, pooled: bool, progress: Progress, result: Fitted
) -> None:
    subsets: dict[Any, np.ndarray]
    names: dict[Any, str]
    if pooled:
        data = corpus.pooled().data
        subsets, names = {None: np.arange(len(corpus.rows))}, {None: POOLED}
    else:
        data, subsets = corpus.data, corpus.learnable(result)
        names = model_names(row.subject for row in corpus.table)
    paths = {subject: out / names[subject] for subject in subsets}
    about = [{"subject": subject, "landmarker": corpus.landmarker} for subject in subsets]
    Learner(data, options, progress).fit(list(subsets.values()), list(paths.values()), about)
    result.models.update(paths)
    left = {path.name for path in out.glob(f"*{SUFFIX}")} - {POOLED, UNITS, *names.values()}
    left |= {
        names[s]
        for s in corpus.people()
        if not pooled and s not in paths and (out / names[s]).exists()
    }
    if left and not pooled:
        result.warnings.append(
            f"{out} still holds {listed(sorted(left))} from an earlier run; predict would use it"
        )
    result.written += result.models.values()
