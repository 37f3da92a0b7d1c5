"""The speed of extraction, on a CPU and for a GPU."""

import json
from pathlib import Path

from blocks.cells import rate, seconds, table

_PEERS = {"mediapipe": "Refined mesh", "landmarker": "Face Landmarker"}


_STAGES = {
    "decoding": "Decoding, in FFmpeg",
    "networks": "The mesh and detectors, with their crops",
    "sift": "Appearance, with its crop",
    "measures": "Measures, flaws and signatures",
    "rules": "Tracking's rules, and other Python",
    "gathering": "Gathering",
    "writing": "Features, and writing",
}


def machine(r):
    own = r["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in own["versions"].items())
    return f"The machine: {own['cores']} virtual cores of an {own['cpu']}; {versions}."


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


def stages(r):
    own, inputs = r["stages"], {"long": "640×480", "clips": "Clips of 3 s", "large": "1920×1080"}

    def cell(name, stage):
        limit = own[name]["limits"].get(stage)
        return f"{own[name]['spent'][stage]:,.0f}" + (f" ({limit:.0f})" if limit else "")

    rows = [[title, *(cell(name, stage) for name in inputs)] for stage, title in _STAGES.items()]
    rows.append(["In all", *(f"{sum(own[name]['spent'].values()):,.0f}" for name in inputs)])
    floats, pairs = (own["rates"][kind] / 1e9 for kind in ("floats", "pairs"))
    return (
        f"In a second, one core of the {r['machine']['cpu']} does {floats:.0f} billion "
        f"multiply-adds of floats or {pairs:.0f} billion of 16-bit integers."
        f"\n\n{table(['Microseconds a frame (limit)', *inputs.values()], rows)}"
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


def descriptors(r):
    rows = [
        [name, seconds(run), f"{run['bytes_a_frame']:,}", run["peak_mb"]]
        for name, run in r["descriptors"].items()
    ]
    return table(["8,000 frames of 640×480", "Time", "Bytes a frame", "MB"], rows)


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


def crowds(r):
    one, four, short, long = r["crowds"].values()
    return (
        f"On 3,000 frames of 960×720, one person takes {seconds(one)} and four take "
        f"{seconds(four)}, which is **{four['seconds'] / one['seconds']:.1f} times** as long. A "
        f"call in which four people come and go peaks at {short['peak_mb']} MB for 6 minutes, "
        f"and {long['peak_mb']} MB for 60."
    )


def flaw_cost(r):
    cost = r["flaw_cost"]
    return (
        f"Flaws take {cost['evidence'] + cost['verdicts']:.0f} µs a frame on one core of an "
        f"{r['machine']['cpu']}, where the face network takes {cost['mesh']:.0f} µs."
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
    least, most = owner["range"]
    verdict = "meets" if owner["microseconds"] < 25 else "misses"
    return table(header, rows) + (
        f"\n\nThe owner takes **{owner['microseconds']:.0f} µs** a frame ({least:.0f}–{most:.0f}) "
        f"with 15 decoders, at {owner['frames_a_round']:.0f} frames to a round. That {verdict} its "
        "target, which is under 25."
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
    path = Path(__file__).parents[1] / "results/gpu.json"
    measured = json.loads(path.read_text()) if path.exists() else {}
    rows = [
        [text, f"`{json.dumps(measured[n])}`" if n in measured else "not measured"]
        for n, text in targets.items()
    ]
    return table(["Target on an H100 with 16 cores", "Result"], rows)
