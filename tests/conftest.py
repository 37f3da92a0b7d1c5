import os
import shutil
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

import padma_gpu as pg
from padma_gpu.cli.commands import app
from padma_gpu.compute import kernels
from tests.support import emulation
from tests.support.videos import pictures_of

ROOT = Path(__file__).resolve().parents[1]
DATA = next((p for p in (ROOT / "shared/data", ROOT.parent / "shared/data") if p.is_dir()), None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        if os.environ.get("PADMA_REQUIRE_GPU"):
            pytest.fail("PADMA_REQUIRE_GPU is set, and there is no GPU")
        pytest.skip("needs a GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.get_closest_marker("gpu") and os.environ.get("PADMA_REQUIRE_GPU"):
        report.outcome = "failed"
    return report


@pytest.fixture
def emulated(monkeypatch):
    """CPU tensors take the CUDA path, through the kernels' own source."""
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    monkeypatch.setattr(kernels, "uses_kernels", lambda tensor: True)
    monkeypatch.setattr(kernels, "_start", emulation.start)
    return "cpu"


@pytest.fixture(params=["emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def kernel_device(request):
    return "cuda" if request.param == "cuda" else request.getfixturevalue("emulated")


@pytest.fixture(params=["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue("emulated") if request.param == "emulated" else request.param


@pytest.fixture(scope="session")
def data():
    if DATA is None:
        pytest.skip("needs the real recordings in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def acted_tracks(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("acted")
    assert not pg.extract_all(data / "acted-emotions/study.csv", folder).errors
    return folder


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """A small synthetic study's table."""
    folder = tmp_path_factory.mktemp("synthetic")
    return pg.make_synthetic_study(folder, subjects=2, affects=2, segments=6, frames=72)


@pytest.fixture(scope="session")
def unbroken(synthetic, tmp_path_factory):
    """The results of a plain run of the synthetic study."""
    pg.run(synthetic, out := tmp_path_factory.mktemp("unbroken"))
    return out


@pytest.fixture(scope="session")
def clip(synthetic):
    return synthetic.parent / "videos/synthetic-01-01.mp4"


@pytest.fixture(scope="session")
def pictures(clip):
    return pictures_of(clip)[:40]


@pytest.fixture(scope="session")
def plain(clip):
    """The track of `pictures`."""
    return pg.extract(clip, device="cpu")[:40]


@pytest.fixture
def padma():
    """Runs the command line in this process. An exception that escapes it fails the test."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
