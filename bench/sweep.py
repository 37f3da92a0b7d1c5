"""Every command and public call, on a usual input and on ten times that, beside a floor or a peer.

A case takes a folder and a size, makes its input, and returns our work and the floor's.
"""

import itertools
import os
import shutil
import threading
import warnings
from contextlib import suppress

import av
import numpy as np
import pandas as pd
import psutil
import pyarrow.csv
import pyarrow.parquet as pq
import videos
from harness import DATA, PADMA, command, fresh, timed
from PIL import Image
from throughput import decoding_floor

import padma_gpu as pg
from padma_gpu.compute.devices import cores
from padma_gpu.compute.executors import thread_map
from padma_gpu.features.alignment import TEMPLATE
from tests.support.coded import coded_study
from tests.support.studies import read_table, write_table

MESH = 0.55e-3  # seconds a frame on one core; see "Extraction" in docs/performance.md


def synthetic_track(frames, affect, rng, fps=30):
    """Noise, in which an affect shows for a second in every ten."""
    shown = np.float32((np.arange(frames) + rng.integers(fps)) % (10 * fps) < fps)[:, None]
    own = np.random.default_rng(affect)
    noise = rng.standard_normal((min(frames, 4001), 68, 3), np.float32)
    change = shown[:, None] * np.float32(own.normal(0, 2, (68, 3)))
    landmarks = TEMPLATE * 90 + 200 + noise[np.arange(frames) % len(noise)] / 3 + change
    features, pose = pg.measure(landmarks)
    appearance = rng.integers(30, 46, (frames, 1152), np.uint8)
    appearance[shown[:, 0] > 0] += own.integers(0, 12, 1152, np.uint8)
    numbers, sure = np.arange(frames), np.ones(frames, np.float32)
    about = {"landmarker": "mesh", "width": 640, "height": 480}
    return pg.Track(numbers, numbers / fps, sure, landmarks, pose, features, about, appearance)


def track_study(folder, people, segments, frames, affects):
    rows, rng = [], np.random.default_rng(0)
    for person, n in np.ndindex(people, segments):
        synthetic_track(frames, n % affects, rng).save(folder / f"{person}-{n}.parquet")
        rows.append(
            {"path": f"{person}-{n}.parquet", "subject": person, "affect": f"a{n % affects}"}
        )
    return write_table(folder / "study.csv", rows)


def reading(folder):
    """Every file of the folder, once."""
    for path in folder.glob("*.*"):
        pq.read_table(path) if path.suffix == ".parquet" else path.read_bytes()


def plain_ridge(study, folds=None):
    """scikit-learn's ridge on every third frame's features and appearance, for the same folds."""
    from sklearn.linear_model import RidgeClassifier

    rows = read_table(study)
    people = [list(own) for _, own in itertools.groupby(rows, lambda row: row["subject"])]

    def person(own):
        tracks = [pg.Track.load(study.parent / row["path"])[::3] for row in own]
        x = np.concatenate([np.c_[track.features, track.appearance] for track in tracks])
        y = np.repeat([row["affect"] for row in own], list(map(len, tracks)))
        with warnings.catch_warnings(action="ignore"):
            return timed(lambda: RidgeClassifier().fit(x, y))[0]

    # One fit is timed for each of two people, and stands for the others of its size.
    fits = (folds or len(people[0])) + 1 if folds != 0 else 1
    return (
        np.mean(list(map(person, people[:2]))) * fits * len(people)
        + timed(lambda: reading(study.parent))[0]
    )


def model_in(folder):
    (folder / "train").mkdir()
    return pg.fit(track_study(folder / "train", 1, 8, 600, 4), folder / "train").models["0"]


def with_mesh(seconds, frames):
    return seconds + frames * MESH / cores()


def extract_1080p60(folder, n):
    (source,) = videos.make("1080p60", 1, 300 * n, (1920, 1080), True, 300, 60)
    return ("extract", source), lambda: with_mesh(decoding_floor([source]), 300 * n)


def extract_images(folder, n):
    (frames := folder / "frames").mkdir()
    with av.open(videos.make("long", 1, 8_000, (640, 480))[0]) as container:
        for number, frame in zip(range(500 * n), container.decode(video=0), strict=False):
            frame.to_image().save(frames / f"{number}.jpg", quality=90)
    paths = list(frames.iterdir())

    def floor():
        seconds, _ = timed(lambda: thread_map(lambda p: bool(Image.open(p).load()), paths, cores()))
        return with_mesh(seconds, len(paths))

    return ("extract", frames, "--fps", 30), floor


def extract_openface(folder, n):
    header, *rows = (DATA / "peer-outputs/openface-714.csv").read_text().splitlines()
    with (path := folder / "openface.csv").open("w") as file:
        print(header, file=file)
        for number, row in zip(range(10_000 * n), itertools.cycle(rows)):
            print(f"{number + 1}, 0, {number / 30:.3f},{row.split(',', 3)[3]}", file=file)
    return ("extract", path), lambda: timed(lambda: pyarrow.csv.read_csv(path))[0]


def run_people(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    return ("run", study), lambda: plain_ridge(study)


def run_affects(folder, n):
    study = track_study(folder, 1, 12 * n, 300, 3 * n)
    return ("run", study, "--folds", 10), lambda: plain_ridge(study, 10)


def fit_long(folder, n):
    study = track_study(folder, 1, 4, 900, 2)
    synthetic_track(21_600 * n, 0, np.random.default_rng(1)).save(folder / "0-0.parquet")
    return ("fit", study), lambda: plain_ridge(study, 0)


def fit_pooled(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    rows = write_table(folder / "one.csv", [row | {"subject": 0} for row in read_table(study)])
    return ("fit", study, "--pooled"), lambda: plain_ridge(rows, 0)


def evaluate_across(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    rows = write_table(folder / "one.csv", [row | {"subject": 0} for row in read_table(study)])
    arguments = "evaluate", study, "--protocol", "independent", "--folds", 5
    return arguments, lambda: plain_ridge(rows, 4)


def curve(folder, n):
    study = track_study(folder, 2 * n, 12, 300, 3)
    arguments = "experiment", "curve", study, "--sizes", "6,9", "--method", "fused"
    return arguments, lambda: plain_ridge(study, 6)


def clusters(folder, n):
    from sklearn.cluster import KMeans

    study = track_study(folder, 1, 12, 300 * n, 3)
    x = np.concatenate([pg.Track.load(folder / f"0-{k}.parquet").features for k in range(8)])

    def floor():  # three folds of ten restarts, for each of two sizes
        return 30 * sum(
            timed(lambda k=k: KMeans(k, init="random", n_init=1, max_iter=50).fit(x))[0]
            for k in (100, 500)
        )

    return ("experiment", "clusters", study, "--clusters", 100, "--folds", 3), floor


def import_disfa(folder, n):
    lines = "".join(f"{frame + 1},{frame % 5}\n" for frame in range(4845))
    for person, unit in np.ndindex(3 * n, 12):
        (own := folder / f"ActionUnit_Labels/SN{person:03}").mkdir(parents=True, exist_ok=True)
        (own / f"{own.name}_au{unit + 1}.txt").write_text(lines)
        (folder / f"Left{own.name}.avi").touch()

    def floor():
        return timed(lambda: [read_table(path) for path in folder.rglob("*.txt")])[0]

    return ("import", "disfa", folder), floor


def predict_long(folder, n, name="predict"):
    synthetic_track(21_600 * n, 0, np.random.default_rng(1)).save(path := folder / "long.parquet")
    table = pq.read_table(path).select(range(9))

    def floor():
        return timed(lambda: (reading(folder), pyarrow.csv.write_csv(table, folder / "x")))[0]

    return (name, model_in(folder), path), floor


def predict_many(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    return ("predict", model_in(folder), study), lambda: timed(lambda: reading(folder))[0]


def suggest_long(folder, n):
    return predict_long(folder, n, "suggest")


def overlay(folder, n):
    (source,) = videos.make("long", 1, 400 * n, (640, 480), True, 400)
    pg.extract_all(source, folder / "tracks", appearance=False)

    def floor():
        with av.open(source) as given, av.open(folder / "copy.mp4", "w") as out:
            stream = out.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "23"})
            stream.width, stream.height, given.streams.video[0].thread_type = 640, 480, "AUTO"
            for frame in itertools.chain(given.decode(video=0), [None]):
                out.mux(stream.encode(frame))

    return ("overlay", source, "--tracks", folder / "tracks"), lambda: timed(floor)[0]


def au_fit(folder, n, name="fit", fits=5):
    from sklearn.svm import LinearSVC

    table = coded_study(folder, 10, 100 * n, 2, sift=True)
    x = np.concatenate([pg.Track.load(folder / f"{p}.parquet").sift for p in range(8)]) / 512
    y = np.concatenate(
        [np.loadtxt(folder / f"{p}.csv", delimiter=",", skiprows=1) for p in range(8)]
    )

    def floor():  # C = 1 stands for all 19
        return timed(lambda: LinearSVC().fit(x, y[:, 1]))[0] * 19 * 2 * fits / cores()

    return ("au", name, table), floor


def au_evaluate(folder, n):
    arguments, floor = au_fit(folder, n, "evaluate", 4)
    return (*arguments, "--folds", 4), floor


def au_predict(folder, n):
    model = pg.au.fit(coded_study(folder, 2, 40, 12, sift=True), folder / "model").model
    coded_study(folder, 2, 1_800 * n, 12, sift=True)
    return ("au", "predict", model, folder / "table.csv"), lambda: timed(lambda: reading(folder))[0]


def au_agreement(folder, n):
    rows = read_table(coded_study(folder, 4 * n, 3600, 12))
    table = write_table(folder / "table.csv", [row | {"labels2": "0.csv"} for row in rows])
    return ("au", "agreement", table), lambda: timed(lambda: reading(folder))[0]


_MESH, _RIDGE, _READ = "decoding and the mesh", "scikit-learn's ridge", "reading the files"
COMMANDS = {
    "`extract`, 1080p at 60 a second: 300 frames": (extract_1080p60, _MESH),
    "`extract`, 500 JPEG files": (extract_images, _MESH),
    "`extract`, 10,000 rows of OpenFace": (extract_openface, "`pyarrow.csv`"),
    "`run`, 20 people of 8 clips": (run_people, _RIDGE),
    "`run --folds 10`, 3 affects of 4 clips": (run_affects, _RIDGE),
    "`fit`, a segment of 12 minutes": (fit_long, _RIDGE),
    "`fit --pooled`, 20 people": (fit_pooled, _RIDGE),
    "`evaluate`, independent, 5 folds, 20 people": (evaluate_across, _RIDGE),
    "`experiment curve`, 2 people": (curve, _RIDGE),
    "`experiment clusters`, 3,600 frames": (clusters, "scikit-learn's k-means"),
    "`import disfa`, 3 people": (import_disfa, "`csv.DictReader`"),
    "`predict`, 12 minutes": (predict_long, "reading, and writing a CSV"),
    "`predict`, 160 clips": (predict_many, _READ),
    "`suggest`, 12 minutes": (suggest_long, "reading, and writing a CSV"),
    "`overlay`, 400 frames of 640×480": (overlay, "decoding and encoding"),
    "`au fit`, 1,000 frames of SIFT": (au_fit, "LIBLINEAR"),
    "`au evaluate`, the same": (au_evaluate, "LIBLINEAR"),
    "`au predict`, 3,600 frames of SIFT": (au_predict, _READ),
    "`au agreement`, 4 people": (au_agreement, _READ),
}


def chosen(cases):
    """PADMA_BENCH_ONLY narrows a sweep to the titles that hold one of its words."""
    words = os.environ.get("PADMA_BENCH_ONLY", "").split(",")
    return {title: case for title, case in cases.items() if any(w in title for w in words)}


def commands():
    """A command's floor also has the time to import the libraries that it cannot do without."""
    figures = {}
    for title, (case, kind) in chosen(COMMANDS).items():
        light = case.__name__.startswith(("extract", "overlay", "import"))
        needs = "import av, numba, pyarrow.parquet" if light else "import torch, pyarrow.parquet"
        figures[title] = {"floor": kind}
        for n in (1, 10):
            (folder := fresh("sweep")).mkdir()
            arguments, floor = case(folder, n)
            run = command(*PADMA, *arguments, "-o", folder / "out")
            least = floor() + command(PADMA[0], "-c", needs)["seconds"]
            figures[title][str(n)] = run | {"floor_seconds": least}
        print(title, figures[title], flush=True)
    shutil.rmtree(folder)
    return figures


def watched(call):
    """A call's seconds, and by how many MB it raised this process's memory."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            with suppress(psutil.Error):
                sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    seconds = min(timed(call)[0] for _ in range(2))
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
        '`Padma("fused").fit`': (lambda: pg.Padma("fused").fit(parts, affects), _RIDGE, plain_fit),
        "`Padma.predict_frames`": (
            lambda: model.predict_frames(parts),
            "one product, and a table",
            lambda: [pd.DataFrame(np.float32(part.appearance) @ weights) for part in parts],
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
