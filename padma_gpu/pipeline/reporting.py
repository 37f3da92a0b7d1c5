"""Gathering what `report.html` shows of an evaluation."""

import os
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError, PadmaError
from padma_gpu.files.track import read_landmarks
from padma_gpu.options import Extraction
from padma_gpu.pipeline.corpus import Cut
from padma_gpu.pipeline.episodes import Moment, gesture, moments
from padma_gpu.pipeline.outcome import Result, listed
from padma_gpu.pipeline.tally import Tally
from padma_gpu.pipeline.truth import FrameTruth
from padma_gpu.report import faces, style, timelines
from padma_gpu.report.contents import NAME, NO_FACE, NOTHING, Contents, Segment, Strip
from padma_gpu.report.page import has_report, write_report

_TURNED = 30  # degrees
_STRIPS = 120
_SAMPLE = 40  # frames of a segment, towards the person's median face


def report_evaluation(
    out: Path, study: Path, metrics: dict[str, Any], tally: Tally, result: Result, photos: bool
) -> None:
    """Write the page, and the data from which it and its plots can be drawn again."""
    local = partial(style.local, table=study)
    segments = _segments(tally, FrameTruth(tally.corpus, result) if "frames" in metrics else None)
    strips = _strips(tally, result, _Camera(metrics["settings"], result) if photos else None)
    inputs = [
        {key: row[key] for key in ("status", "frames", "face_share", "other_faces")}
        | {
            "name": local(row["path"]),
            "cause": local(row["cause"].removeprefix(f"{row['path']}: ")),
        }
        for row in (outcome.row() for outcome in result.inputs)
    ]
    name = "/".join(Path(os.path.abspath(study)).parts[-2:])  # noqa: PTH100
    # Doubts about the result come before the many that single recordings may raise.
    notes = [local(text) for text in result.errors + result.warnings]
    notes.sort(key=lambda text: text.partition(" ")[0] not in metrics["methods"])
    contents = Contents(name, metrics, notes, inputs, _quality(tally.corpus.cuts), segments, strips)
    contents.save(out)
    write_report(out, contents)


def add_experiments(out: Path) -> None:
    """Write the folder's report again with the experiments now beside it, if it has a report."""
    if has_report(out) and (out / NAME).exists():
        write_report(out, Contents.load(out))


def _found(cut: Cut) -> np.ndarray:
    return np.isfinite(cut.features.sum(1))


def _quality(cuts: list[Cut]) -> dict[str, dict[str, int]]:
    people: dict[str, Counter[str]] = defaultdict(Counter)
    for cut in cuts:
        found, turned = _found(cut), (abs(cut.pose[:, :2]) > _TURNED).any(1)
        people[cut.row.subject].update(
            frames=len(found), faces=int(found.sum()), turned=int((found & turned).sum())
        )
    return {subject: dict(counts) for subject, counts in people.items()}


def _segments(tally: Tally, truth: FrameTruth | None) -> list[Segment]:
    lines = [said.timeline for said in tally.said.values()]
    strengths = np.nan_to_num(np.concatenate([line.strength[line.shown >= 0] for line in lines]))
    full = max(float(np.quantile(strengths, 0.95)) if len(strengths) else 1, 1e-9)
    most, segments = timelines.resolution(len(lines)), []
    for n, (choices, _, line, _) in sorted(tally.said.items()):
        cut, true = tally.corpus.cuts[n], np.full(len(line.times), NOTHING)
        if truth and (known := truth.of(n)) is not None:
            known = known[:, : len(line.affects)]
            true = np.where(known.any(1), known.argmax(1), NOTHING)
        shown = np.where(_found(cut), line.shown, NO_FACE)
        strength = (np.nan_to_num(line.strength) / full).clip(0, 1)
        steps = timelines.condense(line.edges(), shown, strength, line.indicative, true, most)
        row, start = cut.row, float(line.times[0])
        place = row.subject, str(row.source.name), row.number, start
        segments.append(Segment(*place, list(row.affects), list(choices), steps))
    return segments


class _Key(NamedTuple):
    """A person's most telling moment of one affect."""

    rank: tuple[bool, float]
    row: int
    moment: Moment


def _key_moments(tally: Tally) -> list[_Key]:
    """By affect, the most telling first; in a large study, those of a few people."""
    best: dict[str, dict[str, _Key]] = {affect: {} for affect in tally.corpus.data.affects}
    for n, (choices, _, line, _) in sorted(tally.said.items()):
        row = tally.corpus.rows[n]
        for affect in (affect for affect in choices if affect in row.affects):
            for moment in moments(line, affect)[:1]:
                strength = float(np.nansum(line.strength[moment.start : moment.stop]))
                key = _Key((bool(line.indicative[moment.peak]), strength), n, moment)
                best[affect][row.subject] = max(key, best[affect].get(row.subject, key))
    each = max(1, _STRIPS // len(best))
    return [key for own in best.values() for key in sorted(own.values(), reverse=True)[:each]]


class _Camera:
    """Takes photographs from recordings, and keeps the names of those that give none."""

    def __init__(self, settings: dict[str, Any], result: Result) -> None:
        self._options = Extraction(decoder=settings["decoder"], fps=settings["fps"])
        self._result, self._without = result, list[str]()

    def take(self, cut: Cut, wanted: dict[int, np.ndarray]) -> dict[int, bytes]:
        from padma_gpu.extraction.extractor import open_recording

        source = cut.outcome.source
        if source.is_track or source.is_table or cut.outcome.gone:
            self._without.append(cut.row.path)
            return {}
        try:
            return faces.photographs(open_recording(source, self._options, 2), wanted)
        except PadmaError as error:
            self._result.warnings.append(f"{error}; its faces are drawn, not photographed")
            return {}

    def finish(self) -> None:
        if self._without:
            self._result.warnings.append(
                f"there is no video to photograph for {listed(self._without)}, "
                "so those faces are drawn"
            )


def _strips(tally: Tally, result: Result, camera: _Camera | None) -> list[Strip]:
    cuts, keys = tally.corpus.cuts, _key_moments(tally)
    by_track: dict[Any, list[int]] = defaultdict(list)
    for n, key in enumerate(keys):
        by_track[cuts[key.row].outcome.track].append(n)
    strips, samples = {}, defaultdict(list)
    for track, numbers in by_track.items():
        first = cuts[keys[numbers[0]].row]
        try:
            landmarks = read_landmarks(track, first.outcome.metadata)
        except InputError as error:
            result.warnings.append(f"{error}; the report lacks its gestures")
            continue
        places = {}
        for n in numbers:
            moment, cut, said = keys[n].moment, cuts[keys[n].row], tally.said[keys[n].row]
            own = landmarks[cut.part]
            if not (found := faces.drawable(own))[moment.peak]:
                continue
            strength, span = said.timeline.strength, (moment.start, moment.stop, moment.peak)
            chosen = faces.choose_frames(cut.times, found, strength, *span)
            sample = np.flatnonzero(found)[:: max(1, found.sum() // _SAMPLE)]
            samples[cut.row.subject].append(faces.frontal(own[sample]))
            described = gesture(cut.features[moment.start : moment.stop], said.about)
            about = cut.row.subject, moment.affect, str(cut.row.source.name), described
            peak, drawn = chosen.tolist().index(moment.peak), faces.frontal(own[chosen])
            strips[n] = Strip(*about, cut.times[chosen].tolist(), peak, drawn, drawn[0], [])
            places[n] = dict(zip(cut.frames[chosen].tolist(), own[chosen], strict=True))
        wanted = {frame: points for own in places.values() for frame, points in own.items()}
        if camera and wanted and (photos := camera.take(first, wanted)):
            for n, frames in places.items():
                strips[n].photos.extend(photos[frame] for frame in frames)
    if camera:
        camera.finish()
    usual = {subject: np.median(np.concatenate(own), 0) for subject, own in samples.items()}
    return [strip._replace(usual=usual[strip.subject]) for _, strip in sorted(strips.items())]
