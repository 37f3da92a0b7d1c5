"""The installed product, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT


def shipped(folder, *parts):
    files = (path for part in parts for path in (folder / part).rglob("*") if path.is_file())
    return {path.name for path in files if "__pycache__" not in path.parts}


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_when_installed_from(origin, tmp_path):
    def run(*command, **options):
        result = subprocess.run(
            command, capture_output=True, text=True, **{"cwd": tmp_path} | options
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("padma_gpu", "kernels"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, source)
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", source, "--outdir", "dist")
        (target,) = tmp_path.glob("dist/*.whl")
    else:
        author = "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"
        for step in (["init"], ["add", "."], ["commit", "-m", "A copy"]):
            run("git", *author, *step, cwd=source)
        target = f"git+{source.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "-t",
        site,
        target,
    )
    shutil.rmtree(source)

    assert shipped(site, "padma_gpu") == shipped(ROOT, "padma_gpu", "kernels")
    assert not (site / "kernels").exists()
    environment = os.environ | {"PYTHONPATH": str(site)}
    where = "from padma_gpu.compute.kernels import SOURCES; print(SOURCES)"
    assert run(sys.executable, "-c", where, env=environment).strip() == str(
        site / "padma_gpu/kernels"
    )
    assert "synthetic" in run(site / "bin/padma", "demo", env=environment)
    assert json.loads((tmp_path / "padma-demo/metrics.json").read_text())["accuracy"] > 0.8
    assert "synthetic" in (tmp_path / "padma-demo/report.html").read_text()
