"""The steps of an evaluation: segments → folds → predictions → scores → tables and report."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from padma_gpu.affect.methods import CLUSTER_SETTINGS, Learning
from padma_gpu.affect_study import tables
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.drift import drift_baseline, drift_warning
from padma_gpu.affect_study.fitting import Fitted
from padma_gpu.affect_study.gestures import key_gestures
from padma_gpu.affect_study.held_out import HeldOut, held_out, with_labels
from padma_gpu.affect_study.learner import Learner
from padma_gpu.affect_study.protocol import Protocol
from padma_gpu.affect_study.reporting import report_contents
from padma_gpu.affect_study.scores import score
from padma_gpu.affect_study.truth import read_truth
from padma_gpu.files.tables import Table, to_json
from padma_gpu.notices import listed
from padma_gpu.report import contents, page
from padma_gpu.runs.origin import Basis
from padma_gpu.runs.results import AsDataFrame
from padma_gpu.runs.run import Run

_TABLES = ("segments.csv", "moments.csv", "metrics.csv", "confusion.csv")
OUTPUTS = (page.NAME, contents.NAME, "metrics.json", *_TABLES)


@dataclass(frozen=True)
class Evaluation(Fitted):
    segments = AsDataFrame()
    moments = AsDataFrame()
    confusion = AsDataFrame()


def evaluate_corpus(
    run: Run, corpus: Corpus, protocol: Protocol, methods: list[Learning], photos: bool
) -> dict[str, Any]:
    """Write the `OUTPUTS`, and return what `metrics.json` holds. The first method leads."""
    corpus, lead = protocol.grouped(corpus), methods[0]
    folds, truth = run.note(protocol.split(corpus, lead.seed)), run.note(read_truth(corpus))
    predictions: dict[str, list[HeldOut]] = {}
    figures = {}
    for learning in methods:
        name, learner = learning.method, Learner(corpus.data, learning, run.machine, run.progress)
        results = learner.test(folds, run.folder, f"Evaluating {name}")
        predictions[name] = held_out(corpus, folds, results)
        baseline = drift_baseline(corpus, folds, predictions[name]) if protocol.personal else None
        figures[name] = score(corpus, predictions[name], truth, lead.seed)
        figures[name]["drift_baseline"] = baseline
        run.warnings += _doubts(name, figures[name], leads=learning is lead)
    leading, study = predictions[lead.method], corpus.study
    labelled = sum(bool(row.affects) for row in study.rows) + study.rejected
    unused = () if any(each.offers.clusters for each in methods) else CLUSTER_SETTINGS
    settings = {key: value for key, value in asdict(lead).items() if key not in unused}
    metrics = {
        "method": lead.method,
        "protocol": protocol.name,
        "folds": len(folds),
        **figures[lead.method],
        "skipped": labelled - len(with_labels(corpus, leading)),
        "methods": figures,
        "warnings": list(run.warnings),
        "settings": run.settings(landmarker=corpus.landmarker, **settings),
    }
    values = [row for name in figures for row in tables.tidy(figures[name], method=name)]
    run.write_table("segments.csv", tables.segments_table(corpus, predictions))
    run.write_table("moments.csv", tables.moments_table(corpus, leading))
    run.write_table("metrics.csv", Table(values))
    run.write_table("confusion.csv", tables.confusion_table(figures))
    run.write("metrics.json", to_json(metrics))

    run.progress("Writing the report", 0, 0)
    strips = run.note(key_gestures(corpus, leading, run.extraction if photos else None))
    notes, inputs = run.errors + run.warnings, run.tables["inputs"]
    shown = report_contents(corpus, leading, truth, strips, metrics, notes, inputs)
    filmed = [each.outcome for each in corpus.segments if photos and each.outcome.has_pixels]
    origin = run.origin().showing(Basis.of(each.source.path, each.content) for each in filmed)
    run.folder.write(contents.NAME, shown.to_bytes(), origin)
    report = page.evaluation_page(shown, run.folder.path, partial(run.folder.concerns, origin))
    run.written.insert(0, run.folder.write(page.NAME, report, origin))
    return metrics


def _doubts(method: str, figures: dict[str, Any], leads: bool) -> list[str]:
    personal, low = bool(figures["drift_baseline"]), figures["interval"][0]
    doubts = []
    if personal and not figures["drift_baseline"]["beaten"]:
        doubts.append(drift_warning(method, figures))
    if low <= (chance := figures["personal_chance" if personal else "chance"]):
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
