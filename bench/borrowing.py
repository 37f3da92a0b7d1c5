"""What the fused method gains from other people, for personal models and for strangers."""

import itertools
from unittest.mock import patch

import numpy as np
from doubt import SENTENCES
from fusion import ACTED, TRACKS, acted_people
from harness import WORK, fresh
from PIL import Image

import padma_gpu as pg
from padma_gpu.affect.fused import linear
from tests.support.careless import acted_rows
from tests.support.studies import write_table
from tests.support.videos import pictures_of


def _accuracies(study, **options):
    metrics = pg.evaluate(study, fresh("borrowing"), **{"tracks": TRACKS} | options).metrics
    return np.array([person["accuracy"] for person in metrics["per_subject"].values()])


def _nested():
    """Each person is scored with the two noise floors that did best on the other five."""
    table = []
    for noise, manner in itertools.product((0.003, 0.006, 0.012), repeat=2):
        with patch.multiple(linear, _NOISE=noise, _MANNER=manner):
            table.append(_accuracies(ACTED))
    table = np.array(table)
    chosen = [table[np.delete(table, n, 1).mean(1).argmax(), n] for n in range(table.shape[1])]
    return {"accuracy": float(np.mean(chosen)), "range": np.sort(table.mean(1))[[0, -1]].tolist()}


def _strangers():
    """Each person is labelled by a model of the other five."""
    people, right = list(acted_people()), {}
    for person in people:
        _, tracks, affects = person
        others = [other for other in people if other is not person]
        model = pg.Padma().fit(
            [track for _, own, _ in others for track in own],
            np.concatenate([theirs for _, _, theirs in others]),
            subjects=[row["subject"] for rows, _, _ in others for row in rows],
        )
        shown = {
            "Not adapted": [[n] for n in range(24)],
            "All 24 clips": [range(24)],
            "One clip of each affect": [np.flatnonzero(n == SENTENCES) for n in range(4)],
            "Two affects": [
                np.flatnonzero(np.isin(affects, p)) for p in itertools.combinations(affects[:6], 2)
            ],
            "One affect throughout": [np.flatnonzero(affects == name) for name in affects[:6]],
        }
        for name, sets in shown.items():
            for chosen in map(list, sets):
                clips = [tracks[n] for n in chosen]
                adapted = model.adapt(clips) if len(clips) > 1 else model
                right.setdefault(name, []).extend(adapted.predict(clips) == affects[chosen])
    return {name: float(np.mean(each)) for name, each in right.items()}


def _curve():
    """A new person labels their first few clips, and is tested on their last sentence."""
    rows = [
        row | {"path": TRACKS / f"videos/{row['path'].name}.parquet"} for row in acted_rows(ACTED)
    ]
    right, rng, folder = {}, np.random.default_rng(0), fresh("curve")
    folder.mkdir()
    for first, tested in itertools.product(range(0, 144, 24), range(4)):
        own, others = rows[first : first + 24], rows[:first] + rows[first + 24 :]
        order = [6 * ((tested + n) % 4) + m for n in (1, 2, 3) for m in rng.permutation(6)]
        test = own[6 * tested : 6 * tested + 6]
        clips, affects = [pg.Track.load(row["path"]) for row in test], [r["affect"] for r in test]
        for count in (2, 4, 6, 12, 18):
            labelled = [own[n] for n in order[:count]]
            alone = pg.Padma().fit(
                [pg.Track.load(r["path"]) for r in labelled], [r["affect"] for r in labelled]
            )
            study = write_table(folder / "study.csv", labelled + others)
            path = pg.fit(study, folder / "out", shard="0/6").models[own[0]["subject"]]
            for name, model in {"alone": alone, "borrowing": pg.Padma.load(path)}.items():
                right.setdefault(name, {}).setdefault(count, []).append(model.score(clips, affects))
    return {
        name: {n: float(np.mean(each)) for n, each in own.items()} for name, own in right.items()
    }


def _one_each(**options):
    """Each sentence's six clips train, and the other three sentences test."""
    rows = [row | {"group": row["path"].name.split("-")[1]} for row in acted_rows(ACTED)]
    study = write_table(WORK / "one-each.csv", rows)
    curve = pg.learning_curve(study, fresh("borrowing"), sizes=[1], tracks=TRACKS, **options)
    return float(curve.points.accuracy[0])


def _stills():
    """The middle frame of each clip as a small, poor JPEG."""
    (folder := WORK / "stills").mkdir(exist_ok=True)
    rows = []
    for row in acted_rows(ACTED):
        if not (path := folder / f"{row['path'].stem}.jpg").exists():
            pictures = pictures_of(row["path"])
            Image.fromarray(pictures[len(pictures) // 2]).resize((160, 120)).save(path, quality=40)
        rows.append(row | {"path": path})
    study, tracks = write_table(folder / "study.csv", rows), folder / "tracks"
    settings = {
        "borrowing": {},
        "alone": {"borrow": False},
        "strangers": {"protocol": "independent"},
    }
    return {
        name: float(_accuracies(study, tracks=tracks, **own).mean())
        for name, own in settings.items()
    }


def borrowing():
    return {
        "personal": {
            "borrowing": _accuracies(ACTED).mean(),
            "alone": _accuracies(ACTED, borrow=False).mean(),
        },
        "nested": _nested(),
        "one_each": {"borrowing": _one_each(), "alone": _one_each(borrow=False)},
        "strangers": _strangers(),
        "curve": _curve(),
        "stills": _stills(),
    }


def ratings():
    """Each acted affect is given a valence, and that is learned as a number."""
    valence = {"happiness": 7, "surprise": 5, "neutral": 4, "fear": 2, "anger": 2, "sadness": 1}
    rows = [row | {"valence": valence[row["affect"]]} for row in acted_rows(ACTED)]
    study, figures = write_table(WORK / "valence.csv", rows), {}
    for protocol in ("dependent", "independent"):
        options = {"rating": "valence", "protocol": protocol, "tracks": TRACKS}
        metrics = pg.evaluate(study, fresh("valence"), **options).metrics
        figures[protocol] = {
            key: metrics[key] for key in ("pearson_within", "ccc", "mae", "coverage")
        }
        figures[protocol]["chance"] = metrics["chance_baseline"]["mae"]
    return figures
