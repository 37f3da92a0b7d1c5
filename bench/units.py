"""SIFT, the SVMs and the scaling study, beside VLFeat and LIBLINEAR."""

import json
import warnings
from unittest import mock

import numpy as np
from harness import DATA, PADMA, WORK, command, fresh, in_turns, timed
from PIL import Image

import padma_gpu as pg
from padma_gpu.compute.devices import cores
from padma_gpu.features.registration import register
from padma_gpu.units import svm
from padma_gpu.units.svm import COSTS
from tests.support import vlfeat
from tests.support.coded import coded_study
from tests.support.studies import read_table, write_table


def sift():
    """The 160 portraits, registered; their 64 points, and 64 more within 8 pixels of the border."""
    faces, points = [], []
    inputs = pg.extract_all(DATA / "portraits/units.csv", WORK / "portrait-tracks").inputs
    for path, track in zip(inputs.path, inputs.track, strict=True):
        (matrix,), (own,) = register(pg.Track.load(track).landmarks)
        grey = Image.open(path).convert("F")
        faces.append(grey.transform((128, 128), Image.AFFINE, matrix.tolist(), Image.BILINEAR))
        points.append(own)
    faces, points, rng = np.array(faces), np.array(points), np.random.default_rng(0)
    edges = rng.uniform(0, 126.4, points.shape)
    edges[..., 0] = (rng.uniform(-8, 8, edges.shape[:2])) % 126.4
    edges = rng.permuted(edges, axis=2)

    def theirs(places):
        return np.array([vlfeat.descriptors(*each) for each in zip(faces, places, strict=True)])

    least = {}
    for name, places in (("landmarks", points), ("border", edges)):
        a, b = np.float64(pg.sift(faces, places)), theirs(places)
        sizes = np.linalg.norm(a, axis=2) * np.linalg.norm(b, axis=2)
        least[name] = float(((a * b).sum(2)[sizes > 0] / sizes[sizes > 0]).min())
    from padma_gpu.compute.threads import serial_torch

    calls = {"padma": lambda: pg.sift(faces, points), "VLFeat": lambda: theirs(points)}
    with serial_torch():
        times = in_turns(
            {n: lambda c=call: {"seconds": timed(c)[0]} for n, call in calls.items()}, 5
        )
    return times | {"faces": len(faces), "least_cosine": least}


def real_problem():
    """8,000 frames of the acted clips. The units are the six emotions, and six features cut at
    base rates from 10% to 50%."""
    study = DATA / "acted-emotions/study.csv"
    inputs = pg.extract_all(study, WORK / "acted-tracks", sift=True).inputs
    tracks = [pg.Track.load(track) for track in inputs.track]
    affects = np.repeat([row["affect"] for row in read_table(study)], list(map(len, tracks)))
    whole = pg.Track.join(tracks, {})
    rows = np.sort(np.random.default_rng(0).choice(np.flatnonzero(whole.found), 8000, False))
    cuts = zip((1, 6, 11, 14, 17, 18), (0.9, 0.8, 0.7, 0.6, 0.5, 0.85), strict=True)
    features = whole.features[rows]
    y = [affects[rows] == affect for affect in np.unique(affects)]
    y += [features[:, n] > np.quantile(features[:, n], share) for n, share in cuts]
    return np.float32(whole.sift[rows]) / 512, np.float64(y).T


def objective(w, x, codes, cost):
    slack = 1 - (2 * codes - 1) * (x @ w[:-1] + w[-1])
    return w @ w / 2 + cost * np.square(slack.clip(0)).sum()


def optimality():
    """How far above its optimum the worst of the 228 can be. The dual objective of any point is a
    lower bound; the point is taken from a far stricter run."""
    x, y = real_problem()
    weights = pg.fit_svms(x, y, COSTS, device="cpu")
    with mock.patch.object(svm, "_TOLERANCE", 1e-9):
        strict = pg.fit_svms(x, y, COSTS, device="cpu")
    x, gaps = np.float64(x), []
    for n, unit in np.ndindex(19, 12):
        signs, w, cost = 2 * y[:, unit] - 1, strict[n, unit], COSTS[n]
        alpha = 2 * cost * (1 - signs * (x @ w[:-1] + w[-1])).clip(0)
        image = np.append((alpha * signs) @ x, alpha @ signs)
        dual = alpha.sum() ** 2 / (2 * (image @ image + alpha @ alpha / (2 * cost)))
        gaps.append(objective(weights[n, unit], x, y[:, unit], cost) / dual - 1)
    return {"gap": float(max(gaps))}


def svms():
    """LIBLINEAR gets one problem for each C, with the units in turn, on all the cores at once."""
    from concurrent.futures import ThreadPoolExecutor

    from sklearn.svm import LinearSVC

    x, y = real_problem()
    pg.fit_svms(x[:2000], y[:2000], COSTS[:1], device="cpu")  # compiles
    seconds, weights = timed(lambda: pg.fit_svms(x, y, COSTS, device="cpu"))
    doubles = np.float64(x)

    def peer(n):
        model = LinearSVC(C=COSTS[n], random_state=0)
        spent, _ = timed(lambda: model.fit(doubles, y[:, n % 12]))
        return spent, np.append(model.coef_, model.intercept_), int(model.n_iter_) < model.max_iter

    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(cores()) as pool:
        solved = list(pool.map(peer, range(len(COSTS))))
    over = [
        objective(weights[n, n % 12], *given) / objective(own[1], *given) - 1
        for n, own in enumerate(solved)
        for given in [(doubles, y[:, n % 12], COSTS[n])]
    ]
    return {
        "seconds": round(seconds, 1),
        "peer_seconds_for_19": round(sum(own[0] for own in solved) / cores(), 1),
        "peer_converged": sum(own[2] for own in solved),
        "objective_over_peers": [min(over), max(over)],
    }


def portraits():
    """AU12 is the posed smile, and AU99 is the same codes shuffled."""
    rows = read_table(DATA / "portraits/units.csv")
    shuffled = np.random.default_rng(0).permutation([row["AU12"] for row in rows])
    rows = [
        row | {"path": DATA / "portraits" / row["path"], "AU99": code}
        for row, code in zip(rows, shuffled, strict=True)
    ]
    table, figures = write_table(WORK / "portraits.csv", rows), {}
    for features in ("sift", "shape"):
        out = fresh("portraits")
        run = command(*PADMA, "au", "evaluate", table, "-o", out, "--features", features)
        metrics = json.loads((out / "metrics.json").read_text())
        figures[features] = run | {key: metrics[key] for key in ("auc", "f1", "mcc")}
    return figures


def grid():
    """The paper's whole grid on the shapes of 80 synthetic people, with 12 units."""
    (folder := fresh("grid")).mkdir()
    table = coded_study(folder, subjects=80, frames=3600, units=12)
    run = command(*PADMA, "au", "scaling", table, "-o", folder / "out", "--features", "shape")
    effects = list(json.loads((folder / "out/scaling.json").read_text())["regression"].values())
    planted = [("helped", "no effect"), ("no effect", "no effect")] * 6
    found = [(own["subjects"]["verdict"], own["frames"]["verdict"]) for own in effects]
    fresh("grid")
    right, undecided = np.array(found) == planted, np.array(found) == "cannot tell"
    return run | {"recovered": right.sum(0).tolist(), "undecided": int(undecided.sum())}
