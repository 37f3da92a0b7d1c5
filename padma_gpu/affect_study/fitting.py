"""Fitting a study's models and saving them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.folds import Fold
from padma_gpu.affect.methods import Learning
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.learner import Learner
from padma_gpu.affect_study.loading import of_rating
from padma_gpu.errors import InputError
from padma_gpu.files.model import load_model, model_bytes
from padma_gpu.files.names import POOLED, model_names
from padma_gpu.labelling.namesakes import note_displaced
from padma_gpu.labelling.training import Extent
from padma_gpu.options import WHOLE, Shard
from padma_gpu.runs.results import Result
from padma_gpu.runs.run import Run


@dataclass(frozen=True)
class Fitted(Result):
    models: dict[str | None, Path] = field(default_factory=dict)
    """Each subject's model file. A pooled model is under None."""


def fit_corpus(
    run: Run, corpus: Corpus, options: Learning, pooled: bool, shard: Shard = WHOLE
) -> dict[str | None, Path]:
    """Have a model for each person, or one for all. Those that are up to date are left."""
    subsets: dict[Any, np.ndarray]
    names: dict[Any, str]
    if pooled:
        corpus = corpus.pooled()
        subsets, names = {None: np.arange(len(corpus.rows))}, {None: POOLED}
    else:
        subsets = run.note(corpus.learnable(shard.of(corpus.study.subjects)))
        names = model_names(corpus.study.subjects)
    learner = Learner(corpus, options, run.machine, run.progress, not pooled)
    paths = {subject: run.folder.path / names[subject] for subject in subsets}
    folds = {subject: Fold(rows, rows[:0]) for subject, rows in subsets.items()}
    about = {subject: _about(subject, fold, corpus, learner) for subject, fold in folds.items()}
    command = of_rating("fit", corpus.study.rating)

    def save(subject: Any, data: bytes) -> None:
        origin = replace(run.origin(corpus.rows[n] for n in subsets[subject]), command=command)
        note_displaced(run.folder, names[subject], origin)
        run.folder.write(names[subject], data, origin, shelve=True)

    missing = {}
    for subject, fold in folds.items():
        if _is_current(paths[subject], about[subject]):
            save(subject, paths[subject].read_bytes())  # for the record of its table
        else:
            missing[subject] = fold
    for subject, model in learner.fit(missing, len(subsets)):
        save(subject, model_bytes(replace(model, about=model.about | about[subject])))
    run.written += paths.values()
    return paths


def _about(subject: str | None, fold: Fold, corpus: Corpus, learner: Learner) -> dict[str, Any]:
    """What a model's file says of how it was made."""
    lenders = [] if subject is None else learner.lenders.get(subject, [])
    trained = (corpus.segments[place] for place in corpus.data.usable(fold.train))
    return {
        "subject": subject,
        "landmarker": corpus.landmarker,
        "digest": learner.digest(fold),
        "people": [*dict.fromkeys(corpus.subjects[fold.train]), *lenders],
        "trained_on": [list(Extent.of_segment(segment)) for segment in trained],
    }


def _is_current(path: Path, about: dict[str, Any]) -> bool:
    try:
        return about.items() <= load_model(path).about.items()
    except InputError:
        return False
