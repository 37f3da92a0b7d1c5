"""K-means, fitting and evaluation."""

import itertools
import json
import sys
import time
from collections import Counter

import numpy as np
from harness import DATA, WORK, command, fresh, in_turns, timed

import padma_gpu as pg
from padma_gpu.affect.amil import model as amil
from tests.support.studies import read_table, write_table

PAPER = {"subjects": 11, "affects": 7, "segments": 25, "frames": 2972}  # 817,300 frames


def face_like(count, seed=0):
    """Synthetic features: a slow walk in a few dimensions, mixed into twenty, with noise."""
    from scipy.signal import lfilter

    rng = np.random.default_rng(seed)
    mix, x = np.float32(rng.normal(size=(8, 20))), np.empty((count, 20), np.float32)
    walk = np.float32(
        lfilter([0.14], [1, -0.99], rng.standard_normal((count, 8), np.float32), axis=0)
    )
    for start in range(0, count, 100_000):
        part = walk[start : start + 100_000] @ mix
        x[start : start + 100_000] = part + 0.15 * rng.standard_normal(part.shape, np.float32)
    return x


def real_like(count):
    """The acted emotions' frames, scaled to 0..1, drawn with replacement, with a little noise."""
    study = DATA / "acted-emotions/study.csv"
    inputs = pg.extract_all(study, WORK / "acted-tracks").inputs
    x = np.concatenate([pg.Track.load(track).features for track in inputs.track])
    x, rng = x[~np.isnan(x[:, 0])], np.random.default_rng(0)
    x = (x - x.min(0)) / np.ptp(x, axis=0)
    return np.float32(x[rng.integers(len(x), size=count)] + rng.normal(0, 0.02, (count, 20)))


def beside_peers(x, rounds):
    import faiss
    import sklearn.cluster

    start = x[np.random.default_rng(1).choice(len(x), 500, replace=False)]
    steps = pg.KMeans(500, init=start, device="cpu").fit(x).n_iter_

    def estimator(kind, **options):
        seconds, model = timed(lambda: kind(500, init=start, n_init=1, **options).fit(x))
        return {"seconds": seconds, "inertia": float(model.inertia_)}

    def with_faiss():
        model = faiss.Kmeans(20, 500, niter=steps, max_points_per_centroid=len(x))
        seconds, _ = timed(lambda: model.train(x, init_centroids=start))
        return {"seconds": seconds, "inertia": float(model.assign(x)[0].sum(dtype="f8"))}

    contenders = {
        "padma": lambda: estimator(pg.KMeans, device="cpu"),
        "faiss": with_faiss,
        "scikit-learn": lambda: estimator(sklearn.cluster.KMeans),
    }
    return in_turns(contenders, rounds) | {"iterations": steps}


def kmeans():
    noise = np.random.default_rng(0).random((74_000, 20), np.float32)
    return {
        "74,000 real-like frames": beside_peers(real_like(74_000), 5),
        "817,000 real-like frames": beside_peers(real_like(817_000), 1),
        "74,000 frames of uniform noise": beside_peers(noise, 3),
    }


def one_fit(frames, device):
    """One model of all restarts, and scores for all its frames."""
    segments = np.array_split(face_like(frames), max(25, frames // 3000))
    affects = np.arange(len(segments)) % 7
    pg.Padma("amil", device=device).fit([s[:200] for s in segments[:14]], affects[:14]).predict(
        segments[:1]
    )
    after, associate = [], amil.associate

    def watched(*arguments):
        seconds, model = timed(lambda: associate(*arguments))
        after.append(seconds)
        return model

    amil.associate = watched
    try:
        fitting, model = timed(lambda: pg.Padma("amil", device=device).fit(segments, affects))
    finally:
        amil.associate = associate
    scoring, _ = timed(lambda: model.predict(segments))
    figures = {"fit": fitting, "merge_and_mine": after[0], "score": scoring}
    return {name: round(seconds, 3) for name, seconds in figures.items()} | {
        key: model.model_.describe()[key] for key in ("kmeans", "frames", "labels", "gestures")
    }


def isolated(function, *arguments):
    """Call a function of this file in a process of its own, to have its peak memory."""
    whole = command(sys.executable, __file__, function, json.dumps(arguments))
    return json.loads((WORK / "isolated.json").read_text()) | whole


def scaling():
    return {
        str(frames): isolated("one_fit", frames, "cpu") for frames in (80_000, 800_000, 8_000_000)
    }


def slowed(features, times, noise, rng):
    """A clip's features, so many times slower, and with tracking noise."""
    features = features[np.isfinite(features[:, 0])]
    places = np.linspace(0, len(features) - 1, times * len(features))
    smooth = np.stack([np.interp(places, range(len(features)), each) for each in features.T], 1)
    return np.float32(smooth + noise * rng.standard_normal(smooth.shape))


def merging():
    """One AMIL model of all the acted clips' features, slowed down, with and without merging.

    It is tested on the same clips with other noise, and on each sentence while it is left out.
    """
    study = DATA / "acted-emotions/study.csv"
    clips = [
        pg.Track.load(t).features for t in pg.extract_all(study, WORK / "acted-tracks").inputs.track
    ]
    affects, rng = np.array([row["affect"] for row in read_table(study)]), np.random.default_rng(0)
    jitter = np.nanmedian(abs(np.concatenate([np.diff(each, 2, 0) for each in clips])), 0)
    sentences, figures = np.arange(len(clips)) % 24 // 6, {}
    for times in (1, 8, 78):
        train, test = ([slowed(each, times, jitter, rng) for each in clips] for _ in range(2))
        trials = {"merged": [], "unmerged": []}
        for sentence, name in itertools.product(range(4), trials):
            seen = sentences != sentence
            model = pg.Padma("amil", merge=name == "merged", n_init=1)
            model.fit(list(itertools.compress(train, seen)), affects[seen])
            right, about = model.predict(test) == affects, model.model_.describe()
            trials[name].append(
                [about["frames"], about["labels"], right[seen].mean(), right[~seen].mean()]
            )
        keys = "frames", "labels", "seen", "unseen"
        figures[str(times)] = {
            name: dict(zip(keys, np.mean(own, 0).tolist(), strict=True))
            for name, own in trials.items()
        }
    return figures


def staged_run(study, out, device):
    """`pg.run`, with the time of each stage."""
    spent, last = Counter(), ["Starting", time.perf_counter()]

    def progress(stage, share, frames):
        spent[last[0]] += time.perf_counter() - last[1]
        last[:] = (
            "Reading tracks" if (stage, share) == ("Extracting", 1) else stage,
            time.perf_counter(),
        )

    metrics = pg.run(study, out, progress=progress, device=device).metrics
    progress("", 0, 0)
    frames = metrics["frames"]
    return {
        "stages": {stage: round(seconds, 1) for stage, seconds in spent.items()},
        "accuracy": metrics["accuracy"],
        "chance": metrics["chance"],
        "frames": frames["n"],
        "frame_accuracy": frames["accuracy"],
        "balanced_accuracy_with_rest": frames["balanced_accuracy_with_rest"],
        "frame_accuracy_on_reported_affects": frames["accuracy_on_reported_affects"],
    }


def paper_study(people=PAPER["subjects"]):
    """Two people are rendered. The others are their videos again, under other names."""
    folder = WORK / "paper-size"
    if not (folder / "study.csv").exists():
        pg.make_synthetic_study(folder, expressive=0.1, **PAPER | {"subjects": 2})
    rendered, rows = read_table(folder / "study.csv"), []
    for person, clip in np.ndindex(people, PAPER["segments"]):
        row = rendered[person % 2 * PAPER["segments"] + clip]
        if not (copy := folder / f"videos/copy-{person}-{clip}.mp4").exists():
            padding = (9).to_bytes(4) + b"free" + bytes([person])  # so that they are not duplicates
            copy.write_bytes((folder / row["path"]).read_bytes() + padding)
        rows.append(row | {"path": copy.relative_to(folder), "subject": person})
    return write_table(folder / f"{people}.csv", rows)


def paper_size():
    out = fresh("paper-size-out")
    figures = isolated("staged_run", str(paper_study()), str(out), "cpu")
    return figures | {"report_mb": round((out / "report.html").stat().st_size / 1e6, 2)}


def accuracy():
    study, out, options = (
        DATA / "acted-emotions/study.csv",
        fresh("acted"),
        {"tracks": WORK / "acted-tracks"},
    )
    figures = {}
    for protocol in ("dependent", "independent"):
        metrics = pg.evaluate(
            study, out, protocol=protocol, method="fused,amil,vmil,smil", **options
        ).metrics
        figures[protocol] = {
            name: {
                "accuracy": own["accuracy"],
                "interval": own["interval"],
                "f1": own["pooled"]["f1"],
            }
            for name, own in metrics["methods"].items()
        }
        again = {"protocol": protocol, "method": "amil", **options}
        seeds = [pg.evaluate(study, out, seed=n, **again) for n in range(5)]
        figures[protocol]["amil"]["seeds"] = [result.metrics["accuracy"] for result in seeds]
    experiments = {
        "clusters": pg.compare_clusters(study, out, clusters=(25, 100, 400, 500), **options),
        "segments": pg.learning_curve(
            study, out, method="amil", sizes=(6, 12, 18, 23), repeats=24, **options
        ),
        "subjects": pg.learning_curve(
            study, out, method="amil", over="subjects", repeats=6, **options
        ),
    }
    for name, result in experiments.items():
        figures[name] = result.points.drop(columns="f1").to_dict("records")
    return figures


if __name__ == "__main__":
    (WORK / "isolated.json").write_text(
        json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2])))
    )
