"""Fitting a study's models and saving them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.model import fit_models
from padma_gpu.files.model import POOLED, model_names, save_model
from padma_gpu.options import Learning, split_options
from padma_gpu.pipeline.corpus import Corpus, load_corpus
from padma_gpu.pipeline.outcome import Progress, Result, silent


@dataclass
class Fitted(Result):
    models: dict[str | None, Path] = field(default_factory=dict)
    """Each subject's model file. A pooled model is under None."""


def fit(
    study: str | Path,
    out: str | Path,
    *,
    pooled: bool = False,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Fitted:
    """Write `out/<subject>.padma` for each person, or one `out/pooled.padma` for new people.

    `options` are the fields of `Extraction` and `Learning`.
    """
    (extraction, learning), result = split_options(options), Fitted()
    corpus = load_corpus(study, out, tracks, [], extraction, progress, result)
    fit_corpus(corpus, Path(out), learning, pooled, progress, result)
    return result


def fit_corpus(
    corpus: Corpus, out: Path, options: Learning, pooled: bool, progress: Progress, result: Fitted
) -> None:
    subsets: dict[Any, np.ndarray]
    names: dict[Any, str]
    if pooled:
        data = corpus.data._replace(groups=corpus.families)
        subsets, names = {None: np.arange(len(corpus.rows))}, {None: POOLED}
    else:
        data, subsets = corpus.data, corpus.learnable(result)
        names = model_names(row.subject for row in corpus.table)
    progress("Fitting", 0, 0)
    for subject, model in zip(
        subsets, fit_models(data, list(subsets.values()), options), strict=True
    ):
        model.about.update(subject=subject, landmarker=corpus.landmarker)
        result.models[subject] = out / names[subject]
        save_model(result.models[subject], model)
        progress("Fitting", len(result.models) / len(subsets), 0)
    result.written += result.models.values()
