"""The paper's studies of the method itself: how many clusters, and how much training data."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.folds import Fold, by_affect, members, windows
from padma_gpu.errors import InputError
from padma_gpu.files.tables import write_json
from padma_gpu.options import check_choice, check_count, split_options
from padma_gpu.pipeline.corpus import Corpus, load_corpus
from padma_gpu.pipeline.evaluation import Protocol
from padma_gpu.pipeline.outcome import Progress, Result, silent
from padma_gpu.pipeline.reporting import add_experiments
from padma_gpu.pipeline.tally import Tally, tidy
from padma_gpu.pipeline.truth import FrameTruth

PAPER_CLUSTERS = (100, 400, 500, 750, 1000)


@dataclass
class Experiment(Result):
    points: list[tuple[dict[str, Any], dict[str, Any]]] = field(default_factory=list)
    """For each condition, what sets it apart, and its figures as in `metrics.json`."""

    def save(self, stem: Path) -> None:
        table, document = stem.with_suffix(".csv"), stem.with_suffix(".json")
        rows = [row for keys, figures in self.points for row in tidy(figures, **keys)]
        self.write(table, rows, ".*,metric,value$")
        write_json(document, [keys | figures for keys, figures in self.points])
        self.written += [table, document]
        add_experiments(stem.parent)


def compare_clusters(
    study: str | Path,
    out: str | Path,
    *,
    clusters: Sequence[int] = PAPER_CLUSTERS,
    protocol: str = "dependent",
    folds: int | None = None,
    tracks: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Experiment:
    """AMIL with merging against each fixed number of `clusters` (the paper's Figure 8).

    Writes `clusters.csv` and `clusters.json`. `labels` is the mean number that the folds ended
    with, after merging and after the cap of a quarter of the distinct frames.
    """
    check_choice("method", options.pop("method", "amil"), ("amil",))
    (extraction, methods), scheme = split_options(options, "amil"), Protocol(protocol, folds)
    learning = methods["amil"]
    variants = [learning, *(replace(learning, n_clusters=k, merge=False) for k in clusters)]
    result, outputs = Experiment(), ["clusters.csv", "clusters.json"]
    corpus = scheme.grouped(load_corpus(study, out, tracks, outputs, extraction, progress, result))
    splits, truth = scheme.split(corpus, learning.seed, result), FrameTruth(corpus, result)
    for variant in variants:
        kind = "adaptive" if variant.merge else "fixed"
        tally = Tally(corpus, truth).run(
            splits, variant, Path(out), progress, f"{kind} K = {variant.n_clusters}"
        )
        labels = round(float(np.mean([model["labels"] for model in tally.models])), 1)
        keys = {"clustering": kind, "k": variant.n_clusters, "labels": labels}
        result.points.append((keys, tally.figures(scheme.units(corpus), learning.seed)))
    result.save(Path(out, "clusters"))
    return result


def learning_curve(
    study: str | Path,
    out: str | Path,
    *,
    over: str = "segments",
    affect: str | None = None,
    sizes: Sequence[int] | None = None,
    repeats: int = 5,
    method: str | Sequence[str] = "amil",
    tracks: str | Path | None = None,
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
    (extraction, methods), result = split_options(options, method), Experiment()
    learning, stem = next(iter(methods.values())), f"curve-{over}"
    scheme = Protocol("dependent" if over == "segments" else "independent")
    outputs = [f"{stem}.csv", f"{stem}.json"]
    corpus = scheme.grouped(load_corpus(study, out, tracks, outputs, extraction, progress, result))
    counted = _rows_of(corpus, affect)
    pools = _pools(corpus, over, counted, learning.seed, result)
    most = max((len(units) for _, units in pools), default=1) - 1
    minutes = counted * np.array([(times[-1] - times[0]) / 60 for times in corpus.times])
    truth = FrameTruth(corpus, result)
    for size in sorted(set(sizes or np.geomspace(1, max(most, 1), 8).round().astype(int).tolist())):
        folds = [
            Fold(np.union1d(base, train), test)
            for base, units in pools
            for train, test in windows(units, size, repeats)
        ]
        folds = [fold for fold in folds if not corpus.data.obstacle(fold.train)]
        if sizes and not folds:
            result.fail(f"size {size} leaves nothing to test, or one affect to train on")
        for name, settings in methods.items() if folds else ():
            tally = Tally(corpus, truth).run(
                folds, settings, Path(out), progress, f"{name}, {size} {over}"
            )
            spent = round(float(np.mean([minutes[fold.train].sum() for fold in folds])), 3)
            keys = {"method": name, "size": size, "minutes": spent, "windows": len(folds)}
            result.points.append((keys, tally.figures(scheme.units(corpus), learning.seed)))
    if not result.points:
        raise InputError(
            f"{study}: too few {over} for a learning curve; the largest size is {most}"
        )
    result.save(Path(out, stem))
    return result


def _rows_of(corpus: Corpus, affect: str | None) -> np.ndarray:
    """Whether each row has `affect`, or any affect."""
    if affect is None:
        return corpus.data.membership.sum(1) > 0
    names = [name.casefold() for name in corpus.data.affects]
    if affect.casefold() not in names:
        raise InputError(f"no segment has the affect {affect!r}; there are {', '.join(names)}")
    return corpus.data.membership[:, names.index(affect.casefold())]


def _pools(
    corpus: Corpus, over: str, counted: np.ndarray, seed: int, result: Result
) -> list[tuple[np.ndarray, list[np.ndarray]]]:
    """For each person, or for all: the rows that always train, and the units that take turns."""
    nothing = np.zeros(0, int)
    if over == "subjects":
        return [(nothing, members(corpus.labelled(np.arange(len(corpus.rows))), corpus.families))]
    pools = []
    for rows in corpus.learnable(result).values():
        units = members(corpus.labelled(rows), corpus.data.groups)
        base = np.concatenate([nothing, *(unit for unit in units if not counted[unit].any())])
        if units := [unit for unit in units if counted[unit].any()]:
            # Affects take turns, so that a window has as many of them as it can.
            turns = itertools.zip_longest(*by_affect(units, corpus.data.membership, seed))
            pools.append((base, [unit for turn in turns for unit in turn if unit is not None]))
    return pools
