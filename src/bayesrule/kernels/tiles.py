"""Tiles: WIDTH rows of a matrix, transposed so that each column is one `Lanes`."""

import numpy as np
from numpy.typing import NDArray

from bayesrule.kernels.compiler import Matrix, OutMatrix, Rows, inline
from bayesrule.kernels.lanes import (
    MAX_WIDTH,
    REGISTER,
    WIDTH,
    Lanes,
    fma,
    item,
    load,
    prefetch,
    spread,
    store,
    transpose_square,
)

PANEL = 4  # outputs that share each load in `panel_products`


def padded(count: int, multiple: int = MAX_WIDTH) -> int:
    return -(-count // multiple) * multiple


def pack_panels(matrix: NDArray[np.float64], height: int = PANEL) -> NDArray[np.float64]:
    """Regroups [..., output, input] as [..., panel, input, output in the panel], zero-padded."""
    *batch, outputs, inputs = matrix.shape
    wide = np.zeros((*batch, padded(outputs, height), inputs))
    wide[..., :outputs, :] = matrix
    return np.ascontiguousarray(wide.reshape(*batch, -1, height, inputs).swapaxes(-1, -2))


def _aligned(rows: int, columns: int) -> OutMatrix:
    """An uninitialised matrix that starts on a cache line."""
    memory = np.empty(rows * columns + 8)
    skip = -np.intp(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + rows * columns].reshape((rows, columns))


scratch = inline(_aligned)


def aligned(values: Matrix) -> OutMatrix:
    """A copy that starts on a cache line, since a load that spans two takes twice as long."""
    copy = _aligned(*values.shape)
    copy[:] = values
    return copy


@inline
def load_tile(X: Rows, start: int, tile: OutMatrix) -> int:
    """Fills the tile from row `start` on and returns the rows read. Spare lanes copy the last."""
    rows, columns = min(WIDTH, len(X) - start), X.shape[1]
    done = 0
    if rows == WIDTH and X.strides[0] == 8:
        for j in range(columns):
            for r in range(0, WIDTH, 8):
                prefetch(X, (start + 2 * WIDTH + r, j))
            store(tile, (j, 0), load(X, (start, j)))
        return rows
    if rows == WIDTH and X.strides[1] == 8:
        done = columns - columns % REGISTER
        for r in range(0, WIDTH, REGISTER):
            for j in range(0, done, REGISTER):
                for ahead in range(REGISTER):  # the next tile, in the order that it lies in memory
                    prefetch(X, (start + WIDTH + r, (j + ahead) * REGISTER))
                transpose_square(X, (start + r, j), tile, (j, r))
    for j in range(done, columns):
        store(tile, (j, 0), spread(item(X, (start + rows - 1, j))))
        for r in range(rows - 1):
            tile[j, r] = item(X, (start + r, j))
    return rows


@inline
def store_tile(tile: Matrix, start: int, out: OutMatrix) -> None:
    """The reverse of `load_tile`."""
    rows, columns = min(WIDTH, len(out) - start), out.shape[1]
    done = columns - columns % REGISTER if rows == WIDTH else 0
    for r in range(0, WIDTH, REGISTER):
        for j in range(0, done, REGISTER):
            transpose_square(tile, (j, r), out, (start + r, j))
    for j in range(done, columns):
        for r in range(rows):
            out[np.uintp(start + r), np.uintp(j)] = item(tile, (j, r))


@inline
def panel_products(
    vectors: Matrix,
    lane: int,
    factors: Matrix,
    row: int,
    column: int,
    count: int,
    upcoming: tuple[Rows, int, int] | None = None,
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """For p in 0..3, the sum over j < count of vectors[j, lane:] * factors[row + j, column + p].

    `upcoming` is an array, a row and a step: the memory from there on is fetched meanwhile.
    """
    a = b = c = d = spread(0.0)
    for j in range(count):
        if upcoming is not None:
            X, first, step = upcoming
            prefetch(X, (first, j * step))
            prefetch(X, (first, j * step + step // 2))
        x = load(vectors, (j, lane))
        a = fma(x, item(factors, (row + j, column)), a)
        b = fma(x, item(factors, (row + j, column + 1)), b)
        c = fma(x, item(factors, (row + j, column + 2)), c)
        d = fma(x, item(factors, (row + j, column + 3)), d)
    return a, b, c, d
