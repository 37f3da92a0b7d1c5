"""A fitted fused model, and how it reads new segments."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from padma_gpu.affect.fused.windows import WINDOW, View
from padma_gpu.affect.segments import Scores, Segments

_CALM = 0.5  # the score below which a face may be at rest
_ENOUGH = 0.25  # the share of a segment that must be


def without_take(scores: Tensor) -> Tensor:
    """One segment's scores, less what they are while the face is at rest.

    That removes the light, framing and posture of the take. A segment with little rest is left.
    """
    calm = scores[scores.amax(1) < _CALM]
    if len(calm) <= _ENOUGH * len(scores):
        return scores
    return scores - calm.sort(0).values[len(calm) // 2]


def evidence(logits: Tensor, shares: Tensor) -> Tensor:
    """For each affect, one segment's mean log-likelihood ratio if it is shown for its share."""
    return torch.logaddexp((1 - shares).log(), shares.log() + logits).mean(0)


@dataclass(frozen=True)
class Fused:
    weights: Tensor
    biases: Tensor
    """The linear scores: near 1 where an affect is shown as in training, and 0 where it is not."""
    shares: Tensor
    """How much of a segment shows each affect. All are 1 unless the study was `sparse`."""
    offsets: Tensor
    """Added to a segment's evidence."""
    features: int
    posed: bool
    textured: bool
    """What it takes of each frame."""
    sparse: bool
    resting: int
    """In a sparse study, the affect that is reported when the face shows none, or -1."""
    slope: float
    middle: float
    """From scores to log-likelihood ratios. `middle` is half of a typical expression's score."""
    threshold: float
    """In a sparse study, the score above which a face is no longer at rest."""
    confidence: float
    """From a segment's evidence to its probabilities."""
    present: float
    """The evidence above which an affect is one of a segment's several."""
    mixed: bool
    """Whether any training segment had several affects."""
    measures: list[str] = field(default_factory=list)
    """The names of another tool's measures that it takes, in the order of their weights."""

    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Scores are probabilities."""
        parts = [self._linear(view) for view in View.each(segments)]
        scores = torch.cat(parts)
        summed = torch.stack([evidence(self.slope * (p - self.middle), self.shares) for p in parts])
        by_segment = (self.confidence * (summed + self.offsets)).softmax(1)
        several = summed > self.present
        if self.sparse:
            by_frame, indicative = self._against_rest(scores)
        else:
            by_frame = (self.slope * scores).softmax(1)
            indicative = by_frame.amax(1) > (1 + 1 / len(self.shares)) / 2
        if self.resting >= 0:
            several[:, self.resting] = False
        strongest = scores.gather(1, by_frame.argmax(1, keepdim=True))[:, 0]
        intensity = (strongest / max(2 * self.middle, 0.1)).clamp(min=0)
        if self.sparse:
            intensity *= indicative
        spread = Scores.spread(segments, by_segment, by_frame, indicative)
        everywhere = intensity.new_full((len(spread.frames),), math.nan)
        return spread._replace(
            intensity=everywhere.index_copy_(0, segments.faces.frames, intensity),
            several=several,
            idle=~spread.indicative if self.sparse and self.resting < 0 else None,
        )

    def _linear(self, view: View) -> Tensor:
        shape = view.geometry(self.posed, self.measures)
        scores = torch.addmm(self.biases, shape, self.weights[: shape.shape[1]])
        if self.textured and len(scores):
            weights = self.weights[shape.shape[1] :]
            scores += torch.cat([chunk @ weights for chunk in view.texture(slice(None))])
        scores = view.smooth(scores, WINDOW)
        return without_take(scores) if self.sparse else scores

    def _against_rest(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Rest is one more state. Its probability goes to its own affect, or to all alike."""
        logits = self.slope * (scores - self.threshold)
        if self.resting >= 0:
            logits[:, self.resting] = 0
            return logits.softmax(1), logits.amax(1) > 0
        # A slight tilt keeps the affects in order, where rest would leave them exactly equal.
        states = torch.nn.functional.pad(logits, (0, 1)).softmax(1)
        order = (1e-3 * scores).softmax(1)
        return states[:, :-1] + states[:, -1:] * order, logits.amax(1) > 0
