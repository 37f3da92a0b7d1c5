"""Fitting the read-out to examples, in two steps.

The first is linear: it moves our mesh's shape towards the one that the teacher's mesh would find.
It is held close to no change at all, since the examples show few people. The second copies the
teacher's blendshape network, which sees only shapes, and so can be learned from synthetic ones.
"""

import numpy as np
import targets
import torch
from teacher import BLENDSHAPES
from torch import nn

from padma_gpu.face.details import Details
from padma_gpu.face.readout import Inputs, Layer, Readout, levelled

COMPONENTS, HIDDEN = 64, (256, 128)
_SHRINKAGE = 0.3  # the ridge penalty for each example, on inputs of variance 1
_GEOMETRY_WEIGHT = 5  # vertices are shrunk less than activations
_BATCH, _STEPS_FOR_EACH_SHAPE = 512, 0.16


def _correction(inputs, rows, goal):
    """The matrix and bias that take centred `rows` of inputs to the teacher's flat shapes."""
    flat = inputs.shape.reshape(len(rows), -1)
    geometry = rows.shape[1] - inputs.activations.shape[1]
    groups = np.split(rows, range(geometry, rows.shape[1], 128), axis=1)
    scale = np.concatenate([np.full(group.shape[1], 1 / group.std()) for group in groups])
    scale[:geometry] *= _GEOMETRY_WEIGHT
    scaled = rows * scale.astype(np.float32)
    gram = scaled.T @ scaled + _SHRINKAGE * len(rows) * np.eye(len(scale))
    change = scale[:, None] * np.linalg.solve(gram, scaled.T @ (goal - flat))
    return Layer((change + np.eye(*change.shape)).astype(np.float32), goal.mean(0))


def _turned(shapes, depth, random):
    """The shapes as they would look with the head turned some way further."""
    angles = random.normal(0, (0.17, 0.1), (len(shapes), 1, 2)).astype(np.float32)
    return shapes * np.cos(angles) + depth[..., None] * np.sin(angles)


def _synthetic(estimates, errors, depth, count, random):
    """New shapes as the first step would estimate them, and as the teacher would find them.

    Each is an example's shape, turned, with its upper and lower halves each changed by a part of
    the difference between two others. It keeps that example's error, so that the second step
    learns how far to trust the first.
    """
    chosen = random.integers(len(estimates), size=count)
    shapes = estimates[chosen]
    lower = 1 / (1 + np.exp(-8 * (estimates.mean(0)[:, 1:] - 0.1)))
    frontal = estimates - _turn_of(estimates, depth)
    for half in (lower, 1 - lower):
        one, other = random.integers(len(estimates), size=(2, count))
        share = random.uniform(0, 0.8, (count, 1, 1)).astype(np.float32)
        shapes += share * half * (frontal[one] - frontal[other])
    shapes = _turned(shapes, depth[chosen], random)
    return levelled(shapes)[0], levelled(shapes + errors[chosen])[0]


def _turn_of(shapes, depth):
    """The part of each shape that the slope of its depth predicts, which is the head's turn."""
    slopes = depth @ shapes.mean(0)
    slopes -= slopes.mean(0)
    effect = np.linalg.lstsq(slopes, shapes.reshape(len(shapes), -1))[0]
    return (slopes @ effect).reshape(shapes.shape)


def _mirrored(shapes):
    mean = shapes.mean(0)
    counterparts = np.linalg.norm(mean[:, None] * (-1, 1) - mean, axis=2).argmin(1)
    assert (counterparts[counterparts] == np.arange(len(mean))).all()
    return shapes[:, counterparts] * np.float32([-1, 1])


def _other_side(name):
    stem, _, side = name.rpartition("_")
    return {"left": f"{stem}_right", "right": f"{stem}_left"}.get(side, name)


def _perceptron(components, labels, steps):
    widths, layers = (COMPONENTS, *HIDDEN), []
    for inputs, outputs in zip(widths, HIDDEN, strict=False):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    network = nn.Sequential(*layers, nn.Linear(HIDDEN[-1], labels.shape[1]))
    network[-1].bias.data = labels.mean(0).logit()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.1)
    for _ in range(steps):
        batch = torch.randint(len(labels), (_BATCH,))
        logits = network(components[batch])
        loss = nn.functional.binary_cross_entropy_with_logits(logits, labels[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return [
        Layer(each.weight.detach().numpy().T, each.bias.detach().numpy()) for each in network[::2]
    ]


def fit(examples, teacher, synthetic, seed=0):
    """A read-out from these examples, and from so many synthetic shapes."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    inputs = Inputs.of(Details.from_rows(examples.details))
    found = levelled(examples.shapes)[0]
    rows = inputs.rows()
    rows -= (centre := rows.mean(0, dtype=float).astype(np.float32))
    correction = _correction(inputs, rows, found.reshape(len(rows), -1))
    estimates = (rows @ correction.matrix + correction.bias).reshape(found.shape)

    depth = np.pad(inputs.depth, ((0, 0), (0, 10)))
    depth[:, -10:] = _iris_depth(inputs)
    more_estimates, more_found = _synthetic(estimates, found - estimates, depth, synthetic, random)
    shapes = np.concatenate([estimates, more_estimates])
    scores = teacher.blendshapes(np.concatenate([found, more_found]))
    wanted = targets.outputs(dict(zip(BLENDSHAPES, scores.T, strict=True)))

    # With each shape's mirror image beside it, the read-out favours neither side.
    shapes = np.concatenate([shapes, _mirrored(shapes)]).reshape(2 * len(shapes), -1)
    labels = [np.concatenate([wanted[name], wanted[_other_side(name)]]) for name in wanted]
    shapes -= (mean := shapes.mean(0, dtype=float).astype(np.float32))
    variances, axes = np.linalg.eigh(shapes.T @ shapes / len(shapes))
    variances, axes = variances[-COMPONENTS:], axes[:, -COMPONENTS:]
    whiten = axes / np.sqrt(variances + np.median(variances))
    first = Layer(correction.matrix @ whiten, (correction.bias - mean) @ whiten)
    steps = round(_STEPS_FOR_EACH_SHAPE * synthetic)
    rest = _perceptron(torch.tensor(shapes @ whiten), torch.tensor(np.stack(labels, 1)), steps)
    layers = [Layer(*map(np.ascontiguousarray, layer)) for layer in (first, *rest)]
    return Readout(list(wanted), centre, layers)


def _iris_depth(inputs):
    """The mesh gives an iris no depth, so it takes that of the nearest point of the outlines."""
    mean = inputs.shape.mean(0)
    return inputs.depth[:, np.linalg.norm(mean[-10:, None] - mean[:-10], axis=2).argmin(1)]
