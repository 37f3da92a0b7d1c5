"""A fitted fused model of a rating, and how it reads new segments."""

import math
from dataclasses import dataclass

import torch

from padma_gpu.affect.fused.familiarity import widening
from padma_gpu.affect.fused.reader import UNFAMILIAR, Reader
from padma_gpu.affect.fused.windows import View
from padma_gpu.affect.segments import Scores, Segments


@dataclass(frozen=True, kw_only=True)
class Rater(Reader):
    usual: float
    lowest: float
    highest: float
    """The training ratings' mean, and their range, which no prediction leaves."""
    ends: list[bool]
    """Whether each of those two was given twice, and so may be the end of the scale."""
    margin: float
    blind_margin: float
    """Half the width of a segment's 95% interval: with a familiar face, and with none at all."""

    def score(self, segments: Segments, threads: int = 1) -> Scores:
        """Scores are ratings, in one column. A strange face's are drawn towards the usual one."""
        parts, margins, doubts = [], [], []
        for view in View.each(segments):
            strangeness = self.strangeness(view)
            trust = 1 / widening(strangeness)
            scores = self.linear(view, self.geometry(view))
            parts.append(self.usual + trust * (scores - self.usual))
            margin = trust * self.margin + (1 - trust) * max(self.margin, self.blind_margin)
            margins.append(margin if len(scores) else math.nan)
            doubts.append(UNFAMILIAR if strangeness > 1 else "")
        means = torch.stack([part.mean(0) for part in parts]).clamp(self.lowest, self.highest)
        frames = torch.cat(parts).clamp(self.lowest, self.highest)
        spread = Scores.spread(segments, means, frames, frames.new_zeros(len(frames)).bool())
        limits = means + means.new_tensor(margins)[:, None] * means.new_tensor([-1, 1])
        floor = self.lowest if self.ends[0] else -math.inf
        ceiling = self.highest if self.ends[1] else math.inf
        return spread._replace(doubts=doubts, limits=limits.clamp(floor, ceiling))
