"""Extracting one recording into a folder of tracks."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.fingerprint import ChangedError, Fingerprint
from padma_gpu.extraction.jobs import Job
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.store import Located, candidates, locate, readable_metadata
from padma_gpu.files.descriptors import KINDS, has_descriptors, path_of
from padma_gpu.files.faces import EVERYONE
from padma_gpu.files.track import Track, track_writer
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin


def extract_job(
    extractor: Extractor, job: Job, folder: OutputFolder, watch: Watch
) -> list[Outcome]:
    """An outcome for each face, or one error. A recording that changes gets one more try."""
    try:
        try:
            return _extract(extractor, job.fingerprint.renewed(), job, folder, watch)
        except ChangedError:
            watch.frames = 0
            return _extract(extractor, job.fingerprint.renewed(), job, folder, watch)
    except Exception as error:
        return [Outcome.of_error(job.fingerprint.source, error)]


def _extract(
    extractor: Extractor, fingerprint: Fingerprint, job: Job, folder: OutputFolder, watch: Watch
) -> list[Outcome]:
    options, outcomes = extractor.options, []
    for source in job.wanted:
        first = source.person(1) if source.face == EVERYONE else source
        found = locate(folder.path, fingerprint.of(first), extractor.options)
        if found.metadata and found.usable and job.wanted == (first,):  # by another run, meanwhile
            return [Outcome(source, found.path, found.metadata, reused=True)]
        options = _losing_nothing(found, options)
    split = job.split if fingerprint is job.fingerprint else None  # helpers may have seen the old
    for choice, blocks in extractor.tracks(fingerprint, job.wanted, options, watch, folder, split):
        if choice.error:
            outcomes.append(Outcome(choice.source, error=choice.error))
        else:
            track = _save(fingerprint.of(choice.source), choice.metadata, blocks, folder, options)
            outcomes.append(Outcome(choice.source, track, choice.metadata))
    if any(source.face == EVERYONE for source in job.wanted):
        _shelve_absent(fingerprint, folder)
    return outcomes


def _shelve_absent(fingerprint: Fingerprint, folder: OutputFolder) -> None:
    """A recording that was replaced may have shown more people than it does now."""
    for number in itertools.count(1):
        track = candidates(folder.path, fingerprint.source.person(number))[0]
        if (metadata := readable_metadata(track)) is None:
            return
        old = metadata["source"]
        if old.get("place") == fingerprint.place and not fingerprint.matches(old):
            folder.keep(_names(track, folder), "is of a recording that was replaced", shelve=True)


def _names(track: Path, folder: OutputFolder) -> list[str]:
    """Of a track and its descriptors."""
    paths = [track, *(path_of(track, kind) for kind in KINDS)]
    return [path.relative_to(folder.path).as_posix() for path in paths]


def _save(
    fingerprint: Fingerprint,
    metadata: dict[str, Any],
    blocks: Iterator[Track],
    folder: OutputFolder,
    options: Extraction,
) -> Path:
    with folder.draft(f"{fingerprint.source.name}.parquet") as draft:
        with track_writer(draft, metadata) as writer:
            for block in blocks:
                writer.append(block)
        with folder.locked():  # another run may have taken the name for another recording
            track = locate(folder.path, fingerprint, options).path
            names = _names(track, folder)
            drafts = [draft, *(path_of(draft, kind) for kind in KINDS)]
            folder.commit(names, drafts, Origin("extract", rows=[fingerprint.sha256]), shelve=True)
    return track


def _losing_nothing(old: Located, options: Extraction) -> Extraction:
    """A track that is made again keeps its descriptors: its video may be deleted tomorrow."""
    if old.metadata is None:
        return options
    if not options.sift and has_descriptors(old.path, "sift", old.metadata):
        return replace(options, sift=True, cell=old.metadata["cell"])
    if has_descriptors(old.path, "appearance", old.metadata):
        return replace(options, appearance=True)
    return options
