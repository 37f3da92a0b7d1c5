"""The few lines that each command ends with."""

from collections import Counter
from pathlib import Path
from typing import Any

_MOST = 12


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def inputs(result: Any) -> str:
    frames, faces = (
        sum(o.metadata.get(key, 0) for o in result.inputs) for key in ("frames", "faces")
    )
    kinds = Counter(outcome.status for outcome in result.inputs if outcome.status != "ok")
    kinds["reused"] = sum(outcome.reused for outcome in result.inputs)
    notes = ", ".join(f"{count} {kind}" for kind, count in kinds.items() if count)
    return (
        f"{_count(len(result.inputs), 'recording')}{f' ({notes})' if notes else ''}: "
        f"{_count(frames, 'frame')}, {frames - faces:,} with no face"
    )


def files(result: Any) -> str:
    names = [path.name for path in result.written if path.suffix != ".padma"]
    if models := len(result.written) - len(names):
        names.append(result.written[-1].name if models == 1 else _count(models, "model"))
    names += ["a .frames.csv and an .eaf for each input"] * ("episodes.csv" in names)
    names += ["a .units.csv for each input"] * ("presence.csv" in names)
    return f"Wrote {', '.join(names)} in {result.written[0].parent}"


def evaluation(result: Any) -> str:
    lines = []
    for method, figures in result.metrics["methods"].items():
        low, high = figures["interval"]
        line = (
            f"{method}, user-{result.metrics['protocol']}: accuracy {figures['accuracy']:.1%} "
            f"({low:.0%} to {high:.0%}) on {_count(figures['n'], 'segment')}; "
            f"chance {figures['chance']:.1%}"
        )
        if figures["drift_baseline"]:
            if figures["personal_chance"] > figures["chance"] + 0.005:
                line += f" ({figures['personal_chance']:.1%} person by person)"
            line += f", drift baseline {figures['drift_baseline']['accuracy']:.1%}"
        if figures["unpredicted"]:
            line += f"; {figures['unpredicted']} with no prediction"
        lines.append(line)
        if frames := figures.get("frames"):
            known = frames["accuracy_on_reported_affects"]
            lines.append(
                f"  frames: accuracy {frames['accuracy']:.1%} on {_count(frames['n'], 'frame')}"
                + (
                    f"; {known:.1%} without those, such as neutral, that label no segment"
                    if known and known != frames["accuracy"]
                    else ""
                )
            )
    return "\n".join(lines)


def prediction(result: Any) -> str:
    labels = [
        f"no prediction ({row['reason']})" if row["reason"] else str(row["predicted"])
        for row in result.segments
    ]
    if len(labels) <= _MOST:
        rows = zip(result.segments, labels, strict=True)
        return table([[row["path"], row["subject"], label] for row, label in rows])
    return ", ".join(f"{count} {label}" for label, count in Counter(labels).most_common())


def experiment(result: Any) -> str:
    rows = [
        [*map(str, keys.values()), f"{figures['accuracy']:.1%}", f"{figures['pooled']['f1']:.2f}"]
        for keys, figures in result.points
    ]
    return table([[*result.points[0][0], "accuracy", "F1"], *rows])


def suggestions(result: Any) -> str:
    rows = [
        [
            row["subject"],
            Path(row["path"]).name,
            f"{row['start']:.1f} to {row['end']:.1f} s",
            "unlike any" if row["guess"] is None else f"{row['guess']} or {row['second']}?",
        ]
        for row in result.rows[:_MOST]
    ]
    return table(rows)


def units(result: Any) -> str:
    titles = {"base_rate": "base rate", "auc": "AUC", "f1": "F1", "mcc": "MCC"}
    titles = {
        k: v for k, v in (titles | {"coder_mcc": "coders' MCC"}).items() if k in result.rows[0]
    }
    rows = [
        [row["unit"], *("–" if row[key] is None else f"{row[key]:.3f}" for key in titles)]
        for row in result.rows
    ]
    return table([["unit", *titles.values()], *rows])


def conclusions(result: Any) -> str:
    return "\n".join(result.metrics["conclusions"].values())
