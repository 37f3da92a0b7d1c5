"""AMIL, the PADMA paper's method: frames → expression labels → gestures → affects."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.amil import association, gestures
from padma_gpu.affect.amil.merging import merge_clusters
from padma_gpu.affect.amil.runs import encode
from padma_gpu.affect.kmeans.problems import Solution
from padma_gpu.affect.kmeans.solver import Solver, nearest
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Scale, Scores, Segments, Training
from padma_gpu.compute.executors import thread_map


@dataclass(frozen=True)
class Amil:
    low: Tensor
    gain: Tensor
    """The features' `Scale`."""
    centres: Tensor
    """(clusters, features), as k-means left them."""
    merged: Tensor
    """Each cluster's expression label."""
    keys: Tensor
    """The gestures; see `gestures`."""
    weights: Tensor
    """(gestures, affects): RF·IAF."""
    longest: int
    threshold: float
    """The lead above which a frame is indicative."""

    @property
    def features(self) -> int:
        return len(self.low)

    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Equations 5 to 7."""
        faces = segments.faces
        labels, _ = nearest(Scale(self.low, self.gain)(faces.features), self.centres, threads)
        runs = encode(self.merged.index_select(0, labels), faces.pieces)
        found = gestures.match(runs, self.keys, len(self.centres), self.longest)
        by_run = gestures.cover(found, len(self.keys)) @ self.weights
        by_segment = by_run.new_zeros(len(segments), by_run.shape[1])
        by_segment.index_add_(0, faces.segments[runs.bounds[:-1]], by_run)
        indicative = association.lead(by_run) > self.threshold
        for scores in (by_run, by_segment):
            scores[scores.amax(1) == 0] = math.nan
        run_of = torch.repeat_interleave(runs.bounds.diff())
        return Scores.spread(segments, by_segment, by_run[run_of], indicative[run_of])


def fit_amil(trainings: list[Training], options: Learning, solver: Solver) -> list[Amil]:
    """Fit a model to each, with their k-means runs batched. See `fit_models`."""
    scales = [Scale.fit(training.segments.faces.features) for training in trainings]
    sets = [scale(t.segments.faces.features) for scale, t in zip(scales, trainings, strict=True)]
    sizes = [
        max(1, min(options.n_clusters, distinct(x, 4 * options.n_clusters) // 4)) for x in sets
    ]
    codebooks = solver.restarts(sets, sizes, options.n_init, options.seed)
    parts = zip(trainings, scales, codebooks, strict=True)
    return thread_map(lambda each: associate(*each, options), parts, solver.threads)


def distinct(points: Tensor, enough: int) -> int:
    """How many different points there are, or at least `enough`."""
    for sample in (points[:: max(1, len(points) // (2 * enough))], points):
        rows = np.ascontiguousarray(sample.cpu().numpy())
        count = len(set(rows.view(f"V{rows[0].nbytes}").ravel().tolist()))
        if count >= enough or len(sample) == len(points):
            break
    return count


def jitter_frames(rates: np.ndarray) -> int:
    """The paper's T: a tenth of a second, and at least 2 frames."""
    known = rates[np.isfinite(rates)]
    # Rounded first, so that 25 frames a second gives one answer whatever the timestamps' noise.
    return max(2, round(round(float(np.median(known)), 2) / 10)) if len(known) else 2


def associate(training: Training, scale: Scale, codebook: Solution, options: Learning) -> Amil:
    """Everything after k-means: merging, mining, and weighing the gestures."""
    segments, centres = training.segments, codebook.centres.clone()
    runs = encode(codebook.labels, segments.faces.pieces)
    merged = torch.arange(len(centres), dtype=torch.int32, device=centres.device)
    if options.merge:
        brief = options.jitter_frames or jitter_frames(segments.rates)
        merged, runs = merge_clusters(runs, centres, brief, options.xi)
    keys, found = gestures.mine(runs, len(centres), options.max_gesture, options.min_support)
    segment_of_run = segments.faces.segments[runs.bounds[:-1]]
    counts = association.occurrences(found, segment_of_run, len(keys), len(segments))
    membership = torch.as_tensor(training.membership, dtype=torch.float64, device=centres.device)
    weights = association.rf_iaf(counts @ membership)
    threshold = association.chance_lead(counts, membership, found, runs.bounds, options.seed)
    return Amil(*scale, centres, merged, keys, weights, options.max_gesture, threshold)
