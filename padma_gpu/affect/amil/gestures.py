"""Gestures: short sequences of labels that recur, and where they occur.

A gesture is its prefix and one more label, stored as the key (prefix's number + 1) × clusters +
label. Numbers are places in the sorted keys, so shorter gestures come first.
"""

import torch
from torch import Tensor

from padma_gpu.affect.amil.runs import Runs

NONE = -1


def _extended(
    runs: Runs, shorter: Tensor | None, length: int, clusters: int
) -> tuple[Tensor, Tensor]:
    """The runs from which a gesture of `length` could begin, and the keys that it would have.

    By Apriori's rule, it can only where a `shorter` gesture begins both there and one run later.
    """
    if shorter is None:
        return torch.arange(len(runs.labels), device=runs.labels.device), runs.labels.long()
    known = shorter != NONE
    at = (known[:-1] & known[1:] & (runs.pieces[:-1] == runs.pieces[1:])).nonzero()[:, 0]
    last = runs.labels.index_select(0, at + (length - 1))
    return at, (shorter.index_select(0, at) + 1) * clusters + last


def mine(runs: Runs, clusters: int, longest: int, support: int) -> tuple[Tensor, Tensor]:
    """Find the gestures that occur at least `support` times. Returns their keys, and `match`."""
    found = runs.bounds.new_full((longest, len(runs.labels)), NONE)
    keys = runs.bounds.new_empty(0)
    for n in range(longest):
        at, candidates = _extended(runs, found[n - 1] if n else None, n + 1, clusters)
        distinct, which, counts = candidates.unique(return_inverse=True, return_counts=True)
        frequent = counts >= support
        numbers = torch.where(frequent, frequent.cumsum(0) + (len(keys) - 1), NONE)
        found[n].index_copy_(0, at, numbers.index_select(0, which))
        keys = torch.cat([keys, distinct[frequent]])
    return keys, found


def match(runs: Runs, keys: Tensor, clusters: int, longest: int) -> Tensor:
    """(longest, runs): in row n, the gesture of n + 1 labels that begins at each run, or NONE."""
    found = runs.bounds.new_full((longest, len(runs.labels)), NONE)
    for n in range(longest if len(keys) else 0):
        at, wanted = _extended(runs, found[n - 1] if n else None, n + 1, clusters)
        places = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
        found[n].index_copy_(0, at, torch.where(keys[places] == wanted, places, NONE))
    return found


def cover(found: Tensor, gestures: int, rows: Tensor | None = None) -> Tensor:
    """The sparse 0/1 matrix, runs × gestures, of which gesture covers which run (or `rows`)."""
    longest, count = found.shape
    rows = torch.arange(count, device=found.device) if rows is None else rows
    padded = torch.nn.functional.pad(found, (longest, 0), value=NONE)
    slots = []
    for n in range(longest):
        # A gesture can cover a run twice, as `a b a` does in `a b a b a`, and counts once.
        earlier: list[Tensor] = []
        for back in range(n + 1):
            slot = padded[n].index_select(0, rows + (longest - back))
            for other in earlier:
                slot.masked_fill_(slot == other, NONE)
            earlier.append(slot)
        slots += earlier
    table = torch.stack(slots, 1).sort(1).values
    row, column = (table != NONE).nonzero(as_tuple=True)
    return sparse(row, table[row, column], (len(rows), gestures))


def sparse(
    rows: Tensor, columns: Tensor, shape: tuple[int, int], values: Tensor | None = None
) -> Tensor:
    """A float64 matrix of `values`, or ones, from distinct entries in row-major order."""
    values = torch.ones_like(rows, dtype=torch.float64) if values is None else values.double()
    entries = torch.stack([rows, columns])
    return torch.sparse_coo_tensor(
        entries, values, shape, is_coalesced=True, check_invariants=False
    )
