"""The CUDA sources compile, and do what their twins do."""

import numpy as np
import pytest
import torch

from padma_gpu.compute import kernels
from padma_gpu.video.crop import crop
from padma_gpu.video.frames import Recording
from padma_gpu.video.pyav import PyAVRecording
from padma_gpu.video.staging import crop_batch
from tests.support import nvrtc
from tests.support.gpus import gpu_engine


@pytest.mark.optional
@pytest.mark.skipif(nvrtc.LIBRARY is None, reason="needs NVRTC")
@pytest.mark.parametrize("source", sorted(kernels.SOURCES.glob("*.cu")), ids=lambda path: path.name)
def test_compiles_for_a_gpu_without_spilling_registers(source):
    options = [
        "-arch=sm_90",
        "--ptxas-options=-v",
        f"-DBLOCK={kernels.BLOCK}",
        "-DDIM=20",
        "-DEACH=4",
    ]
    compiled, log = nvrtc.compile_source(source, options)
    assert compiled and "warning" not in log, log
    spills = [line for line in log.splitlines() if "spill stores" in line]
    assert spills and all(" 0 bytes spill stores" in line for line in spills), log


@pytest.mark.parametrize(("black", "low"), [(False, 0.0), (True, -1.0), (True, 0.0)])
def test_crop_kernel_equals_its_twin(kernel_device, clip, black, low):
    rng = np.random.default_rng(0)
    noise = rng.integers(256, size=(33, 47, 3), dtype=np.uint8)
    frames = [next(PyAVRecording(clip).frames()), Recording("noise").rgb_frame(0, noise)] * 2
    matrices = np.float32(rng.normal(0, (3, 3, 60, 3, 3, 60), (4, 6)))
    there = (engine := gpu_engine(kernel_device)).stage(frames)
    planes = [frame.planes for frame in there[:3]] + [(0,) * 12]
    given = planes, np.array([frame.layout for frame in there]), matrices
    out = torch.full((4, 24, 24, 3), 7.0, device=kernel_device)
    crop_batch(*(torch.tensor(each, device=kernel_device) for each in given), black, low, out)
    for frame, matrix, got in zip(frames[:3], matrices, out.cpu(), strict=False):
        expected = np.empty((24, 72), np.float32)
        crop(np.array(frame.planes), frame.layout, matrix, black, low, expected)
        np.testing.assert_allclose(got.flatten(1), expected, atol=2e-4)
    assert (out[3] == 7).all()
    engine.close()


def test_launch_refuses_tensors_that_it_would_misread():
    with pytest.raises(ValueError, match="contiguous"):
        kernels.launch("runs.count_runs", 1, torch.zeros(4, 4).T)
