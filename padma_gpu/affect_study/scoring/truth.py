"""The affects of single frames, from the files that a study's `truth` column names."""

from functools import cache
from typing import NamedTuple

import numpy as np

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.errors import InputError
from padma_gpu.files.guesses import CONFIRMED
from padma_gpu.files.labels import (
    Label,
    frames_of,
    of_one_tier,
    read_guesses,
    read_labels,
    select_labels,
)
from padma_gpu.files.study import spellings, split_affects
from padma_gpu.notices import Noted

_MOST = 500


class FrameTruth(NamedTuple):
    affects: list[str]
    """The study's affects, and then those that only frames have."""
    columns: dict[str, list[int]]
    """The places among `affects` that each label's text names."""
    labels: list[list[Label]]
    times: list[np.ndarray]
    """These two are for each segment."""

    def of(self, place: int) -> np.ndarray | None:
        """A segment's (frames, affects) booleans, all false where nothing is known."""
        if not self.labels[place]:
            return None
        truth = np.zeros((len(self.times[place]), len(self.affects)), bool)
        for label in self.labels[place]:
            truth[frames_of(label, self.times[place]), self.columns[label.text]] = True
        return truth


def read_truth(corpus: Corpus) -> Noted[FrameTruth]:
    reported = {affect.casefold(): affect for affect in corpus.data.affects}
    read, guesses = cache(read_labels), cache(read_guesses)
    errors, warnings = [], dict[str, None]()
    labels: list[list[Label]] = [[] for _ in corpus.rows]
    for n, row in enumerate(corpus.rows):
        try:
            if row.truth:
                of_video = select_labels(row.truth, read(row.truth), row.source.path.name)
                tier = of_one_tier(row.truth, of_video, row.tier, row.subject, set(reported))
                labels[n] = [
                    label._replace(text=label.text.rstrip(f" {CONFIRMED}"))
                    for label in tier
                    if label[:4] not in guesses(row.truth)
                ]
                if len(labels[n]) < len(tier):
                    warnings[f"{row.truth}: a model's own guesses in it are not scored"] = None
        except InputError as error:
            errors.append(str(error))
    texts = dict.fromkeys(label.text for of_row in labels for label in of_row)
    named = spellings(affect for text in texts for affect in split_affects(text))
    affects = [*reported.values(), *(named[key] for key in sorted(named) if key not in reported)]
    if len(affects) > _MOST:
        errors.append(f"the truth files hold {len(named)} labels, over {_MOST}; name the tier")
        labels = [[] for _ in corpus.rows]
    places = {affect.casefold(): n for n, affect in enumerate(affects)}
    columns = {text: [places[a.casefold()] for a in split_affects(text)] for text in texts}
    times = [segment.times for segment in corpus.segments]
    return Noted(FrameTruth(affects, columns, labels, times), errors, list(warnings))
