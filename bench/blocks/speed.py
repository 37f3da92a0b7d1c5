"""The headline, and the speed of all that follows extraction."""

from blocks.cells import rate, ratio, seconds, table


def headline(r):
    long, clips, large, *_ = r["throughput"].values()
    means, scores = r["kmeans"]["817,000 real-like frames"], r["accuracy"]["dependent"]
    solver = 12 * r["svms"]["peer_seconds_for_19"] / r["svms"]["seconds"]
    return (
        f"On {r['machine']['cores']} cores of an {r['machine']['cpu']}; "
        "[Performance](docs/performance.md) has the method and the misses.\n\n"
        f"- Landmarks and measures at 640×480: **{rate(long, 'padma')} frames a second, "
        f"{ratio(long, 'mediapipe')} MediaPipe's face mesh** on the same cores "
        f"({ratio(clips, 'mediapipe')} on short clips, and {ratio(large, 'mediapipe')} at 1080p), "
        f"and {ratio(long, 'landmarker')} Google's Face Landmarker. The landmarks lie "
        f"{r['landmarks']['error']:.2%} of the distance between the eyes from the mesh's own.\n"
        f"- K-means on 817,000 frames: {ratio(means, 'faiss')} faiss and "
        f"{ratio(means, 'scikit-learn')} scikit-learn.\n"
        f"- Action units: SIFT at {ratio(r['sift'], 'VLFeat')} VLFeat, and SVMs at about "
        f"{solver:.0f}× LIBLINEAR.\n"
        f"- Accuracy on six acted emotions: **{scores['fused']['accuracy']:.1%}**, where the "
        f"paper's method gets {scores['amil']['accuracy']:.1%} and chance is 16.7%."
    )


def describe(r):
    rows = [
        [
            *(name, seconds(run), run["peak_mb"], f"{run['report_mb']} MB"),
            f"{run['found']:,} / {run['planted']:,}",
        ]
        for name, run in r["describe"].items()
    ]
    return table(
        ["800,000 synthetic frames", "Time", "MB", "Report", "Events found / planted"], rows
    )


def kmeans(r):
    peers = ("faiss", "scikit-learn")
    rows = [
        [
            *(name, case["iterations"], seconds(case["padma"])),
            *(f"{seconds(case[peer])}, **{ratio(case, peer)}**" for peer in peers),
            ", ".join(
                f"{case['padma']['inertia'] / case[peer]['inertia'] - 1:+.3%}" for peer in peers
            ),
        ]
        for name, case in r["kmeans"].items()
    ]
    return table(["Input", "Iterations", "padma", *peers, "Our inertia over theirs"], rows)


def scaling(r):
    rows = [
        [
            *(f"{int(frames):,}", f"{run['fit']:.2f} s"),
            f"{(run['merge_and_mine'] + run['score']) / run['fit']:.1%}",
            *(run["labels"], run["peak_mb"]),
        ]
        for frames, run in r["scaling"].items()
    ]
    return table(
        ["Frames", "Fit", "Merging, mining and scoring, over the fit", "Labels left of 500", "MB"],
        rows,
    )


def paper_size(r):
    own = r["paper_size"]
    rows = [[stage, f"{spent:.0f} s"] for stage, spent in own["stages"].items() if spent >= 1]
    return table(["Stage", "Time"], [*rows, ["In all", f"{own['seconds']:.0f} s"]]) + (
        f"\n\nThe peak is {own['peak_mb']:,} MB. Segments are {own['accuracy']:.1%} right, where "
        f"chance is {own['chance']:.1%}. Of the frames that show an affect, "
        f"{own['frame_accuracy_on_reported_affects']:.1%} are right; with rest as one more class, "
        f"balanced accuracy is {own['balanced_accuracy_with_rest']:.1%}. The report is "
        f"{own['report_mb']} MB."
    )


def many_segments(r):
    own = r["many_segments"]
    return (
        f"`run` on one person's {own['groups']:,} segments of three seconds takes "
        f"{own['seconds']:.0f} s from their tracks, in {own['folds']} folds. The aim is 60."
    )


def run_times(r):
    rows = [
        [
            name,
            *map(seconds, own.values()),
            f"{own['fused']['seconds'] / own['amil']['seconds']:.2f}",
        ]
        for name, own in r["run_times"].items()
    ]
    return table(["From the videos", "Fused", "AMIL", "Ratio"], rows)


def units(r):
    sift, svms, grid = r["sift"], r["svms"], r["grid"]
    peer, (low, high) = 12 * svms["peer_seconds_for_19"], svms["objective_over_peers"]
    people, frames = grid["recovered"]
    rows = [
        [
            f"SIFT of {sift['faces']} faces, one core",
            f"{1000 * sift['padma']['seconds']:.0f} ms",
            f"{1000 * sift['VLFeat']['seconds']:.0f} ms, **{ratio(sift, 'VLFeat')}**",
            "The least cosine is {landmarks:.6f}, and {border:.6f} by the border".format(
                **sift["least_cosine"]
            ),
        ],
        [
            "228 SVMs",
            f"{svms['seconds']} s",
            f"{svms['peer_seconds_for_19']} s for 19, so about {peer:,.0f} s, "
            f"**{peer / svms['seconds']:.0f}×**",
            f"Our objective is at most {high:.4%} above its, and up to {-low:.0%} below, since it "
            f"converged on {svms['peer_converged']} only. By the duality gap, all 228 are within "
            f"{r['optimality']['gap']:.4%} of the optimum.",
        ],
        [
            "`au scaling`, the paper's grid on synthetic shapes: 36,480 SVMs",
            f"{grid['seconds']:.0f} s, {grid['peak_mb']:,} MB",
            "",
            f"Of 12 units, the planted verdict on people is found in {people}, and on frames in "
            f"{frames}. Of the other verdicts, {grid['undecided']} are `cannot tell`, and "
            f"{24 - people - frames - grid['undecided']} wrong.",
        ],
    ]
    return table(["Job", "padma", "Peer", "Quality"], rows)


def _sweep(cases):
    def cell(run):
        over = run["seconds"] / run["floor_seconds"]
        return f"{run['seconds']:.3g} s, {over:.1f}; {run['peak_mb']:,} MB"

    rows = [[title, cell(own["1"]), cell(own["10"]), own["floor"]] for title, own in cases.items()]
    return table(["Usual input", "Usual", "Ten times", "Floor or peer"], rows)


def commands(r):
    return _sweep(r["commands"])


def calls(r):
    return _sweep(r["calls"])
