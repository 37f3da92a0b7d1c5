"""Synthetic tracks with action-unit codes, and effects of training size planted in them."""

import numpy as np

import padma_gpu as pg
from padma_gpu.features.alignment import TEMPLATE
from tests.support.studies import write_table


def coded_study(folder, subjects=80, frames=80, units=2, sift=False, seed=0):
    """Odd units are made by each person in a way of their own, so more people help. Even ones are
    plain and the same in all, so nothing does. A person's frames differ little beyond that."""
    rng, rows = np.random.default_rng(seed), []
    moving = np.arange(68)[:, None] >= 17
    moves = np.linalg.qr(
        (rng.normal(size=(68, 3, 40 + units)) * moving[..., None]).reshape(204, -1)
    )
    builds, common = moves[0][:, :40].T, moves[0][:, 40:].T
    personal = np.arange(units)[:, None] % 2 == 0
    ways = np.where(personal, 0.015 * rng.normal(size=(units, 40)) @ builds, 0.4 * common)
    mixing = np.float32(rng.normal(0, 25, (204, 8192))) if sift else None
    for person in range(subjects):
        codes = rng.random((frames // 4 + 1, units)).repeat(4, 0)[:frames] < rng.uniform(0.2, 0.5)
        own = ways + personal * 0.04 * rng.normal(size=(units, 40)) @ builds
        change = 0.04 * rng.normal(size=40) @ builds + codes @ own
        change = np.float32(change + rng.normal(0, 0.002, change.shape))
        landmarks = (TEMPLATE + change.reshape(-1, 68, 3)) * 90 + 200
        features, pose = pg.measure(landmarks)
        described = {}
        if sift:
            noisy = change @ mixing + rng.integers(32, 40, (frames, 8192), np.uint8)
            described = {"sift": np.uint8(noisy.clip(0, 255))}
        numbers, sure = np.arange(frames), np.ones(frames, np.float32)
        metadata = {"landmarker": "mesh", "cell": 9.0}
        track = pg.Track(
            numbers, numbers / 30, sure, landmarks, pose, features, metadata, **described
        )
        track.save(folder / f"{person}.parquet")
        header = ",".join(["frame", *(f"AU{n + 1}" for n in range(units))])
        table = np.column_stack([numbers, codes])
        np.savetxt(folder / f"{person}.csv", table, "%d", ",", header=header, comments="")
        rows.append(
            {"path": f"{person}.parquet", "subject": f"{person:02}", "labels": f"{person}.csv"}
        )
    return write_table(folder / "table.csv", rows)
