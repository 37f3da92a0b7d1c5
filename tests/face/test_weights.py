import shutil
import zipfile

import pytest

from padma_gpu.errors import SetupError
from padma_gpu.face import weights
from padma_gpu.files.arrays import save_arrays


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty models folder, and a pip that has no index. Gives the usual models folder."""
    weights.load_weights("mesh")
    usual = weights.models_folder()
    for name, value in {
        "PADMA_MODELS": tmp_path,
        "PIP_NO_INDEX": 1,
        "PIP_FIND_LINKS": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    return usual


def test_with_no_network_the_error_says_how_to_supply_them(offline, tmp_path, padma, clip):
    output = padma("extract", clip, "-o", tmp_path / "out", status=2)
    assert "pip download mediapipe==0.10.21" in output and "PADMA_MODELS" in output
    assert "not yet fetched" in padma("doctor")


def test_a_copied_folder_serves_and_a_damaged_file_does_not(offline, tmp_path):
    for file in offline.glob("*.safetensors"):
        shutil.copy(file, tmp_path)
    assert weights.have_weights()
    content = bytearray((tmp_path / "near.safetensors").read_bytes())
    content[-5] ^= 1
    (tmp_path / "near.safetensors").write_bytes(content)
    with pytest.raises(SetupError, match="could not be fetched"):
        weights.load_weights("near")


def test_an_earlier_releases_weights_are_named_as_such_and_kept(offline, tmp_path):
    for name in ("near.safetensors", "far.safetensors"):
        shutil.copy(offline / name, tmp_path)
    state = weights.cached_weights("near")  # any arrays but those with irises
    save_arrays(old := tmp_path / "mesh.safetensors", state, {"source": weights.SOURCES["mesh"][1]})
    assert not weights.have_weights()
    with pytest.raises(SetupError, match=r"(?s)earlier release's.*irises.*pip download"):
        weights.load_weights("mesh")
    assert old.exists()


def test_a_wheel_with_other_contents_is_refused(offline, tmp_path):
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-any.whl", "w") as wheel:
        for member, _ in weights.SOURCES.values():
            wheel.writestr(f"mediapipe/modules/{member}", b"something else")
    with pytest.raises(SetupError, match="wrong SHA-256"):
        weights.load_weights("mesh")
    assert not list(tmp_path.glob("*.safetensors"))
