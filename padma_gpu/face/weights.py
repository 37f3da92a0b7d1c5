"""Fetching, verifying and caching the face networks' weights."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from padma_gpu.errors import InputError, OutputError, SetupError
from padma_gpu.files.arrays import load_arrays, save_arrays

SOURCES = {
    "mesh": (
        "face_landmark/face_landmark_with_attention.tflite",
        "e06a804e0144f9929eda782122916b35d60c697c3c9344013ca2bbe76a6ce2b4",
    ),
    "near": (
        "face_detection/face_detection_short_range.tflite",
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    ),
    "far": (
        "face_detection/face_detection_full_range_sparse.tflite",
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    ),
}
"""For each network, its file under `mediapipe/modules/` in Google's wheel, and the SHA-256."""

# The mesh's file was named mesh.safetensors while it lacked the iris heads. That one is left as it
# is, since an earlier release may share the folder.
_FILES = {"mesh": "mesh-2.safetensors", "near": "near.safetensors", "far": "far.safetensors"}
_WITHOUT_IRISES = "mesh.safetensors"

_WHEEL = "mediapipe-0.10.21-*.whl"
_DOWNLOAD = (
    "pip download mediapipe==0.10.21 --no-deps --only-binary :all: "
    "--platform manylinux_2_28_x86_64 --python-version 3.11"
)


def cache_folder() -> Path:
    """Where this user's generated files are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "padma-gpu")


def models_folder() -> Path:
    """Where the weights are kept."""
    return Path(os.environ.get("PADMA_MODELS") or cache_folder()).expanduser()


def cached_weights(name: str) -> dict[str, np.ndarray] | None:
    """The state dictionary of network `name`, if an intact copy is at hand."""
    try:
        arrays, metadata = load_arrays(models_folder() / _FILES[name], "a weights")
    except InputError:
        return None
    return arrays if metadata.get("source") == SOURCES[name][1] else None


def have_weights() -> bool:
    """Whether all the networks can be loaded without fetching anything."""
    return all(cached_weights(name) is not None for name in SOURCES)


def load_weights(name: str) -> dict[str, np.ndarray]:
    """The state dictionary of network `name`, fetched first if it is missing or damaged."""
    return cached_weights(name) or _install()[name]


def _install() -> dict[str, dict[str, np.ndarray]]:
    from padma_gpu.face.convert import convert

    folder = models_folder()
    supplied = {name: folder / Path(member).name for name, (member, _) in SOURCES.items()}
    if all(path.is_file() for path in supplied.values()):
        files = {
            name: _verified(name, path.read_bytes(), str(path)) for name, path in supplied.items()
        }
    else:
        with tempfile.TemporaryDirectory() as scratch:
            files = _unpack(next(folder.glob(_WHEEL), None) or _download(Path(scratch)))
    states = {name: convert(name, data) for name, data in files.items()}
    try:
        for name, state in states.items():
            save_arrays(folder / _FILES[name], state, {"source": SOURCES[name][1]})
    except OutputError as error:
        raise SetupError(f"{error}. Set PADMA_MODELS to a folder that you can write.") from error
    return states


def _download(scratch: Path) -> Path:
    command = [sys.executable, "-P", "-m", *_DOWNLOAD.split(), "--dest", str(scratch)]
    command += ["--retries", "1", "--no-input", "--disable-pip-version-check"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    wheel = next(scratch.glob(_WHEEL), None)
    if wheel is None:
        cause = (result.stderr.strip().splitlines() or ["pip failed"])[-1]
        raise SetupError(
            f"{_what_is_missing()} could not be fetched ({cause}).\n"
            f"On a machine with a network, run\n    {_DOWNLOAD}\n"
            "and copy the wheel into that folder, or into another that PADMA_MODELS names."
        )
    return wheel


def _what_is_missing() -> str:
    folder = models_folder()
    if (folder / _WITHOUT_IRISES).exists() and not (folder / _FILES["mesh"]).exists():
        return (
            f"The weights in {folder} are an earlier release's. They lack the networks that find "
            "the irises, which"
        )
    return f"The face networks' weights are not in {folder} and"


def _unpack(wheel: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return {
                name: _verified(name, archive.read(f"mediapipe/modules/{member}"), str(wheel))
                for name, (member, _) in SOURCES.items()
            }
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise SetupError(f"{wheel}: damaged ({error}). Fetch it again with\n{_DOWNLOAD}") from error


def _verified(name: str, data: bytes, origin: str) -> bytes:
    member, expected = SOURCES[name]
    if hashlib.sha256(data).hexdigest() != expected:
        raise SetupError(f"{origin}: {member} has the wrong SHA-256, so it was not used")
    return data
