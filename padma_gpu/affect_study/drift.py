"""The baseline that never sees the face: the label of the training segment nearest in time.

Posture and light change slowly. Where like labels were recorded side by side, a model can follow
that drift and look as if it had learned affect. Shuffling the labels does not reveal this.
"""

from typing import Any

import numpy as np

from padma_gpu.affect import metrics
from padma_gpu.affect.folds import Fold
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.held_out import HeldOut, with_labels


def drift_baseline(corpus: Corpus, folds: list[Fold], predictions: list[HeldOut]) -> dict[str, Any]:
    """Nearest by time within a recording, and else by place in the table.

    `beaten` needs a one-sided sign test below 0.05 on the segments where the two differ.
    """
    recordings = np.unique([str(row.source.key) for row in corpus.rows], return_inverse=True)[1]
    middles = np.array([(each.times[0] + each.times[-1]) / 2 for each in corpus.segments])
    scored, membership = with_labels(corpus, predictions), corpus.data.membership
    copied, timed = np.full(len(scored), -1), np.zeros(len(scored), bool)
    for n, each in enumerate(scored):
        train, place = folds[each.fold].train, each.place
        if len(beside := train[recordings[train] == recordings[place]]):
            nearest = beside[np.abs(middles[beside] - middles[place]).round(6).argmin()]
            copied[n], timed[n] = membership[nearest].argmax(), True
        elif len(train):
            copied[n] = membership[train[np.abs(train - place).argmin()]].argmax()
    truth = membership[[each.place for each in scored]]
    ours = metrics.is_right(truth, np.array([each.predicted for each in scored]))
    theirs = metrics.is_right(truth, copied)
    p = metrics.sign_test(int((ours & ~theirs).sum()), int((theirs & ~ours).sum()))
    order = "time" if timed.all() else "table"
    return {"accuracy": float(theirs.mean()), "order": order, "p": p, "beaten": p < 0.05}


def drift_warning(method: str, figures: dict[str, Any]) -> str:
    baseline = figures["drift_baseline"]
    if figures["accuracy"] <= figures["chance"]:  # there is no success to explain
        return f"{method} does not beat the drift baseline ({baseline['accuracy']:.1%})"
    margin = " by more than luck would" if figures["accuracy"] > baseline["accuracy"] else ""
    proviso = (
        "If the table is in the order of recording, the" if baseline["order"] == "table" else "The"
    )
    return (
        f"{method} ({figures['accuracy']:.1%}) does not beat the drift baseline "
        f"({baseline['accuracy']:.1%}){margin}. That baseline copies the label of the nearest "
        f"training segment. {proviso} result may reflect posture or light, and not affect."
    )
