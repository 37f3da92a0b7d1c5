"""Whether the fused method doubts when it should, and whether careless studies still score."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from fusion import ACTED, TRACKS, acted_people
from harness import WORK, fresh, timed

import padma_gpu as pg
from padma_gpu.affect.metrics import calibration
from padma_gpu.affect.segments import best
from tests.support import careless
from tests.support.studies import write_table

SENTENCES = np.arange(24) // 6


def _of(tracks, chosen):
    return [tracks[n] for n in np.flatnonzero(chosen)]


def _joined(tracks):
    whole = pg.Track.join(tracks, {"landmarker": "mesh"})
    return replace(whole, frame=np.arange(len(whole)), time=np.arange(len(whole)) / 30)


def _indicative(model, tracks):
    return [frames.indicative[frames.predicted.notna()] for frames in model.predict_frames(tracks)]


def _in_episodes(model, tracks):
    """Each frame's affect as `episodes.csv` has it, where -1 is in no episode."""
    batch, scores = model._scores(tracks)
    shown = np.where(scores.resting(), -1, best(scores.frames))
    return shown[batch.faces.frames]


def _at_rest(people, pair):
    """The shares of frames that are flagged and that lie in an episode, and of clips that get a
    reason: of neutral clips, and of held-out trained ones."""
    flags = defaultdict(list)
    for _, tracks, affects in people:
        for sentence in range(4):
            known, test = np.isin(affects, pair), sentence == SENTENCES
            model = pg.Padma().fit(_of(tracks, known & ~test), affects[known & ~test])
            kinds = {"neutral": affects == "neutral", "trained": known & test}
            for kind, chosen in kinds.items():
                flags[kind] += _indicative(model, _of(tracks, chosen))
                flags[f"{kind}_in_episodes"].append(_in_episodes(model, _of(tracks, chosen)) >= 0)
                flags[f"{kind}_doubted"].append(list(map(bool, model.doubts(_of(tracks, chosen)))))
    return {name: float(np.concatenate(parts).mean()) for name, parts in flags.items()}


def _said(model, tracks, affects):
    chances = model.predict_proba(tracks)
    return np.c_[chances.max(1), model.classes_[chances.argmax(1)] == affects]


def _other_people(people):
    said, doubts = [], []
    for own, tracks, affects in people:
        model = pg.Padma().fit(tracks, affects)
        for _, others, theirs in (person for person in people if person[0] is not own):
            said.append(_said(model, others, theirs))
            doubts += model.doubts(others)
    sure, right = np.concatenate(said).T
    return {
        "sure_and_wrong": float(np.mean((sure > 0.9) & (right == 0))),
        "with_reason": float(np.mean([bool(doubt) for doubt in doubts])),
    }


def _calibration(people, each):
    said = []
    for _, tracks, affects in people:
        for first in range(4):
            known = (SENTENCES - first) % 4 < each
            model = pg.Padma().fit(_of(tracks, known), affects[known])
            said.append(_said(model, _of(tracks, ~known), affects[~known]))
    sure, right = np.concatenate(said).T
    figures = calibration(sure, right)
    return {"accuracy": float(right.mean())} | {k: figures[k] for k in ("probability", "error")}


def _spliced(people):
    """A sentence's six clips in a row; and half a second of each inside its neutral clip."""
    counts, right, found = {True: [], False: []}, {True: [], False: []}, {True: [], False: []}
    for _, tracks, affects in people:
        for sentence in range(4):
            test = sentence == SENTENCES
            model = pg.Padma().fit(_of(tracks, ~test), affects[~test])
            clips, shown = [clip[clip.found] for clip in _of(tracks, test)], affects[test]
            truth, calm, half = shown.repeat(list(map(len, clips))), clips[0], len(clips[0]) // 2
            briefs = [clip[len(clip) // 2 - 7 : len(clip) // 2 + 8] for clip in clips[1:]]
            briefs = [_joined([calm[:half], brief, calm[half:]]) for brief in briefs]
            for decoded in (True, False):
                if not decoded:
                    plain = replace(model.model_.parameters, switching=0.0)
                    model.model_ = replace(model.model_, parameters=plain)
                whole, *parts = (
                    f.predicted for f in model.predict_frames([_joined(clips), *briefs])
                )
                known = whole.dropna().to_numpy()
                counts[decoded].append(1 + int((known[1:] != known[:-1]).sum()))
                right[decoded].append(whole == truth)
                pairs = zip(parts, shown[1:], strict=True)
                found[decoded] += [(part[half : half + 15] == name).any() for part, name in pairs]
    return {
        name: {
            "episodes": [min(counts[key]), float(np.mean(counts[key])), max(counts[key])],
            "frames": float(np.concatenate(right[key]).mean()),
            "brief": float(np.mean(found[key])),
            "brief_smile": float(np.mean(found[key][1::5])),
        }
        for name, key in {"decoded": True, "frame by frame": False}.items()
    }


def doubt():
    people = list(acted_people())
    pairs = ("happiness", "anger"), ("happiness", "fear"), ("sadness", "surprise")
    return {
        "rest": {" and ".join(pair): _at_rest(people, pair) for pair in pairs},
        "others": _other_people(people),
        "calibration": {each: _calibration(people, each) for each in (1, 2, 3)},
        "spliced": _spliced(people),
    }


def leaks():
    """The mean over three random labellings, but for the changes that follow a label."""
    (folder := WORK / "careless").mkdir(exist_ok=True)
    studies = {
        "The clips as they are": (3, list),
        "Each also as a smaller copy": (3, lambda rows: careless.with_copies(rows, folder)),
        "Each also trimmed, cropped and mirrored": (
            3,
            lambda rows: careless.with_copies(rows, folder, careless.trimmed_and_mirrored),
        ),
        "Each cut into three files": (3, lambda rows: careless.in_three_files(rows, folder)),
        "Each cut into three rows": (3, careless.in_three_rows),
        "One label under a side lamp": (
            1,
            lambda rows: careless.with_one_label(rows, folder, careless.side_lamp),
        ),
        "One label mirrored": (
            1,
            lambda rows: careless.with_one_label(rows, folder, careless.mirrored),
        ),
        "One label filmed nearer": (
            1,
            lambda rows: careless.with_one_label(rows, folder, careless.nearer),
        ),
    }
    figures = {}
    for name, (seeds, make) in studies.items():
        results = []
        for seed in range(seeds):
            rows = make(careless.at_random(careless.acted_rows(ACTED), seed))
            study = write_table(folder / "study.csv", rows)
            results.append(
                pg.evaluate(study, fresh("leak"), tracks=folder / "tracks", folds=8).metrics
            )
        figures[name] = {
            "accuracy": float(np.mean([each["accuracy"] for each in results])),
            "conditions": float(
                np.mean([each["conditions_baseline"]["accuracy"] for each in results])
            ),
            "groups": results[0]["held_out"]["groups"],
            "named": results[0]["conditions_baseline"]["differed"],
        }
    return figures


def many_segments():
    """One person's 1,000 segments: the first actor's clips, each with noise of its own."""
    (rows, tracks, _), folder, rng = next(acted_people()), fresh("many"), np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    lines = []
    for n in range(1000):
        track = tracks[n % 24]
        order = np.argsort(np.arange(len(track)) + rng.normal(0, 15, len(track)))
        noise = rng.normal(0, 0.003, track.features.shape).astype("f4")
        _joined([replace(track, features=track.features + noise)[order]]).save(
            folder / f"{n}.parquet"
        )
        lines.append(rows[n % 24] | {"path": f"{n}.parquet"})
    study = write_table(folder / "study.csv", lines)
    seconds, result = timed(lambda: pg.run(study, folder / "out", tracks=TRACKS))
    return {"seconds": seconds, "folds": result.metrics["folds"]} | result.metrics["held_out"]
