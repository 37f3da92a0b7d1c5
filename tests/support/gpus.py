"""The GPU's engine, on a GPU or with the CPU in its place."""

from padma_gpu.compute import devices
from padma_gpu.face.gpu import owner
from padma_gpu.face.gpu.engine import GpuEngine


def gpu_engine(device):
    own = owner.Owner(device, "mesh")
    return GpuEngine(own.connect(), own.close)


def pretend_gpus(monkeypatch, count=1):
    """Extraction takes the path of a machine with GPUs, whose owners compute on the CPU."""
    real, owned = owner.Owner, []

    def on_the_cpu(device, *arguments):
        owned.append(device)
        return real("cpu", *arguments)

    monkeypatch.setattr(devices, "_best", lambda: devices.Machine("cpu", gpus=count))
    monkeypatch.setattr(owner, "Owner", on_the_cpu)
    return owned
