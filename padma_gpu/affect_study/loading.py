"""The steps that every command which learns affect begins with."""

import itertools
from collections.abc import Iterable

from padma_gpu.affect_study.corpus import Corpus, build_corpus
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike
from padma_gpu.files.study import read_study
from padma_gpu.options import WHOLE, Shard
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import load_segments, with_landmarks


def load_corpus(run: Run, table: TableLike, outputs: Iterable[str], shard: Shard = WHOLE) -> Corpus:
    """Table → tracks → segments. `outputs` are the files to come, which no input may be."""
    study = run.note(read_study(table, run.extraction.face))
    if not any(row.affects for row in study.rows):
        raise InputError(f"{study.name}: no row has an affect")
    run.folder.prepare(outputs, study.files)
    people = set(shard.of(study.subjects))
    chosen = study.only(row for row in study.rows if row.subject in people)
    recordings = load_segments(run, chosen, run.extraction, shard=shard)
    segments = run.note(with_landmarks(list(itertools.chain.from_iterable(recordings))))
    return run.note(build_corpus(study, segments, run.extraction.appearance))
