"""The layers that the face networks are made of.

Each class here is also one instruction of the CPU runtime (see `lowering`).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Conv(nn.Module):
    """A convolution and its activation. `padding` is (before, after) on both axes."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        activation: nn.Module | None = None,
        kernel: int = 1,
        stride: int = 1,
        padding: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__()
        self.padding = padding
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride)
        self.activation = activation or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        if any(self.padding):
            x = functional.pad(x, self.padding * 2)
        return self.activation(self.conv(x))


class Separable(nn.Module):
    """A 3×3 depthwise convolution, a 1×1 convolution, an optional shortcut, and an activation.

    A shortcut of twice the output's size is max-pooled, and missing channels count as zero.
    With a stride of 2, an uncentred layer pads only below and to the right, as TensorFlow does.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        activation: nn.Module | None = None,
        stride: int = 1,
        centred: bool = False,
    ) -> None:
        super().__init__()
        self.stride = stride
        self.centred = centred or stride == 1
        self.depthwise = nn.Conv2d(inputs, inputs, 3, stride, int(self.centred), groups=inputs)
        self.pointwise = nn.Conv2d(inputs, outputs, 1)
        self.activation = activation or nn.Identity()

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        y = self.pointwise(self.depthwise(x if self.centred else functional.pad(x, (0, 1, 0, 1))))
        if shortcut is not None:
            if self.stride == 2:
                shortcut = functional.max_pool2d(shortcut, 2)
            y[:, : shortcut.shape[1]] += shortcut
        return self.activation(y)


class UpsampleAdd(nn.Module):
    """A coarse map, doubled bilinearly, plus a fine one."""

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return fine + functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")


class Residual(nn.Module):
    """Separable layers in a row, each with a shortcut from its input.

    `widths` lists the channels from the input on; `halving` lists the layers of stride 2.
    """

    def __init__(self, widths: list[int], halving: tuple[int, ...] = (), relu: bool = False):
        super().__init__()
        self.layers = nn.ModuleList(
            Separable(
                widths[n], width, nn.ReLU() if relu else nn.PReLU(width), 2 if n in halving else 1
            )
            for n, width in enumerate(widths[1:])
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.maps(x)[-1]

    def maps(self, x: Tensor) -> list[Tensor]:
        """What each layer gives."""
        maps = []
        for layer in self.layers:
            maps.append(x := layer(x, x))
        return maps


def transform(points: Tensor, matrices: Tensor) -> Tensor:
    """Apply affine `matrices` (batch, 2, 3) to `points` (batch, n, 2).

    Written without a matrix product, which a GPU may round to ten bits.
    """
    return (points[:, :, None] * matrices[:, None, :, :2]).sum(-1) + matrices[:, None, :, 2]


def rotation(direction: Tensor) -> Tensor:
    """The (batch, 2, 2) rotations that turn the x axis to each `direction` (batch, 2)."""
    cos, sin = functional.normalize(direction, dim=-1).unbind(-1)
    return torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2))
