"""Studies made from the acted clips whose labels are random, and which a careless evaluation would
still score well on. Each function gives the rows of such a study."""

from collections import defaultdict

import numpy as np

from tests.support.studies import read_table
from tests.support.videos import encode, pictures_of, resized

_AS_SAVED = {"crf": "23", "preset": "ultrafast"}


def acted_rows(study, subjects=None):
    rows = [row | {"path": study.parent / row["path"]} for row in read_table(study)]
    return [row for row in rows if subjects is None or row["subject"] in subjects]


def at_random(rows, seed=0):
    """Half of each person's rows are "a" and half "b", in a random order."""
    rng, people = np.random.default_rng(seed), defaultdict(list)
    for row in rows:
        people[row["subject"]].append(row)
    return [
        own[n] | {"affect": "ab"[label]}
        for own in people.values()
        for n, label in zip(rng.permutation(len(own)), rng.permutation(len(own)) % 2, strict=True)
    ]


def _remade(row, path, change, options=_AS_SAVED):
    if not path.exists():
        encode(path, change(pictures_of(row["path"])), options=options)
    return row | {"path": path}


def smaller(pictures):
    return [resized(picture, 240, 180) for picture in pictures]


def trimmed_and_mirrored(pictures):
    return [picture[10:250, 340:20:-1] for picture in pictures[13:-4]]


def with_copies(rows, folder, change=smaller):
    poor = {"crf": "28", "preset": "veryfast"}
    copies = [
        _remade(r, folder / f"{change.__name__}-{r['path'].name}", change, poor) for r in rows
    ]
    return rows + copies


def in_three_files(rows, folder):
    def third(n):
        return lambda pictures: pictures[n * len(pictures) // 3 : (n + 1) * len(pictures) // 3]

    return [
        _remade(row, folder / f"{row['path'].stem}-{n}.mp4", third(n))
        for row in rows
        for n in range(3)
    ]


def in_three_rows(rows):
    return [
        row | {"start": start, "end": end}
        for row in rows
        for start, end in ((0, 0.6), (0.6, 1.2), (1.2, ""))
    ]


def side_lamp(pictures):
    width = pictures[0].shape[1]
    light = np.interp(np.arange(width), [0, width], [1.35, 0.55]).astype("f4")
    return [np.uint8((picture * light[:, None]).clip(0, 255)) for picture in pictures]


def mirrored(pictures):
    return [picture[:, ::-1] for picture in pictures]


def nearer(pictures):
    return [resized(picture[30:240, 40:320], 360, 270) for picture in pictures]


def with_one_label(rows, folder, change, label="b"):
    """Every clip is encoded again, and those of one label are changed first."""
    changes = [change if row["affect"] == label else list for row in rows]
    return [
        _remade(row, folder / f"{each.__name__}-{row['path'].name}", each)
        for row, each in zip(rows, changes, strict=True)
    ]
