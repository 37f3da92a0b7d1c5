"""The face networks by name, as torch modules."""

import torch
from torch import nn

from padma_gpu.face.architectures import NETWORKS
from padma_gpu.face.fan import load_fan
from padma_gpu.face.weights import load_weights


def load_network(name: str) -> nn.Module:
    """Network `name` with its trained weights, ready for inference on the CPU."""
    with torch.random.fork_rng(devices=[]):  # initialising layers must not disturb the user's seed
        network = load_fan() if name == "fan" else NETWORKS[name]()
    if name in NETWORKS:
        network.load_state_dict({key: torch.tensor(a) for key, a in load_weights(name).items()})
    return network.eval().requires_grad_(False)
