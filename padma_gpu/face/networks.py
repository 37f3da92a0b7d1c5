"""The face networks by name, as torch modules."""

import torch
from torch import nn

from padma_gpu.face.detector import FarDetector, NearDetector
from padma_gpu.face.mesh import FaceMesh
from padma_gpu.face.weights import load_weights

NETWORKS: dict[str, type[nn.Module]] = {"mesh": FaceMesh, "near": NearDetector, "far": FarDetector}


def load_network(name: str) -> nn.Module:
    """Network `name` with its trained weights, ready for inference on the CPU."""
    with torch.random.fork_rng(devices=[]):  # initialising layers must not disturb the user's seed
        network = NETWORKS[name]()
    network.load_state_dict({key: torch.tensor(array) for key, array in load_weights(name).items()})
    return network.eval().requires_grad_(False)
