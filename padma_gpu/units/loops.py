"""Products of a tall matrix with a few vectors, on a CPU, where BLAS reaches a fifth of this.

The matrix may be bytes. Sums have the precision of the vectors, which come in fours.
"""

import numpy as np

from padma_gpu.compute.jit import reordered


@reordered
def _times(x: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out (k, rows) += weights (k, width) · xᵀ."""
    number, last = weights.dtype.type, len(x) - 1
    for row in range(0, len(x), 4):
        xa, xb = x[row], x[min(row + 1, last)]
        xc, xd = x[min(row + 2, last)], x[min(row + 3, last)]
        for k in range(0, len(weights), 4):
            w0, w1, w2, w3 = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = number(0)
            c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = number(0)
            for n in range(len(xa)):
                a, b, c, d = number(xa[n]), number(xb[n]), number(xc[n]), number(xd[n])
                a0, a1, a2, a3 = a0 + a * w0[n], a1 + a * w1[n], a2 + a * w2[n], a3 + a * w3[n]
                b0, b1, b2, b3 = b0 + b * w0[n], b1 + b * w1[n], b2 + b * w2[n], b3 + b * w3[n]
                c0, c1, c2, c3 = c0 + c * w0[n], c1 + c * w1[n], c2 + c * w2[n], c3 + c * w3[n]
                d0, d1, d2, d3 = d0 + d * w0[n], d1 + d * w1[n], d2 + d * w2[n], d3 + d * w3[n]
            sums = (a0, a1, a2, a3), (b0, b1, b2, b3), (c0, c1, c2, c3), (d0, d1, d2, d3)
            for i in range(min(4, len(x) - row)):
                for j in range(4):
                    out[k + j, row + i] += sums[i][j]


@reordered
def _back(x: np.ndarray, amounts: np.ndarray, total: np.ndarray) -> None:
    """total (k, width) += amounts (k, rows) · x. Amounts of zero cost nothing."""
    number = amounts.dtype.type
    rows, factors = np.empty(72, np.int64), np.empty(72, amounts.dtype)
    for start in range(0, len(x), 64):
        for k in range(len(amounts)):
            count, sums = 0, total[k]
            for row in range(start, min(start + 64, len(x))):
                rows[count], factors[count] = row, amounts[k, row]
                count += amounts[k, row] != 0
            rows[count : count + 8], factors[count : count + 8] = start, 0
            for i in range(0, count, 8):
                a, b, c, d = x[rows[i]], x[rows[i + 1]], x[rows[i + 2]], x[rows[i + 3]]
                e, f, g, h = x[rows[i + 4]], x[rows[i + 5]], x[rows[i + 6]], x[rows[i + 7]]
                p, q, r, s = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
                t, u, v, w = factors[i + 4], factors[i + 5], factors[i + 6], factors[i + 7]
                for n in range(len(sums)):
                    half = p * number(a[n]) + q * number(b[n]) + r * number(c[n]) + s * number(d[n])
                    rest = t * number(e[n]) + u * number(f[n]) + v * number(g[n]) + w * number(h[n])
                    sums[n] += half + rest


@reordered
def products(
    x: np.ndarray,
    first: int,
    last: int,
    step: int,
    weights: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
    total: np.ndarray,
) -> None:
    """For the rows from `first` up to `last`: add their products with `weights` to `out`, scale
    that by `gains`, and add the rows to `total` in those amounts. Either may have no vectors."""
    for start in range(first, last, step):
        stop = min(start + step, last)
        _times(x[start:stop], weights, out[:, start:stop])
        for k in range(len(gains)):
            for row in range(start, stop):
                out[k, row] *= gains[k, row]
        _back(x[start:stop], out[: len(gains), start:stop], total)
