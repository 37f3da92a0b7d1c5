"""Fitting the read-out of flaws to examples."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from padma_gpu.face.flaws.readout import FlawReadout
from padma_gpu.face.readout import Layer

COVERED, CLEAR = 0.4, 0.1
"""The share of the lips that is hidden in a covered mouth at least, and in a clear one at most."""
LEGIBLE = 3.5
"""The blur beyond which a face is `blurred` in any case, and teaches nothing about covers."""
_CELL, _HIDDEN = 32, 64
_EPOCHS, _BATCH = 14, 256


class _Network(nn.Module):
    def __init__(self, cells, channels, activations):
        super().__init__()
        self.cell = nn.Linear(channels, _CELL)
        self.hidden = nn.Linear(cells * _CELL + activations, _HIDDEN)
        self.last = nn.Linear(_HIDDEN, 2)

    def forward(self, grid, activations):
        inputs = torch.cat([self.cell(grid).relu().flatten(1), activations], 1)
        kept = torch.rand(inputs.shape[1]) > 0.15  # one dropout for the batch, which is cheaper
        return self.last(self.hidden(inputs * (kept / 0.85)).relu())


def _scale(values):
    """The mean and standard deviation along the last axis."""
    sample = values[::7].float().flatten(0, -2)
    return sample.mean(0), sample.std(0) + 0.02


def _folded(layer, mean=0.0, deviation=1.0):
    """As a `Layer` that takes its inputs unscaled."""
    matrix = (layer.weight / deviation).detach().half().float()
    bias = layer.bias.detach() - (matrix * mean).sum(1)
    return Layer(np.ascontiguousarray(matrix.T.numpy()), bias.numpy())


def fit(examples, seed=0):
    torch.manual_seed(seed)
    grid = torch.from_numpy(examples.lip_grid).flatten(1, 2)
    activations = torch.from_numpy(examples.activations)
    (grid_mean, grid_deviation), (mean, deviation) = _scale(grid), _scale(activations)
    hidden, blur = torch.tensor(examples.hidden), torch.tensor(examples.blur).float()
    covered = (hidden >= COVERED).float()
    telling = (((hidden >= COVERED) | (hidden <= CLEAR)) & (blur < LEGIBLE)).float()
    network = _Network(*grid.shape[1:], activations.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3, fused=True)
    steps = _EPOCHS * -(-len(grid) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(grid)).split(_BATCH):
            scaled = (grid[batch].float() - grid_mean) / grid_deviation
            cover, log_blur = network(scaled, (activations[batch].float() - mean) / deviation).T
            loss = functional.binary_cross_entropy_with_logits(
                cover, covered[batch], telling[batch]
            )
            loss = loss + functional.smooth_l1_loss(log_blur, blur[batch].log(), beta=0.5)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    cells = grid.shape[1] * _CELL
    mean, deviation = (
        functional.pad(mean, (cells, 0)),
        functional.pad(deviation, (cells, 0), value=1),
    )
    return FlawReadout(
        _folded(network.cell, grid_mean, grid_deviation),
        _folded(network.hidden, mean, deviation),
        _folded(network.last),
    )
