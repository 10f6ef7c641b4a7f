"""The arrays that the growing kernel reads and writes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesrule.classifiers.tree.nodes import MEMBER_BYTES, Levels, Nodes, renumber_levels
from bayesrule.data.blocks import row_blocks
from bayesrule.data.cases import Cases
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.kernels.threads import thread_map
from bayesrule.kernels.tree_growth import (
    CHILD,
    COLUMN,
    DEPTH,
    GAP,
    GAP_SIDE,
    START,
    STOP,
    bin_rows,
    grow,
)

_EDGE_SAMPLE = 2**14
_FREE_LEVELS, _COMMON = 32, 3  # past this many levels, a level needs this many rows


@dataclass(frozen=True, eq=False)
class Binned:
    """Cells, rows × columns, and the bin of each, columns × rows. A level is its own bin."""

    cells: Floats
    bins: NDArray[np.uint8]
    widths: Codes
    is_text: Codes
    levels: Levels

    @classmethod
    def of_cases(cls, cases: Cases, width: int = GAP) -> "Binned":
        cells = cases.table.matrix()
        levels = tuple(
            None if known is None else _common_levels(cells[:, j], cases.weights)
            for j, known in enumerate(cases.table.schema.levels)
        )
        return cls.of(renumber_levels(cells, levels), levels, width)

    @classmethod
    def of(cls, cells: Floats, levels: Levels, width: int = GAP) -> "Binned":
        edges = bin_edges(cells, width)
        is_text = np.array([known is not None for known in levels], np.intp)
        for j, known in enumerate(levels):
            if known is not None:
                edges[j] = np.where(np.arange(GAP + 1) < len(known) - 1, np.arange(GAP + 1), np.inf)
        bins = bin_cells(cells, edges)
        return cls(cells, bins, np.isfinite(edges).sum(axis=1) + 1, is_text, levels)


def bin_cells(cells: Floats, edges: Floats, columns: Codes | None = None) -> NDArray[np.uint8]:
    """Columns × rows, for all the columns or for those that `edges` are of."""
    bins = np.empty((len(edges), len(cells)), np.uint8)
    chosen = slice(None) if columns is None or len(columns) == cells.shape[1] else columns
    blocks = row_blocks(*cells.shape)
    thread_map(lambda rows: bin_rows(cells[rows, chosen], edges, rows.start, bins), blocks)
    return bins


def _common_levels(column: Floats, weights: Floats | None) -> Codes:
    known = ~np.isnan(column)
    counts = np.bincount(column[known].astype(np.intp), None if weights is None else weights[known])
    ranked = np.argsort(-counts, kind="stable")[:GAP]
    return np.sort(ranked[(np.arange(len(ranked)) < _FREE_LEVELS) | (counts[ranked] >= _COMMON)])


def bin_edges(cells: Floats, width: int) -> Floats:
    """The top of each bin but the last. Bins hold equally many distinct values."""
    if len(cells) > _EDGE_SAMPLE:
        cells = cells[np.sort(np.random.default_rng(0).integers(len(cells), size=_EDGE_SAMPLE))]
    ordered = np.sort(np.ascontiguousarray(cells.T), axis=1)
    rises = ordered[:, 1:] > ordered[:, :-1]
    columns, places = np.nonzero(rises)
    counts = rises.sum(axis=1)
    ranks = np.arange(len(columns)) - (np.cumsum(counts) - counts)[columns]
    distinct = np.maximum(counts + 1, width)[columns]
    bins = ranks * width // distinct
    tops = bins < (ranks + 1) * width // distinct
    edges = np.full((len(ordered), GAP + 1), np.inf)
    edges[columns[tops], bins[tops]] = ordered[columns[tops], places[tops]]
    return edges


class Targets(NamedTuple):
    """What each row adds to a histogram: a size to channel 0, and a value to its own channel."""

    sizes: Floats
    values: Floats
    channels: Codes

    def take(self, rows: Codes) -> "Targets":
        return Targets(self.sizes[rows], self.values[rows], self.channels[rows])


class Criterion(NamedTuple):
    """How nodes are costed and when they split, as `kernels.tree_growth.grow` explains."""

    form: Floats
    stakes: Floats
    ridge: float = 0.0
    least_size: float = 0.0
    floor: float = 0.0
    factor: float = 1.0
    least_gain: float = -np.inf  # a split that gains nothing may open the way to one that does

    @classmethod
    def of_classes(cls, confusions: Floats, stakes: Floats, least_size: float) -> "Criterion":
        """For rows whose size is also their value, in the channel after their class's number."""
        form = np.pad((confusions + confusions.T) / 2, (1, 0))
        return cls(form, np.append(0, stakes), least_size=least_size)

    def cost(self, totals: Floats) -> Floats:
        return ((totals @ self.form) * totals).sum(axis=-1) / (self.ridge + totals @ self.stakes)


class GrowingTree:
    """A tree under construction. It reorders `rows` so that each node's lie together."""

    def __init__(
        self, data: Binned, targets: Targets, criterion: Criterion, rows: Codes, max_depth: int
    ) -> None:
        self.data, self.targets, self.criterion = data, targets, criterion
        self.rows, self.max_depth, self.count = rows, max_depth, 1
        room = 2 * min(len(rows) + 1, 2 ** min(int(max_depth), 62))
        self.records = np.zeros((room, DEPTH + 1), np.intp)
        self.records[0, STOP] = len(rows)
        self.margins = np.zeros((room, 2))
        self.members = np.zeros((room, MEMBER_BYTES * bool(data.is_text.any())), np.uint8)
        self.totals = np.zeros((room, len(criterion.form)))
        self.terms: list[tuple[Codes, Floats]] = []

    def grow(
        self, tried: int | None = None, seed: int = 0, *, exact: bool = True, by_lot: bool = False
    ) -> "GrowingTree":
        """Grows from the root, by cuts on single columns, for as long as the criterion allows."""
        data = self.data
        inputs = data.cells, data.bins, data.widths, data.is_text, *self.targets
        limits = (
            *self.criterion,
            self.max_depth,
            min(tried or len(data.bins), len(data.bins)),
            seed,
            exact,
            by_lot,
        )
        outputs = self.rows, self.records, self.margins, self.members, self.totals
        arguments = *inputs, *limits, *outputs
        self.count = grow(*arguments)
        return self

    def grow_roughly(
        self, tried: int, generator: np.random.Generator, *, by_lot: bool = False
    ) -> tuple[Nodes, Floats]:
        """A finished tree whose nodes each try a few random columns, and cut between bins."""
        return self.grow(tried, int(generator.integers(2**62)), exact=False, by_lot=by_lot).finish(
            rounded=False
        )

    def grow_leaves(self, levels: int | None = None) -> "GrowingTree":
        """Grows each leaf, side by side, by at most so many levels."""
        leaves = np.flatnonzero(self.records[: self.count, CHILD] == 0).tolist()
        leaves.sort(key=lambda leaf: -len(self.rows_of(leaf)))
        branches = thread_map(lambda leaf: self.branch(leaf, levels), leaves)
        for leaf, branch in zip(leaves, branches, strict=True):
            self.graft(leaf, branch)
        return self

    def rows_of(self, node: int) -> Codes:
        return self.rows[self.records[node, START] : self.records[node, STOP]]

    def branch(self, leaf: int, levels: int | None) -> "GrowingTree":
        """A separate tree, grown on a leaf's rows."""
        room = self.max_depth - self.records[leaf, DEPTH]
        rows = self.rows_of(leaf).copy()
        return GrowingTree(
            self.data, self.targets, self.criterion, rows, min(room, levels or room)
        ).grow()

    def graft(self, leaf: int, branch: "GrowingTree") -> None:
        """Puts a tree that was grown on a leaf's rows in that leaf's place."""
        places = np.arange(branch.count) + self.count - 1
        places[0] = leaf
        records = branch.records[: branch.count].copy()
        records[:, CHILD] = places[records[:, CHILD]] * (records[:, CHILD] > 0)
        records[:, START : STOP + 1] += self.records[leaf, START]
        records[:, DEPTH] += self.records[leaf, DEPTH]
        self.rows_of(leaf)[:] = branch.rows
        self.records[places] = records
        self.margins[places] = branch.margins[: branch.count]
        self.members[places, : branch.members.shape[1]] = branch.members[: branch.count]
        self.totals[places] = branch.totals[: branch.count]
        self.count += branch.count - 1

    def finish(self, *, rounded: bool = True) -> tuple[Nodes, Floats]:
        """The tree, and each node's totals other than its size."""
        records = self.records[: self.count]
        shape = len(self.terms), len(self.terms[0][0]) if self.terms else 0
        return Nodes(
            children=records[:, CHILD].copy(),
            columns=records[:, COLUMN].copy(),
            thresholds=_thresholds(self.margins[: self.count], rounded),
            gap_sides=records[:, GAP_SIDE].copy(),
            members=self.members[: self.count].copy(),
            levels=self.data.levels,
            term_columns=np.array([term[0] for term in self.terms], np.intp).reshape(shape),
            term_weights=np.array([term[1] for term in self.terms], np.float64).reshape(shape),
        ), self.totals[: self.count, 1:].copy()


def _thresholds(margins: Floats, rounded: bool) -> Floats:
    """The middle of each margin; if `rounded`, without the digits that it has no need of."""
    below, above = margins.T
    with np.errstate(all="ignore"):
        middle = below / 2 + above / 2
        middle = np.where((middle < above) | (above == np.inf), np.maximum(middle, below), below)
        if not rounded:
            return middle
        digits = np.ceil(-np.log10((above - below) / 4))
        unit = 10 ** np.abs(digits)
        short = np.where(digits > 0, np.rint(middle * unit) / unit, np.rint(middle / unit) * unit)
    return np.where((below < short) & (short < above), short + 0.0, middle)
