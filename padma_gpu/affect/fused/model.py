"""A fitted fused model of affects, and how it reads new segments."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.fused import typicality
from padma_gpu.affect.fused.decoding import decode
from padma_gpu.affect.fused.familiarity import widening
from padma_gpu.affect.fused.reader import UNFAMILIAR, Reader
from padma_gpu.affect.fused.strangers import Strangers
from padma_gpu.affect.fused.typicality import Typical
from padma_gpu.affect.fused.windows import View
from padma_gpu.affect.segments import Scores, Segments
from padma_gpu.compute.arrays import to_numpy

UNTRAINED = "at rest, or an affect that was not trained"
_CALM = 0.5  # the score below which a face may be at rest
_ENOUGH = 0.25  # the share of a segment that must be
_ADAPTED = 0.6  # what adapted logits are worth, being from a few people's Gaussians
_WARINESS = 0.8  # the power by which trust falls as the scores get noisier
_MOSTLY = 0.75  # the share of a segment that must fall short of typical, for it to be `UNTRAINED`
_FAR = 0.6  # and by how much that share of an episode must, for it to be at rest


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


def stretches(scores: Tensor, seconds: float, each: float) -> Tensor:
    """The means of the parts, of about `each` seconds, of scores that last for `seconds`."""
    parts = scores.tensor_split(min(len(scores), max(1, round(seconds / each))))
    return torch.stack([part.mean(0) for part in parts])


def _untrained_episodes(margins: Tensor, starts: np.ndarray) -> Tensor:
    """For each frame, whether most of its episode is far from typical of the affect."""
    lengths = np.diff(starts, append=len(margins))
    far = np.add.reduceat(to_numpy(margins < -_FAR).astype(int), starts) >= _MOSTLY * lengths
    return torch.as_tensor(far.repeat(lengths), device=margins.device)


class _Reading(NamedTuple):
    """Of one segment; see `Scores`."""

    segment: Tensor
    several: Tensor
    frames: Tensor
    indicative: Tensor
    intensity: Tensor
    idle: Tensor
    doubt: str


@dataclass(frozen=True, kw_only=True)
class Fused(Reader):
    shares: Tensor
    """How much of a segment shows each affect. All are 1 unless the study was `sparse`."""
    offsets: Tensor
    """Added to a segment's evidence."""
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
    contrast: Tensor | None = None
    levels: Tensor | None = None
    """Where each training frame showed one affect, these take scores to logits."""
    blind: Tensor | None = None
    """The part of each affect's probability that stands for the model's being no good."""
    switching: float = 0.0
    """What a change of affect costs; see `decode`."""
    typical: Typical | None = None
    strangers: Strangers | None = None

    def stretches(self, segments: Segments) -> Tensor:
        """What `adapted` needs to know of one person's segments."""
        assert self.strangers is not None
        parts, each = [self.biases.new_zeros(0, len(self.shares))], float(self.strangers.seconds)
        for view in filter(lambda view: len(view.features), View.each(segments)):
            scores = self.linear(view, self.geometry(view)).float()
            parts.append(stretches(scores, len(scores) / view.rate, each))
        return torch.cat(parts)

    def adapted(self, stretches: Tensor) -> "Fused":
        """For the stranger who gave these. One stretch alone says nothing of their looks."""
        if self.strangers is None or len(stretches) < 2:
            return self
        if (found := self.strangers.read_out(stretches.to(self.weights))) is None:
            return self
        contrast, levels = found
        zeros = torch.zeros_like(self.offsets)
        contrast, levels = _ADAPTED * contrast, _ADAPTED * levels
        return replace(self, contrast=contrast, levels=levels, offsets=zeros, confidence=1.0)

    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Scores are probabilities."""
        read = [self._read(view) for view in View.each(segments)]
        whole, several, frames, indicative, strengths, idle, doubts = zip(*read, strict=True)
        intensity = torch.cat(strengths)
        spread = Scores.spread(
            segments, torch.stack(whole), torch.cat(frames), torch.cat(indicative)
        )
        everywhere = intensity.new_full((len(spread.frames),), math.nan)
        nowhere = torch.zeros_like(spread.indicative)
        return spread._replace(
            intensity=everywhere.index_copy_(0, segments.faces.frames, intensity),
            several=torch.stack(several),
            idle=nowhere.index_copy_(0, segments.faces.frames, torch.cat(idle)),
            doubts=list(doubts),
        )

    def _read(self, view: View) -> _Reading:
        geometry, strangeness = self.geometry(view), self.strangeness(view)
        scores, wider = self.linear(view, geometry), widening(strangeness)
        scores = without_take(scores) if self.sparse else scores
        logits = self._logits(scores)
        surest = 1 if self.contrast is None else max(1, self.confidence)
        decoded, starts = decode(logits, view.rate, self.switching, surest)
        by_frame, indicative = self._states(decoded, scores, wider)
        affects, shortfall = by_frame.argmax(1), 0.0
        idle = ~indicative if self.sparse and self.resting < 0 else torch.zeros_like(indicative)
        if self.typical and len(scores):
            parts = self.typical.parts(scores, *self.layout.expression(geometry))
            averaged = view.smooth(parts, typicality.SECONDS, starts)
            margins = self.typical.margins(self.typical.clues(averaged, affects))
            indicative &= margins > 0
            shortfall = max(0.0, -float(margins.quantile(_MOSTLY)))
            if strangeness <= 1:  # a strange face falls short whatever it shows
                idle = _untrained_episodes(margins, starts) & ~indicative
        intensity = scores.gather(1, affects[:, None])[:, 0] / max(2 * self.middle, 0.1)
        intensity = intensity.clamp(min=0) * (indicative if self.sparse else 1)
        doubt = UNTRAINED if shortfall > 0 else ""
        doubt = UNFAMILIAR if strangeness > 1 else doubt
        whole = self._whole(scores, logits, max(wider, 1 + shortfall))
        return _Reading(*whole, by_frame, indicative, intensity, idle, doubt)

    def _whole(self, scores: Tensor, logits: Tensor, wider: float) -> tuple[Tensor, Tensor]:
        """A segment's probabilities, and whether each affect is among its several."""
        summed = evidence(self.slope * (scores - self.middle), self.shares)
        several = summed > self.present
        if self.resting >= 0:
            several[self.resting] = False
        if self.contrast is not None:
            summed = logits.mean(0)
        probabilities = (self.confidence / wider * (summed + self.offsets)).softmax(0)
        return self._hedged(probabilities, wider), several

    def _hedged(self, probabilities: Tensor, wider: float) -> Tensor:
        """The model may be no good; and the less usual a face, the likelier that is."""
        if self.blind is not None:
            probabilities = (1 - self.blind.sum()) * probabilities + self.blind
        return probabilities.lerp(probabilities.mean(-1, True), 1 - wider**-_WARINESS)

    def _logits(self, scores: Tensor) -> Tensor:
        """Of each frame's states. In a sparse study rest is one: its own affect, or one more."""
        if self.contrast is not None and self.levels is not None:
            return scores @ self.contrast.double() + self.levels
        if not self.sparse:
            return self.slope * scores
        logits = self.slope * (scores - self.threshold)
        if self.resting < 0:
            return torch.nn.functional.pad(logits, (0, 1))
        logits[:, self.resting] = 0
        return logits

    def _states(self, logits: Tensor, scores: Tensor, wider: float) -> tuple[Tensor, Tensor]:
        """Each frame's probabilities, and whether it is indicative."""
        states = (logits / wider).softmax(1)
        if not self.sparse:
            states = self._hedged(states, wider)
            return states, states.amax(1) > (1 + 1 / len(self.shares)) / 2
        if self.resting < 0:  # it goes to all alike, with a slight tilt that keeps them in order
            states = states[:, :-1] + states[:, -1:] * (1e-3 * scores).softmax(1)
        return states, logits.amax(1) > 0
