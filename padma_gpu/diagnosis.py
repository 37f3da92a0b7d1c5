"""What this machine can do, and why not where it cannot."""

import platform
from importlib import metadata

from padma_gpu import __version__
from padma_gpu.compute.devices import Machine
from padma_gpu.compute.probing import find_gpus, mismatch
from padma_gpu.face.weights import have_weights, load_weights, models_folder
from padma_gpu.options import EXTRAS, install_command, installed


def doctor(device: str = "auto", fetch: bool = False) -> dict[str, str]:
    """A line on each of: device, back ends, weights and libraries. `fetch` gets the weights now."""
    from padma_gpu.compute.simd import WIDE

    chosen = Machine.resolve(device)
    if fetch and not have_weights():
        for name in ("mesh", "near", "far"):
            load_weights(name)
    if chosen.gpus:
        where = f"cuda: {', '.join(find_gpus().names)}; kernels run"
        where += f", although {fault}" if (fault := mismatch()) else ""
    else:
        where = f"cpu, because {chosen.fallback or 'it was asked for'}"
    state = (
        "verified in" if have_weights() else "not yet fetched; the first extraction puts them in"
    )
    how = "numba with AVX-512" if WIDE else "numba"
    libraries = ("torch", "numba", "av", "numpy", "pyarrow", "scikit-learn")
    return {
        "padma-gpu": f"{__version__} on Python {platform.python_version()}, {platform.system()}",
        "device": where,
        "cpu": f"{chosen.cores} cores, {platform.machine()}; loops are compiled by {how}",
        "weights": f"{state} {models_folder()}",
        "default back ends": "landmarker mesh, decoder pyav, kmeans builtin",
        **{
            f"back end {name}": "installed"
            if installed(name)
            else f"not installed: {install_command(name)}"
            for name in EXTRAS
        },
        "libraries": ", ".join(f"{name} {metadata.version(name)}" for name in libraries),
    }
