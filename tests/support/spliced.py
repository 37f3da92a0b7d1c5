"""Harder studies made from the acted clips: sparse ones, and ones whose takes differ."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from PIL import Image

import padma_gpu as pg
from tests.support.studies import read_table, write_table
from tests.support.videos import encode, pictures_of


def spliced_study(study, tracks, folder, share=0.1, neutral=False, subjects=None):
    """Each emotional clip inside its sentence's neutral clip, which plays back and forth.

    A sentence is a group, so no frame is on both sides of a fold. With `neutral`, the neutral clip
    alone is a segment too.
    """
    sentences, rows, rng = defaultdict(dict), [], np.random.default_rng(0)
    for row in read_table(study):
        if subjects is None or row["subject"] in subjects:
            track = pg.Track.load(tracks / f"{row['path']}.parquet")
            sentences[row["subject"], row["path"].split("-")[1]][row["affect"]] = track
    folder.mkdir(parents=True, exist_ok=True)
    for (subject, sentence), clips in sentences.items():
        rest = pg.Track.join([clips["neutral"], clips["neutral"][::-1]] * 40, {})
        for affect, clip in clips.items():
            if affect == "neutral" and not neutral:
                continue
            name, length = f"{subject}-{sentence}-{affect}", round(len(clip) / share)
            at, frames = int(rng.integers(length - len(clip))), np.arange(length)
            whole = pg.Track.join(
                [rest[:at], clip, rest[at : length - len(clip)]], {"landmarker": "mesh"}
            )
            replace(whole, frame=frames, time=frames / 30).save(folder / f"{name}.parquet")
            edges = np.array([0, at, at + len(clip), length]) / 30
            parts = zip(edges, edges[1:], ("neutral", affect, "neutral"), strict=False)
            truth = [{"start": a, "end": b, "affect": shown} for a, b, shown in parts if a < b]
            write_table(folder / f"{name}.csv", truth)
            row = {"path": f"{name}.parquet", "subject": subject, "affect": affect}
            rows.append(row | {"group": sentence, "truth": f"{name}.csv"})
    return write_table(folder / "study.csv", rows)


def retake(video, path, rng):
    """The clip in other light, with a tint and a shadow from one side, and framed otherwise."""
    pictures = pictures_of(video)
    height, width, _ = pictures[0].shape
    zoom, turn, shift = rng.uniform(0.8, 1.2), rng.uniform(-8, 8), rng.uniform(-20, 20, 2)
    light = rng.choice([0.55, 1.3]) * rng.uniform(0.9, 1.1, 3)
    light = light * np.linspace(1, rng.uniform(0.7, 1.3), width)[:, None]
    size = round(width * zoom / 2) * 2, round(height * zoom / 2) * 2

    def changed(picture):
        image = Image.fromarray(np.uint8((picture * light).clip(0, 255)))
        image = image.rotate(turn, Image.BICUBIC, translate=tuple(shift))
        return np.asarray(image.resize(size, Image.BICUBIC))

    return encode(path, list(map(changed, pictures)))
