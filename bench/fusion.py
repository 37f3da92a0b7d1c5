"""The fused method beside AMIL: sparse studies, changed takes, intensity, `suggest`, and time."""

import numpy as np
from harness import DATA, PADMA, WORK, command, fresh, in_turns
from learning import paper_study
from scipy.stats import spearmanr

import padma_gpu as pg
from padma_gpu.affect.ranking import doubt, in_turn
from padma_gpu.files.labels import frames_of
from tests.support.spliced import retake, spliced_study
from tests.support.studies import read_table

ACTED, TRACKS = DATA / "acted-emotions/study.csv", WORK / "acted-tracks"


def acted_people():
    """For each person: their rows, tracks and affects."""
    rows, inputs = read_table(ACTED), pg.extract_all(ACTED, TRACKS).inputs
    for subject in dict.fromkeys(row["subject"] for row in rows):
        own = [n for n, row in enumerate(rows) if row["subject"] == subject]
        tracks = [pg.Track.load(inputs.track[n]) for n in own]
        yield [rows[n] for n in own], tracks, np.array([rows[n]["affect"] for n in own])


def synthetic(name, **shape):
    study = WORK / name / "study.csv"
    return study if study.exists() else pg.make_synthetic_study(study.parent, **shape)


def sparse():
    pg.extract_all(ACTED, TRACKS)
    studies = {
        "Spliced, a tenth": spliced_study(ACTED, TRACKS, fresh("spliced-1")),
        "Spliced, a twentieth": spliced_study(ACTED, TRACKS, fresh("spliced-2"), 0.05),
        "Spliced, a tenth, with neutral segments": spliced_study(
            ACTED, TRACKS, fresh("spliced-3"), neutral=True
        ),
        "Synthetic, a tenth": paper_study(2),
    }
    return {
        name: {
            method: {"accuracy": own["accuracy"]}
            | {
                key: own["frames"][key]
                for key in ("balanced_accuracy", "balanced_accuracy_with_rest")
            }
            for method, own in pg.evaluate(
                study, fresh("sparse"), method="fused,amil", tracks=WORK / "sparse-tracks"
            )
            .metrics["methods"]
            .items()
        }
        for name, study in studies.items()
    }


def takes():
    """Leave one clip out, and test on it as it is and as `retake` changes it."""
    right, rng = np.zeros((2, 2)), np.random.default_rng(0)
    for rows, tracks, affects in acted_people():
        for n, row in enumerate(rows):
            changed = pg.extract(retake(ACTED.parent / row["path"], WORK / "retake.mp4", rng))
            for own, method in zip(right, ("fused", "amil"), strict=True):
                model = pg.Padma(method).fit(tracks[:n] + tracks[n + 1 :], np.delete(affects, n))
                own += model.predict([tracks[n], changed]) == affects[n]
    return dict(zip(("fused", "amil"), (right / 144).tolist(), strict=True))


def intensity():
    """Spearman's correlation with the truth files' strength, over held-out frames."""
    figures = {}
    for name, study in {"half": synthetic("demo"), "a tenth": paper_study(2)}.items():
        rows, pairs = read_table(study), []
        inputs = pg.extract_all(study, WORK / "sparse-tracks").inputs
        tracks, half = [pg.Track.load(track) for track in inputs.track], len(rows) // 2
        for own in (np.arange(half), np.arange(half, len(rows))):
            train, test = np.split(own, [len(own) * 3 // 4])
            model = pg.Padma("fused").fit(
                [tracks[n] for n in train], [rows[n]["affect"] for n in train]
            )
            for n in test:
                truth, planted = study.parent / rows[n]["truth"], np.zeros(len(tracks[n]))
                for label, line in zip(pg.read_labels(truth), read_table(truth), strict=True):
                    planted[frames_of(label, tracks[n].time)] = float(line["strength"])
                pairs.append(np.c_[planted, model.predict_frames(tracks[n])[0]["intensity"]])
        figures[name] = float(spearmanr(np.concatenate(pairs))[0])
    return figures


def suggestions():
    """One sentence's six clips test, and another's train. Others are added one by one."""
    curves, rng = [], np.random.default_rng(0)
    for _, tracks, affects in acted_people():

        def fitted(rows, tracks=tracks, affects=affects):
            return pg.Padma("fused").fit([tracks[n] for n in sorted(rows)], affects[sorted(rows)])

        for tested, first in ((a, b) for a in range(4) for b in range(4) if a != b):
            test, start = (list(range(6 * n, 6 * n + 6)) for n in (tested, first))
            pair = []
            for chosen in (True, False):
                known, pool = (
                    start[:],
                    rng.permutation(np.setdiff1d(range(24), test + start)).tolist(),
                )
                pair.append([])
                for _ in range(9):
                    model = fitted(known)
                    pair[-1].append(model.score([tracks[n] for n in test], affects[test]))
                    doubts, kinds = zip(
                        *map(doubt, model.predict_proba([tracks[n] for n in pool])), strict=True
                    )
                    known.append(pool.pop(in_turn(doubts, list(map(frozenset, kinds)))[0] * chosen))
            curves.append(pair)
    curves = np.array(curves)
    gains = (curves[:, 0] - curves[:, 1])[:, 1:].mean(1).reshape(6, -1).mean(1)
    return {
        "suggested": curves[:, 0].mean(0).tolist(),
        "random": curves[:, 1].mean(0).tolist(),
        "gain": float(gains.mean()),
        "standard_error": float(gains.std(ddof=1) / np.sqrt(len(gains))),
    }


def run_times():
    """`padma run`, from the videos."""
    studies = {
        "The 144 acted clips": (ACTED, 3),
        "One person of the paper's size": (paper_study(1), 1),
    }
    return {
        name: in_turns(
            {
                method: lambda m=method, s=study: command(
                    *PADMA, "run", s, "-o", fresh("run"), "--method", m
                )
                for method in ("fused", "amil")
            },
            rounds,
        )
        for name, (study, rounds) in studies.items()
    }
