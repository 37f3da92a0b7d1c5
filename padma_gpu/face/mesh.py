"""MediaPipe's refined face mesh as a batched torch module."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from padma_gpu.face import vertices
from padma_gpu.face.layers import Conv, Residual, rotation, transform
from padma_gpu.face.regions import MARGIN
from padma_gpu.face.vertices import PATCH, STRIDE


class Frame(nn.Module):
    """Frames one part of the face: mesh (batch, 1404, 1, 1) → matrices (batch, 2, 3).

    A matrix maps the patch's cells onto the feature map, turned so that the two `ends` are level.
    """

    subset: Tensor

    def __init__(self, subset: tuple[int, ...], ends: tuple[int, int]) -> None:
        super().__init__()
        self.ends = ends
        self.register_buffer("subset", torch.tensor(subset), persistent=False)

    def forward(self, mesh: Tensor) -> Tensor:
        points = mesh.reshape(-1, 468, 3)[..., :2] / STRIDE
        turn = rotation(points[:, self.ends[1]] - points[:, self.ends[0]])
        level = (points[:, self.subset, :, None] * turn[:, None]).sum(2)
        low, high = level.aminmax(dim=1)
        centre = (turn * (low + high)[:, None] / 2).sum(-1)
        linear = turn * (high - low)[:, None] * (MARGIN / PATCH)
        return torch.cat([linear, (centre - linear.sum(-1) * (PATCH / 2))[..., None]], -1)


class Sample(nn.Module):
    """Cuts patches (batch, channels, 16, 16) from a feature map, bilinearly, zero outside."""

    cells: Tensor

    def __init__(self) -> None:
        super().__init__()
        steps = torch.arange(PATCH) + 0.5
        self.register_buffer("cells", torch.cartesian_prod(steps, steps).flip(-1), persistent=False)

    def forward(self, features: Tensor, matrices: Tensor) -> Tensor:
        grid = transform(self.cells[None], matrices) * (2 / features.shape[-1]) - 1
        grid = grid.unflatten(1, (PATCH, PATCH))
        return functional.grid_sample(features, grid, align_corners=False)


def _in_crop(estimate: Tensor, matrices: Tensor) -> Tensor:
    # A head's output is already in crop pixels, so only the translation is scaled.
    matrices = torch.cat([matrices[..., :2], matrices[..., 2:] * STRIDE], -1)
    return transform(estimate.flatten(1).unflatten(1, (-1, 2)), matrices)


class Locate(nn.Module):
    """Takes a head's estimate from its patch to the crop: (batch, points, 2)."""

    def forward(self, estimate: Tensor, matrices: Tensor) -> Tensor:
        return _in_crop(estimate, matrices)


class Refine(nn.Module):
    """Replaces x and y of some of the mesh's vertices with a head's own estimate."""

    subset: Tensor

    def __init__(self, subset: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("subset", torch.tensor(subset), persistent=False)

    def forward(self, mesh: Tensor, estimate: Tensor, matrices: Tensor) -> Tensor:
        points, mesh = _in_crop(estimate, matrices), mesh.reshape(-1, 468, 3)
        return torch.cat([mesh[..., :2].index_copy(1, self.subset, points), mesh[..., 2:]], -1)


class Place(nn.Module):
    """Takes the mesh from crop to picture, and lays out the row that `regions.Face` describes."""

    subset: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.ends = vertices.OUTER_EYE_CORNERS
        self.register_buffer("subset", torch.tensor(vertices.IBUG), persistent=False)

    def forward(self, mesh: Tensor, logit: Tensor, crops: Tensor) -> Tensor:
        points = transform(mesh[..., :2], crops)
        depth = mesh[..., 2:] * crops[:, None, :, 0].norm(dim=-1, keepdim=True)
        low, high = points.aminmax(dim=1)
        across = points[:, self.ends[1]] - points[:, self.ends[0]]
        landmarks = torch.cat([points, depth], -1)[:, self.subset].flatten(1)
        return torch.cat([logit.flatten(1).sigmoid(), low, high, across, landmarks], -1)


def _tail(outputs: int, size: int) -> list[nn.Module]:
    return [Conv(128, 32, nn.PReLU(32)), Residual([32, 32]), Conv(32, outputs, kernel=size)]


class Average(nn.Module):
    """A map (batch, channels, side, side) → its means in `cells`×`cells` squares, flat, with the
    channels last."""

    def __init__(self, cells: int = 1) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, features: Tensor) -> Tensor:
        means = functional.avg_pool2d(features.float(), features.shape[-1] // self.cells)
        return means.permute(0, 2, 3, 1).flatten(1)


class Branch(nn.Module):
    """The end of a head: a map (batch, 128, 4, 4) → x and y of `points`, and 128 activations."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.body = Residual([128] * 6, (2,))
        self.tail = nn.Sequential(*_tail(2 * points, 2))
        self.average = Average()

    def forward(self, coarse: Tensor) -> tuple[Tensor, Tensor]:
        last = self.body(coarse)
        return self.tail(last), self.average(last)


class Look(NamedTuple):
    """What a head found."""

    mesh: Tensor
    activations: list[Tensor]
    """(batch, 128) from each of its branches."""
    coarse: Tensor
    """(batch, 128, 4, 4): the map that its branches start from."""
    iris: Tensor | None = None
    """(batch, 5, 2) in crop pixels: the centre, and four points on the rim."""


class Head(nn.Module):
    """Looks again at the lips or an eye, and corrects the mesh there."""

    def __init__(self, subset: tuple[int, ...], ends: tuple[int, int], iris: bool = False) -> None:
        super().__init__()
        self.frame = Frame(subset, ends)
        self.sample = Sample()
        self.body = Residual([32, 32, 32, 64, 64, 64, 128], (2, 5))
        self.outline = Branch(len(subset))
        self.refine = Refine(subset)
        self.iris = Branch(vertices.IRIS_POINTS) if iris else None
        self.locate = Locate()

    def forward(self, features: Tensor, mesh: Tensor) -> Look:
        matrices = self.frame(mesh)
        coarse = self.body(self.sample(features, matrices))
        outline, activations = self.outline(coarse)
        mesh = self.refine(mesh, outline, matrices)
        if self.iris is None:
            return Look(mesh, [activations], coarse)
        iris, iris_activations = self.iris(coarse)
        return Look(mesh, [activations, iris_activations], coarse, self.locate(iris, matrices))


class FaceMesh(nn.Module):
    """Face crops → landmarks.

    Takes `pixels` (batch, 3, 192, 192), RGB in 0..1, and `crops` (batch, 2, 3), the matrices from
    crop to picture. Returns tensors which, flattened and joined, make the row that `regions.Face`
    describes: 211 numbers, and then the `details.Details`.
    """

    def __init__(self) -> None:
        super().__init__()
        stem = Conv(3, 16, nn.PReLU(16), kernel=3, stride=2, padding=(0, 1))
        self.early = nn.Sequential(stem, Residual([16, 16, 16, 32], (2,)))
        *tail, mesh = _tail(468 * 3, 3)
        self.body = Residual([32] * 3 + [64] * 3 + [128] * 9, (2, 5, 8, 11))
        self.late = nn.Sequential(*tail)
        self.mesh = mesh
        self.presence = Conv(32, 1, kernel=3)
        self.lips = Head(vertices.LIPS, (61, 291))
        self.right_eye = Head(vertices.RIGHT_EYE, (33, 133), iris=True)
        self.left_eye = Head(vertices.LEFT_EYE, (362, 263), iris=True)
        self.place = Place()
        self.average = Average()
        self.thumbnail, self.fine_grid, self.coarse_grid = Average(24), Average(6), Average(3)
        self.lip_grid = Average(4)

    def halve(self) -> torch.dtype:
        """Put the trunk in half precision, which moves landmarks by about 0.01% of the distance
        between the eyes' outer corners. Returns the type that `pixels` must then have."""
        self.early.half()
        self.body.half()
        self.late.half()
        return torch.float16

    def forward(self, pixels: Tensor, crops: Tensor) -> tuple[Tensor, ...]:
        features = self.early(pixels)
        maps = self.body.maps(features)
        trunk = maps[-1]
        summary = self.late(trunk).float()
        features = features.float()
        lips = self.lips(features, self.mesh(summary))  # no two heads share a vertex
        right = self.right_eye(features, lips.mesh)
        left = self.left_eye(features, right.mesh)
        row = self.place(left.mesh, self.presence(summary), crops)
        activations = [*lips.activations, *right.activations, *left.activations]
        activations.append(self.average(trunk))
        grids = self.thumbnail(pixels), self.fine_grid(maps[1]), self.coarse_grid(maps[4])
        lip_grid = self.lip_grid(lips.coarse)
        return row, crops, left.mesh, right.iris, left.iris, *activations, *grids, lip_grid
