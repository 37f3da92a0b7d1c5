"""Runs, jitter, merging, gestures and scores against a literal version, on each device."""

import itertools

import numpy as np
import pytest
import torch

from padma_gpu.affect.amil.merging import merge_clusters
from padma_gpu.affect.amil.model import associate, jitter_frames
from padma_gpu.affect.amil.runs import count_jitter, encode
from padma_gpu.affect.kmeans.problems import Solution
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Scale, Segments, Training
from tests.support import literal

GAP = -1


def random_labels(rng, clusters, runs, gaps=0.0):
    """Long and brief runs, which often return to the label before."""
    labels = list(rng.integers(clusters, size=2))
    for _ in range(runs):
        near = (labels[-1] + rng.integers(-2, 3)) % clusters
        labels.append(GAP if rng.random() < gaps else labels[-2] if rng.random() < 0.5 else near)
    return np.repeat(labels, rng.choice([1, 2, 3, 4, 6], len(labels))).tolist()


def as_runs(pieces, device):
    labels = torch.tensor(list(itertools.chain(*pieces)), dtype=torch.int32, device=device)
    numbers = np.repeat(np.arange(len(pieces)), list(map(len, pieces)))
    return encode(labels, torch.tensor(numbers, dtype=torch.int32, device=device))


def pieces_of(segment):
    return [list(part) for gap, part in itertools.groupby(segment, GAP.__eq__) if not gap]


def as_segments(segments, centres):
    """Frames that lie exactly on their clusters' centres."""
    table = torch.cat([centres, torch.full_like(centres[:1], np.nan)])
    return Segments.join([table[segment] for segment in segments], [30] * len(segments))


def fit(segments, affects, centres, **options):
    batch = as_segments(segments, centres)
    labels = centres.new_tensor([n for s in segments for n in s if n != GAP], dtype=torch.int32)
    membership = np.eye(max(affects) + 1, dtype=bool)[affects]
    training = Training(batch, membership, np.arange(len(batch)), sorted(set(affects)))
    scale = Scale(centres[0] * 0, centres[0] * 0 + 1)
    return associate(training, scale, Solution(centres, labels, labels * 0, 1), Learning(**options))


def test_the_worked_example(device):
    centres = torch.eye(3, device=device)
    model = fit([[0, 1, 0, 1], [0, 2, 0, 2]], [0, 1], centres, max_gesture=2)
    assert literal.spell(model.keys, 3) == [(0,), (1,), (2,), (0, 1), (0, 2)]
    scores = model.score(as_segments([[0, 1]], centres))
    np.testing.assert_allclose(scores.frames.cpu(), [[1.504, 0.405], [2.197, 0]], atol=5e-4)
    np.testing.assert_allclose(scores.segments.cpu(), [[3.701, 0.405]], atol=5e-4)
    runs = as_runs([np.repeat([0, 1, 0, 1, 0, 2], [5, 1, 4, 2, 6, 4]).tolist()], device)
    assert count_jitter(runs, 3, 3).tolist() == [[0, 2, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("count", [0, 1, 2, 255, 256, 257, 3000])
def test_runs_and_jitter_across_block_edges(device, count):
    rng = np.random.default_rng(count)
    labels = random_labels(rng, 5, 2000)[:count]
    pieces = [
        labels[a:b]
        for a, b in itertools.pairwise([0, *sorted(rng.integers(count + 1, size=4)), count])
    ]
    runs = as_runs(pieces, device)
    expected = [run for piece in pieces for run in literal.runs_of(piece)]
    assert list(zip(runs.labels.tolist(), runs.bounds.diff().tolist(), strict=True)) == expected
    jitter = count_jitter(runs, 3, 5)
    assert {tuple(at): jitter[*at].item() for at in jitter.nonzero().tolist()} == literal.jitter(
        pieces, 3
    )


def test_merging(device):
    merges = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        clusters, xi = rng.integers(4, 12), rng.choice([-0.5, 0.0, 1.0])
        centres = np.float32(rng.normal(size=(clusters, 4)).cumsum(0))
        pieces = [random_labels(rng, clusters, 200) for _ in range(4)]
        final, runs = merge_clusters(
            as_runs(pieces, device), torch.tensor(centres, device=device), 3, xi
        )
        expected = literal.merge(pieces, centres.tolist(), 3, xi)
        assert final.tolist() == expected
        merged = as_runs([[expected[label] for label in piece] for piece in pieces], device)
        assert all(map(torch.equal, runs, merged))
        merges += clusters - len(set(expected))
    assert merges > 15


@pytest.mark.parametrize("seed", range(12))
def test_gestures_and_scores(device, seed):
    rng = np.random.default_rng(seed)
    clusters, longest, support = rng.integers((3, 1, 1), (25, 6, 4)).tolist()
    centres = torch.tensor(np.float32(rng.normal(size=(clusters, 4)).cumsum(0)), device=device)
    segments = [random_labels(rng, clusters, rng.integers(5, 80), gaps=0.04) for _ in range(10)]
    affects, queries = [0, 1, 2, 0, 1, 2, 0], [*segments[7:], [GAP] * 3]
    model = fit(segments[:7], affects, centres, max_gesture=longest, min_support=support)

    final = literal.merge([p for s in segments[:7] for p in pieces_of(s)], centres.tolist(), 3, 1)
    merged = [[[final[n] for n in piece] for piece in pieces_of(s)] for s in [*segments, []]]
    clip_sets = [[p for n, a in enumerate(affects) if a == k for p in merged[n]] for k in range(3)]
    table = literal.weights(clip_sets, longest, support)
    spelled = literal.spell(model.keys, clusters)
    assert sorted(spelled) == sorted(table)
    np.testing.assert_allclose(model.weights.cpu(), [table[g] for g in spelled], atol=1e-9)

    batch = as_segments(queries, centres)
    scores = model.score(batch)
    for n, pieces in enumerate(merged[7:]):
        by_run = np.reshape(
            [s for p in pieces for s in literal.run_scores(p, table, 3, longest)], (-1, 3)
        )
        lengths = [length for piece in pieces for _, length in literal.runs_of(piece)]
        frames = np.zeros((len(queries[n]), 3))
        frames[np.array(queries[n]) != GAP] = by_run.repeat(lengths, 0)
        for got, expected in (
            (scores.frames[batch.span(n)], frames),
            (scores.segments[n : n + 1], by_run.sum(0)[None]),
        ):
            expected[~expected.any(1)] = np.nan
            np.testing.assert_allclose(got.cpu(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("rate", "frames"), [(10, 2), (25 - 1e-9, 2), (25 + 1e-9, 2), (29.97, 3), (60, 6), (np.nan, 2)]
)
def test_a_jitter_is_under_a_tenth_of_a_second(rate, frames):
    assert jitter_frames(np.array([rate])) == frames
