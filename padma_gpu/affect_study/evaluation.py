"""The steps of an evaluation: segments → folds → predictions → scores → tables and report."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from padma_gpu.affect.methods import CLUSTER_SETTINGS, Learning
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.fitting import Fitted
from padma_gpu.affect_study.learner import Learner
from padma_gpu.affect_study.protocol import Protocol, held_out_as
from padma_gpu.affect_study.reporting.parts import affect_parts, rating_parts, report_contents
from padma_gpu.affect_study.reporting.write_up import write_up
from padma_gpu.affect_study.scoring import ratings, tables
from padma_gpu.affect_study.scoring.baselines import Baselines
from padma_gpu.affect_study.scoring.conditions import confound_warning
from padma_gpu.affect_study.scoring.doubts import doubts_of, doubts_of_ratings
from padma_gpu.affect_study.scoring.held_out import HeldOut, held_out, with_labels
from padma_gpu.affect_study.scoring.scores import score
from padma_gpu.affect_study.scoring.truth import read_truth
from padma_gpu.files.study import Study
from padma_gpu.files.tables import Table, to_json
from padma_gpu.report import contents, page
from padma_gpu.runs.origin import Basis, Origin
from padma_gpu.runs.results import AsDataFrame
from padma_gpu.runs.run import Run
from padma_gpu.study.leaks.grouping import unsplit_warning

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
    steps = _Steps(run, corpus.study, protocol.grouped(corpus.confirmed()), protocol, methods)
    return steps.of_ratings() if corpus.study.rating else steps.of_affects(photos)


class _Steps:
    def __init__(
        self, run: Run, study: Study, corpus: Corpus, protocol: Protocol, methods: list[Learning]
    ) -> None:
        """The `study` also has the rows that the `corpus` has lost."""
        self.study = study
        self.run, self.corpus, self.protocol, self.methods = run, corpus, protocol, methods
        self.lead = methods[0]
        self.folds = run.note(protocol.split(corpus, self.lead.seed))
        self.baselines = Baselines(corpus, self.folds, protocol.personal)
        self.borrowers: dict[str, int] = {}

    def of_affects(self, photos: bool) -> dict[str, Any]:
        run, corpus, figures = self.run, self.corpus, {}
        truth, predictions = run.note(read_truth(corpus)), {}
        for learning in self.methods:
            name, own = learning.method, self._test(learning)
            scores = score(corpus, own, truth, self.lead.seed, learning.offers.probabilities)
            predictions[name], figures[name] = own, scores | self.baselines.figures(own)
            run.warnings += doubts_of(name, figures[name], leads=learning is self.lead)
        leading = predictions[self.lead.method]
        values = [row for name in figures for row in tables.tidy(figures[name], method=name)]
        run.write_table("segments.csv", tables.segments_table(corpus, predictions))
        run.write_table("moments.csv", tables.moments_table(corpus, leading))
        run.write_table("metrics.csv", Table(values))
        run.write_table("confusion.csv", tables.confusion_table(figures))
        metrics = self._write_metrics(figures, leading)

        run.progress("Writing the report", 0, 0)
        parts = run.note(affect_parts(corpus, leading, truth, run.extraction if photos else None))
        filmed = [each.outcome for each in corpus.segments if photos and each.outcome.has_pixels]
        origin = run.origin().showing(Basis.of(each.source.path, each.content) for each in filmed)
        self._write_report(metrics, parts, origin)
        return metrics

    def of_ratings(self) -> dict[str, Any]:
        """The files that only affects have are put away, so that none is taken for new."""
        run, corpus, name = self.run, self.corpus, self.lead.method
        predictions = self._test(self.lead)
        figures = ratings.score_ratings(
            corpus, predictions, self.baselines, self.protocol.personal, self.lead.seed
        )
        run.warnings += doubts_of_ratings(name, figures)
        run.write_table("segments.csv", tables.ratings_table(corpus, predictions))
        run.write_table("metrics.csv", Table(tables.tidy_ratings(figures, method=name)))
        for stale in ("moments.csv", "confusion.csv"):
            if (run.folder.path / stale).exists():
                run.folder.keep([stale], "is of affects, and not of this rating", shelve=False)
        metrics = self._write_metrics({name: figures}, predictions)
        self._write_report(metrics, rating_parts(corpus, predictions), run.origin())
        return metrics

    def _write_report(self, metrics: dict[str, Any], parts: dict[str, Any], origin: Origin) -> None:
        run, corpus, notes = self.run, self.corpus, self.run.errors + self.run.warnings
        shown = report_contents(self.study, corpus, metrics, notes, run.tables["inputs"])
        shown = replace(shown, **parts, write_up=write_up(corpus, metrics))
        run.folder.write(contents.NAME, shown.to_bytes(), origin)
        report = page.evaluation_page(shown, run.folder.path, partial(run.folder.concerns, origin))
        run.written.insert(0, run.folder.write(page.NAME, report, origin))

    def _test(self, learning: Learning) -> list[HeldOut]:
        run, name = self.run, learning.method
        learner = Learner(self.corpus, learning, run.machine, run.progress, self.protocol.personal)
        self.borrowers[name] = len(learner.lenders)
        results = learner.test(self.folds, run.folder, f"Evaluating {name}")
        return held_out(self.corpus, self.folds, results)

    def _write_metrics(self, figures: dict[str, Any], leading: list[HeldOut]) -> dict[str, Any]:
        run, corpus, study = self.run, self.corpus, self.corpus.study
        unsplit = corpus.takes.unsplit if self.protocol.personal else []
        if self.baselines.confounds:
            run.warnings.append(confound_warning(self.baselines.confounds))
        if unsplit:
            run.warnings.append(unsplit_warning(unsplit))
        figures = {name: own | {"borrowers": self.borrowers[name]} for name, own in figures.items()}
        labelled = sum(bool(row.label) for row in study.rows) + study.rejected
        unused = () if any(each.offers.clusters for each in self.methods) else CLUSTER_SETTINGS
        settings = {key: value for key, value in asdict(self.lead).items() if key not in unused}
        metrics = {
            "method": self.lead.method,
            "rating": study.rating or None,
            "protocol": self.protocol.name,
            "folds": len(self.folds),
            "held_out": held_out_as(corpus, self.folds),
            "single_takes": len(unsplit),
            **figures[self.lead.method],
            "skipped": labelled - len(with_labels(corpus, leading)),
            "methods": figures,
            "warnings": list(run.warnings),
            "settings": run.settings(landmarker=corpus.landmarker, **settings),
        }
        run.write("metrics.json", to_json(metrics))
        return metrics
