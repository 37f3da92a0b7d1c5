"""Named arrays with JSON metadata and a checksum, in one safetensors file."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from padma_gpu.errors import InputError
from padma_gpu.files.atomic import write_bytes

_KEY = "padma"


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]) -> None:
    write_bytes(path, pack_arrays(arrays, metadata))


def pack_arrays(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]) -> bytes:
    """Equal contents give equal bytes."""
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    header = json.dumps({**metadata, "checksum": _checksum(packed, metadata)}, sort_keys=True)
    return safetensors.numpy.save(packed, {_KEY: header})


def load_arrays(path: Path, what: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read and verify a file. `what` names its kind in errors, as in "a model"."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = metadata.pop("checksum") == _checksum(arrays, metadata)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged, or not {what} file") from error
    if not intact:
        raise InputError(f"{path}: damaged: its contents do not match their checksum")
    return arrays, metadata


def _checksum(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
