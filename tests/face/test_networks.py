"""The CPU runtime computes what the torch modules define."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from padma_gpu.compute.simd import has
from padma_gpu.face.cpu import lowering
from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.cpu.instructions import PACKED
from padma_gpu.face.measuring import measures_of
from padma_gpu.face.networks import load_network
from padma_gpu.face.regions import Region
from padma_gpu.face.requests import Request
from padma_gpu.features.measures import EXPRESSIONS
from padma_gpu.video.pyav import PyAVRecording


def prepared(name, clip):
    """A compiled network that has just seen a face, and its inputs as torch takes them."""
    network = CompiledNetwork(name)
    network.answer(next(PyAVRecording(clip).frames()), Request(name, 0, Region(160, 125, 200, 0.2)))
    size = len(network.pixels)
    pixels = torch.tensor(network.pixels[:, : 3 * size]).reshape(1, size, size, 3)
    matrix = [torch.tensor(network.matrix).reshape(1, 2, 3)] if name == "mesh" else []
    return network, [pixels.permute(0, 3, 1, 2), *matrix]


@pytest.mark.parametrize("name", ["mesh", "near", "far"])
def test_runtime_equals_torch(name, clip):
    network, inputs = prepared(name, clip)
    for got, expected in zip(network.run(), load_network(name)(*inputs), strict=True):
        if expected.dim() == 4:
            expected = expected.permute(0, 2, 3, 1)
        expected = expected.reshape(got.shape)
        rounding = 4e-3 * float(expected.abs().max()) if PACKED == 2 else 2e-3
        np.testing.assert_allclose(got, expected, atol=rounding)


@pytest.mark.parametrize("gain", [1, 0.1, 3])
def test_the_runtimes_rounding_hardly_moves_landmarks_or_measures(clip, gain):
    network, (pixels, matrix) = prepared("mesh", clip)
    network.pixels[:] = (network.pixels * gain).clip(0, 1)
    request = Request("mesh", 0, Region(0, 0, 1))
    ours = request.answer(network.run())
    exact = request.answer(load_network("mesh")((pixels * gain).clip(0, 1), matrix))
    points, moved = exact.landmarks.reshape(68, 3), ours.landmarks - exact.landmarks
    span = np.linalg.norm(points[36] - points[45])
    assert np.linalg.norm(moved.reshape(68, 3), axis=1).mean() < 2e-4 * span
    apart = np.ptp(measures_of([exact, ours]), axis=0)
    assert apart[: len(EXPRESSIONS)].max() < 0.003 and np.nanmax(apart) < 0.1


@pytest.mark.parametrize("shape", [(1, 8, 16), (3, 9, 16), (1, 384, 32)])
def test_no_input_can_overflow_a_sum_of_16_bit_products(shape):
    random = np.random.default_rng(0)
    weights = np.float32(random.standard_cauchy(shape) * random.lognormal(0, 3, shape[2]))
    weights[..., 0], weights[..., 1] = 1, 0
    pairs, units = lowering._in_pairs(weights)
    whole = pairs[..., None].view(np.int16).swapaxes(2, 3).reshape(shape[0], -1, shape[2])
    assert (np.abs(whole.astype(np.int64)).sum((0, 1)) * 2**15 < 2**31).all()
    assert (np.abs(whole[:, : shape[1]] * units - weights) <= 0.51 * units).all()


LLOYD = "tests/affect/test_kmeans.py::test_equals_scikit_learn_from_the_same_start[cpu-shape0]"


@pytest.mark.parametrize(
    ("packed", "features", "others"),
    [
        (1, "", [LLOYD]),
        pytest.param(
            2,
            "+avx,+avx2,+fma",
            ["tests/video/test_crop.py"],
            marks=pytest.mark.skipif(not has("avx2"), reason="needs AVX2"),
        ),
    ],
    ids=["floats", "AVX2"],
)
def test_the_same_on_other_processors(tmp_path, packed, features, others):
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    narrow["NUMBA_CACHE_DIR"] = tmp_path
    script = (
        f"from padma_gpu.face.cpu import instructions; instructions.PACKED = {packed}; "
        "import pytest; raise SystemExit(pytest.main())"
    )
    tests = [f"{__file__}::test_runtime_equals_torch", *others]
    command = [sys.executable, "-c", script, "-q", "-p", "no:cacheprovider", *tests]
    result = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_half_precision_moves_landmarks_by_under_a_twentieth_of_a_percent(clip):
    _, (pixels, matrix) = prepared("mesh", clip)
    mesh = load_network("mesh")
    exact = mesh(pixels, matrix)[0][0, 7:].reshape(68, 3)
    half = mesh(pixels.to(mesh.halve()), matrix)[0][0, 7:].reshape(68, 3)
    assert (half - exact).norm(dim=1).mean() < 5e-4 * (exact[36] - exact[45]).norm()


def test_half_precision_hardly_moves_the_measures(clip):
    _, (pixels, matrix) = prepared("mesh", clip)
    mesh, request = load_network("mesh"), Request("mesh", 0, Region(0, 0, 1))
    exact = request.answer(mesh(pixels, matrix))
    half = request.answer(mesh(pixels.to(mesh.halve()), matrix))
    apart = np.ptp(measures_of([exact, half]), axis=0)
    assert apart[: len(EXPRESSIONS)].max() < 0.01 and apart.max() < 0.2


def test_loading_leaves_the_callers_random_numbers_alone():
    state = torch.get_rng_state()
    load_network("near")
    assert torch.equal(torch.get_rng_state(), state)
