"""What a user must be told before they believe an accuracy or a correlation."""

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


def doubts_of_ratings(method: str, figures: Figures) -> list[str]:
    found, personal, doubts = findings_of(figures), figures["drift_baseline"] is not None, []
    ours, chance = f"{method} (mean error {figures['mae']:.3g})", figures["chance_baseline"]
    if found.at_chance:
        whose = "each person's" if personal else "the"
        doubts.append(
            f"{ours} is not clearly above chance: always guessing {whose} mean rating has an "
            f"error of {chance['mae']:.3g}"
        )
    if (figures["pearson"] or 0) < 0:
        doubts.append(
            f"{method}'s negative overall correlation means no skill, and not a reversed one: "
            "holding out a high rating lowers the mean that its model learns"
        )
    sees = {
        "drift": "copies the rating of the nearest training segment, and never sees the face",
        "conditions": "knows only the light, colour, framing, size and rate of each recording",
    }
    for name, words in sees.items():
        baseline = figures[f"{name}_baseline"]
        if getattr(found, name):
            doubts.append(
                f"{ours} does not clearly beat the {name} baseline ({baseline['mae']:.3g}). That "
                f"baseline {words}, so the result may not come from the face."
            )
    if found.between_people:
        doubts.append(
            f"{method}'s correlation of {figures['pearson']:.2f} comes from people's different "
            "mean ratings, which their own models know. It does not clearly follow a person's "
            "changes: report pearson_within."
        )
    if found.weak and not found.at_chance:
        doubts.append(f"{method} does no better than chance for subject {listed(found.weak)}")
    return doubts
