"""Builds the docs' tables from bench/results:  python bench/figures.py"""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAPER = {"dependent": (72.0, 30.5, 53.5), "independent": (32.4, 16.4, 11.6)}  # Table 5, MSARV
_TRAINED_ON = {"acted clips": "acted", "portraits": "portraits"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def seconds(run):
    spread = (
        f" ({run['fastest']:.2f}–{run['slowest']:.2f})"
        if run.get("fastest") != run.get("slowest")
        else ""
    )
    return f"{run['seconds']:.2f} s{spread}"


def ratio(runs, peer):
    return f"{runs[peer]['seconds'] / runs['padma']['seconds']:.1f}×"


def rate(case, side):
    return f"{case['frames'] / case[side]['seconds']:,.0f}"


def headline(r):
    long, _, large, *_ = r["throughput"].values()
    means, scores = r["kmeans"]["817,000 real-like frames"], r["accuracy"]["dependent"]
    solver = 12 * r["svms"]["peer_seconds_for_19"] / r["svms"]["seconds"]
    return (
        f"On {r['machine']['cores']} CPU cores; [Performance](docs/performance.md) has the method "
        "and the misses.\n\n"
        f"- Landmarks and measures at 640×480: **{rate(long, 'padma')} frames a second, "
        f"{ratio(long, 'mediapipe')} MediaPipe** on the same cores ({ratio(large, 'mediapipe')} at "
        f"1080p), and {r['landmarks']['error']:.2%} from its own.\n"
        f"- K-means on 817,000 frames: {ratio(means, 'faiss')} faiss and "
        f"{ratio(means, 'scikit-learn')} scikit-learn.\n"
        f"- Action units: SIFT at {ratio(r['sift'], 'VLFeat')} VLFeat, and SVMs at about "
        f"{solver:.0f}× LIBLINEAR.\n"
        f"- Accuracy on six acted emotions: **{scores['fused']['accuracy']:.1%}**, where the "
        f"paper's method gets {scores['amil']['accuracy']:.1%} and chance is 16.7%."
    )


def machine(r):
    own = r["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in own["versions"].items())
    return f"The machine: {own['cores']} virtual cores of an {own['cpu']}; {versions}."


def landmarks(r):
    own = r["landmarks"]
    return (
        f"On {own['clips']} real clips ({own['frames']:,} frames), points 17–67 lie "
        f"{own['error']:.2%} of the outer eye-corner distance from MediaPipe's own. We find no "
        f"face in {own['missed'][0]} frames and it in {own['missed'][1]}, and our jitter (the mean "
        f"second difference) is {own['jitter']:.2f} times its. `python bench/run.py landmarks` "
        "measures this."
    )


_PEERS = {"mediapipe": "Refined mesh", "landmarker": "Face Landmarker"}


def _lead(case, ours, peer):
    if peer not in case.get("targets", _PEERS):
        return "–"
    if ours not in case or peer not in case:
        return "not measured"
    lead = case[peer]["seconds"] / case[ours]["seconds"]
    if "targets" not in case:
        return f"{lead:.1f}×"
    target = case["targets"][peer][ours == "avx2" or not case["wide"]]
    return f"**{lead:.2f}×**" if lead >= target else f"{lead:.2f}×, which misses {target}×"


def throughput(r):
    cases = r["throughput"]
    cpu = next(iter(cases.values())).get("cpu", r["machine"]["cpu"])
    header = ["Input", "Frames/s", *_PEERS.values(), *(f"{n}, AVX2" for n in _PEERS.values())]
    rows = [
        [name, rate(case, "padma")]
        + [_lead(case, ours, peer) for ours in ("padma", "avx2") for peer in _PEERS]
        for name, case in cases.items()
    ]
    return f"Our lead on {r['machine']['cores']} cores of an {cpu}:\n\n{table(header, rows)}"


def throughput_times(r):
    sides = {"padma": "padma", "avx2": "padma, AVX2", **_PEERS}
    header = ["Input", *sides.values(), "Decoding alone", "MB: ours, the mesh's", "Apart", "Jitter"]
    rows = [
        [
            f"{name} ({case['frames']:,} frames)",
            *(seconds(case[side]) if side in case else "–" for side in sides),
            f"{case['decoding_seconds']:.1f} s",
            f"{case['padma']['peak_mb']}, {case['mediapipe']['peak_mb']}",
            f"{case['error']:.2%}" if case["error"] else "–",
            f"{case['jitter']:.2f}" if case["jitter"] else "–",
        ]
        for name, case in r["throughput"].items()
    ]
    return table(header, rows)


_STAGES = {
    "decoding": "Decoding, in FFmpeg",
    "networks": "The mesh, and detectors",
    "crops": "Crops",
    "sift": "Appearance",
    "measures": "Measures, flaws and signatures",
    "rules": "Tracking's rules, and other Python",
    "gathering": "Gathering",
    "writing": "Features, and writing",
}


def stages(r):
    own, inputs = r["stages"], {"long": "640×480", "clips": "Clips of 3 s", "large": "1920×1080"}

    def cell(name, stage):
        limit = own[name]["limits"].get(stage)
        return f"{own[name]['spent'][stage]:,.0f}" + (f" ({limit:.0f})" if limit else "")

    rows = [[title, *(cell(name, stage) for name in inputs)] for stage, title in _STAGES.items()]
    rows.append(["In all", *(f"{sum(own[name]['spent'].values()):,.0f}" for name in inputs)])
    floats, pairs, read = (own["rates"][kind] / 1e9 for kind in ("floats", "pairs", "bytes"))
    return (
        f"In a second, one core of the {r['machine']['cpu']} does {floats:.0f} billion "
        f"multiply-adds of floats or {pairs:.0f} billion of 16-bit integers, and reads {read:.0f} "
        f"GB.\n\n{table(['Microseconds a frame (limit)', *inputs.values()], rows)}"
    )


def runtimes(r):
    own = r["runtimes"]
    return (
        f"The mesh's trunk takes {own['padma']} µs on one core in our runtime, and "
        f"{own['onnxruntime']} µs in ONNX Runtime {own['version']}. With ReLU for its PReLU, "
        f"which ONNX Runtime fuses better, it would take {own['with_relu']} µs there. "
        "`python bench/peer_onnx.py` measures this."
    )


def many_cores(r):
    rows = [
        [name, f"{own['2']:,}"]
        + [f"{own[n]:,} ({own[n] / own['2'] * 2 / int(n):.0%})" for n in ("16", "64")]
        for name, own in r["many_cores"].items()
    ]
    return table(["Simulated frames a second", "2 cores", "16 cores", "64 cores"], rows)


def start_up(r):
    return table(
        ["Small jobs", "Time"], [[name, seconds(run)] for name, run in r["start_up"].items()]
    )


def bulk(r):
    runs = {f"One video of {int(n):,} frames": run for n, run in r["memory"].items()}
    own = r["bulk"]
    runs |= {f"{int(n):,} half-second clips, 1% damaged": own[n] for n in ("200", "2000")}
    runs["The 2,000 again"] = own["again"]
    rows = [[name, seconds(run), run["peak_mb"]] for name, run in runs.items()]
    return (
        table(["Large jobs", "Time", "MB"], rows)
        + f"\n\n{own['right']:,} of the 2,000 got the right status."
    )


def back_ends(r):
    fan = r["fan"]
    rows = [
        [f"8,000 frames, `--decoder {n}` ({run['peak_mb']} MB)", seconds(run)]
        for n, run in r["decoders"].items()
    ]
    sides = {
        "padma": "ours, from the file",
        "face-alignment": "face-alignment's compiled batch call, given boxes",
    }
    rows += [
        [f"FAN on {fan['frames']} frames, random weights: {text}", seconds(fan[n])]
        for n, text in sides.items()
    ]
    rows += [
        [f"50,000 rows of OpenFace: {name}", seconds(run)] for name, run in r["other_tools"].items()
    ]
    return table(["Job", "Time"], rows)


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


def frame_rates(r):
    rows = [
        [
            *(f"`{event}`", runs["original"]["count"]),
            *("{count} ({clips_alike})".format(**runs[rate]) for rate in ("15", "30", "60")),
        ]
        for event, runs in r["frame_rates"].items()
    ]
    return table(["Event", "The original clips", "At 15", "At 30", "At 60"], rows) + (
        "\n\nIn brackets is the number of clips whose count is that of the original. The originals "
        "have about 30 frames a second, so at 60 each frame is shown twice."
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


def host_ceiling(r):
    owner, rows = r["host_ceiling"]["owner"], []
    for name, own in r["host_ceiling"]["cases"].items():
        writing, leader = own.get("writing", 0), own.get("leader", 0)
        slowest = max(owner["microseconds"], (own["decoders"] - writing) / 15, leader)
        alone = f"{leader:.0f}, and then {writing:.0f} to write" if writing else "–"
        ceiling = f"{round(1e6 / (slowest + writing), -2):,.0f}"
        rows.append([name, f"{own['decoders']:.0f}", alone, ceiling])
    header = ["640×480", "Decoders, µs", "Of which the leader, µs", "Ceiling on 16 cores, frames/s"]
    return table(header, rows) + (
        f"\n\nThe owner takes **{owner['microseconds']:.0f} µs** a frame with 15 decoders, at "
        f"{owner['frames_a_round']} frames to a round. Its target is under 25."
    )


def gpu(r):
    targets = {
        "tests": "Every GPU test passes",
        "many_files": "817,000 frames of 640×480 in 275 files, to tracks, at 20,000 a second",
        "one_file": "The same frames in one file",
        "launches": "The time of a launch, by its number of lanes",
        "whole_study": "817,000 frames from files to labels and report in 60 s",
        "full_hd": "Frames a second at 1920×1080",
        "one_model": "One model of 817,080 frames, with scores, in 2 s",
        "leave_one_out": "The 275 folds of the paper's size in 30 s",
        "fan": "FAN at 5 times face-alignment's batch call",
        "hardware_decoding": "Whether NVDEC decodes 1080p faster than the cores",
        "fused": "The fused method's 275 folds, with the CPU's answers",
        "scaling_study": "The paper's 36,480 SVMs on SIFT in 5 minutes",
    }
    path = ROOT / "bench/results/gpu.json"
    measured = json.loads(path.read_text()) if path.exists() else {}
    rows = [
        [text, f"`{json.dumps(measured[n])}`" if n in measured else "not measured"]
        for n, text in targets.items()
    ]
    return table(["Target on an H100 with 16 cores", "Result"], rows)


def accuracy(r):
    own, rows = r["accuracy"], []
    for protocol, printed in PAPER.items():
        for (method, run), theirs in zip(own[protocol].items(), (None, *printed), strict=True):
            seeds = f"{min(run['seeds']):.1%}–{max(run['seeds']):.1%}" if "seeds" in run else ""
            interval = "{:.0%}–{:.0%}".format(*run["interval"])
            rows.append(
                [
                    f"user-{protocol}",
                    method,
                    f"{run['accuracy']:.1%} ({interval})",
                    seeds,
                    f"{theirs}%" if theirs else "",
                ]
            )
    header = [
        "Protocol",
        "Method",
        "Ours, acted (95% interval)",
        "Over 5 seeds",
        "The paper, MSARV",
    ]
    experiments = {
        "Clusters": ("clusters", "{clustering} {k} ({labels:.0f} labels)"),
        "A person's training segments": ("segments", "{size}"),
        "Other people trained on": ("subjects", "{size}"),
    }
    lines = [
        [
            title,
            "; ".join(f"{label.format(**point)}: {point['accuracy']:.0%}" for point in own[name]),
        ]
        for title, (name, label) in experiments.items()
    ]
    return f"{table(header, rows)}\n\n{table(['AMIL on the acted clips', 'Accuracy'], lines)}"


def descriptors(r):
    rows = [
        [name, seconds(run), f"{run['bytes_a_frame']:,}", run["peak_mb"]]
        for name, run in r["descriptors"].items()
    ]
    return table(["8,000 frames of 640×480", "Time", "Bytes a frame", "MB"], rows)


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


def sparse(r):
    rows = [
        [name, *(f"{own['fused'][key]:.1%} / {own['amil'][key]:.1%}" for key in own["fused"])]
        for name, own in r["sparse"].items()
    ]
    (plain, changed), (before, after) = r["takes"].values()
    return (
        table(["Fused / AMIL", "Segments", "Frames, as labelled", "Frames, with rest"], rows)
        + "\n\nWhen only the test clips are made darker or brighter, tinted, shaded from one side, "
        f"turned, moved and resized, fused goes from {plain:.1%} to {changed:.1%} on the acted "
        f"emotions, and AMIL from {before:.1%} to {after:.1%}.\n\nOn synthetic video, intensity's "
        f"rank correlation with the planted strength is {r['intensity']['half']:.2f} where half "
        f"the frames show an affect, and {r['intensity']['a tenth']:.2f} where a tenth do. Most "
        "of that comes from telling rest from expression."
    )


def suggestions(r):
    own = r["suggestions"]
    rows = [
        [name, *(f"{value:.1%}" for value in own[name][::2])] for name in ("suggested", "random")
    ]
    return table(["Clips added", *range(0, len(own["random"]), 2)], rows) + (
        "\n\nThat is accuracy on the acted emotions, from one clip of each, with twelve more to "
        "choose from. Over the curve, suggesting differs from random choice by "
        f"{100 * own['gain']:+.1f} points, with a standard error of "
        f"{100 * own['standard_error']:.1f} over the six people "
        "(`python bench/run.py suggestions`)."
    )


def portraits(r):
    rows = [
        [
            name,
            *(f"{own[key]['AU12']:.2f}" for key in ("auc", "f1", "mcc")),
            f"{own['auc']['AU99']:.2f}",
        ]
        for name, own in r["portraits"].items()
    ]
    return table(["The portraits' smile", "AUC", "F1", "MCC", "AUC, codes shuffled"], rows)


def units(r):
    sift, svms, grid = r["sift"], r["svms"], r["grid"]
    peer, (low, high) = 12 * svms["peer_seconds_for_19"], svms["objective_over_peers"]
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
            "Of 12 units, the planted verdict on people is found in {}, and on frames in {}".format(
                *grid["recovered"]
            ),
        ],
    ]
    return table(["Job", "padma", "Peer", "Quality"], rows)


def expressions(r):
    header = ["Column", "r", "Mean error", "Teacher's sd", "r of left − right", "r, worsened"]
    keys = ["r", "error", "sd", "sides", "worsened", "teacher_with_itself"]
    rows = [
        [f"`{name}`", *(f"{scored[key]:.2f}" if key in scored else "" for key in keys)]
        for name, scored in r["expressions"]["measures"].items()
    ]
    return table([*header, "Teacher with itself"], rows)


def readout_validation(r):
    folds = r["readout_validation"]
    rows = [
        [f"`{name}`", *(f"{fold[name]:.2f}" for fold in folds.values())] for name in r["typical"]
    ]
    header = ["Column", "All the actors", "The portraits", "The gesture clips", "Two actors"]
    return table(header, rows)


def typical(r):
    header = ["Column", "Neutral portraits: median, 95%", "Smiling portraits: median, 95%"]
    rows = [
        [f"`{name}`", *("{:.2f}, {:.2f}".format(*pair) for pair in levels.values())]
        for name, levels in r["typical"].items()
    ]
    return table([*header, "Acted clips: median, 99%"], rows)


def gaze(r):
    found, names = r["gaze"], ("gaze_yaw", "gaze_pitch")

    def row(title, form, key):
        return [title, *(form.format(found[name][key]) for name in names)]

    def with_teacher(title, key):
        return [title, *(f"{found[key][name]:.2f}" for name in names)]

    degrees = "{0[0]:.1f}°, {0[1]:.1f}°"
    rows = [
        row("160 portraits that look into the camera: mean, sd", degrees, "portraits"),
        with_teacher(
            "r of the eyes' turn in the head with the teacher's: the three clips", "unseen"
        ),
        with_teacher("The same, on a fifth of the acted clips", "acted"),
        row(f"r with OpenFace, on {found['frames']} frames of one person", "{:.2f}", "r"),
        row("Mean there: ours, OpenFace's", degrees, "mean"),
        row("Sd there: ours, OpenFace's", degrees, "sd"),
    ]
    return (
        f"{table(['', 'Sideways', 'Up and down'], rows)}\n\nIn that clip, OpenFace's own two eyes "
        f"agree sideways at r = {found['their_two_eyes']:.2f}. The clip has one blink, and "
        f"`eye_closure` agrees with OpenFace's `AU45_r` at r = {found['blink']:.2f}."
    )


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


def _share(value):
    return "–" if value is None else f"{value:.1%}".replace(".0%", "%")


def flaw_limits(r):
    rows = [
        [title, *(f"{c['amount']}: **{c['error']:.2f}**, {c['left_out']:.0%}" for c in cases)]
        for title, cases in r["flaw_limits"]["cases"].items()
    ]
    header = [f"Amount: **error**, left out ({r['flaw_limits']['pictures']} stills)"]
    return table(header + [""] * (len(rows[0]) - 1), rows)


def flaw_freezes(r):
    rows = [[k, _share(v["frozen"]), _share(v["live"])] for k, v in r["flaw_freezes"].items()]
    return table(["Encoding", "Frozen frames flagged", "Live frames flagged"], rows)


def flaw_covers(r):
    found = r["flaw_covers"]

    def cell(tally):
        flaws = ", ".join(f"{count} {name}" for name, count in tally["flaws"].items())
        return f"{flaws or 'none'} of {tally['faces']:,}" if tally["faces"] else "–"

    real = [[f"`{k}`", cell(v["hand"]), cell(v["clear"])] for k, v in found["unseen"].items()]
    real += [[f"The {name}, in training", "–", cell(found[k])] for name, k in _TRAINED_ON.items()]
    lost = sum(case["lost"] for cases in found["synthetic"].values() for case in cases.values())
    covers = [
        [name.capitalize(), *(f"{_share(c['covered'])} of {c['frames']}" for c in cases.values())]
        for name, cases in found["synthetic"].items()
    ]
    return "\n\n".join(
        [
            table(["Recording", "Flaws with a real hand on the lips", "In other frames"], real),
            "Synthetic covers were drawn on the four recordings after `bird.mkv`. The face was "
            f"lost in {lost} frames. Of the others with over half their lips hidden, this share is "
            "called covered:",
            table(["Cover", "For a while", "Throughout"], covers),
        ]
    )


def covering_validation(r):
    sources, groups = (r["covering_validation"][key] for key in ("sources", "portraits"))

    def cell(case):
        return f"{_share(case['covered'])} of {case['pictures']:,}" if case else "–"

    kinds = [
        [kind.capitalize(), *(cell(source[kind]) for source in sources.values())]
        for kind in sources["portraits"]
    ]
    people = [
        [name.capitalize(), cell(cases["as recorded"]), cell(cases.get("varied"))]
        for name, cases in groups.items()
    ]
    header = ["False alarms on the portraits, left out", "As recorded", "Varied"]
    return f"{table(['Pictures', *sources], kinds)}\n\n{table(header, people)}"


def flaw_cost(r):
    cost = r["flaw_cost"]
    return (
        f"Flaws take {cost['evidence'] + cost['verdicts']:.0f} µs a frame on one core of an "
        f"{r['machine']['cpu']}, where the face network takes {cost['mesh']:.0f} µs."
    )


def identity(r):
    kinds, rows = ("right", "another", "split_in_doubt", "split", "picture"), []
    for name, own in r["identity"].items():
        counts = [own.get(kind, 0) for kind in kinds]
        shares = (
            f"{count / own['frames']:.1%}" for count in (*counts, own["frames"] - sum(counts))
        )
        rows.append([name.replace("_", ", ", 1).replace("_", " "), f"{own['frames']:,}", *shares])
    header = ["Calls", "Faces", "Right", "In another's track", "Split, with a warning"]
    posters = r["photographs"]
    return table([*header, "Split, without", "Taken for a picture", "Not found"], rows) + (
        f"\n\nBeside a filmed portrait for two seconds, the living person was followed in "
        f"{posters['followed']} of {posters['scenes']} scenes, and was the only one counted in "
        f"{posters['alone']}."
    )


def crowds(r):
    one, four, short, long = r["crowds"].values()
    return (
        f"On 3,000 frames of 960×720, one person takes {seconds(one)} and four take "
        f"{seconds(four)}, which is **{four['seconds'] / one['seconds']:.1f} times** as long. A "
        f"call in which four people come and go peaks at {short['peak_mb']} MB for 6 minutes, "
        f"and {long['peak_mb']} MB for 60."
    )


def rebuilt(text):
    results = json.loads((ROOT / "bench/results/cpu.json").read_text())

    def section(match):
        try:
            body = globals()[match[1]](results)
        except KeyError:
            body = "Not measured."
        return f"<!-- figures: {match[1]} -->\n{body}\n<!-- end -->"

    return re.sub(r"<!-- figures: (\w+) -->.*?<!-- end -->", section, text, flags=re.DOTALL)


def doubt(r):
    own = r["doubt"]
    rest = [
        [pair.capitalize(), *map(_share, shares.values())] for pair, shares in own["rest"].items()
    ]
    bands = [
        [each, *(_share(figures[key]) for key in ("accuracy", "probability", "error"))]
        for each, figures in own["calibration"].items()
    ]
    return "\n\n".join(
        [
            table(
                ["Clips of each affect", "Right", "Mean probability", "Mean gap, by band"], bands
            ),
            f"Given other people's clips, one person's model has a reason for "
            f"{_share(own['others']['with_reason'])} of them. It is wrong with a probability over "
            f"0.9 on {_share(own['others']['sure_and_wrong'])}.",
            table(
                ["Trained on", "Indicative frames: of neutral clips", "Of held-out trained ones"],
                rest,
            ),
            "`python bench/run.py doubt` measures these, and the episodes below.",
        ]
    )


def episodes(r):
    rows = [
        [name.capitalize(), "{1:.1f} ({0} to {2})".format(*own["episodes"])]
        + [_share(own[key]) for key in ("frames", "brief_smile", "brief")]
        for name, own in r["doubt"]["spliced"].items()
    ]
    header = [
        "Six clips in a row",
        "Episodes",
        "Frames right",
        "Half a second found: happiness",
        "Any affect",
    ]
    return table(header, rows)


def leaks(r):
    rows = [
        [
            name,
            _share(own["accuracy"]),
            _share(own["conditions"]),
            own["groups"],
            "; ".join(own["named"][:1]) or "–",
        ]
        for name, own in r["leaks"].items()
    ]
    header = ["The 144 acted clips", "Accuracy", "Conditions baseline", "Groups", "Condition named"]
    return table(header, rows) + "\n\n`python bench/run.py leaks` measures this, in eight folds."


def ratings(r):
    rows = [
        [
            f"User-{name}",
            *(f"{own[key]:.2f}" for key in ("pearson_within", "ccc", "mae", "chance")),
            _share(own["coverage"]),
        ]
        for name, own in r["ratings"].items()
    ]
    return table(
        ["Protocol", "`pearson_within`", "`ccc`", "`mae`", "By chance", "`coverage`"], rows
    ) + (
        "\n\nWe hold no real ratings. For this table each acted emotion was given a model-labelled "
        "valence from 1 to 7 (`python bench/run.py ratings`)."
    )


def borrowing(r):
    own, curve = r["borrowing"], r["borrowing"]["curve"]
    titles = {"personal": "Leave one clip out", "one_each": "One clip of each affect"}
    titles["stills"] = "One still of each clip, as a 160×120 JPEG"
    rows = [
        [title, _share(own[key]["borrowing"]), _share(own[key]["alone"])]
        for key, title in titles.items()
    ]
    steps = [[name.capitalize(), *map(_share, each.values())] for name, each in curve.items()]
    strangers = [[name, _share(value)] for name, value in own["strangers"].items()]
    strangers.append(["All 24, as stills", _share(own["stills"]["strangers"])])
    return "\n\n".join(
        [
            table(["Personal models", "Borrowing", "Alone"], rows),
            "With its two noise constants chosen on five people, from nine pairs, and tested on "
            f"the sixth, the first figure is {_share(own['nested']['accuracy'])}. The nine pairs "
            "give {} to {}.".format(*map(_share, own["nested"]["range"])),
            table(["A pooled model, given a stranger's", "Accuracy"], strangers),
            table(["A new person's labelled clips", *curve["alone"]], steps),
        ]
    )


def merging(r):
    rows = [
        [f"{own['merged']['frames']:,.0f}", f"{own['merged']['labels']:.0f}"]
        + [
            f"{_share(own['merged'][key])} / {_share(own['unmerged'][key])}"
            for key in ("seen", "unseen")
        ]
        for own in r["merging"].values()
    ]
    header = [
        "Frames",
        "Labels of 500",
        "Merged / not: the training clips, with new noise",
        "Held-out sentences",
    ]
    return table(header, rows) + (
        "\n\nThose are the acted clips' features in one model, slowed down and with synthetic "
        "tracking noise (`python bench/run.py merging`)."
    )


def many_segments(r):
    own = r["many_segments"]
    return (
        f"`run` on one person's {own['groups']:,} segments of three seconds takes "
        f"{own['seconds']:.0f} s from their tracks, in {own['folds']} folds. The aim is 60."
    )


def pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def main():
    for page in pages():
        page.write_text(rebuilt(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
