"""Why nothing was predicted for some of a study's people."""

from collections import defaultdict
from typing import Any

import numpy as np

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.files.study import Row, Study
from padma_gpu.files.tables import Table

_CAUSES = 2  # that are given for one person


def untested_people(
    study: Study, corpus: Corpus, scored: dict[str, Any], notes: list[str], inputs: Table
) -> dict[str, str]:
    """Each such person of the table, with the cause. `scored` are the figures by subject."""
    tested = {name for name, own in scored.items() if own.get("unpredicted", 0) < own["n"]}
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in (*study.rows, *study.invalid):
        if row.subject and row.subject not in tested:
            rows[row.subject].append(row)
    people, failures = corpus.people(), _Failures(study, notes, inputs)
    return {
        subject: _unlearned(corpus, people[subject]) if subject in people else failures.of(own)
        for subject, own in rows.items()
    }


def _unlearned(corpus: Corpus, places: np.ndarray) -> str:
    """Of someone whose segments were read."""
    labelled = [corpus.segments[n] for n in corpus.labelled(places)]
    if not labelled:
        return "None of the segments that could be read has a label."
    if not any(segment.has_face.any() for segment in labelled):
        return "No face was found in any labelled segment."
    if not any(segment.found.any() for segment in labelled):
        return "Every frame with a face is flawed."
    if obstacle := corpus.data.obstacle(places):
        return f"The usable segments have {obstacle}."
    return "Once a segment is held out, too little is left to learn from."


class _Failures:
    """What was said of the rows that gave no segment."""

    def __init__(self, study: Study, notes: list[str], inputs: Table) -> None:
        self._invalid = study.invalid
        self._of_files = {line["path"]: line["cause"] for line in inputs.rows if line["cause"]}
        # A note begins with the row or the file that it is about.
        self._said = dict(note.partition(": ")[::2] for note in reversed(notes))

    def of(self, rows: list[Row]) -> str:
        if all(row.guess for row in rows):
            return "The labels are a model's own guesses, which nobody has confirmed."
        causes = list(dict.fromkeys(filter(None, map(self._cause, rows))))
        if not causes:
            return "No recording could be used. The notes that need attention say why."
        more = f"; and {len(causes) - _CAUSES:,} more" if causes[_CAUSES:] else ""
        return f"No recording could be used: {'; '.join(causes[:_CAUSES])}{more}"

    def _cause(self, row: Row) -> str:
        if row in self._invalid:
            return f"row {row.number}: {self._invalid[row]}"
        path = str(row.source.path)
        said = self._of_files.get(path) or self._said.get(row.source.origin)
        return said or (f"{path}: {self._said[path]}" if path in self._said else "")
