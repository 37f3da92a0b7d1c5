"""The few lines that each command ends with."""

from collections import Counter
from pathlib import Path
from typing import Any

_MOST = 12
_EACH = {"episodes.csv": "a .frames.csv and an .eaf", "presence.csv": "a .units.csv"}


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def inputs(result: Any) -> str:
    rows = result.tables["inputs"].rows
    frames, faces = (sum(row[key] or 0 for row in rows) for key in ("frames", "faces"))
    if "people" in result.tables:
        people = result.tables["people"].rows
        files = _count(len({row["path"] for row in rows}), "recording")
        return f"{files}: {len(people):,} people, who are listed in people.csv; {faces:,} faces"
    kinds = Counter(row["status"] for row in rows if row["status"] != "ok")
    kinds["reused"] = sum(row["reused"] for row in rows)
    notes = ", ".join(f"{count} {kind}" for kind, count in kinds.items() if count)
    line = (
        f"{_count(len(rows), 'recording')}{f' ({notes})' if notes else ''}: "
        f"{_count(frames, 'frame')}, {frames - faces:,} with no face"
    )
    flawed = sum(row["flawed"] or 0 for row in rows)
    return f"{line}, {flawed:,} flawed" if flawed else line


def files(result: Any) -> str:
    names = [path.name for path in result.written if path.suffix != ".padma"]
    if models := len(result.written) - len(names):
        names.append(result.written[-1].name if models == 1 else _count(models, "model"))
    each = _EACH | ({"segments.csv": "a .frames.csv"} if names == ["segments.csv"] else {})
    names += [f"{each[name]} for each input" for name in names if name in each]
    return f"Wrote {', '.join(names)} in {result.written[0].parent}"


def _ratings(metrics: dict[str, Any]) -> str:
    def figure(name: str) -> str:
        if metrics[name] is None:
            return "none"
        return "{:.2f} ({:.2f} to {:.2f})".format(metrics[name], *metrics["intervals"][name])

    lost = f"; {metrics['unpredicted']} with no prediction" if metrics["unpredicted"] else ""
    return (
        f"{metrics['rating']}, user-{metrics['protocol']}: mean error {figure('mae')} on "
        f"{_count(metrics['n'], 'segment')}; chance {metrics['chance_baseline']['mae']:.2f}{lost}\n"
        f"  correlation within people {figure('pearson_within')}, between people "
        f"{figure('pearson_between')}, overall {figure('pearson')}; CCC {figure('ccc')}"
    )


def evaluation(result: Any) -> str:
    metrics = result.metrics
    figures = _ratings(metrics) if metrics["rating"] else _accuracies(result)
    return "\n".join([figures, *_manner(metrics)])


def _manner(metrics: dict[str, Any]) -> list[str]:
    """What a methods section must say of how the figures came about."""
    lines, held_out = [], metrics["held_out"]
    if held_out["most"] > 1:
        lines.append(f"{held_out['groups']:,} groups were held out in {metrics['folds']:,} folds.")
    if metrics["borrowers"]:
        lines.append("Each person's model also borrowed from the other people's segments.")
    return lines


def _accuracies(result: Any) -> str:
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
        line += f", conditions baseline {figures['conditions_baseline']['accuracy']:.1%}"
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


def _said(row: dict[str, Any], briefly: bool) -> str:
    said = "no prediction" if row["predicted"] is None else str(row["predicted"])
    if row.get("predicted_low") is not None:
        values = (row[name] for name in ("predicted", "predicted_low", "predicted_high"))
        said = "rated" if briefly else "{:.3g}, from {:.3g} to {:.3g}".format(*values)
    return f"{said} ({row['reason']})" if row["reason"] else said


def prediction(result: Any) -> str:
    rows = result.tables["segments"].rows
    labels = [_said(row, briefly=len(rows) > _MOST) for row in rows]
    if len(rows) <= _MOST:
        names = [f"person {r['person']}" if r.get("person") else r["subject"] for r in rows]
        return table([[r["path"], *cells] for r, *cells in zip(rows, names, labels, strict=True)])
    return ", ".join(f"{count} {label}" for label, count in Counter(labels).most_common())


def training(result: Any) -> str:
    marks = Counter(r["trained_on"] for r in result.tables["segments"].rows if r["model"])
    if marks[True]:
        return (
            f"The model was trained on {marks[True]:,} of these {marks.total():,} segments (see "
            "trained_on), which makes them look easy; run and evaluate give held-out labels."
        )
    return "The model does not say which segments it was trained on." if marks[None] else ""


def experiment(result: Any) -> str:
    points = result.tables["points"]
    shown = [p | {"accuracy": f"{p['accuracy']:.1%}", "f1": f"{p['f1']:.2f}"} for p in points.rows]
    return table([points.columns, *([*map(str, point.values())] for point in shown)])


def suggestions(result: Any) -> str:
    rows = [
        [
            row["subject"],
            Path(row["path"]).name,
            f"{row['start']:.1f} to {row['end']:.1f} s",
            "unlike any" if row["guess"] is None else f"{row['guess']} or {row['second']}?",
        ]
        for row in result.tables["rows"].rows[:_MOST]
    ]
    return table(rows)


def units(result: Any) -> str:
    titles = {"base_rate": "base rate", "auc": "AUC", "f1": "F1", "mcc": "MCC"}
    titles |= {"coder_mcc": "coders' MCC"}
    titles = {key: title for key, title in titles.items() if key in result.tables["rows"].columns}
    rows = [
        [row["unit"], *("–" if row[key] is None else f"{row[key]:.3f}" for key in titles)]
        for row in result.tables["rows"].rows
    ]
    return table([["unit", *titles.values()], *rows])


def conclusions(result: Any) -> str:
    return "\n".join(result.metrics["conclusions"].values())
