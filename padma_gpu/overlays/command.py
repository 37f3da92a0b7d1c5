"""`padma overlay`: videos that show what was tracked, and what a model makes of it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.extraction.everyone import with_everyone
from padma_gpu.extraction.gathering import gather_tracks
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.files.faces import EVERYONE
from padma_gpu.files.sources import OVERLAY, VIDEOS
from padma_gpu.files.study import Study
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_count
from padma_gpu.overlays.drawing import UNREAD, Affects, legible
from padma_gpu.overlays.films import Face, Film, Style, make_films
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.origin import Basis, Origin
from padma_gpu.runs.results import Result
from padma_gpu.runs.run import Run
from padma_gpu.video.frames import MAX_SIDE

if TYPE_CHECKING:
    from padma_gpu.labelling.models import Models


def overlay(
    inputs: Inputs,
    out: str | Path,
    model: str | Path | None = None,
    *,
    picture: bool = True,
    max_size: int = 1920,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write `out/<name>.overlay.mp4` for each recording, with its landmarks and head pose, and
    the affect if there is a `model`: a file, or a folder of them as for `predict`.

    For one recording, `out` may name the MP4 itself. Without `picture`, the drawing is on a plain
    background and there is no sound. No side is longer than `max_size` pixels. `options` are
    those of `Run`. The videos are in the result's `written`, and failures in its `errors`.
    """
    check_count("max_size", max_size, 64, MAX_SIDE)
    out = Path(out)
    named = out.suffix.lower() in VIDEOS and not out.is_dir()
    if named and out.suffix.lower() != ".mp4":
        raise InputError(f"{out}: an overlay is an MP4; end its name in .mp4, or give a folder")
    with Run(out.parent if named else out, progress, "overlay", **options) as run:
        run.lists_inputs = not named
        study, models = run.note(read_inputs(inputs, run.extraction, out)), None
        if model is not None:
            from padma_gpu.labelling.models import match_models  # and with it torch

            models = run.note(match_models(Path(model), study))
            study = models.covered(study)
        if named and len(study.sources) > 1:
            raise InputError(
                f"{out}: there are {len(study.sources)} videos to write; give a folder"
            )
        names = {s.key: out.name if named else f"{s.name}{OVERLAY}" for s in study.sources}
        run.folder.prepare(names.values(), study.files)
        if named and out.exists() and not run.folder.origin_of(out.name):
            raise InputError(
                f"{out}: this is not an overlay as we wrote it, and may be a recording; choose "
                "another name, or delete it"
            )
        extraction = run.extraction_with(**(models.extraction if models else {"appearance": False}))
        study = with_everyone(run, study, extraction)
        if models:
            found = list(_labelled(run, study, models))
        else:
            outcomes = gather_tracks(run, study, extraction)
            found = [Face(outcome, None) for outcome in outcomes if outcome.track]
        by_video = defaultdict(list)
        for face in found:
            key = face.outcome.source.key
            by_video[names.get(key) or names[key[0], EVERYONE]].append(face)
        films = [
            Film(faces, name, _origin(faces[0].outcome, picture))
            for name, faces in by_video.items()
        ]
        style = Style(picture, max_size, run.extraction.fps)
        run.written += run.note(make_films(films, style, run.folder, run.machine.cores, progress))
        if not run.written:
            raise InputError("no video could be made")
        return run.result(Result)


def _origin(outcome: Outcome, picture: bool) -> Origin:
    """Any overlay of a recording may replace another, unless the picture would be lost."""
    assert outcome.track is not None
    origin = Origin("overlay", rows=[Basis.of(outcome.track, outcome.content).content])
    if picture and outcome.has_pixels:
        return origin.showing([Basis.of(outcome.source.path, outcome.content)])
    return origin


def _labelled(run: Run, study: Study, models: "Models") -> Iterator[Face]:
    """Each recording that a model could be applied to, and what it said."""
    from padma_gpu.labelling.predictions import predict_segments, segments_for

    names = []
    for n, affect in enumerate(models.affects, 1):
        names.append((name := legible(str(affect))) or f"affect {n}")
        if not name:
            run.warnings.append(f'no font here can show {affect}, so it reads "affect {n}"')
    for segments in segments_for(run, study, models, "Predicting"):
        frames = len(segments[0].track_times)
        affects = Affects(names, np.full(frames, UNREAD, "i4"), np.full((frames, 2), np.nan, "f4"))
        predictions = run.note(predict_segments(models, segments, run.machine))
        for each in reversed(predictions):  # a frame that is in two segments has the first's label
            part, shown, labels = each.segment.part, each.timeline.shown, each.frames
            places = np.array([models.affects.index(affect) for affect in labels.affects])
            affects.shown[part] = np.where(shown < 0, shown, places[shown])
            affects.measures[part] = np.nan
            offers = models.of[each.segment.row.subject].options.offers
            if offers.probabilities and offers.intensity:
                chances = labels.scores[np.arange(len(shown)), shown]
                affects.measures[part] = np.column_stack([chances, labels.intensity])
        if predictions:
            yield Face(segments[0].outcome, affects)
