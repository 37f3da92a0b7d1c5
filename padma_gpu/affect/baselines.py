"""vMIL and sMIL, the paper's baselines: a segment as a few vectors, and an SVM on those."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.kmeans.cpu import plus_plus
from padma_gpu.affect.kmeans.problems import Points, Problem
from padma_gpu.affect.kmeans.solver import Solver
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Scale, Scores, Segments, Training
from padma_gpu.affect.svm import Svm, fit_svm, majority, search
from padma_gpu.compute.executors import thread_map


@dataclass(frozen=True)
class Baseline:
    """A frame is scored as a segment of that one frame would be. None is flagged indicative."""

    low: Tensor
    gain: Tensor
    """The `Scale` that standardises the features over the training frames."""
    support: Tensor
    weights: Tensor
    biases: Tensor
    degree: int
    """The `Svm`."""
    cost: float
    seed: int

    @property
    def features(self) -> int:
        return len(self.low)

    @staticmethod
    def summarise(parts: list[Tensor], seed: int) -> list[Tensor]:
        """The bag of vectors that stands for each segment's standardised frames."""
        raise NotImplementedError

    def score(self, segments: Segments, threads: int = 1) -> Scores:
        svm = Svm(self.support, self.weights, self.biases, self.degree)
        scaled, counts = Scale(self.low, self.gain)(segments.faces.features), segments.face_counts
        bags = self.summarise(
            [part for part in scaled.split(counts.tolist()) if len(part)], self.seed
        )
        bag_of = torch.from_numpy(np.repeat(np.flatnonzero(counts), [len(bag) for bag in bags]))
        by_segment = majority(svm.votes(torch.cat([scaled[:0], *bags])), bag_of, len(segments))
        none = torch.zeros_like(segments.faces.frames, dtype=torch.bool)
        return Scores.spread(segments, by_segment.to(scaled.device), svm.votes(scaled), none)

    @classmethod
    def fit(cls, trainings: list[Training], options: Learning, solver: Solver) -> list:
        return thread_map(lambda each: cls._fit(each, options.seed), trainings, solver.threads)

    @classmethod
    def _fit(cls, training: Training, seed: int) -> "Baseline":
        features = training.segments.faces.features
        spread = features.std(0, correction=0)
        scale = Scale(features.mean(0), torch.where(spread > 1e-30, 1 / spread, 0))
        parts = list(scale(features).split(training.segments.face_counts.tolist()))
        summaries = [bag.double().cpu().numpy() for bag in cls.summarise(parts, seed)]
        numbers, labels = training.membership.nonzero()  # a mixed feeling is a bag for each affect
        bags = [summaries[n] for n in numbers]
        degree, cost = search(bags, labels, training.groups[numbers], seed)
        svm = fit_svm(np.concatenate(bags), np.repeat(labels, list(map(len, bags))), degree, cost)
        support, weights, biases = (part.to(features.device) for part in svm[:3])
        return cls(*scale, support, weights, biases, degree, cost, seed)


class Vmil(Baseline):
    """A segment is one vector: for each feature, its value farthest from the training mean."""

    @staticmethod
    def summarise(parts: list[Tensor], seed: int) -> list[Tensor]:
        return [part.gather(0, part.abs().argmax(0, keepdim=True)) for part in parts]


class Smil(Baseline):
    """A segment is the centres of twenty clusters of its frames, which vote."""

    CLUSTERS: ClassVar = 20

    @staticmethod
    def summarise(parts: list[Tensor], seed: int) -> list[Tensor]:
        problems = [
            Problem(
                Points(x), plus_plus(x, min(Smil.CLUSTERS, len(x)), np.random.default_rng(seed))
            )
            for x in parts
        ]
        return [solution.centres for solution in Solver().solve(problems)] if problems else []
