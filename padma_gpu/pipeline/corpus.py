"""A study's segments in memory, ready to learn from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from padma_gpu.affect.folds import members
from padma_gpu.affect.model import Labelled
from padma_gpu.affect.segments import Segments, frame_rate
from padma_gpu.compute.devices import choose_device
from padma_gpu.errors import InputError
from padma_gpu.files.sources import distinct
from padma_gpu.files.study import Row, overlapping, read_study
from padma_gpu.files.tables import prepare_output
from padma_gpu.files.track import read_features, span
from padma_gpu.options import Extraction, Shard
from padma_gpu.pipeline.extraction import gather_tracks
from padma_gpu.pipeline.outcome import Outcome, Progress, Result

_OVERRUN = 1.0  # seconds by which an end may have been rounded up past the recording's


class Cut(NamedTuple):
    """One row's frames."""

    row: Row
    frames: np.ndarray
    times: np.ndarray
    features: np.ndarray


def cut_rows(
    rows: Iterable[Row], outcomes: list[Outcome], result: Result
) -> Iterator[tuple[Outcome, list[Cut]]]:
    """Each recording that has a track, with those of its rows that lie inside it."""
    by_source = defaultdict(list)
    for row in rows:
        by_source[row.source.key].append(row)
    for outcome in outcomes:
        if outcome.track is None:
            continue
        try:
            frames, times, features = read_features(outcome.track, outcome.metadata)
        except InputError as error:
            result.fail(str(error))
            continue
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
                cuts.append(Cut(row, frames[part], times[part], features[part]))
        yield outcome, cuts


def as_segments(cuts: list[Cut], device: str) -> Segments:
    features = torch.from_numpy(np.concatenate([cut.features for cut in cuts])).to(device)
    offsets = np.cumsum([0, *(len(cut.times) for cut in cuts)])
    return Segments(features, offsets, np.array([frame_rate(cut.times) for cut in cuts]))


def landmarker_of(outcome: Outcome) -> str | None:
    return outcome.metadata.get("landmarker")


@dataclass(frozen=True)
class Corpus:
    """Row n of `rows` is segment n of `data`."""

    table: list[Row]
    """All the study's rows, also those that could not be read."""
    rows: list[Row]
    times: list[np.ndarray]
    data: Labelled
    """Its `groups` join a person's rows that have one `group`, or that share frames."""
    subjects: np.ndarray
    families: np.ndarray
    """One number for the people who must be held out together."""
    landmarker: str | None
    rejected: int
    """How many more rows the table has, that are not valid."""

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
    for names in members(np.arange(len(everyone)), np.char.lower(everyone)):
        if len(names) > 1:
            listed = " and ".join(everyone[n] for n in names)
            result.warnings.append(
                f"subjects {listed} differ only in case, and count as different people"
            )
    chosen = set(shard.of(everyone) if shard else everyone)
    wanted = {row.source.key for row in table.rows if row.subject in chosen}
    sources = [s for s in distinct(row.source for row in table.rows) if s.key in wanted]
    outcomes = gather_tracks(
        sources, Path(tracks or out / "tracks"), out, options, progress, result, shard
    )
    cuts: list[Cut] = []
    contents: dict[tuple[str, str], list[Row]] = defaultdict(list)
    landmarkers = set()
    for outcome, own in cut_rows((r for r in table.rows if r.subject in chosen), outcomes, result):
        known = outcome.metadata
        content = known.get("source", {}).get("sha256", outcome.source.key[0])
        contents[content, known["settings"].get("face")] += [
            cut.row for cut in own if cut.row.affects
        ]
        landmarkers.add(landmarker_of(outcome))
        cuts += own
    if not cuts:
        raise InputError("\n".join(result.errors) or f"{study}: this shard has nobody to fit")
    if len(landmarkers - {None}) > 1:
        raise InputError(
            f"{study}: landmarks from {' and '.join(sorted(filter(None, landmarkers)))} do not mix"
        )
    cuts.sort(key=lambda cut: cut.row.number)
    rows = [cut.row for cut in cuts]
    shared = [pair for each in contents.values() for pair in overlapping(each)]
    groups, families = _ties(rows, shared, result)
    data = Labelled.of(as_segments(cuts, "cpu"), [row.affects for row in rows], groups)
    subjects = np.array([row.subject for row in rows], object)
    times = [cut.times for cut in cuts]
    return Corpus(
        table.rows,
        rows,
        times,
        data,
        subjects,
        families,
        max(landmarkers, key=bool),
        len(table.problems),
    )


def _ties(
    rows: list[Row], shared: list[tuple[Row, Row]], result: Result
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows, and which people, may never be on both sides of a fold."""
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
    people = copies + alike([row.subject for row in rows])
    families = _components(len(rows), people + alike([row.group for row in rows]))
    if not families.any():  # every group spans the people, as sessions or stimuli do
        families = _components(len(rows), people)
    return groups, families


def _components(count: int, links: list[tuple[int, int]]) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph

    first, second = np.array(links, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (first, second)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
