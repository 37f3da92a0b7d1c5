"""The steps that every command which learns affect begins with."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from padma_gpu.affect.methods import Learning
from padma_gpu.affect_study.borrowing import may_lend
from padma_gpu.affect_study.corpus import Corpus, build_corpus
from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike, parse_number
from padma_gpu.files.study import Row, Study, read_study
from padma_gpu.files.traces import like_missing
from padma_gpu.notices import Noted, listed
from padma_gpu.options import WHOLE, Shard
from padma_gpu.runs.origin import short_digest
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import load_segments, with_landmarks
from padma_gpu.study.timed import with_timed_labels


def load_corpus(
    run: Run,
    table: TableLike,
    outputs: Iterable[str],
    learning: Learning | None = None,
    rating: str | None = None,
    shard: Shard = WHOLE,
) -> Corpus:
    """Table → tracks → segments. `outputs` are the files to come, which no input may be.

    A shard has its own people, and those whom `learning` lets them borrow from.
    """
    study = run.note(read_study(table, run.extraction.face, rating=rating or ""))
    study = run.note(with_timed_labels(study))
    if not any(row.label for row in study.rows):
        lack = f"a value for {study.rating}" if rating else "an affect"
        raise InputError("\n".join([*run.warnings, f"{study.name}: no row has {lack}"]))
    run.warnings += _numbers_as_affects(study)
    study = run.note(_without_missing_codes(study))
    run.folder.prepare(outputs, study.files)
    people = {*shard.of(study.subjects), *(may_lend(study, learning) if learning else ())}
    # Others' rows on the same files, or on what may be copies, are checked for shared faces too.
    sizes = {row.source.key: _size(row) for row in study.rows} if shard.count > 1 else {}
    ours = {sizes.get(row.source.key) for row in study.rows if row.subject in people} - {None}
    chosen = study.only(r for r in study.rows if r.subject in people or sizes[r.source.key] in ours)
    recordings = load_segments(run, chosen, run.extraction, shard=shard)
    segments = [each for part in recordings for each in part if each.row.subject in people]
    segments = run.note(with_landmarks(segments))
    return run.note(build_corpus(study, segments, run.extraction.appearance))


def of_rating(command: str, rating: str | None) -> str:
    """The command, as the record has it. One rating's results never replace another's."""
    return f"{command} {short_digest(rating.strip().casefold())}" if rating else command


def _numbers_as_affects(study: Study) -> list[str]:
    """A warning, if a scale seems to have been given in place of affects."""
    affects = {affect for row in study.rows for affect in row.affects}
    with suppress(ValueError):
        if not study.rating and all(math.isfinite(parse_number("", each)) for each in affects):
            return [
                f"{study.name}: every affect is a number, and each is taken for a category of its "
                "own. To learn them as a scale, give --rating affect."
            ]
    return []


def _without_missing_codes(study: Study) -> Noted[Study]:
    """A rating such as -99 on a scale up to 7 is made blank. One would swamp all the others."""
    odd = like_missing(np.array([row.rating for row in study.rows], float))
    if not odd.any():
        return Noted(study)
    pairs = list(zip(study.rows, odd, strict=True))
    numbers = listed(list(dict.fromkeys(str(row.number) for row, missing in pairs if missing)))
    warning = (
        f"{study.name}, row {numbers}: that {study.rating} is far off the scale of the others, "
        "so it was taken to mean missing, and was neither learned from nor scored"
    )
    rows = [replace(row, rating=math.nan) if missing else row for row, missing in pairs]
    return Noted(replace(study, rows=rows), warnings=[warning])


def _size(row: Row) -> object:
    """Equal for copies. Tracks of one length have one size, so for them it is the path."""
    path = row.source.path
    return path.stat().st_size if path.is_file() and not row.source.is_track else row.source.key[0]
