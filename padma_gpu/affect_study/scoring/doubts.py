"""What a user must be told before they believe an accuracy."""

from typing import Any

from padma_gpu.notices import listed
from padma_gpu.report.findings import chance_of, findings_of

Figures = dict[str, Any]


def doubts_of(method: str, figures: Figures, leads: bool) -> list[str]:
    found, doubts = findings_of(figures), []
    if found.drift:
        doubts.append(_of_drift(method, figures))
    if found.conditions:
        doubts.append(
            f"{method} ({figures['accuracy']:.1%}) does not clearly beat the conditions baseline "
            f"({figures['conditions_baseline']['accuracy']:.1%}). That baseline never sees the "
            "face, but only the light, colour, framing, size and rate of each recording, so those "
            "may explain the result."
        )
    if found.at_chance:
        whose = "each person's" if figures["drift_baseline"] else "the"
        doubts.append(
            f"{method} is not clearly above chance: always guessing {whose} commonest affect "
            f"scores {chance_of(figures):.1%}"
        )
    if leads and found.weak and figures["interval"][0] > figures["personal_chance"]:
        doubts.append(f"{method} does no better than chance for subject {listed(found.weak)}")
    return doubts


def _of_drift(method: str, figures: Figures) -> str:
    baseline = figures["drift_baseline"]
    if figures["accuracy"] <= figures["chance"]:  # there is no success to explain
        return f"{method} does not beat the drift baseline ({baseline['accuracy']:.1%})"
    margin = " by more than luck would" if figures["accuracy"] > baseline["accuracy"] else ""
    proviso = (
        "If the table is in the order of recording, the" if baseline["order"] == "table" else "The"
    )
    return (
        f"{method} ({figures['accuracy']:.1%}) does not beat the drift baseline "
        f"({baseline['accuracy']:.1%}){margin}. That baseline copies the label of the nearest "
        f"training segment. {proviso} result may reflect posture or light, and not affect."
    )
