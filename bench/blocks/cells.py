"""Markdown tables, and the forms of their cells."""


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


def share(value):
    return "–" if value is None else f"{value:.1%}".replace(".0%", "%")
