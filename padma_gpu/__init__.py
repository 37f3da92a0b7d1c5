"""Face video to affect labels, in bulk, on a GPU or a CPU.

Names are imported when first used, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from padma_gpu import au as au
    from padma_gpu import plots as plots
    from padma_gpu.collect.server import collect_study as collect_study
    from padma_gpu.demo.study import make_synthetic_study as make_synthetic_study
    from padma_gpu.errors import PadmaError as PadmaError
    from padma_gpu.estimators import KMeans as KMeans
    from padma_gpu.estimators import Padma as Padma
    from padma_gpu.features.describing import sift as sift
    from padma_gpu.features.geometry import FEATURE_NAMES as FEATURE_NAMES
    from padma_gpu.features.geometry import measure as measure
    from padma_gpu.files.labels import read_labels as read_labels
    from padma_gpu.files.labels import unit_codes as unit_codes
    from padma_gpu.files.track import Track as Track
    from padma_gpu.pipeline.doctor import doctor as doctor
    from padma_gpu.pipeline.evaluation import evaluate as evaluate
    from padma_gpu.pipeline.evaluation import run as run
    from padma_gpu.pipeline.experiments import compare_clusters as compare_clusters
    from padma_gpu.pipeline.experiments import learning_curve as learning_curve
    from padma_gpu.pipeline.extraction import extract as extract
    from padma_gpu.pipeline.extraction import extract_all as extract_all
    from padma_gpu.pipeline.fitting import fit as fit
    from padma_gpu.pipeline.importing import import_dataset as import_dataset
    from padma_gpu.pipeline.overlay import overlay as overlay
    from padma_gpu.pipeline.prediction import predict as predict
    from padma_gpu.pipeline.suggestion import suggest as suggest
    from padma_gpu.units.svm import fit_svms as fit_svms

_HOMES = {
    "FEATURE_NAMES": "features.geometry",
    "KMeans": "estimators",
    "Padma": "estimators",
    "PadmaError": "errors",
    "Track": "files.track",
    "collect_study": "collect.server",
    "compare_clusters": "pipeline.experiments",
    "doctor": "pipeline.doctor",
    "evaluate": "pipeline.evaluation",
    "extract": "pipeline.extraction",
    "extract_all": "pipeline.extraction",
    "fit": "pipeline.fitting",
    "fit_svms": "units.svm",
    "import_dataset": "pipeline.importing",
    "learning_curve": "pipeline.experiments",
    "make_synthetic_study": "demo.study",
    "measure": "features.geometry",
    "overlay": "pipeline.overlay",
    "predict": "pipeline.prediction",
    "read_labels": "files.labels",
    "run": "pipeline.evaluation",
    "sift": "features.describing",
    "suggest": "pipeline.suggestion",
    "unit_codes": "files.labels",
}
_MODULES = ("au", "plots")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
