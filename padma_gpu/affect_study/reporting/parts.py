"""Condensing an evaluation's values into what its report shows."""

from collections import Counter, defaultdict
from functools import partial
from typing import Any

import numpy as np

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.reporting.gestures import draw_strips, key_gestures, telling_moments
from padma_gpu.affect_study.reporting.mistakes import Mistakes, turned_away
from padma_gpu.affect_study.reporting.untested import untested_people
from padma_gpu.affect_study.scoring.held_out import HeldOut, with_labels
from padma_gpu.affect_study.scoring.truth import FrameTruth
from padma_gpu.features.flaws import count_flaws
from padma_gpu.files.study import Study
from padma_gpu.files.tables import Table
from padma_gpu.notices import Noted
from padma_gpu.options import Extraction
from padma_gpu.report import style, timelines
from padma_gpu.report.contents import NO_FACE, NOTHING, Contents, Rated, Segment


def affect_parts(
    corpus: Corpus, predictions: list[HeldOut], truth: FrameTruth, photos: Extraction | None
) -> Noted[dict[str, Any]]:
    """The fields of `Contents` that only affects have."""
    predictions = sorted(predictions, key=lambda each: each.place)
    telling = telling_moments(corpus, predictions)
    keys, mistakes = key_gestures(telling), Mistakes(corpus, predictions, telling)
    drawn, _, warnings = draw_strips([*keys, *mistakes.wanted], photos)
    closeups = {n - len(keys): strip for n, strip in drawn.items() if n >= len(keys)}
    parts = {
        "segments": _timelines(corpus, predictions, truth),
        "strips": [strip for n, strip in drawn.items() if n < len(keys)],
        "mistakes": mistakes.explained(list(closeups)),
        "closeups": list(closeups.values()),
    }
    return Noted(parts, warnings=warnings)


def rating_parts(corpus: Corpus, predictions: list[HeldOut]) -> dict[str, Any]:
    """The fields of `Contents` that only a rating has."""
    rated = []
    for each in sorted(with_labels(corpus, predictions), key=lambda each: each.place):
        segment = corpus.segments[each.place]
        if np.isfinite(each.rating):
            row, shares = segment.row, segment.shares()
            place = row.subject, str(row.source.name), row.number, float(segment.times[0])
            low, high = each.limits
            values = float(row.label[0]), each.rating, low, high
            rated.append(Rated(*place, *values, each.doubt, shares["face_share"], shares["flaws"]))
    return {"rated": rated}


def report_contents(
    study: Study, corpus: Corpus, metrics: dict[str, Any], notes: list[str], inputs: Table
) -> Contents:
    """What every evaluation's report has. The `study` is as it was read, with all its people."""
    local = partial(style.local, table=study.name)
    recordings = [
        {key: row[key] for key in ("status", "frames", "face_share", "other_faces")}
        | {key: row[key] for key in ("flawed_share", "flaws")}
        | {"name": local(row["path"])}
        | {"cause": local(row["cause"].removeprefix(f"{row['path']}: "))}
        for row in inputs.rows
    ]
    causes = untested_people(study, corpus, metrics["per_subject"], notes, inputs)
    untested = {subject: local(cause) for subject, cause in causes.items()}
    # Doubts about the result come before the many that single recordings may raise.
    doubts = (*metrics["methods"], "the recording's conditions", "all the segments of")
    notes = sorted(map(local, notes), key=lambda note: not note.startswith(doubts))
    people: dict[str, Counter[str]] = defaultdict(Counter)
    flaws: dict[str, Counter[str]] = defaultdict(Counter)
    for segment in corpus.segments:
        counts = people[segment.row.subject]
        counts.update(frames=len(segment.times), faces=int(segment.has_face.sum()))
        counts.update(turned=int(turned_away(segment).sum()))
        flaws[segment.row.subject].update(count_flaws(segment.flaw))
    tracking = {name: {**counts, "flaws": dict(flaws[name])} for name, counts in people.items()}
    return Contents(study.title, metrics, notes, recordings, tracking, untested=untested)


def _timelines(corpus: Corpus, predictions: list[HeldOut], truth: FrameTruth) -> list[Segment]:
    lines = [each.timeline for each in predictions]
    strengths = np.nan_to_num(np.concatenate([line.strength[line.shown >= 0] for line in lines]))
    full = max(float(np.quantile(strengths, 0.95)) if len(strengths) else 1, 1e-9)
    most, condensed = timelines.resolution(len(lines)), []
    for each in predictions:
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
