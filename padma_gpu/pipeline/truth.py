"""The affects of single frames, from the files that a study's `truth` column names."""

from functools import cache
from pathlib import Path

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.labels import Label, frames_of, read_labels, select_labels
from padma_gpu.files.study import Row, spellings, split_affects
from padma_gpu.pipeline.corpus import Corpus
from padma_gpu.pipeline.outcome import Result

_MOST = 500


class FrameTruth:
    def __init__(self, corpus: Corpus, result: Result) -> None:
        own = {affect.casefold(): affect for affect in corpus.data.affects}
        read = cache(read_labels)

        def labels_of(row: Row, path: Path) -> list[Label]:
            try:
                labels = select_labels(path, read(path), row.source.path.name)
                return _of_one_tier(path, labels, row, set(own))
            except InputError as error:
                if str(error) not in result.errors:
                    result.fail(str(error))
                return []

        self._times = corpus.times
        self._labels = [labels_of(row, row.truth) if row.truth else [] for row in corpus.rows]
        texts = {label.text: None for labels in self._labels for label in labels}
        named = spellings(affect for text in texts for affect in split_affects(text))
        self.affects = [*own.values(), *(named[key] for key in sorted(named) if key not in own)]
        """The study's affects, and then those that only frames have."""
        if len(self.affects) > _MOST:
            result.fail(
                f"the truth files hold {len(named)} different labels, over {_MOST}; name the tier"
            )
            self._labels = [[] for _ in corpus.rows]
        columns = {affect.casefold(): n for n, affect in enumerate(self.affects)}
        self._columns = {
            text: [columns[a.casefold()] for a in split_affects(text)] for text in texts
        }

    def of(self, row: int) -> np.ndarray | None:
        """(frames, affects) booleans, all false where nothing is known."""
        if not self._labels[row]:
            return None
        truth = np.zeros((len(self._times[row]), len(self.affects)), bool)
        for label in self._labels[row]:
            truth[frames_of(label, self._times[row]), self._columns[label.text]] = True
        return truth


def _of_one_tier(path: Path, labels: list[Label], row: Row, affects: set[str]) -> list[Label]:
    """The tier that the row names; or the only one; or the subject's; or the one with affects."""
    tiers = list(dict.fromkeys(label.tier for label in labels))
    telling = {each.tier for each in labels if affects & set(split_affects(each.text.casefold()))}
    named = [tier for tier in tiers if tier.casefold() == (row.tier or row.subject).casefold()]
    for choice in [named] if row.tier else [tiers, named, list(telling)]:
        if len(choice) == 1 or not tiers:
            return [label for label in labels if label.tier == choice[0]]
    raise InputError(f"{path}: give the study a tier column that names one of: {', '.join(tiers)}")
