"""Finding or making the track of each source."""

import os
from collections import defaultdict
from dataclasses import replace

from padma_gpu.errors import InputError
from padma_gpu.extraction.dispatch import extract_jobs
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.jobs import Job
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.stand_ins import StandIns
from padma_gpu.extraction.store import locate
from padma_gpu.files.faces import EVERYONE, RULES
from padma_gpu.files.misread import refuse_misread
from padma_gpu.files.sources import Source
from padma_gpu.files.study import Study
from padma_gpu.files.track import read_metadata
from padma_gpu.options import Extraction
from padma_gpu.runs.run import Run


class Finder:
    """A source that means everyone has an outcome for each person, and any other has one."""

    def __init__(self, run: Run, study: Study, options: Extraction) -> None:
        self._run, self._options = run, options
        self._given = {source.key[0] for source in study.sources if source.is_track}
        self.stand_ins = StandIns(run.tracks)
        self.subjects = defaultdict(set)
        for row in study.rows:
            self.subjects[row.source.key].add(row.subject)

    def find(self, source: Source) -> list[Outcome] | None:
        """None if its recording has to be read."""
        subjects = self.subjects[source.key]
        try:
            if source.face != EVERYONE or source.is_track:
                return [outcome] if (outcome := self._find(source, subjects)) else None
            if not (first := self._find(source.person(1), subjects)):
                return None
            numbers = range(2, first.metadata["people"] + 1)
            others = [self._find(source.person(number), subjects) for number in numbers]
            return [first, *filter(None, others)] if all(others) else None
        except (InputError, OSError) as error:
            return [Outcome.of_error(source, error)]

    def make(self, sources: list[Source]) -> dict[Source, list[Outcome]]:
        """People who are wanted by number or photograph share one reading of their recording."""
        readings = defaultdict(list)
        for source in sources:
            readings[source.key[0], source.fps, source.face in RULES and source.face].append(source)
        run, jobs, found = self._run, list[Job](), dict[Source, list[Outcome]]()
        for wanted in readings.values():
            try:
                jobs.append(Job(len(jobs), Fingerprint(wanted[0]), run.tracks.path, tuple(wanted)))
            except (InputError, OSError) as error:
                found |= {source: [Outcome.of_error(source, error)] for source in wanted}
        run.tracks.prepare()
        finished = extract_jobs(jobs, self._options, run.machine, run.progress, run.tell_kept)
        for job in jobs:
            made = {each.source.face: each for each in finished[job.number]}
            failure = finished[job.number][0]  # that of the reading, if there is no other
            for source in job.wanted:
                faces = [source]
                if source.face == EVERYONE and "1" in made:
                    faces = [
                        source.person(n + 1) for n in range(made["1"].metadata.get("people") or 1)
                    ]
                found[source] = [replace(made.get(s.face, failure), source=s) for s in faces]
        return found

    def _find(self, source: Source, subjects: set[str]) -> Outcome | None:
        outcome = None
        if source.is_track:
            outcome = Outcome(source, source.path, read_metadata(source.path), reused=True)
            face = outcome.metadata.get("settings", {}).get("face")
            if source.face not in (*RULES, EVERYONE, face):
                raise InputError(f"{source.path}: a track has one face; choose in its recording")
        elif not source.path.exists():
            outcome = self.stand_ins.find(source, subjects, self._options)
        if outcome and outcome.track:
            refuse_misread(outcome.track, outcome.metadata)
            return outcome
        track, metadata, usable = locate(self._run.tracks.path, Fingerprint(source), self._options)
        if metadata and usable:
            return Outcome(source, track, metadata, reused=True)
        if not metadata and os.path.realpath(track) in self._given:
            raise InputError(
                f"{source.path}: its track would replace {track}, which is an input and is of "
                "another recording; move that one, or name another folder with --tracks"
            )
        return None
