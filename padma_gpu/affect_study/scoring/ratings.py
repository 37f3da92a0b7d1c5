"""From held-out ratings to their figures, doubts and tables."""

from typing import Any

import numpy as np

from padma_gpu.affect import correlations
from padma_gpu.affect.folds import members
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring.baselines import Baselines
from padma_gpu.affect_study.scoring.held_out import HeldOut, with_labels
from padma_gpu.errors import InputError
from padma_gpu.files.tables import Table
from padma_gpu.notices import listed
from padma_gpu.report.findings import findings_of

Figures = dict[str, Any]


def score_ratings(
    corpus: Corpus, predictions: list[HeldOut], baselines: Baselines, personal: bool, seed: int
) -> Figures:
    """The intervals resample the groups that were held out."""
    labelled = with_labels(corpus, predictions)
    if not (scored := [each for each in labelled if np.isfinite(each.rating)]):
        raise InputError(f"{corpus.study.name}: no segment with a rating could be tested")
    assert corpus.data.ratings is not None
    places = np.array([each.place for each in scored])
    truth, subjects = corpus.data.ratings[places], corpus.subjects[places]
    predicted, low, high = np.array([(each.rating, *each.limits) for each in scored]).T
    errors, groups = abs(predicted - truth), corpus.data.groups[places]
    people = {subjects[n[0]]: n for n in members(np.argsort(places, kind="stable"), subjects)}
    figures = correlations.agreement(truth, predicted, subjects, groups, seed)
    if (figures["pearson_within"] or 0) < 0:
        # Holding out a high rating lowers the training mean, which a model with no skill returns.
        fair = correlations.agreement(
            truth, predicted - baselines.trained[places], subjects, groups, seed
        )
        figures["pearson_within"] = min(fair["pearson_within"] or 0, 0)
        figures["intervals"]["pearson_within"] = np.minimum(
            fair["intervals"]["pearson_within"] or (0, 0), (0, 1)
        ).tolist()
    if (figures["pearson_between"] or 0) < 0:
        figures["pearson_between"] = figures["intervals"]["pearson_between"] = None
    usual = np.full(len(corpus.rows), truth.mean())  # of all, and so harder to beat than a fold's
    for n in people.values() if personal else ():
        usual[places[n]] = truth[n].mean()
    blind = abs(usual[places] - truth)
    figures["per_subject"] = {
        name: {"pearson": correlations.pearson(truth[n], predicted[n]), "n": len(n)}
        | {"mae": float(errors[n].mean()), "chance_mae": float(blind[n].mean())}
        for name, n in people.items()
    }
    return figures | {
        "n": len(scored),
        "unpredicted": len(labelled) - len(scored),
        "coverage": float(((low <= truth) & (truth <= high)).mean()),
        "chance_baseline": baselines.beside(usual, scored),
        **baselines.figures(scored),
    }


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


def ratings_table(corpus: Corpus, predictions: list[HeldOut]) -> Table:
    cells = {
        corpus.rows[each.place]: rating_cells(each.rating, *each.limits)
        | {"fold": each.fold}
        | corpus.segments[each.place].shares()
        | {"reason": each.doubt or None}
        for each in predictions
    }
    blank = dict.fromkeys(next(iter(cells.values())))
    return Table([row.beside(cells.get(row, blank)) for row in corpus.study.rows])


def rating_cells(rating: float, low: float, high: float) -> dict[str, float | None]:
    """A prediction, and its 95% interval."""
    cells = {"predicted": rating, "predicted_low": low, "predicted_high": high}
    return {name: value if np.isfinite(value) else None for name, value in cells.items()}


def tidy_ratings(figures: Figures, **keys: Any) -> list[dict[str, Any]]:
    """As `tables.tidy`."""
    overall = dict(figures)
    for name, limits in figures["intervals"].items():
        overall |= dict(zip((f"{name}_low", f"{name}_high"), limits or (), strict=False))
    for name in ("chance_baseline", "drift_baseline", "conditions_baseline"):
        overall |= {f"{name}_{key}": value for key, value in (figures[name] or {}).items()}
    return [
        {
            **keys,
            "level": "segment",
            "subject": subject,
            "affect": "",
            "metric": name,
            "value": value,
        }
        for subject, values in {"": overall, **figures["per_subject"]}.items()
        for name, value in values.items()
        if isinstance(value, int | float)
    ]
