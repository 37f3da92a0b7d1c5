"""What a user must be told before they believe an accuracy."""

from typing import Any

from scipy.special import bdtrc

from padma_gpu.notices import listed

Figures = dict[str, Any]


def doubts_of(method: str, figures: Figures, leads: bool) -> list[str]:
    personal, low = bool(figures["drift_baseline"]), figures["interval"][0]
    chance, doubts = figures["personal_chance" if personal else "chance"], []
    if personal and not figures["drift_baseline"]["beaten"]:
        doubts.append(_of_drift(method, figures))
    if _conditions_explain(figures, chance):
        doubts.append(
            f"{method} ({figures['accuracy']:.1%}) does not clearly beat the conditions baseline "
            f"({figures['conditions_baseline']['accuracy']:.1%}). That baseline never sees the "
            "face, but only the light, colour, framing, size and rate of each recording, so those "
            "may explain the result."
        )
    if low <= chance:
        whose = "each person's" if personal else "the"
        doubts.append(
            f"{method} is not clearly above chance: always guessing {whose} commonest affect "
            f"scores {chance:.1%}"
        )
    people = figures["per_subject"]
    weak = [name for name, person in people.items() if person["accuracy"] <= person["chance"] < 1]
    if leads and weak and low > figures["personal_chance"]:
        doubts.append(f"{method} does no better than chance for subject {listed(weak)}")
    return doubts


def _conditions_explain(figures: Figures, chance: float) -> bool:
    """Whether the method succeeds, and so does that baseline, and about as well."""
    baseline, count = figures["conditions_baseline"], figures["n"]
    luck = bdtrc(round(baseline["accuracy"] * count) - 1, count, chance)
    return figures["accuracy"] > chance and luck < 0.01 and not baseline["beaten"]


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
