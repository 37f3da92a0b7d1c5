"""Action-unit detectors and their training-size study, as `pg.au.fit` and the like."""

from padma_gpu.unit_study.commands.agreement import agreement as agreement
from padma_gpu.unit_study.commands.evaluate import evaluate as evaluate
from padma_gpu.unit_study.commands.fit import fit as fit
from padma_gpu.unit_study.commands.predict import predict as predict
from padma_gpu.unit_study.commands.scaling import scaling as scaling
