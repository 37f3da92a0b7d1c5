"""The steps that every command which learns affect begins with."""

from collections.abc import Iterable

from padma_gpu.affect_study.corpus import Corpus, build_corpus
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike
from padma_gpu.files.study import Row, read_study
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
    # Others' rows on the same files, or on what may be copies, are checked for shared faces too.
    sizes = {row.source.key: _size(row) for row in study.rows} if shard.count > 1 else {}
    ours = {sizes.get(row.source.key) for row in study.rows if row.subject in people} - {None}
    chosen = study.only(r for r in study.rows if r.subject in people or sizes[r.source.key] in ours)
    recordings = load_segments(run, chosen, run.extraction, shard=shard)
    segments = [each for part in recordings for each in part if each.row.subject in people]
    segments = run.note(with_landmarks(segments))
    return run.note(build_corpus(study, segments, run.extraction.appearance))


def _size(row: Row) -> object:
    """Equal for copies. Tracks of one length have one size, so for them it is the path."""
    path = row.source.path
    return path.stat().st_size if path.is_file() and not row.source.is_track else row.source.key[0]
