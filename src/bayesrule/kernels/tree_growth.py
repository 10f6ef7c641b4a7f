"""Growing a binary tree from histograms, for class counts and for gradients alike.

A row adds its size to channel 0 and its value to one other channel. Rows whose channels total t
cost t'Qt / (ridge + stakes · t), and a node takes the cut whose two sides cost least. A tie goes
to the first column, then to the lowest cut.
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
    Rows,
    Vector,
    inline,
    kernel,
)
from bayesrule.kernels.lanes import WIDTH, item, load, lowest_bit, mask_bits

Bytes = Annotated[NDArray[np.uint8], types.uint8[:, ::1]]
Records = Annotated[NDArray[np.intp], types.intp[:, ::1]]
Octets = NDArray[np.uint8]
Index = int | np.intp

GAP = 255  # the bin of a missing value
TIE = 1e-10  # costs that differ by less than this share are equal
# A node's record. Its rows are rows[START:STOP]; its children are CHILD and CHILD + 1.
COLUMN, CHILD, GAP_SIDE, START, STOP, DEPTH = range(6)
_BELOW, _ABOVE = GAP + 1, GAP + 2  # where `sides` keeps the two bins beside its cut
# Rows of `sums`: the stakes, Q × the node's totals, Q × the left side's, then each side's totals.
_STAKES, _NODE, _LEFT, _SIDES = range(4)


@kernel
def bin_rows(X: Rows, edges: Matrix, first: int, bins: Bytes) -> None:
    """bins[j, first + i] counts the edges below X[i, j]. A column's 256 edges end in infinity."""
    places = np.empty(64, np.uintp)
    for start in range(0, len(X), 64):
        count = min(64, len(X) - start)
        for j in range(X.shape[1]):
            for r in range(count):
                places[r] = 0
            span = GAP + 1
            while span > WIDTH:  # all the searches in step, so that they overlap
                span >>= 1
                step = np.uintp(span)
                for r in range(count if item(edges, (j, span - 1)) < np.inf else 0):
                    edge = item(edges, (j, places[r] + step - np.uintp(1)))
                    places[r] += step * np.uintp(edge < item(X, (start + r, j)))
            for r in range(count):
                value = item(X, (start + r, j))
                below = np.uintp(lowest_bit(mask_bits(load(edges, (j, places[r])) >= value)))
                bins[j, np.uintp(first + start + r)] = GAP if np.isnan(value) else places[r] + below


@inline
def _best_cut(
    histogram: OutMatrix,
    width: Index,
    key: Index,
    form: Matrix,
    sums: OutMatrix,
    limits: tuple[float, ...],
    best: float,
    lot: float,
    sequence: OutIndices,
    sides: Octets,
) -> float:
    """The least cost of a cut. If that beats `best`, `sides` gets each bin's side.

    Bins are taken in order, or for text by their share of channel `key`. An empty bin joins the
    larger side. A `lot` from 0 to 1 picks the only cut to try. Clears the histogram.
    """
    whole, mass, size, ridge, least, tie = limits
    count = 0
    for b in range(width):
        sequence[count + 1] = b
        count += item(histogram, (b, 0)) > 0
    for i in range(2, count + 1 if key else 0):
        b, place = sequence[i], i
        share = histogram[b, key] / (histogram[b, 0] + ridge)
        while place > 1:
            other = sequence[place - 1]
            if histogram[other, key] / (histogram[other, 0] + ridge) <= share + TIE:
                break
            sequence[place] = other
            place -= 1
        sequence[place] = b
    sequence[0] = sequence[count + 1] = GAP
    gaps = np.intp(histogram[GAP, 0] > 0)
    cut = gap_side = larger = -1
    for first in range(1, -gaps, -1):  # gaps go right, then left
        for c in range(len(form)):
            sums[_LEFT, c] = 0.0
        own = cross = left_mass = left_size = 0.0
        drawn = first + int(lot * (count + gaps * first - first))
        for place in range(first, count + gaps * first):
            b = item(sequence, place)
            left_size += item(histogram, (b, 0))
            left_mass += item(histogram, (b, 0)) * sums[_STAKES, 0]
            for c in range(1, len(form)):
                value = item(histogram, (b, c))
                if len(form) < 5 or value != 0:  # with few channels a test costs more than it saves
                    own += value * (2 * item(sums, (_LEFT, c)) + value * item(form, (c, c)))
                    cross += value * item(sums, (_NODE, c))
                    left_mass += value * item(sums, (_STAKES, c))
                    for other in range(1, len(form)):
                        sums[_LEFT, np.uintp(other)] += value * item(form, (c, other))
            cost = own / (ridge + left_mass)
            cost += (whole - 2 * cross + own) / (ridge + mass - left_mass)
            if (
                cost < best - tie
                and min(left_size, size - left_size) >= least
                and (lot < 0 or place == drawn)
            ):
                best, cut, gap_side = cost, place, first
                larger = 1 if 2 * left_size < size * (1 - TIE) else 0
    if cut >= 0:
        sides[_BELOW], sides[_ABOVE] = sequence[cut], sequence[cut + 1]
        for b in range(GAP + 1):
            sides[b] = larger
        for c in range(len(form)):
            sums[_SIDES, c] = sums[_SIDES + 1, c] = 0.0
    for place in range(1, count + 1 + gaps):
        b = item(sequence, place)
        if cut >= 0:
            sides[b] = gap_side if b == GAP else place > cut
            for c in range(len(form)):
                sums[_SIDES + sides[b], c] += item(histogram, (b, c))
        for c in range(len(form)):
            histogram[np.uintp(b), c] = 0.0
    return best


@inline
def _tally(
    codes: Octets,
    places: Indices,
    count: int,
    parts: Matrix,
    channels: Indices,
    histogram: OutMatrix,
) -> None:
    for i in range(count):
        b = item(codes, item(places, i))
        histogram[b, 0] += item(parts, (i, 0))
        histogram[b, np.uintp(item(channels, i))] += item(parts, (i, 1))


@kernel
def grow(
    X: Rows,
    bins: Bytes,
    widths: Indices,
    is_text: Indices,
    sizes: Vector,
    values: Vector,
    channels: Indices,
    form: Matrix,
    stakes: Vector,
    ridge: float,
    least_size: float,
    floor: float,
    factor: float,
    least_gain: float,
    max_depth: int,
    tried: int,
    seed: int,
    exact: bool,
    by_lot: bool,
    rows: OutIndices,
    nodes: Records,
    margins: OutMatrix,
    members: Bytes,
    totals: OutMatrix,
) -> int:
    """Grows a tree from node 0, breadth first, and returns its number of nodes.

    A node that costs more than `floor` tries `tried` random columns, and splits if
    factor × (the sides' cost) + least_gain ≤ its own. `by_lot`, each column offers one random cut.
    With `exact`, the two bins beside the best
    cut are divided again for as long as that helps. A cut lies between a node's two `margins`,
    or for text, bit b of its `members` sends level b right.
    """
    histogram, sums = np.empty((GAP + 1, len(form))), np.empty((_SIDES + 2, len(form)))
    parts, raw = np.empty((len(rows), 2)), np.empty(len(rows))
    own_channels, spare = np.empty(len(rows), np.intp), np.empty(len(rows), np.intp)
    columns, sequence = np.empty(len(bins), np.intp), np.empty(GAP + 2, np.intp)
    codes, right = np.empty(len(rows), np.uint8), np.empty(len(rows), np.uint8)
    sides, window = np.empty(_ABOVE + 1, np.uint8), np.empty(len(rows), np.intp)
    for c in range(len(form)):
        sums[_STAKES, c] = stakes[c]
        for b in range(GAP + 1):
            histogram[b, c] = 0.0
    for j in range(len(columns)):
        columns[j] = j
    size = 0.0
    for row in rows:
        size += item(sizes, row)
        totals[0, np.uintp(item(channels, row))] += item(values, row)
    totals[0, 0] = size
    node, count = -1, 1
    while node + 1 < count:
        node += 1
        own = rows[nodes[node, START] : nodes[node, STOP]]
        size = totals[node, 0]
        if nodes[node, DEPTH] >= max_depth or size < 2 * least_size:
            continue
        whole, mass, key = 0.0, size * stakes[0], 1
        for c in range(1, len(form)):
            sums[_NODE, c] = 0.0
            for other in range(1, len(form)):
                sums[_NODE, c] += form[c, other] * totals[node, other]
            whole += sums[_NODE, c] * totals[node, c]
            mass += stakes[c] * totals[node, c]
            if sums[_NODE, c] * totals[node, c] > sums[_NODE, key] * totals[node, key] * (1 + TIE):
                key = c
        cost = whole / (ridge + mass)
        if cost <= floor:
            continue
        limits = (whole, mass, size, ridge, least_size, TIE * abs(cost))

        for i in range(len(own)):
            row = item(own, i)
            parts[i, 0], parts[i, 1] = item(sizes, row), item(values, row)
            own_channels[i], spare[i] = item(channels, row), i
        best, column = np.inf, -1
        for place in range(tried):
            seed = seed * 6364136223846793005 + 1442695040888963407
            lot = (seed >> 17 & 0xFFFF) / 0x10000 if by_lot else -1.0
            if tried < len(columns):
                drawn = place + (seed >> 33 & 0x7FFFFFFF) % (len(columns) - place)
                columns[place], columns[drawn] = columns[drawn], columns[place]
            j = columns[place]
            _tally(bins[j], own, len(own), parts, own_channels, histogram)
            found = _best_cut(
                histogram,
                widths[j],
                key * is_text[j],
                form,
                sums,
                limits,
                best,
                lot,
                sequence,
                sides,
            )
            if found < best:
                best, column = found, j
        for j in range(len(columns) if exact and column < 0 else 0):  # values may share a bin
            low, high = np.inf, -np.inf
            for row in own:
                if not np.isnan(X[row, j]):
                    low, high = min(low, X[row, j]), max(high, X[row, j])
                    sides[_BELOW] = sides[_ABOVE] = bins[j, row]
            if low < high and not is_text[j]:
                column = j
                for b in range(GAP + 1):
                    sides[b] = 0
                break
        if column < 0:
            continue

        for i in range(len(own)):
            codes[i] = item(bins, (column, item(own, i)))
        while True:
            last, first, beside = sides[_BELOW], sides[_ABOVE], 0
            for i in range(len(own)):
                b = codes[i]
                side = sides[b]
                right[i], window[np.uintp(beside)] = side, i
                beside += (b != GAP) & ((b == last) | (b == first))
                codes[i] = max(side * (GAP - 1), (b + 1 >> 8) * GAP)  # three bins, unbranched
            low, below, above, high = np.inf, -np.inf, np.inf, -np.inf
            for w in range(0 if is_text[column] else beside):
                raw[w] = item(X, (item(own, window[w]), column))
                low, high = min(low, raw[w]), max(high, raw[w])
                below = max(below, -np.inf if item(right, window[w]) else raw[w])
                above = min(above, raw[w] if item(right, window[w]) else np.inf)
            span = high / 2 - low / 2
            if not exact or (low == below and high == above) or not span > 0:
                break
            for w in range(beside):
                codes[window[w]] = 1 + int((raw[w] / 2 - low / 2) / span * (GAP - 3))
            _tally(codes, spare, len(own), parts, own_channels, histogram)
            width, in_order = np.intp(GAP), np.intp(0)  # typed as above, so as to compile once
            found = _best_cut(
                histogram, width, in_order, form, sums, limits, best, -1.0, sequence, sides
            )
            if not found < best:
                break
            best = found
        if best == np.inf or factor * best + least_gain > cost + TIE * abs(cost):
            continue

        margins[node, 0], margins[node, 1] = below, above
        for b in range(GAP if is_text[column] else 0):
            members[node, b >> 3] |= sides[b] << (b & 7)
        kept = moved = 0
        for i in range(len(own)):
            side = right[i]
            own[np.uintp(kept)] = spare[np.uintp(moved)] = own[i]
            kept += 1 - side
            moved += side
        for i in range(moved):
            own[np.uintp(kept + i)] = spare[i]
        nodes[node, COLUMN], nodes[node, CHILD] = column, count
        nodes[node, GAP_SIDE] = sides[GAP]
        nodes[count, START], nodes[count + 1, STOP] = nodes[node, START], nodes[node, STOP]
        nodes[count, STOP] = nodes[count + 1, START] = nodes[node, START] + kept
        nodes[count, DEPTH] = nodes[count + 1, DEPTH] = nodes[node, DEPTH] + 1
        for c in range(len(form)):
            totals[count, c], totals[count + 1, c] = sums[_SIDES, c], sums[_SIDES + 1, c]
        count += 2
    return count
