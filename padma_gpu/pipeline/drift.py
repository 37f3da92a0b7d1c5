"""The baseline that never sees the face: the label of the training segment nearest in time.

Posture and light change slowly. Where like labels were recorded side by side, a model can follow
that drift and look as if it had learned affect. Shuffling the labels does not reveal this.
"""

from typing import Any

import numpy as np

from padma_gpu.affect import metrics
from padma_gpu.affect.folds import Fold
from padma_gpu.pipeline.corpus import Corpus
from padma_gpu.pipeline.tally import Tally


class DriftBaseline:
    """Nearest by time within a recording, and else by place in the table."""

    def __init__(self, corpus: Corpus, folds: list[Fold]) -> None:
        self._membership = corpus.data.membership
        recordings = np.unique([str(row.source.key) for row in corpus.rows], return_inverse=True)[1]
        middles = np.array([(times[0] + times[-1]) / 2 for times in corpus.times])
        self._predicted = np.full(len(corpus.rows), -1)
        self._timed = np.zeros(len(corpus.rows), bool)
        for train, test in folds:
            for row in test if len(train) else ():
                beside = train[recordings[train] == recordings[row]]
                self._timed[row] = len(beside) > 0
                if len(beside):
                    nearest = beside[np.abs(middles[beside] - middles[row]).round(6).argmin()]
                else:
                    nearest = train[np.abs(train - row).argmin()]
                self._predicted[row] = self._membership[nearest].argmax()

    def compare(self, tally: Tally) -> dict[str, Any]:
        """`beaten` needs a one-sided sign test below 0.05 on the segments where the two differ."""
        rows, predicted, _ = tally.scored()
        ours = metrics.is_right(self._membership[rows], predicted)
        theirs = metrics.is_right(self._membership[rows], self._predicted[rows])
        p = metrics.sign_test(int((ours & ~theirs).sum()), int((theirs & ~ours).sum()))
        order = "time" if self._timed[rows].all() else "table"
        return {"accuracy": float(theirs.mean()), "order": order, "p": p, "beaten": p < 0.05}


def drift_warning(method: str, figures: dict[str, Any]) -> str | None:
    baseline = figures["drift_baseline"]
    if baseline["beaten"]:
        return None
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
