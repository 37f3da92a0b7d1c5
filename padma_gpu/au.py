"""Action-unit detectors and their training-size study, as `pg.au.fit` and the like."""

from padma_gpu.pipeline.detection import agreement, evaluate, fit, predict
from padma_gpu.pipeline.scaling import scaling

__all__ = ["agreement", "evaluate", "fit", "predict", "scaling"]
