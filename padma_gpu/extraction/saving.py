"""Extracting one recording into a folder of tracks."""

from dataclasses import replace
from typing import Any

from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.fingerprint import ChangedError, Fingerprint
from padma_gpu.extraction.jobs import Job
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.store import Located, locate
from padma_gpu.files.descriptors import KINDS, has_descriptors, path_of
from padma_gpu.files.track import track_writer
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin


def extract_job(extractor: Extractor, job: Job, folder: OutputFolder, watch: Watch) -> Outcome:
    """A recording that changes while it is read gets one more try."""
    try:
        try:
            return _extract(extractor, job.fingerprint.renewed(), folder, watch)
        except ChangedError:
            watch.frames = 0
            return _extract(extractor, job.fingerprint.renewed(), folder, watch)
    except Exception as error:
        return Outcome.of_error(job.fingerprint.source, error)


def _extract(
    extractor: Extractor, fingerprint: Fingerprint, folder: OutputFolder, watch: Watch
) -> Outcome:
    found = locate(folder.path, fingerprint, extractor.options)
    if found.metadata and found.usable:  # another run has made it meanwhile
        return Outcome(fingerprint.source, found.path, found.metadata, reused=True)
    metadata: dict[str, Any] = {}
    with folder.draft(found.path.relative_to(folder.path).as_posix()) as draft:
        with track_writer(draft, metadata) as writer:
            options = _losing_nothing(found, extractor.options)
            for block in extractor.blocks(fingerprint, options, metadata, watch):
                writer.append(block)
        with folder.locked():  # another run may have taken the name for another recording
            track = locate(folder.path, fingerprint, extractor.options).path
            paths = [track, *(path_of(track, kind) for kind in KINDS)]
            names = [path.relative_to(folder.path).as_posix() for path in paths]
            drafts = [draft, *(path_of(draft, kind) for kind in KINDS)]
            folder.commit(names, drafts, Origin("extract", rows=[fingerprint.sha256]), shelve=True)
    return Outcome(fingerprint.source, track, metadata)


def _losing_nothing(old: Located, options: Extraction) -> Extraction:
    """A track that is made again keeps its descriptors: its video may be deleted tomorrow."""
    if old.metadata is None:
        return options
    if not options.sift and has_descriptors(old.path, "sift", old.metadata):
        return replace(options, sift=True, cell=old.metadata["cell"])
    if has_descriptors(old.path, "appearance", old.metadata):
        return replace(options, appearance=True)
    return options
