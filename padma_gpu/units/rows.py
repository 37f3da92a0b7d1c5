"""A matrix of frames that may be bytes, and may be larger than the device's memory."""

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute import kernels
from padma_gpu.compute.devices import cores, free_memory
from padma_gpu.compute.executors import thread_map

_BLOCK = {"cpu": 32 << 20, "cuda": 1 << 30}  # bytes of doubles at a time
_CACHED = 2 << 20  # bytes of rows that a core reads twice while they are near
_PARTS = 32  # into which the rows are split at most, whatever the cores, so that sums repeat
_PART = 1 << 20  # entries that are worth a thread
_FEW = 32  # vectors beyond which BLAS is faster than our loops


def doubles(rows: int, columns: int, device: torch.device) -> Tensor:
    """Uninitialised. NumPy asks for large pages, which makes a large array far cheaper to touch."""
    if device.type == "cpu":
        return torch.from_numpy(np.empty((rows, columns)))
    return torch.empty(rows, columns, dtype=torch.float64, device=device)


class Rows:
    """`values` × `unit`, with a last column of ones. Products take and give doubles on `device`.

    What does not fit on the device stays where it is, and is sent over in blocks for each product.
    """

    def __init__(
        self, values: Tensor, device: torch.device | str, unit: float = 1.0, threads: int = 0
    ) -> None:
        self.device, self.unit, self.threads = torch.device(device), unit, threads or cores()
        self.count, self.width = len(values), values.shape[1] + 1
        self._looped = not kernels.uses_kernels(torch.empty(0, device=device))
        self._step = max(1, _BLOCK[self.device.type] // (8 * self.width))
        self._values = values
        self._copies: dict[torch.dtype, Tensor] = {}
        if self._looped:
            self._values = values.cpu().contiguous()
            return
        # Half of the device is left to the solver. What is kept here changes the speed alone.
        room = free_memory(str(self.device)) // 2 - values.nbytes
        if room > 0:
            self._values = values.to(self.device)
        for dtype in (torch.float32, torch.float64):
            if dtype != values.dtype and (room := room - values.numel() * dtype.itemsize) > 0:
                self._copies[dtype] = self._values.to(dtype)

    def take(self, rows: Tensor) -> Tensor:
        """These rows, whole."""
        taken = doubles(len(rows), self.width, self.device)
        rows, step = rows.to(self._values.device), max(1, self._step // 8)
        for part, numbers in zip(taken.split(step), rows.split(step), strict=True):
            part[:, :-1].copy_(self._values.index_select(0, numbers)).mul_(self.unit)
        taken[:, -1] = 1
        return taken

    def times(self, weights: Tensor) -> Tensor:
        """(k, width) → (k, count): each row's product with each of `weights`."""
        return self._products(weights, None, torch.float64)[0]

    def back(self, amounts: Tensor) -> Tensor:
        """(k, count) → (k, width): sums of rows, weighted by each of `amounts`."""
        return self._products(None, amounts, torch.float64)[1]

    def through(self, weights: Tensor, gains: Tensor) -> Tensor:
        """`back(times(weights) * gains)` in single precision, from one reading of the matrix."""
        return self._products(weights, gains, torch.float32)[1]

    def _products(
        self, weights: Tensor | None, gains: Tensor | None, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        given = gains if weights is None else weights
        assert given is not None
        count, looped = len(given), self._looped and len(given) <= _FEW
        looped &= self._values.numel() >= _PART  # below that, compiling would take longer
        padded = count + -count % 4 if looped else count  # the loops take vectors in fours
        slopes = given.new_zeros(padded, self.width - 1, dtype=dtype)
        outputs = given.new_ones(padded, self.count, dtype=dtype)
        if weights is not None:
            slopes[:count], outputs[:count] = weights[:, :-1] * self.unit, weights[:, -1:]
        work = self._with_loops if looped else self._with_blocks
        total = work(None if weights is None else slopes, gains, outputs)
        if gains is not None:
            total = torch.cat([total * self.unit, outputs[:count].double().sum(1, True)], 1)
        return outputs[:count], total

    def _with_blocks(self, slopes: Tensor | None, gains: Tensor | None, outputs: Tensor) -> Tensor:
        """Add the products with `slopes` to `outputs`, scale those by `gains`, and sum the rows."""
        total = torch.zeros(len(outputs), self.width - 1, dtype=torch.float64, device=self.device)
        values = self._copies.get(outputs.dtype, self._values)
        for start in range(0, self.count, self._step):
            part = slice(start, start + self._step)
            block = values[part].to(self.device).to(outputs.dtype)
            if slopes is not None:
                outputs[:, part] += slopes @ block.T
            if gains is not None:
                total += outputs[:, part].mul_(gains[:, part]) @ block
        return total

    def _with_loops(self, slopes: Tensor | None, gains: Tensor | None, outputs: Tensor) -> Tensor:
        """As `_with_blocks`."""
        from padma_gpu.units import loops

        values, out = self._values.numpy(), outputs.numpy()
        step = max(16, _CACHED // values[:1].nbytes // 16 * 16) if self.count else 1
        weights = out[:0] if slopes is None else slopes.numpy()
        factors = np.zeros((0, 0)) if gains is None else gains.contiguous().numpy()
        parts = max(1, min(_PARTS, values.size // _PART))
        edges = [self.count * n // parts for n in range(parts + 1)]
        totals = np.zeros((parts, len(factors), self.width - 1), out.dtype)

        def work(n: int) -> None:
            loops.products(values, edges[n], edges[n + 1], step, weights, factors, out, totals[n])

        thread_map(work, range(parts), min(parts, self.threads))
        return torch.from_numpy(totals.sum(0, np.float64))
