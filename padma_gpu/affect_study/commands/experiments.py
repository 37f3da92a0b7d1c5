"""The paper's studies of the method itself: how many clusters, and how much training data."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.folds import Fold, by_affect, members, windows
from padma_gpu.affect.methods import choose_methods
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.learner import Learner
from padma_gpu.affect_study.loading import load_corpus
from padma_gpu.affect_study.protocol import Protocol
from padma_gpu.affect_study.scoring.held_out import held_out
from padma_gpu.affect_study.scoring.scores import mean_over_models, score
from padma_gpu.affect_study.scoring.tables import tidy
from padma_gpu.affect_study.scoring.truth import read_truth
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike
from padma_gpu.files.tables import Table, to_json
from padma_gpu.notices import Noted, Progress, silent
from padma_gpu.options import check_choice, check_count
from padma_gpu.report import contents, page
from padma_gpu.runs.results import AsDataFrame, Result
from padma_gpu.runs.run import Run

PAPER_CLUSTERS = (100, 400, 500, 750, 1000)


@dataclass(frozen=True)
class Experiment(Result):
    """Its `metrics` have each condition's figures in full, under the name of its files."""

    points = AsDataFrame()


def compare_clusters(
    study: TableLike,
    out: str | Path,
    *,
    clusters: Sequence[int] = PAPER_CLUSTERS,
    protocol: str = "dependent",
    folds: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Experiment:
    """AMIL with merging against each fixed number of `clusters` (the paper's Figure 8).

    Writes `clusters.csv` and `clusters.json`. `labels` is the mean number that the folds ended
    with, after merging and after the cap of a quarter of the distinct frames.
    """
    check_choice("method", options.pop("method", "amil"), ("amil",))
    (merged,), options = choose_methods("amil", options)
    scheme = Protocol(protocol, folds)
    variants = [merged, *(replace(merged, n_clusters=k, merge=False) for k in clusters)]
    with Run(out, progress, "experiment", **options) as run:
        corpus = _load(run, study, scheme, "clusters")
        splits, truth = run.note(scheme.split(corpus, merged.seed)), run.note(read_truth(corpus))
        points = []
        for variant in variants:
            kind = "adaptive" if variant.merge else "fixed"
            learner = Learner(corpus, variant, run.machine, progress, scheme.personal)
            results = learner.test(splits, run.folder, f"{kind} K = {variant.n_clusters}")
            predictions = held_out(corpus, splits, results)
            labels = round(mean_over_models(predictions, "labels") or 0, 1)
            keys = {"clustering": kind, "k": variant.n_clusters, "labels": labels}
            points.append((keys, score(corpus, predictions, truth, merged.seed)))
        return _finish(run, "clusters", points)


def learning_curve(
    study: TableLike,
    out: str | Path,
    *,
    over: str = "segments",
    affect: str | None = None,
    sizes: Sequence[int] | None = None,
    repeats: int = 5,
    method: str | Sequence[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Experiment:
    """Accuracy against the amount of training data (the paper's Figures 9 and 10).

    For each of `sizes`, up to `repeats` rolling windows of a person's "segments", or of
    "subjects", train a model, and the rest test it. With `affect`, a person's other segments always
    train, and only that affect's are added and tested; over subjects, `minutes` then counts only
    that affect's. Writes `curve-<over>.csv` and `.json`.
    """
    check_choice("over", over, ("segments", "subjects"))
    for count in (repeats, *(sizes or ())):
        check_count("sizes and repeats", count)
    methods, options = choose_methods(method, options)
    scheme = Protocol("dependent" if over == "segments" else "independent")
    stem, seed = f"curve-{over}", methods[0].seed
    with Run(out, progress, "experiment", **options) as run:
        corpus = _load(run, study, scheme, stem)
        counted, truth, points = _rows_of(corpus, affect), run.note(read_truth(corpus)), []
        pools = run.note(_pools(corpus, over, counted, seed))
        most = max((len(units) for _, units in pools), default=1) - 1
        minutes = counted * np.array([np.ptp(each.times) / 60 for each in corpus.segments])
        spread = np.geomspace(1, max(most, 1), 8).round().astype(int).tolist()
        learners = {
            m.method: Learner(corpus, m, run.machine, progress, scheme.personal) for m in methods
        }
        for size in sorted(set(sizes or spread)):
            folds = [
                Fold(np.union1d(base, window.train), window.test)
                for base, units in pools
                for window in windows(units, size, repeats)
            ]
            folds = [fold for fold in folds if not corpus.data.obstacle(fold.train)]
            if sizes and not folds:
                run.fail(f"size {size} leaves nothing to test, or one affect to train on")
            for name, learner in learners.items() if folds else ():
                results = learner.test(folds, run.folder, f"{name}, {size} {over}")
                spent = round(float(np.mean([minutes[fold.train].sum() for fold in folds])), 3)
                keys = {"method": name, "size": size, "minutes": spent, "windows": len(folds)}
                points.append((keys, score(corpus, held_out(corpus, folds, results), truth, seed)))
        if not points:
            raise InputError(
                f"{corpus.study.name}: too few {over} for a curve; the largest size is {most}"
            )
        return _finish(run, stem, points)


def _load(run: Run, study: TableLike, scheme: Protocol, stem: str) -> Corpus:
    corpus = load_corpus(run, study, [f"{stem}.csv", f"{stem}.json"])
    return scheme.grouped(corpus.confirmed())


def _finish(run: Run, stem: str, points: list[tuple[dict[str, Any], dict[str, Any]]]) -> Experiment:
    """From what sets each condition apart, and its figures. The folder's report gains a chart."""
    document = [keys | figures for keys, figures in points]
    run.write_table(f"{stem}.csv", Table([r for keys, f in points for r in tidy(f, **keys)]))
    run.write(f"{stem}.json", to_json(document))
    run.tables["points"] = Table(
        [keys | {"accuracy": f["accuracy"], "f1": f["pooled"]["f1"]} for keys, f in points]
    )
    folder = run.folder.path
    if page.has_evaluation(folder) and (folder / contents.NAME).exists():
        origin = run.folder.origin_of(contents.NAME) or run.origin()
        shown = page.evaluation_page(
            contents.Contents.load(folder), folder, partial(run.folder.concerns, origin)
        )
        run.folder.write(page.NAME, shown, origin)
    return run.result(Experiment, metrics={stem: document})


def _rows_of(corpus: Corpus, affect: str | None) -> np.ndarray:
    """Whether each row has `affect`, or any affect."""
    if affect is None:
        return corpus.data.membership.sum(1) > 0
    names = [name.casefold() for name in corpus.data.affects]
    if affect.casefold() not in names:
        raise InputError(f"no segment has the affect {affect!r}; there are {', '.join(names)}")
    return corpus.data.membership[:, names.index(affect.casefold())]


def _pools(
    corpus: Corpus, over: str, counted: np.ndarray, seed: int
) -> Noted[list[tuple[np.ndarray, list[np.ndarray]]]]:
    """For each person, or for all: the rows that always train, and the units that take turns."""
    nothing = np.zeros(0, int)
    if over == "subjects":
        labelled = corpus.labelled(np.arange(len(corpus.rows)))
        return Noted([(nothing, members(labelled, corpus.families))])
    people, pools = corpus.learnable(), []
    for rows in people.value.values():
        units = members(corpus.labelled(rows), corpus.data.groups)
        base = np.concatenate([nothing, *(unit for unit in units if not counted[unit].any())])
        if units := [unit for unit in units if counted[unit].any()]:
            # Affects take turns, so that a window has as many of them as it can.
            turns = itertools.zip_longest(*by_affect(units, corpus.data.membership, seed))
            pools.append((base, [unit for turn in turns for unit in turn if unit is not None]))
    return Noted(pools, people.errors)
