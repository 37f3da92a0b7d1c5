"""Synthetic features, tracks and tables, for tests that need no video."""

import csv

import numpy as np

import padma_gpu as pg


def expression(affect, rng, frames=120, share=0.6):
    """Noise about a neutral face, with a stretch that leans the way of affect number `affect`."""
    features = rng.normal(0, 1, (frames, 20))
    start = rng.integers(frames - int(frames * share) + 1)
    features[start : start + int(frames * share), 3 * affect : 3 * affect + 3] += 8
    return features.astype(np.float32)


def save_track(path, features, fps=30, landmarker="mesh"):
    count = len(features)
    confidence = np.where(np.isnan(features[:, 0]), np.nan, 1).astype(np.float32)
    arrays = np.zeros((count, 68, 3), np.float32), np.zeros((count, 3), np.float32)
    metadata = {"landmarker": landmarker}
    frames = np.arange(count)
    pg.Track(frames, frames / fps, confidence, *arrays, np.float32(features), metadata).save(path)
    return path.name


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def feature_rows(folder, subjects=("01", "02"), affects=("calm", "glad", "sad"), each=3, seed=0):
    """Rows of a study of tracks. Each person shows the affects in a different way."""
    rng, rows = np.random.default_rng(seed), []
    for person, subject in enumerate(subjects):
        for n in range(each * len(affects)):
            features = expression((n + person) % len(affects), rng)
            name = save_track(folder / f"{person}-{n}.parquet", features)
            rows.append({"path": name, "subject": subject, "affect": affects[n % len(affects)]})
    return rows
