"""Matching saved models to a study's subjects."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from padma_gpu.affect.model import Model
from padma_gpu.errors import InputError
from padma_gpu.files.model import load_model
from padma_gpu.files.names import POOLED, SUFFIX, UNITS, check_model_first, model_names
from padma_gpu.files.study import Row, Study
from padma_gpu.notices import Noted


@dataclass(frozen=True)
class Models:
    of: dict[str, Model]
    names: dict[str, str]
    """By subject: the model, and its file's name."""
    folder: Path | None = None
    """Where they were matched to the subjects by name, if they were."""
    adapted: dict["Stranger", Model] = field(default_factory=dict)
    """By `stranger`, a model of other people as it was adapted to them."""

    def for_row(self, row: Row) -> Model:
        return self.adapted.get(stranger(row), self.of[row.subject])

    @cached_property
    def probabilities(self) -> bool:
        return any(model.options.offers.probabilities for model in self.of.values())

    @cached_property
    def affects(self) -> list[Any]:
        return list(dict.fromkeys(a for model in self.of.values() for a in model.affects))

    @property
    def rate(self) -> bool:
        """Whether they give numbers. All do, or none."""
        return any(model.rates for model in self.of.values())

    @property
    def extraction(self) -> dict[str, Any]:
        """The settings that their tracks need."""
        fan = any(model.about.get("landmarker") == "fan" for model in self.of.values())
        textured = any(model.textured for model in self.of.values())
        measures = any(model.measures for model in self.of.values())
        return {
            "landmarker": "fan" if fan else "mesh",
            "appearance": textured,
            "measures": measures,
        }

    def covered(self, study: Study) -> Study:
        return study.only(row for row in study.rows if row.subject in self.of)


class Stranger(NamedTuple):
    subject: str
    source: Hashable


def stranger(row: Row) -> Stranger:
    """Equal for rows that surely show one person: by subject, or else by recording and face."""
    return Stranger(row.subject, None if row.subject and row.person is None else row.source.key)


def match_models(path: Path, study: Study, ratings: bool = False) -> Noted[Models]:
    """Each subject gets the one file, or from a folder their own model or else the pooled one.

    Models of a rating are refused unless the caller can use `ratings`.
    """
    matched = _match(path, study)
    kinds = {(m.affects[0] if m.rates else None) for m in matched.value.of.values()}
    if kinds != {None} and not ratings:
        raise InputError(f"{path}: a model of a rating can be used with `padma predict` only")
    if len(kinds) > 1:
        names = " and ".join(sorted(kind or "affects" for kind in kinds))
        raise InputError(f"{path}: holds models of {names}; fit each into a folder of its own")
    return matched


def _match(path: Path, study: Study) -> Noted[Models]:
    check_model_first(path)
    if not path.is_dir():
        model, subjects = load_model(path), study.subjects
        return Noted(Models(dict.fromkeys(subjects, model), dict.fromkeys(subjects, path.name)))
    files = sorted(file.name for file in path.glob(f"*{SUFFIX}") if file.name != UNITS)
    if not files and (path / UNITS).exists():
        load_model(path / UNITS)  # which says what it is
    loaded, names, errors, warnings = {}, {}, [], []
    for name in files:
        try:
            loaded[name] = load_model(path / name)
        except InputError as error:
            errors.append(str(error))
    fitted_for = {model.about.get("subject"): name for name, model in loaded.items()}
    for subject, name in model_names(study.subjects).items():
        if not subject and len(files) == 1:
            name = files[0]
        elif name not in files:
            name = fitted_for.get(subject, POOLED)
        if name in loaded:
            names[subject] = name
            if subject and name == POOLED and len(files) > 1:
                warnings.append(f"subject {subject} has no model, so {POOLED} was used")
        elif not subject and files:
            errors.append(f"{path}: name one model's file, or give a study with a subject column")
        elif name not in files:
            whose = f" for subject {subject}" if subject else ""
            errors.append(f"{path}: holds no model{whose}")
    if not names:
        raise InputError("\n".join(errors))
    models = {subject: loaded[name] for subject, name in names.items()}
    return Noted(Models(models, names, path), errors, warnings)
