import numpy as np

import padma_gpu as pg
from tests.support.studies import read_table


def test_the_truth_says_which_frames_smile(synthetic, clip):
    track, truth = pg.extract(clip), read_table(synthetic.parent / f"truth/{clip.stem}.csv")
    assert [row["affect"] for row in truth] == ["neutral", "happiness", "neutral"]
    parts = [track.between(float(row["start"]), float(row["end"])) for row in truth]
    assert sum(map(len, parts)) == 72
    before, during, after = (np.median(part["lip_angle"]) for part in parts)
    assert during > max(before, after) + 0.1 and np.ptp(track["roll"]) > 1


def test_any_size_and_the_same_for_a_seed(tmp_path):
    options = {"subjects": 1, "affects": 9, "segments": 9, "frames": 2, "size": (128, 64)}
    a, b = (pg.make_synthetic_study(tmp_path / name, **options) for name in "ab")
    rows = read_table(a)
    assert len({row["affect"] for row in rows}) == 9 and "synthetic" in rows[0]["subject"]
    assert all(
        (a.parent / r["path"]).read_bytes() == (b.parent / r["path"]).read_bytes() for r in rows
    )
