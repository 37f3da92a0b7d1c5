"""Which device is taken, and what the user is told, on machines that are acted out."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import padma_gpu as pg
from padma_gpu.compute import devices, probing
from padma_gpu.compute.cuda import ExactConvolutions
from padma_gpu.compute.devices import Machine
from padma_gpu.errors import SetupError
from padma_gpu.face.networks import load_network


@pytest.fixture
def machine(monkeypatch):
    """Acts out a machine with three GPUs. Returns the devices that were tried."""

    def act(driver=13, built="13.0", packages=("cupy-cuda13x",), broken=()):
        def try_out(device):
            tried.append(device)
            if device in broken:
                raise RuntimeError("no kernel image is available\nand more")

        tried, listed = [], [SimpleNamespace(name=name) for name in packages]
        monkeypatch.setattr(probing, "driver_cuda", lambda: driver)
        monkeypatch.setattr(probing, "try_out", try_out)
        monkeypatch.setattr(probing, "find_spec", lambda name: packages or None)
        monkeypatch.setattr(probing.metadata, "distributions", lambda: listed)
        monkeypatch.setattr(torch.version, "cuda", built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: driver >= float(built))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
        monkeypatch.setattr(torch.cuda, "get_device_name", ["H100", "H100", "T400"].__getitem__)
        return tried

    probing.find_gpus.cache_clear()
    devices._warn_once.cache_clear()
    yield act
    probing.find_gpus.cache_clear()


def test_each_model_of_gpu_is_tried_once(machine):
    tried = machine()
    assert Machine.resolve().gpus == Machine.resolve().gpus == 3 and tried == ["cuda:0", "cuda:2"]


@pytest.mark.parametrize(
    ("state", "said"),
    [
        (
            {"broken": ["cuda:2"]},
            "cannot run on cuda:2 (RuntimeError: no kernel image is available)",
        ),
        ({"driver": 12}, "torch is built for CUDA 13, and the driver for 12"),
        ({"packages": ()}, 'CuPy is not installed (pip install ".[cuda13]")'),
        (
            {"packages": ["cupy_cuda12x"], "broken": ["cuda:0"]},
            "cupy-cuda12x is built for CUDA 12, and torch for 13",
        ),
    ],
)
def test_a_gpu_that_cannot_work_is_left_and_named(machine, state, said, clip, tmp_path, caplog):
    machine(**state)
    Machine.resolve()
    assert said in caplog.text
    assert said in pg.doctor()["device"] and Machine.resolve().device == "cpu"
    with pytest.raises(SetupError, match="cuda was asked for"):
        Machine.resolve("cuda")
    if "driver" in state:
        result = pg.extract_all(clip, tmp_path)
        assert said in result.warnings[0] and result.inputs.status.tolist() == ["ok"]


def test_doctor_names_a_mismatch_even_where_kernels_run(machine):
    machine(packages=["cupy-cuda13x", "cuml-cu12"])
    assert "kernels run, although cuml-cu12 is built for CUDA 12" in pg.doctor()["device"]


def test_the_trial_passes_where_kernels_run(kernel_device):
    assert probing.try_out(kernel_device) is None


def test_every_convolution_is_told_to_be_exact(monkeypatch):
    told, convolve = [], torch._convolution

    class Counting(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            self.count += "convolution" in func.__name__
            return func(*args, **kwargs or {})

    def spy(*arguments, **options):
        told.append((options["benchmark"], options["deterministic"], options["allow_tf32"]))
        return convolve(*arguments, **options)

    network, pixels = load_network("near"), torch.rand(1, 3, 128, 128)
    with Counting() as counting:
        expected = network(pixels)
    monkeypatch.setattr(torch, "_convolution", spy)
    with ExactConvolutions():
        torch.testing.assert_close(network(pixels), expected, rtol=0, atol=0)
    assert told == [(False, True, False)] * counting.count


def test_the_users_precision_is_neither_tripped_over_nor_changed():
    script = """
import torch
from padma_gpu.compute.cuda import ExactConvolutions
torch.backends.cudnn.conv.fp32_precision = "ieee"
torch.backends.cudnn.benchmark = True
with ExactConvolutions():
    torch.nn.Conv2d(1, 1, 1)(torch.ones(1, 1, 1, 1))
    print(torch.backends.cudnn.conv.fp32_precision, torch.backends.cudnn.benchmark)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "ieee True\n"
