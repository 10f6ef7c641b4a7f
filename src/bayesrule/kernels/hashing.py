"""A 64-bit hash of each row, by which copies are found."""

import numpy as np

from bayesrule.kernels.compiler import OutIndices, Rows, kernel
from bayesrule.kernels.lanes import WIDTH, item
from bayesrule.kernels.tiles import load_tile, scratch

# Odd constants with well-spread bits. Model files hold these hashes, so they must never change.
_COLUMN, _FIRST, _SECOND = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x27BB2EE687B0B0FD


@kernel
def hash_rows(X: Rows, out: OutIndices) -> None:
    """A sum over the cells. All gaps and zeros are alike."""
    tile, totals = scratch(X.shape[1], WIDTH), np.empty(WIDTH, np.int64)
    for start in range(0, len(X), WIDTH):
        rows = load_tile(X, start, tile)
        for r in range(WIDTH):
            totals[r] = 0
        for j in range(X.shape[1]):
            for r in range(len(totals)):
                cell = item(tile, (j, r))
                bits = np.float64(cell + 0.0 if cell == cell else np.inf).view(np.int64)
                mixed = ((bits ^ bits >> 32) + (j + 1) * _COLUMN) * _FIRST
                mixed = (mixed ^ mixed >> 31) * _SECOND
                totals[r] += mixed ^ mixed >> 29
        for r in range(rows):
            out[np.uintp(start + r)] = totals[r]
