"""The checks of one method's figures. Its warnings and its report's conclusion both come from them.

The figures of release 0.2.0 have no conditions baseline.
"""

from typing import Any, NamedTuple

Figures = dict[str, Any]
_UNLIKELY = 0.01
_USEFUL = 0.9  # of chance's error, below which a baseline has found something


class Findings(NamedTuple):
    """Each is true, or not empty, where a check has failed."""

    at_chance: bool
    """It is not clearly above chance."""
    drift: bool
    conditions: bool
    """That baseline may explain the result."""
    weak: list[str]
    """The people for whom it does no better than chance."""
    between_people: bool = False
    """A rating's correlation comes from people's different means alone."""

    @property
    def doubtful(self) -> bool:
        """Whether the result as a whole is in doubt."""
        return self.at_chance or self.drift or self.conditions or self.between_people


def findings_of(figures: Figures) -> Findings:
    return _of_ratings(figures) if "mae" in figures else _of_affects(figures)


def chance_of(figures: Figures) -> float:
    """The accuracy to beat. Personal models, which have a drift baseline, know their person."""
    return figures["personal_chance" if figures["drift_baseline"] else "chance"]


def _of_affects(figures: Figures) -> Findings:
    drift, people = figures["drift_baseline"], figures["per_subject"]
    return Findings(
        at_chance=figures["interval"][0] <= chance_of(figures),
        drift=bool(drift) and not drift["beaten"],
        conditions=_conditions_explain(figures),
        weak=[name for name, own in people.items() if own["accuracy"] <= own["chance"] < 1],
    )


def _conditions_explain(figures: Figures) -> bool:
    """Whether the method succeeds, and so does that baseline, and about as well."""
    if not conditions_tell(figures):
        return False
    return figures["accuracy"] > chance_of(figures) and not figures["conditions_baseline"]["beaten"]


def conditions_tell(figures: Figures) -> bool:
    """Whether the conditions baseline is clearly better than chance, beaten or not."""
    from scipy.special import bdtrc

    if not (baseline := figures.get("conditions_baseline")):
        return False
    if "mae" in baseline:
        return _useful(baseline, figures)
    right = round(baseline["accuracy"] * figures["n"])
    return bool(bdtrc(right - 1, figures["n"], chance_of(figures)) < _UNLIKELY)


def _of_ratings(figures: Figures) -> Findings:
    def explains(baseline: Figures | None) -> bool:
        return baseline is not None and not baseline["beaten"] and _useful(baseline, figures)

    overall, within = (figures["intervals"][name] for name in ("pearson", "pearson_within"))
    personal, people = figures["drift_baseline"] is not None, figures["per_subject"]
    return Findings(
        at_chance=not figures["chance_baseline"]["beaten"],
        drift=explains(figures["drift_baseline"]),
        conditions=explains(figures["conditions_baseline"]),
        weak=[name for name, own in people.items() if own["mae"] >= own["chance_mae"]],
        between_people=personal and above_zero(overall) and not above_zero(within),
    )


def _useful(baseline: Figures, figures: Figures) -> bool:
    return baseline["mae"] < _USEFUL * figures["chance_baseline"]["mae"]


def above_zero(interval: list[float] | None) -> bool:
    return interval is not None and interval[0] > 0


def intervals_too_narrow(figures: Figures) -> bool:
    """Whether a rating's 95% intervals held clearly less often than that."""
    from scipy.special import bdtr

    return bool(bdtr(round(figures["coverage"] * figures["n"]), figures["n"], 0.95) < _UNLIKELY)
