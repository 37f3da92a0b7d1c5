"""The mesh's trunk in ONNX Runtime beside our own runtime, on one core:  python bench/peer_onnx.py

It needs `onnx` and `onnxruntime`, which the project does not install. The trunk is seven tenths of
the mesh's work, and has only plain layers.
"""

import io
import os
import time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reports usage unless this is set before its import

import figures
import numpy as np
import onnxruntime
import torch
from harness import ROOT, record

from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.cpu.runtime import execute
from padma_gpu.face.layers import Conv, Separable
from padma_gpu.face.networks import load_network


class Padded(torch.nn.Module):
    """A `Separable` with its shortcut as a padded sum, which ONNX Runtime can fuse."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        layer, pad = self.layer, torch.nn.functional.pad
        y = layer.pointwise(layer.depthwise(x if layer.centred else pad(x, (0, 1, 0, 1))))
        shortcut = torch.nn.functional.max_pool2d(x, 2) if layer.stride == 2 else x
        missing = layer.pointwise.out_channels - layer.pointwise.in_channels
        return layer.activation(
            y + (pad(shortcut, (0, 0, 0, 0, 0, missing)) if missing else shortcut)
        )


def onnx_call(network, pixels):
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    torch.onnx.export(network, pixels, file, dynamo=False)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    feed, expected = {session.get_inputs()[0].name: pixels.numpy()}, network(pixels)
    np.testing.assert_allclose(session.run(None, feed)[0], expected, rtol=1e-3, atol=1e-2)
    return lambda: session.run(None, feed)


def main():
    mesh, pixels = load_network("mesh"), torch.rand(1, 3, 192, 192)
    modules = [*mesh.early.modules(), *mesh.body.modules()]
    stem, *layers = (each for each in modules if isinstance(each, Conv | Separable))
    trunk = torch.nn.Sequential(stem, *map(Padded, layers))
    theirs = onnx_call(trunk, pixels)
    for layer in (stem, *layers):  # another network, which ONNX Runtime can fuse at its best
        layer.activation = torch.nn.ReLU()
    with_relu = onnx_call(trunk, pixels)
    ours = CompiledNetwork("mesh")
    ours.pixels[:, :576] = pixels[0].permute(1, 2, 0).reshape(192, -1)
    code, *memory, outputs = ours._arguments
    arguments = code[: 1 + len(layers)], *memory, outputs[:0], np.empty(0, np.float32)
    calls = {"padma": lambda: execute(*arguments), "onnxruntime": theirs, "with_relu": with_relu}
    seconds = {name: [] for name in calls}
    for _ in range(10):
        for name, call in calls.items():
            began = time.thread_time()
            for _ in range(50):
                call()
            seconds[name].append((time.thread_time() - began) / 50)
    found = {name: round(1e6 * float(np.median(own))) for name, own in seconds.items()}
    record(
        ROOT / "bench/results/cpu.json", "runtimes", found | {"version": onnxruntime.__version__}
    )
    figures.main()


if __name__ == "__main__":
    main()
