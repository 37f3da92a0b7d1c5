"""A study's segments in memory, ready to learn from."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from padma_gpu.affect.folds import members
from padma_gpu.affect.model import Labelled
from padma_gpu.affect.segments import Extra, Segments, frame_rate
from padma_gpu.compute.devices import choose_device
from padma_gpu.errors import InputError
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.descriptors import Stored, has_descriptors
from padma_gpu.files.sources import distinct
from padma_gpu.files.study import Row, overlapping, read_study
from padma_gpu.files.tables import prepare_output
from padma_gpu.files.track import read_columns, span
from padma_gpu.options import Extraction, Shard
from padma_gpu.pipeline.extraction import gather_tracks
from padma_gpu.pipeline.outcome import Outcome, Progress, Result, listed

_OVERRUN = 1.0  # seconds by which an end may have been rounded up past the recording's


class Cut(NamedTuple):
    """One row's frames."""

    row: Row
    frames: np.ndarray
    times: np.ndarray
    features: np.ndarray
    pose: np.ndarray
    stored: Stored | None
    """The descriptors that were asked for, if the track has them."""
    outcome: Outcome
    part: slice
    """Where its frames lie in the track."""

    def between(self, first: int, last: int) -> "Cut":
        """Its frames from place `first` up to `last`."""
        own: Any = [column[first:last] for column in self[1:5]]
        part = slice(self.part.start + first, self.part.start + last)
        own += [self.stored and replace(self.stored, start=part.start), self.outcome, part]
        return Cut(self.row, *own)


def cut_rows(
    rows: Iterable[Row], outcomes: list[Outcome], result: Result, kind: str | None = None
) -> Iterator[tuple[Outcome, list[Cut]]]:
    """Each recording that has a track, with those of its rows that lie inside it."""
    by_source = defaultdict(list)
    for row in rows:
        by_source[row.source.key].append(row)
    for outcome in outcomes:
        if outcome.track is None:
            continue
        try:
            columns = read_columns(outcome.track, outcome.metadata, FEATURE_NAMES, POSE_NAMES)
            stored = None
            if kind and has_descriptors(outcome.track, kind, outcome.metadata):
                stored = Stored.open(outcome.track, kind, outcome.metadata)
        except InputError as error:
            result.fail(str(error))
            continue
        frames, times, features, pose = columns
        length = float(times[-1] + np.nan_to_num(1 / frame_rate(times))) if len(times) else 0.0
        cuts = []
        for row in by_source[outcome.source.key]:
            part = span(times, row.start, row.end)
            where = row.source.origin or row.path
            if row.span[0] > length or (row.end or 0) > length + _OVERRUN:
                result.fail(
                    f"{where}: the segment runs past the end of {row.path} ({length:.2f} s)"
                )
            elif part.start == part.stop:
                result.fail(f"{where}: the segment holds no frame of {row.path}")
            else:
                whole = Cut(
                    row, frames, times, features, pose, stored, outcome, slice(0, len(times))
                )
                cuts.append(whole.between(part.start, part.stop))
        yield outcome, cuts


def as_segments(cuts: list[Cut], device: str) -> Segments:
    features = torch.from_numpy(np.concatenate([cut.features for cut in cuts])).to(device)
    offsets = np.cumsum([0, *(len(cut.times) for cut in cuts)])
    rates = np.array([frame_rate(cut.times) for cut in cuts])
    return Segments(features, offsets, rates, tuple(Extra(cut.pose, cut.stored) for cut in cuts))


def landmarker_of(outcome: Outcome) -> str | None:
    return outcome.metadata.get("landmarker")


@dataclass(frozen=True)
class Corpus:
    """Row n of `rows` is cut n, and segment n of `data`."""

    table: list[Row]
    """All the study's rows, also those that could not be read."""
    cuts: list[Cut]
    data: Labelled
    """Its `groups` join a person's rows that have one `group`, or that share frames."""
    subjects: np.ndarray
    families: np.ndarray
    """One number for the people who must be held out together."""
    landmarker: str | None
    rejected: int
    """How many more rows the table has, that are not valid."""

    @cached_property
    def rows(self) -> list[Row]:
        return [cut.row for cut in self.cuts]

    @cached_property
    def times(self) -> list[np.ndarray]:
        return [cut.times for cut in self.cuts]

    def pooled(self) -> "Corpus":
        """For models of several people: they are held out whole, and all give the same features."""
        segments = self.data.segments
        if not all(extra.appearance for extra in segments.extras):
            segments = replace(segments, extras=tuple(Extra(e.pose, None) for e in segments.extras))
        return replace(self, data=self.data._replace(segments=segments, groups=self.families))

    def people(self) -> dict[str, np.ndarray]:
        parts = members(np.arange(len(self.rows)), self.subjects)
        return {self.subjects[rows[0]]: rows for rows in parts}

    def labelled(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.data.membership[rows].any(1)]

    def learnable(self, result: Result) -> dict[str, np.ndarray]:
        """The people for whom a model can be fitted. The others are reported, once."""
        people = {}
        for subject, rows in self.people().items():
            if obstacle := self.data.obstacle(rows):
                message = f"subject {subject} has {obstacle}, so no personal model was made"
                if message not in result.errors:
                    result.fail(message)
            else:
                people[subject] = rows
        if not people:
            raise InputError("\n".join(result.errors))
        return people


def load_corpus(
    study: str | Path,
    out: str | Path,
    tracks: str | Path | None,
    outputs: Iterable[str],
    options: Extraction,
    progress: Progress,
    result: Result,
    shard: Shard | None = None,
) -> Corpus:
    """Read a study, extract what has no track yet, and cut out the segments."""
    out = Path(out)
    if options.scheduler is None:
        choose_device(options.device)
    table = read_study(Path(study), options.face)
    if not any(row.affects for row in table.rows):
        raise InputError(f"{study}: no row has an affect")
    truths = [row.truth for row in table.rows if row.truth]
    prepare_output(out, ["inputs.csv", *outputs], [table.path, *truths])
    result.fail(*table.problems)
    everyone = list(dict.fromkeys(row.subject for row in table.rows))
    result.warnings += table.doubts
    chosen = set(shard.of(everyone) if shard else everyone)
    wanted = {row.source.key for row in table.rows if row.subject in chosen}
    sources = [s for s in distinct(row.source for row in table.rows) if s.key in wanted]
    outcomes = gather_tracks(
        sources, Path(tracks or out / "tracks"), out, options, progress, result, shard
    )
    rows = [row for row in table.rows if row.subject in chosen]
    kind = "appearance" if options.appearance else None
    cuts = [cut for _, own in cut_rows(rows, outcomes, result, kind) for cut in own]
    if not cuts:
        raise InputError("\n".join(result.errors) or f"{study}: this shard has nobody to fit")
    cuts = _alike(sorted(cuts, key=lambda cut: cut.row.number), options.appearance, result)
    groups, families = ties(cuts, result, labelled=lambda row: bool(row.affects))
    data = Labelled.of(as_segments(cuts, "cpu"), [cut.row.affects for cut in cuts], groups)
    subjects = np.array([cut.row.subject for cut in cuts], object)
    landmarker = one_landmarker(study, cuts)
    return Corpus(table.rows, cuts, data, subjects, families, landmarker, len(table.problems))


def one_landmarker(table: str | Path, cuts: list[Cut]) -> str | None:
    names = sorted(filter(None, {landmarker_of(cut.outcome) for cut in cuts}))
    if len(names) > 1:
        raise InputError(f"{table}: landmarks from {' and '.join(names)} do not mix")
    return names[0] if names else None


def _alike(cuts: list[Cut], wanted: bool, result: Result) -> list[Cut]:
    """A person has appearance in all their segments, or in none."""
    bare = [cut for cut in cuts if cut.stored is None]
    people = {cut.row.subject for cut in bare}
    if wanted and bare:
        first = bare[0].outcome
        cause = "has no pixels" if first.source.is_table else "is a track without appearance"
        others = len({cut.row.source.key for cut in bare}) - 1
        result.warnings.append(
            f"the fused method uses geometry alone for subject {listed(sorted(people))}, and in "
            f"any shared model: {first.track if first.gone else first.source.path} {cause}"
            + f", like {others} more"
            * bool(others)
        )
    return [cut._replace(stored=None) if cut.row.subject in people else cut for cut in cuts]


def ties(
    cuts: list[Cut], result: Result, labelled: Callable[[Row], bool]
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows, and which people, may never be on both sides of a fold."""
    rows = [cut.row for cut in cuts]
    contents: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for cut in cuts:
        known = cut.outcome.metadata
        content = known.get("source", {}).get("sha256", cut.row.source.key[0])
        contents[content, known["settings"].get("face")] += [cut.row] * labelled(cut.row)
    shared = [pair for each in contents.values() for pair in overlapping(each)]
    number = {row: n for n, row in enumerate(rows)}
    copies = [(number[a], number[b]) for a, b in shared]
    for a, b in shared:
        if a.source.key != b.source.key:
            result.warnings.append(
                f"{b.source.origin}: {b.path} is a copy of {a.path} (row {a.number}), "
                "so the two are held out together"
            )

    def alike(keys: list) -> list[tuple[int, int]]:
        first: dict = {}
        return [(first.setdefault(key, n), n) for n, key in enumerate(keys) if key]

    groups = _components(
        len(rows), copies + alike([r.group and (r.subject, r.group) for r in rows])
    )
    # A spreadsheet turns 001 into 1, and one person must not pass for two.
    names = [re.sub(r"(?<!\d)0+(?=\d)", "", row.subject.casefold()) for row in rows]
    pairs = {tuple(sorted({rows[a].subject, rows[b].subject})) for a, b in alike(names)}
    result.warnings += [
        f"subjects {' and '.join(pair)} differ only in case or leading zeros. They count as "
        "different people, but are held out together."
        for pair in sorted(pairs)
        if pair[1:]
    ]
    people = copies + alike(names)
    families = _components(len(rows), people + alike([row.group for row in rows]))
    if not families.any():  # every group spans the people, as sessions or stimuli do
        families = _components(len(rows), people)
    return groups, families


def _components(count: int, links: list[tuple[int, int]]) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph

    first, second = np.array(links, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (first, second)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
