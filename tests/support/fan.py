"""Seeded random weights for FAN, for machines that cannot fetch the trained ones."""

import torch


def write_random_weights(folder):
    """Files under the trained ones' names, where both face-alignment and padma look for them."""
    from face_alignment.api import models_urls
    from face_alignment.models import FAN, ResNetDepth

    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        for name, network, channels in (("3DFAN-4", FAN(4), 3), ("depth", ResNetDepth(), 71)):
            for layer in network.modules():
                layer.momentum = 1.0  # one batch sets the norms, so that signals reach the end
            network(torch.rand(2, channels, 256, 256))
            state = network.state_dict()
            stored = (
                state if channels == 3 else {"state_dict": {f"module.{k}": state[k] for k in state}}
            )
            torch.save(stored, folder / models_urls[name].rpartition("/")[2])


def peer(device, **options):
    """face-alignment's own 3D model, with no detector."""
    from types import SimpleNamespace
    from unittest import mock

    import face_alignment

    detector = SimpleNamespace(reference_scale=195)
    with mock.patch("face_alignment.detection.folder.FaceDetector", return_value=detector):
        kind = face_alignment.LandmarksType.THREE_D
        return face_alignment.FaceAlignment(kind, device=device, face_detector="folder", **options)
