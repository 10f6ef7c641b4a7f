"""Boosting with symmetric trees, in which all the nodes of a level ask the same question.

Bit d of a row's leaf is whether its bin in level d's column is above that level's cut, so a leaf is
found by whole-vector comparisons. Scores are [class − 1, row], against 0 for the first class.
"""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from bayesrule.kernels.compiler import (
    Indices,
    Matrix,
    OutIndices,
    OutMatrix,
    OutStack,
    OutVector,
    Vector,
    inline,
    kernel,
)
from bayesrule.kernels.elementary import exp
from bayesrule.kernels.lanes import WIDTH, item, load, maximum, spread, store, sum_lanes

Bins = Annotated[NDArray[np.uint8], types.Array(types.uint8, 2, "C", readonly=True)]
Leaves = Annotated[NDArray[np.uint16], types.uint16[::1]]
_ABREAST, _TREES = 1024, 4  # rows and trees whose leaves are found before any is looked up
_TOGETHER = 8
_LOW = 2**32 - 1


@inline
def _descend(bins: NDArray[np.uint8], cut: int, level: int, leaves: Leaves) -> None:
    top, bit = np.uint8(cut), np.uint16(1 << level)
    for i in range(len(leaves)):
        leaves[i] |= bit if bins[i] > top else np.uint16(0)


@inline
def _find_leaves(bins: Bins, first: int, columns: Indices, cuts: Indices, leaves: Leaves) -> None:
    for i in range(len(leaves)):
        leaves[i] = 0
    for level in range(len(columns)):
        _descend(bins[columns[level], first:], cuts[level], level, leaves)


@kernel
def find_leaves(bins: Bins, first: int, columns: Indices, cuts: Indices, leaves: Leaves) -> None:
    """In one tree, for the rows from `first` on."""
    _find_leaves(bins, first, columns, cuts, leaves)


@kernel
def add_trees(
    bins: Bins,
    starts: Indices,
    columns: Indices,
    cuts: Indices,
    first_leaves: Indices,
    values: Matrix,
    scores: OutMatrix,
) -> None:
    """Tree t has the levels from starts[t] and the leaves from first_leaves[t]."""
    leaves, trees = np.empty((_TREES, _ABREAST), np.uint16), len(starts) - 1
    for first in range(0, scores.shape[1], _ABREAST):
        count = min(_ABREAST, scores.shape[1] - first)
        for t in range(0, trees, _TREES):
            for u in range(min(_TREES, trees - t)):
                a, b = starts[t + u], starts[t + u + 1]
                _find_leaves(bins, first, columns[a:b], cuts[a:b], leaves[u, :count])
            for k in range(len(scores)):
                own, out = values[k], scores[k, first:]
                if t + _TREES > trees:
                    for u in range(trees - t):
                        for i in range(count):
                            out[i] += item(own, first_leaves[t + u] + leaves[u, i])
                    continue
                v0, v1 = own[first_leaves[t] :], own[first_leaves[t + 1] :]
                v2, v3 = own[first_leaves[t + 2] :], own[first_leaves[t + 3] :]
                for i in range(count):
                    pair = item(v0, leaves[0, i]) + item(v1, leaves[1, i])
                    out[i] += pair + (item(v2, leaves[2, i]) + item(v3, leaves[3, i]))


@kernel
def add_trees_by_leaf(
    bins: Bins,
    starts: Indices,
    columns: Indices,
    cuts: Indices,
    first_leaves: Indices,
    values: Matrix,
    scores: OutMatrix,
) -> None:
    """As `add_trees`, for values[leaf, class] and scores[row, class] padded to whole lanes."""
    leaves, trees = np.empty((_TOGETHER, _ABREAST), np.uint16), len(starts) - 1
    for first in range(0, len(scores), _ABREAST):
        count = min(_ABREAST, len(scores) - first)
        for t in range(0, trees, _TOGETHER):
            offsets = first_leaves[t : min(t + _TOGETHER, trees)]
            for u in range(len(offsets)):
                a, b = starts[t + u], starts[t + u + 1]
                _find_leaves(bins, first, columns[a:b], cuts[a:b], leaves[u, :count])
            for k in range(0, scores.shape[1], WIDTH):
                for i in range(count):
                    total = load(scores, (first + i, k))
                    for u in range(len(offsets)):
                        total += load(values, (item(offsets, u) + item(leaves, (u, i)), k))
                    store(scores, (first + i, k), total)


@kernel
def take_step(
    first: int, leaves: Leaves, values: Matrix, scores: OutMatrix, posteriors: OutMatrix
) -> None:
    """Adds the leaves' values to some rows' scores, and gives them their new posteriors."""
    for k in range(len(scores)):
        own, out = values[k], scores[k, first:]
        for i in range(len(leaves)):
            out[i] += item(own, leaves[i])
    for i in range(first, first + len(leaves), WIDTH):
        top = spread(0.0)
        for k in range(len(scores)):
            top = maximum(top, load(scores, (k, i)))
        total = spread(0.0)
        for k in range(len(posteriors)):
            part = exp((load(scores, (k - 1, i)) if k else spread(0.0)) - top)
            store(posteriors, (k, i), part)
            total += part
        share = 1.0 / total
        for k in range(len(posteriors)):
            store(posteriors, (k, i), load(posteriors, (k, i)) * share)


@kernel
def sum_slopes(
    first: int, leaves: Leaves, posteriors: Matrix, codes: Indices, sizes: Vector, sums: OutStack
) -> None:
    """sums[·, leaf] gains the log likelihood's slope and curvature, for the last classes."""
    labels, weights, skipped = codes[first:], sizes[first:], len(posteriors) - len(sums)
    for k in range(skipped, len(posteriors)):
        own, out = posteriors[k, first:], sums[k - skipped]
        for i in range(len(leaves)):
            out[leaves[i], 0] += weights[i] * ((labels[i] == k) - own[i])
            out[leaves[i], 1] += weights[i] * own[i] * (1 - own[i])


@kernel
def shrunk_steps(sums: OutStack, ridges: Vector, steps: OutMatrix) -> None:
    """A Newton step for each leaf, which departs from its parent's as far as its rows justify.

    sums[k] comes with the leaves in its second half, and the nodes above them go in the first.
    """
    count = steps.shape[1]
    for k in range(len(sums)):
        own, size = sums[k], count
        while size > 1:
            size >>= 1
            for node in range(size):
                for part in range(2):
                    own[size + node, part] = own[2 * size + node, part] + own[3 * size + node, part]
        steps[k, 0] = own[1, 0] / (own[1, 1] + ridges[k])
        while size < count:
            size <<= 1
            for node in range(size - 1, -1, -1):
                parent = steps[k, node & (size // 2 - 1)]
                slope, curvature = own[size + node, 0], own[size + node, 1]
                steps[k, node] = parent + (slope - curvature * parent) / (curvature + ridges[k])


@kernel
def pack_slopes(
    first: int,
    direction: Vector,
    posteriors: Matrix,
    codes: Indices,
    sizes: Vector,
    spare: OutMatrix,
    packed: OutIndices,
) -> float:
    """Each row's slope and curvature along a direction of zeros and ones, in the two halves of an
    integer, so that one addition counts both, exactly. Returns their unit.
    """
    labels, weights, slopes, curvatures = codes[first:], sizes[first:], spare[0], spare[1]
    for i in range(len(slopes)):
        slopes[i] = curvatures[i] = 0.0
    for k in range(len(posteriors)):
        own = posteriors[k, first:]
        for i in range(len(packed) if direction[k] else 0):
            slopes[i] += own[i]
    for i in range(len(packed)):
        curvatures[i] = weights[i] * abs(slopes[i] * (1 - slopes[i]))
        slopes[i] = weights[i] * (item(direction, labels[i]) - slopes[i])
    total = spread(1e-200)
    for i in range(0, len(packed), WIDTH):
        some = load(slopes, i)
        total += maximum(some, 0.0 - some) + load(curvatures, i)
    scale = 2.0 ** np.floor(30 - np.log2(sum_lanes(total)))
    for i in range(len(packed)):
        slope, curvature = np.rint(slopes[i] * scale), np.rint(curvatures[i] * scale)
        packed[i] = (np.int64(slope) << 32) + np.int64(curvature)
    return 1 / scale


@kernel
def best_cuts(
    bins: Bins,
    first: int,
    columns: Indices,
    widths: Indices,
    leaves: Leaves,
    count: int,
    packed: Indices,
    ridge: float,
    cuts: OutIndices,
    gains: OutVector,
) -> None:
    """For each column, the cut of all `count` leaves with the most Σ slope² / curvature."""
    histogram, total = np.empty(256 * count, np.int64), np.empty(count, np.int64)
    left, parts = np.empty(count, np.int64), np.empty(count)
    for place in range(len(columns)):
        own, width = bins[columns[place], first:], widths[columns[place]]
        for cell in range(width * count):
            histogram[cell] = 0
        for i in range(len(leaves)):
            histogram[np.uintp(own[i] * count + leaves[i])] += packed[i]
        for leaf in range(count):
            left[leaf] = total[leaf] = 0
        for b in range(width):
            row = histogram[b * count :]
            for leaf in range(count):
                total[leaf] += row[leaf]
        cuts[place], gains[place] = 0, -np.inf
        for b in range(width - 1):
            row = histogram[b * count :]
            for leaf in range(count):
                left[leaf] += row[leaf]
                right = total[leaf] - left[leaf]
                g, h = float(left[leaf] >> 32), float(left[leaf] & _LOW) + ridge
                other_g, other_h = float(right >> 32), float(right & _LOW) + ridge
                parts[leaf] = (g * g * other_h + other_g * other_g * h) / (h * other_h)
            size = count
            while size > 1:  # in halves, which vectorises where a running sum would not
                size >>= 1
                upper = parts[size:]
                for leaf in range(size):
                    parts[leaf] += upper[leaf]
            if parts[0] > gains[place]:
                cuts[place], gains[place] = b, parts[0]
