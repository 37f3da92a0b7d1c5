"""Condensing an evaluation's values into what its report shows."""

from collections import Counter, defaultdict
from functools import partial
from typing import Any

import numpy as np

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.held_out import HeldOut
from padma_gpu.affect_study.truth import FrameTruth
from padma_gpu.features.flaws import count_flaws
from padma_gpu.files.tables import Table
from padma_gpu.report import style, timelines
from padma_gpu.report.contents import NO_FACE, NOTHING, Contents, Segment, Strip

_TURNED = 30  # degrees


def report_contents(
    corpus: Corpus,
    predictions: list[HeldOut],
    truth: FrameTruth,
    strips: list[Strip],
    metrics: dict[str, Any],
    notes: list[str],
    inputs: Table,
) -> Contents:
    local = partial(style.local, table=corpus.study.name)
    recordings = [
        {key: row[key] for key in ("status", "frames", "face_share", "other_faces")}
        | {key: row[key] for key in ("flawed_share", "flaws")}
        | {"name": local(row["path"])}
        | {"cause": local(row["cause"].removeprefix(f"{row['path']}: "))}
        for row in inputs.rows
    ]
    # Doubts about the result come before the many that single recordings may raise.
    notes = sorted(map(local, notes), key=lambda note: note.split()[0] not in metrics["methods"])
    people: dict[str, Counter[str]] = defaultdict(Counter)
    flaws: dict[str, Counter[str]] = defaultdict(Counter)
    for segment in corpus.segments:
        turned = (abs(segment.pose[:, :2]) > _TURNED).any(1)
        counts = people[segment.row.subject]
        counts.update(frames=len(segment.times), faces=int(segment.has_face.sum()))
        counts.update(turned=int((turned | (segment.flaw == "turned")).sum()))
        flaws[segment.row.subject].update(count_flaws(segment.flaw))
    tracking = {name: {**counts, "flaws": dict(flaws[name])} for name, counts in people.items()}
    lines = _timelines(corpus, predictions, truth)
    return Contents(corpus.study.title, metrics, notes, recordings, tracking, lines, strips)


def _timelines(corpus: Corpus, predictions: list[HeldOut], truth: FrameTruth) -> list[Segment]:
    lines = [each.timeline for each in predictions]
    strengths = np.nan_to_num(np.concatenate([line.strength[line.shown >= 0] for line in lines]))
    full = max(float(np.quantile(strengths, 0.95)) if len(strengths) else 1, 1e-9)
    most, condensed = timelines.resolution(len(lines)), []
    for each in sorted(predictions, key=lambda each: each.place):
        segment, line = corpus.segments[each.place], each.timeline
        true = np.full(len(line.times), NOTHING)
        if (known := truth.of(each.place)) is not None:
            known = known[:, : len(line.affects)]
            true = np.where(known.any(1), known.argmax(1), NOTHING)
        shown = np.where(segment.found, line.shown, NO_FACE)
        strength = (np.nan_to_num(line.strength) / full).clip(0, 1)
        steps = timelines.condense(line.edges(), shown, strength, line.indicative, true, most)
        row = segment.row
        place = row.subject, str(row.source.name), row.number, float(line.times[0])
        condensed.append(Segment(*place, list(row.affects), list(each.choices), steps))
    return condensed
