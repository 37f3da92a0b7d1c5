"""The public calls, on a usual input and on ten times that, beside a floor or a peer."""

import shutil
import threading
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv
import pyarrow.parquet as pq
from harness import chosen, fresh, timed
from made_up import model_in, pooled_model_in, synthetic_track, track_study

import padma_gpu as pg
from tests.support.studies import read_table, write_table


def watched(call):
    """A call's seconds, and by how many MB it raised this process's memory."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            with suppress(psutil.Error):
                sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        seconds = min(timed(call)[0] for _ in range(3))
    finally:
        done.set()
    return {"seconds": seconds, "peak_mb": round((max(sizes) - sizes[0]) / 2**20)}


def _calls(folder, n):
    track, path = synthetic_track(21_600 * n, 0, np.random.default_rng(0)), folder / "a.parquet"
    track.save(path)
    table, parts = pq.read_table(path), [track[a : a + 900] for a in range(0, len(track), 900)]
    affects, model = np.arange(len(parts)) % 2, pg.Padma.load(model_in(folder))
    rows = [{"start": at, "end": at + 0.5, "unit": at % 12 + 1} for at in range(2000 * n)]
    labels = pg.read_labels(timed_labels := write_table(folder / "labels.csv", rows))
    weights, rigid = np.ones((1152, 4), np.float32), np.float64(track.landmarks[:, :3])
    result = pg.evaluate(track_study(folder, 2 * n, 4, 150, 2), folder / "out")
    import matplotlib.figure

    def blank_plot():
        figure = matplotlib.figure.Figure()
        figure.subplots().barh([str(p) for p in range(2 * n)], 1)
        figure.savefig(folder / "a.png")

    def plain_fit():
        from sklearn.linear_model import Ridge

        Ridge().fit(np.float32(track.appearance[::3]), track.features[::3, :2])

    def both():
        pq.write_table(table, folder / "b", compression=None, use_dictionary=False)
        track.appearance.tofile(folder / "c")

    def plain_scores():
        return [pd.DataFrame(np.float32(part.appearance) @ weights) for part in parts]

    def plain_description():
        with (folder / "d.csv").open("wb") as file:
            pyarrow.csv.write_csv(pq.read_table(path).select(["time", *track.measures]), file)

    def describe():
        shutil.rmtree(folder / "described", ignore_errors=True)
        return pg.describe(pd.DataFrame({"path": [path]}), folder / "described")

    def blank_lines():
        figure = matplotlib.figure.Figure()
        for axes, name in zip(figure.subplots(2), ("smile", "yaw"), strict=True):
            axes.plot(track.time, track[name])
        figure.savefig(folder / "a.png")

    both()
    described, pooled = describe(), pg.Padma.load(pooled_model_in(folder))
    return {
        "`pg.measure`, 21,600 frames": (
            lambda: pg.measure(track.landmarks),
            "NumPy's SVD of each 3×3",
            lambda: np.linalg.svd(rigid),
        ),
        "`Track.save`, the same": (lambda: track.save(path), "pyarrow", both),
        "`Track.load`": (
            lambda: pg.Track.load(path),
            "pyarrow",
            lambda: (pq.read_table(path), np.fromfile(folder / "c", "u1")),
        ),
        "`Track.to_pandas`": (track.to_pandas, "pyarrow", table.to_pandas),
        '`Padma("fused").fit`': (
            lambda: pg.Padma("fused").fit(parts, affects),
            "scikit-learn's ridge",
            plain_fit,
        ),
        "`Padma.predict_frames`": (
            lambda: model.predict_frames(parts),
            "one product, and a table",
            plain_scores,
        ),
        "`Padma.adapt`": (lambda: pooled.adapt(parts), "one product, and a table", plain_scores),
        "`pg.describe`, of a DataFrame": (
            describe,
            "reading, and writing a CSV",
            plain_description,
        ),
        "`plots.measures`, as PNG": (
            lambda: pg.plots.measures(described, path, names=["smile", "yaw"]).savefig(
                folder / "a.png"
            ),
            "two bare lines",
            blank_lines,
        ),
        "`read_labels` and `unit_codes`, 2,000 labels": (
            lambda: pg.unit_codes(pg.read_labels(timed_labels), track.time, 0, labels[-1].end),
            "`csv.DictReader`",
            lambda: read_table(timed_labels),
        ),
        "`plots.people`, 2 people, as PNG": (
            lambda: pg.plots.people(result).savefig(folder / "a.png"),
            "a bare bar chart",
            blank_plot,
        ),
    }


def calls():
    figures = {}
    for n in (1, 10):
        (folder := fresh("sweep")).mkdir()
        for title, (ours, kind, floor) in chosen(_calls(folder, n)).items():
            run = watched(ours) | {"floor_seconds": watched(floor)["seconds"]}
            figures.setdefault(title, {"floor": kind})[str(n)] = run
    shutil.rmtree(folder)
    return figures
