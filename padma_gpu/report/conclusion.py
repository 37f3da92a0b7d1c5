"""What a report says first: whether its result can be trusted, for whom not, and what to do."""

from dataclasses import dataclass, field
from typing import Any

from padma_gpu.report import findings
from padma_gpu.report.names import Names
from padma_gpu.report.style import counted, in_a_list, number, percent

_NAMED = 8  # people, or affects
_POOR = 0.5  # the share of an affect's segments, below which it is mostly missed
_DRIFT = "the drift baseline, which copies the {} of the nearest training segment"
_CONDITIONS = (
    "the conditions baseline, which knows only each recording's light, colour, framing, size and "
    "rate"
)


@dataclass
class Conclusion:
    grade: str = "sound"
    """Or "partly", or "unsound"."""
    headline: str = ""
    reasons: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    """For whom, and for what, it does not hold."""
    steps: list[str] = field(default_factory=list)


def conclude(metrics: dict[str, Any], untested: dict[str, str], names: Names) -> Conclusion:
    """Of the leading method. `untested` are the people who have no result, with the cause."""
    return _Writer(metrics, untested, names).conclusion()


class _Writer:
    def __init__(self, metrics: dict[str, Any], untested: dict[str, str], names: Names) -> None:
        self.metrics, self.untested, self.names = metrics, list(untested), names
        found, self.said = findings.findings_of(metrics), Conclusion()
        self.found = found._replace(weak=[name for name in found.weak if name not in untested])
        self.rated, self.personal = bool(metrics.get("rating")), metrics["protocol"] == "dependent"
        self.label = "rating" if self.rated else "label"
        self.differed = metrics.get("conditions_baseline", {}).get("differed", [])
        self.single_takes = metrics.get("single_takes", 0)

    def conclusion(self) -> Conclusion:
        if self.found.at_chance:
            self._chance()
        else:
            self._drift()
        self._conditions()
        self._takes()
        self._between_people()
        self._people()
        self._grade()
        if self.said.grade != "unsound":
            self._passed()
        self._other_methods()
        return self.said

    def _grade(self) -> None:
        found, said = self.found, self.said
        said.grade = "unsound"
        if found.at_chance:
            said.headline = "Do not rely on this result: it is not clearly better than guessing."
        elif found.drift or found.conditions or self.differed or self.single_takes:
            said.headline = "Do not rely on this result yet: it may not come from the face."
        elif found.between_people:
            said.headline = "Do not rely on this result: it does not follow a person's changes."
        elif found.weak or self.untested:
            said.grade, said.headline = (
                "partly",
                "This result can be trusted, but not for everyone.",
            )
        else:
            said.grade, said.headline = "sound", "This result can be trusted."

    def _score(self, figures: dict[str, Any]) -> str:
        if self.rated:
            return f"is off by {number(figures['mae'], '.3g')}"
        return f"gets {percent(figures['accuracy'])} right"

    def _chance(self) -> None:
        metrics, whose = self.metrics, "each person's" if self.personal else "the"
        if self.rated:
            guess = f"mean rating {self._score(metrics['chance_baseline'])}"
            hopeful = metrics["mae"] < metrics["chance_baseline"]["mae"]
        else:
            guess = f"commonest affect gets {percent(findings.chance_of(metrics))} right"
            hopeful = metrics["accuracy"] > findings.chance_of(metrics)
        verdict = (
            "The model did better, but by no more than luck might in a study of this size."
            if hopeful
            else "The model did no better."
        )
        self.said.reasons.append(f"Always guessing {whose} {guess}. {verdict}")
        if not hopeful:
            self.said.steps.append(
                f"Check that each {self.label} belongs to its recording, and that the right face "
                "was followed: padma overlay shows it."
            )
        self.said.steps.append(
            "Record more segments of each person."
            if self.personal
            else "Record more people, or fit a model to each person with padma run."
        )

    def _drift(self) -> None:
        if not self.found.drift:
            return
        baseline = self.metrics["drift_baseline"]
        self.said.reasons.append(
            f"The model does not clearly beat {_DRIFT.format(self.label)}, and "
            f"{self._score(baseline)} without seeing the face. So slow changes of posture or "
            "light may explain the result."
        )
        self.said.steps.append(f"Record more segments, with the {self.label}s in a mixed order.")
        if baseline["order"] == "table":
            self.said.steps.append(
                "If the table is not in the order of recording, put it so and run again: that "
                "baseline takes it to be."
            )

    def _conditions(self) -> None:
        if self.found.conditions:
            self.said.reasons.append(
                f"The model does not clearly beat {_CONDITIONS}, and "
                f"{self._score(self.metrics['conditions_baseline'])} without seeing the face. So "
                "the way of filming may explain the result."
            )
        if self.differed:
            self.said.reasons.append(
                f"The recordings give the {self.label} away: {in_a_list(self.differed)} differed "
                "with it, and a model can learn that in place of the expression."
            )
        if self.found.conditions or self.differed:
            self.said.steps.append(
                f"Record every {self.label} with the same light, camera, distance and file format."
            )

    def _takes(self) -> None:
        if self.single_takes:
            self.said.reasons.append(
                f"In {counted(self.single_takes, 'case')}, all of a person's segments of a label "
                "are pieces of one take. A model can know them by that take's light and posture."
            )
            self.said.steps.append("Record each label at least twice, in separate takes.")

    def _between_people(self) -> None:
        if self.found.between_people:
            self.said.reasons.append(
                f"The overall correlation of {number(self.metrics['pearson'])} comes from people's "
                "different mean ratings, which their own models know. Within people it is not "
                "clearly above zero."
            )
            self.said.steps.append("Report the correlation within people, not the overall one.")

    def _some(self, names: list[str]) -> str:
        more = [f"{len(names) - _NAMED:,} more"] if names[_NAMED:] else []
        return in_a_list([*map(self.names.short, names[:_NAMED]), *more])

    def _subjects(self, names: list[str]) -> str:
        return f"subject{'s' if names[1:] else ''} {self._some(names)}"

    def _people(self) -> None:
        said = self.said
        if self.found.weak and not self.found.at_chance:
            who = self._subjects(self.found.weak)
            said.limits.append(f"For {who}, the model does no better than guessing.")
            said.steps.append(
                f"Do not use the predictions for {who}. Check their tracking and their "
                f"{self.label}s, and record more of them."
            )
        if self.untested:
            said.limits.append(f"There is no result for {self._subjects(self.untested)}.")
            said.steps.append(
                "Mend the cause that the table of people gives, and run again; or say in your "
                "paper who was left out."
            )

    def _passed(self) -> None:
        """What a sound result shows, and what it does not."""
        metrics, said = self.metrics, self.said
        order = "the order of recording or by " if self.personal else ""
        said.reasons.append(
            f"The model is clearly better than guessing, and that is not explained by {order}"
            "the light, framing and file format."
            if "conditions_baseline" in metrics
            else "The model is clearly better than guessing."
        )
        if findings.conditions_tell(metrics):
            said.reasons.append(
                "Those conditions do tell something: a guess from them alone "
                f"{self._score(metrics['conditions_baseline'])}. The model clearly beats that."
            )
        if self.rated:
            self._limits_of_ratings()
        else:
            self._limits_of_affects()
        if self.personal:
            said.limits.append("Each model is of one person. The figure does not hold for others.")
        else:
            said.limits.append("It may not hold for people unlike these, or filmed otherwise.")
        said.steps.append("Report the figure with its interval, and the methods paragraph below.")
        if self.personal and len(metrics["per_subject"]) > 1:
            said.steps.append(
                "To learn how it does on new people, evaluate again with --protocol independent."
            )

    def _limits_of_affects(self) -> None:
        people, affects = self.metrics["per_subject"], self.metrics["pooled"]["per_affect"]
        worst = min(people, key=lambda name: people[name]["accuracy"])
        low = people[worst]["accuracy"] < self.metrics["interval"][0]
        if low and worst not in (*self.found.weak, *self.untested):
            self.said.limits.append(
                f"People differ: for {self._subjects([worst])} it {self._score(people[worst])}."
            )
        poor = [name for name, own in affects.items() if own["support"] and own["recall"] < _POOR]
        if poor:
            self.said.limits.append(f"It misses most segments of {self._some(poor)}.")

    def _limits_of_ratings(self) -> None:
        if not findings.above_zero(self.metrics["intervals"]["pearson_within"]):
            self.said.limits.append("It is not shown to follow the changes within a person.")
        if findings.intervals_too_narrow(self.metrics):
            self.said.limits.append(
                "Single predictions are less sure than they claim: their 95% intervals held only "
                f"{percent(self.metrics['coverage'])} of the ratings."
            )

    def _other_methods(self) -> None:
        methods = self.metrics["methods"]
        failed = [name for name, own in methods.items() if findings.findings_of(own).doubtful]
        if not failed or self.said.grade == "unsound":
            return
        if self.said.grade == "sound":
            self.said.grade = "partly"
            self.said.headline = "The first method's result can be trusted, but not every method's."
        self.said.limits.insert(0, f"Do not rely on {in_a_list(failed)}: the notes below say why.")
