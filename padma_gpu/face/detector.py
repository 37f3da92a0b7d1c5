"""MediaPipe's two BlazeFace detectors as batched torch modules.

Both take RGB in -1..1 and return (logits, offsets) maps, one pair for each grid of anchors.
`detections` turns those into faces.
"""

from torch import Tensor, nn

from padma_gpu.face.layers import Conv, Residual, Separable, UpsampleAdd


class NearDetector(nn.Module):
    """Finds faces within about two metres: (batch, 3, 128, 128) → maps of 16×16 and 8×8."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(3, 24, nn.ReLU(), kernel=5, stride=2, padding=(1, 2))
        self.fine = Residual([24, 24, 28, 32, 36, 42, 48, 56, 64, 72, 80, 88], (2, 5), relu=True)
        self.fine_logits = Conv(88, 2)
        self.fine_offsets = Conv(88, 2 * 16)
        self.coarse = Residual([88, 96, 96, 96, 96, 96], (0,), relu=True)
        self.coarse_logits = Conv(96, 6)
        self.coarse_offsets = Conv(96, 6 * 16)

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        fine = self.fine(self.stem(pictures))
        coarse = self.coarse(fine)
        return (
            self.fine_logits(fine),
            self.fine_offsets(fine),
            self.coarse_logits(coarse),
            self.coarse_offsets(coarse),
        )


class Bottleneck(nn.Module):
    """Two separable layers through few channels, with a shortcut unless the size is halved."""

    def __init__(self, inputs: int, narrow: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.squeeze = Separable(inputs, narrow, nn.ReLU(), stride, centred=True)
        self.expand = Separable(narrow, outputs, nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        return self.expand(self.squeeze(x), x if self.squeeze.stride == 1 else None)


def _pair(width: int, narrow: int) -> list[nn.Module]:
    return [Bottleneck(width, narrow, width) for _ in range(2)]


def _down(inputs: int, width: int) -> list[nn.Module]:
    return [Bottleneck(inputs, width // 4, width, stride=2), *_pair(width, width // 4)]


class Rise(nn.Module):
    """One step up the feature pyramid."""

    def __init__(self, coarse: int, fine: int, width: int, blocks: int = 2) -> None:
        super().__init__()
        self.lateral = Conv(fine, width, nn.ReLU())
        self.reduce = Conv(coarse, width, nn.ReLU())
        self.join = UpsampleAdd()
        self.blocks = nn.Sequential(*_pair(width, width // 2)[:blocks])

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.blocks(self.join(self.reduce(coarse), self.lateral(fine)))


class FarDetector(nn.Module):
    """Finds small faces too: (batch, 3, 192, 192) → a 24×24 map whose cells hold 2×2 anchors."""

    def __init__(self) -> None:
        super().__init__()
        stem = Conv(3, 32, nn.ReLU(), kernel=3, stride=2, padding=(1, 1))
        self.at48 = nn.Sequential(stem, *_pair(32, 8), *_down(32, 64))
        self.at24 = nn.Sequential(*_down(64, 128))
        self.at12 = nn.Sequential(*_down(128, 192))
        self.at6 = nn.Sequential(*_down(192, 384), Bottleneck(384, 96, 384))
        self.to12 = Rise(384, 192, 96)
        self.to24 = Rise(96, 128, 64)
        self.to48 = Rise(64, 64, 48, blocks=1)
        self.logits = nn.Sequential(Conv(48, 4), Separable(4, 4, stride=2, centred=True))
        self.offsets = nn.Sequential(Conv(48, 64), Separable(64, 64, stride=2, centred=True))

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        at48 = self.at48(pictures)
        at24 = self.at24(at48)
        at12 = self.at12(at24)
        x = self.to48(self.to24(self.to12(self.at6(at12), at12), at24), at48)
        return self.logits(x), self.offsets(x)
