"""Every command, on a usual input and on ten times that, beside a floor or a peer.

A case takes a folder and a size, makes its input, and returns our work and the floor's.
"""

import itertools
import shutil

import av
import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import videos
from harness import DATA, PADMA, chosen, command, fresh, timed
from made_up import model_in, plain_ridge, pooled_model_in, reading, synthetic_track, track_study
from PIL import Image
from throughput import decoding_floor

import padma_gpu as pg
from padma_gpu.compute.devices import cores
from padma_gpu.compute.executors import thread_map
from padma_gpu.features.measures import MEASURE_NAMES
from tests.support.coded import coded_study
from tests.support.studies import read_table, write_table

MESH = 0.55e-3  # seconds a frame on one core; see "Extraction" in docs/performance.md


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


def run_rating(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    return ("run", study, "--rating", "level"), lambda: plain_ridge(study)


def run_timed(folder, n, rated=False):
    """One recording, in which something is coded or rated every five seconds."""
    plain = track_study(folder, 1, 2, 10_800 * n, 2)
    if rated:
        codes = [{"time": at / 10, "level": at // 50 % 7} for at in range(3600 * n)]
    else:
        codes = [{"start": 5 * k, "end": 5 * k + 4, "label": "ab"[k % 2]} for k in range(72 * n)]
    write_table(folder / "codes.csv", codes)
    rows = [{"path": f"0-{k}.parquet", "subject": 0, "labels": "codes.csv"} for k in range(2)]
    study, options = write_table(folder / "timed.csv", rows), ("--rating", "level") * rated
    return ("run", study, *options), lambda: plain_ridge(plain, 6 if rated else 10)


def run_trace(folder, n):
    return run_timed(folder, n, rated=True)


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


def predict_strangers(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    return ("predict", pooled_model_in(folder), study), lambda: timed(lambda: reading(folder))[0]


def describe_long(folder, n):
    rng = np.random.default_rng(1)
    synthetic_track(21_600 * n, 0, rng).save(path := folder / "long.parquet")
    return ("describe", path, "--bin", 1), lambda: timed(lambda: _as_text(folder))[0]


def describe_many(folder, n):
    study = track_study(folder, 20 * n, 8, 150, 4)
    return ("describe", study, "--baseline", "rest"), lambda: timed(lambda: _as_text(folder))[0]


def _as_text(folder):
    """Each track's measures, read and written as CSV."""
    for path in folder.glob("*.parquet"):
        table = pq.read_table(path, columns=["frame", "time", *MEASURE_NAMES])
        pyarrow.csv.write_csv(table, path.with_suffix(".txt"))


def forget(folder, n):
    study = track_study(folder, 20 * n, 8, 30, 4)
    pg.run(study, folder / "out", folds=2)
    pg.predict(folder / "out", study, folder / "labels")

    def floor():  # it searches every file's text for the person
        texts = (path for path in folder.rglob("*.*") if path.suffix in (".csv", ".json", ".eaf"))
        tracks = folder.rglob("*.parquet")
        return [*map(pq.read_metadata, tracks), *(path.read_text() for path in texts)]

    return ("forget", 15, folder, "--yes"), lambda: timed(floor)[0]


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
    "`run --rating`, the same": (run_rating, _RIDGE),
    "`run`, timed labels of 12 minutes": (run_timed, _RIDGE),
    "`run --rating`, a trace of 12 minutes": (run_trace, _RIDGE),
    "`run --folds 10`, 3 affects of 4 clips": (run_affects, _RIDGE),
    "`fit`, a segment of 12 minutes": (fit_long, _RIDGE),
    "`fit --pooled`, 20 people": (fit_pooled, _RIDGE),
    "`evaluate`, independent, 5 folds, 20 people": (evaluate_across, _RIDGE),
    "`experiment curve`, 2 people": (curve, _RIDGE),
    "`experiment clusters`, 3,600 frames": (clusters, "scikit-learn's k-means"),
    "`import disfa`, 3 people": (import_disfa, "`csv.DictReader`"),
    "`predict`, 12 minutes": (predict_long, "reading, and writing a CSV"),
    "`predict`, 160 clips": (predict_many, _READ),
    "`predict`, the same, adapting to 20 people": (predict_strangers, _READ),
    "`describe --bin 1`, 12 minutes": (describe_long, "reading, and writing a CSV"),
    "`describe --baseline`, 160 clips": (describe_many, "reading, and writing a CSV"),
    "`forget`, one of 20 people": (forget, _READ),
    "`suggest`, 12 minutes": (suggest_long, "reading, and writing a CSV"),
    "`overlay`, 400 frames of 640×480": (overlay, "decoding and encoding"),
    "`au fit`, 1,000 frames of SIFT": (au_fit, "LIBLINEAR"),
    "`au evaluate`, the same": (au_evaluate, "LIBLINEAR"),
    "`au predict`, 3,600 frames of SIFT": (au_predict, _READ),
    "`au agreement`, 4 people": (au_agreement, _READ),
}


_NEEDS = dict.fromkeys(("extract", "overlay", "import"), "av, numba, pyarrow.parquet") | {
    "describe": "jinja2, matplotlib.figure, pyarrow.parquet",
    "forget": "pyarrow.parquet",
}


def commands():
    """A command's floor also has the time to import the libraries that it cannot do without."""
    figures = {}
    for title, (case, kind) in chosen(COMMANDS).items():
        needs = _NEEDS.get(case.__name__.partition("_")[0], "torch, pyarrow.parquet")
        figures[title] = {"floor": kind}
        for n in (1, 10):
            (folder := fresh("sweep")).mkdir()
            arguments, floor = case(folder, n)
            out = () if case is forget else ("-o", folder / "out")
            run = command(*PADMA, *arguments, *out)
            least = floor() + command(PADMA[0], "-c", f"import {needs}")["seconds"]
            figures[title][str(n)] = run | {"floor_seconds": least}
        print(title, figures[title], flush=True)
    shutil.rmtree(folder)
    return figures
