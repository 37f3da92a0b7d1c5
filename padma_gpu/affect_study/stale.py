"""Taking out of use the models that a study no longer supports."""

from contextlib import suppress

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.errors import InputError
from padma_gpu.files.model import load_model
from padma_gpu.files.names import POOLED, SUFFIX, UNITS, model_names
from padma_gpu.runs.origin import short_digest
from padma_gpu.runs.run import Run


def retire_models(run: Run, corpus: Corpus, subjects: list[str]) -> None:
    """Shelve the models of people who have left the study, and of any of `subjects` who can no
    longer be fitted. Those of another study's people stay."""
    folder, study, names = run.folder, run.origin(), model_names(corpus.study.subjects)
    unfit = set(subjects) - set(corpus.fittable())
    files = sorted(path.name for path in folder.path.glob(f"*{SUFFIX}") if path.name != UNITS)
    origins = {name: folder.origin_of(name) for name in files}
    # This study's models are known by their table, which may have had another name. None stands
    # for the table of a folder that was written before there were records.
    tables: list[list[str] | None] = [study.tables]
    for name, origin in origins.items():
        if origin and origin.shares_recordings(study):
            tables.append(origin.tables)
        elif not origin and name in names.values():
            tables.append(None)
    everyone = set(map(short_digest, corpus.study.subjects))
    current = {names[subject] for subject in names.keys() - unfit}
    left = False
    for name in sorted(set(files) - current, key=lambda name: (name == POOLED, name)):
        with suppress(InputError):  # a damaged one is never used
            about, origin = load_model(folder.path / name).about, origins[name]
            ours = "digest" in about and (origin and origin.tables) in tables
            if name == POOLED:  # with no record, it goes when a personal model has
                ours &= not set(origin.subjects) <= everyone if origin else left
            if about.get("subject") in unfit or name in names.values():
                folder.keep([name], "has the name of a subject who cannot be fitted", shelve=True)
            elif ours:
                folder.keep([name], "was trained on someone who is not in the study", shelve=True)
                left = True
