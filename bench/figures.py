"""Builds the docs' tables from bench/results:  python bench/figures.py"""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAPER = {"dependent": (72.0, 30.5, 53.5), "independent": (32.4, 16.4, 11.6)}  # Table 5, MSARV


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
    long, _, large, _ = r["throughput"].values()
    means, amil = r["kmeans"]["817,000 real-like frames"], r["accuracy"]["dependent"]["amil"]
    return (
        f"On {r['machine']['cores']} CPU cores; [Performance](docs/performance.md) has the method "
        "and the misses.\n\n"
        f"- Extraction at 640×480: **{rate(long, 'padma')} frames a second, "
        f"{ratio(long, 'mediapipe')} MediaPipe** on the same cores ({ratio(large, 'mediapipe')} at "
        f"1080p), with landmarks {r['landmarks']['error']:.2%} from its own.\n"
        f"- K-means on 817,000 frames: {ratio(means, 'faiss')} faiss and "
        f"{ratio(means, 'scikit-learn')} scikit-learn.\n"
        f"- Accuracy on six acted emotions: {amil['accuracy']:.1%}, where chance is 16.7%."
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


def throughput(r):
    header = [
        "Input",
        "Frames/s",
        "Lead",
        "padma",
        "MediaPipe",
        "Decoding alone",
        "MB: ours, its",
        "Apart",
    ]
    rows = [
        [
            *(
                f"{name} ({case['frames']:,} frames)",
                rate(case, "padma"),
                f"**{ratio(case, 'mediapipe')}**",
            ),
            *(
                seconds(case["padma"]),
                seconds(case["mediapipe"]),
                f"{case['decoding_seconds']:.1f} s",
            ),
            f"{case['padma']['peak_mb']}, {case['mediapipe']['peak_mb']}",
            f"{case['error']:.2%}" if case["error"] else "–",
        ]
        for name, case in r["throughput"].items()
    ]
    return table(header, rows)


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
        f"{own['frame_accuracy_on_reported_affects']:.1%} are right. Of all {own['frames']:,}, "
        f"{own['frame_accuracy']:.1%} are, because most are neutral and no segment has that label."
    )


def gpu(r):
    targets = {
        "tests": "Every GPU test passes",
        "files_to_tracks": "817,000 frames of 640×480 from files to tracks, at 10,000 a second",
        "one_model": "One model of 817,080 frames, with scores, in 2 s",
        "leave_one_out": "The 275 folds of the paper's size in 30 s",
        "fan": "FAN at 5 times face-alignment's batch call",
        "hardware_decoding": "Whether NVDEC decodes faster than the cores",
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
        for (method, run), theirs in zip(own[protocol].items(), printed, strict=True):
            seeds = f"{min(run['seeds']):.1%}–{max(run['seeds']):.1%}" if "seeds" in run else ""
            interval = "{:.0%}–{:.0%}".format(*run["interval"])
            rows.append(
                [
                    f"user-{protocol}",
                    method,
                    f"{run['accuracy']:.1%} ({interval})",
                    seeds,
                    f"{theirs}%",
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


def rebuilt(text):
    results = json.loads((ROOT / "bench/results/cpu.json").read_text())

    def section(match):
        try:
            body = globals()[match[1]](results)
        except KeyError:
            body = "Not measured."
        return f"<!-- figures: {match[1]} -->\n{body}\n<!-- end -->"

    return re.sub(r"<!-- figures: (\w+) -->.*?<!-- end -->", section, text, flags=re.DOTALL)


def pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def main():
    for page in pages():
        page.write_text(rebuilt(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
