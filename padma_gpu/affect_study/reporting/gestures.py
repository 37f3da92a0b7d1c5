"""The strips of faces that a report shows: for each affect, and for each wrong segment."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring.held_out import HeldOut
from padma_gpu.errors import InputError, PadmaError
from padma_gpu.extraction.extractor import open_recording
from padma_gpu.labelling.episodes import Moment, gesture, moments
from padma_gpu.notices import Noted, listed
from padma_gpu.options import Extraction
from padma_gpu.report import faces
from padma_gpu.report.contents import Strip
from padma_gpu.study.segments import Segment, landmarks_of

_STRIPS = 120
_SAMPLE = 40  # frames of a segment, towards the person's median face


class KeyMoment(NamedTuple):
    """A segment's most telling moment of one affect."""

    rank: tuple[bool, float, int]
    moment: Moment
    prediction: HeldOut
    segment: Segment


Telling = dict[str, dict[str, list[KeyMoment]]]
"""By affect and person, the moment of each correctly labelled segment, the most telling first."""


def draw_strips(wanted: list[KeyMoment], photos: Extraction | None) -> Noted[dict[int, Strip]]:
    """By their places among the `wanted`, those that can be drawn.

    With `photos`, the videos are decoded by those settings for photographs of the faces.
    """
    by_track: dict[Any, dict[int, KeyMoment]] = defaultdict(dict)
    for n, key in enumerate(wanted):
        by_track[key.segment.outcome.track][n] = key
    strips, samples, warnings, unfilmed = {}, defaultdict(list), [], []
    for keys in by_track.values():
        segments = [key.segment for key in keys.values()]
        try:
            points = landmarks_of(segments)
        except InputError as error:
            warnings.append(f"{error}; the report lacks its gestures")
            continue
        shown = {}
        for (n, key), landmarks in zip(keys.items(), points, strict=True):
            if (found := faces.drawable(landmarks))[key.moment.peak]:
                strips[n], chosen = _strip(key, landmarks, found)
                shown[n] = dict(zip(key.segment.frames[chosen], landmarks[chosen], strict=True))
                sample = landmarks[found][:: max(1, found.sum() // _SAMPLE)]
                samples[key.segment.row.subject].append(faces.frontal(sample))
        if photos and shown and not segments[0].outcome.has_pixels:
            unfilmed.append(segments[0].row.path)
        elif photos and shown:
            framed = {frame: face for strip in shown.values() for frame, face in strip.items()}
            try:
                recording = open_recording(segments[0].outcome.source, photos, threads=2)
                taken = faces.photographs(recording, framed)
                for n, frames in shown.items():
                    strips[n].photos.extend(taken[frame] for frame in frames)
            except PadmaError as error:
                warnings.append(f"{error}; its faces are drawn, not photographed")
    if unfilmed:
        warnings.append(
            f"there is no video to photograph for {listed(unfilmed)}, so those faces are drawn"
        )
    usual = {subject: np.median(np.concatenate(parts), 0) for subject, parts in samples.items()}
    ordered = {n: strips[n]._replace(usual=usual[strips[n].subject]) for n in sorted(strips)}
    return Noted(ordered, warnings=warnings)


def key_moment(corpus: Corpus, prediction: HeldOut, affect: str) -> KeyMoment | None:
    """None if no frame speaks for the affect."""
    line = prediction.timeline
    for moment in moments(line, affect)[:1]:
        strength = float(np.nansum(line.strength[moment.start : moment.stop]))
        rank = bool(line.indicative[moment.peak]), strength, prediction.place
        return KeyMoment(rank, moment, prediction, corpus.segments[prediction.place])
    return None


def telling_moments(corpus: Corpus, predictions: list[HeldOut]) -> Telling:
    found: Telling = {affect: defaultdict(list) for affect in corpus.data.affects}
    for each in predictions:
        row = corpus.rows[each.place]
        for affect in set(each.choices) & set(row.affects):
            if key := key_moment(corpus, each, affect):
                found[affect][row.subject].append(key)
    return {
        affect: {subject: sorted(keys, reverse=True) for subject, keys in people.items()}
        for affect, people in found.items()
    }


def key_gestures(telling: Telling) -> list[KeyMoment]:
    """By affect, each person's best, the most telling first; in a large study, a few people's."""
    most, chosen = max(1, _STRIPS // len(telling)), []
    for people in telling.values():
        chosen += sorted((keys[0] for keys in people.values()), reverse=True)[:most]
    return chosen


def _strip(key: KeyMoment, landmarks: np.ndarray, found: np.ndarray) -> tuple[Strip, np.ndarray]:
    """The drawings, and the places of their frames in the segment."""
    moment, segment, strength = key.moment, key.segment, key.prediction.timeline.strength
    chosen = faces.choose_frames(
        segment.times, found, strength, moment.start, moment.stop, moment.peak
    )
    described = gesture(segment.features[moment.start : moment.stop], key.prediction.about)
    caption = segment.row.subject, moment.affect, str(segment.row.source.name), described
    peak, drawn = chosen.tolist().index(moment.peak), faces.frontal(landmarks[chosen])
    return Strip(*caption, segment.times[chosen].tolist(), peak, drawn, drawn[0], []), chosen
