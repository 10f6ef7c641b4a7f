"""A table as bytes: numbers by their bins, and text and crosses by how their classes fall."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesrule.classifiers.boosting.crosses import PRIOR_ROWS, Cross, cells_of, telling_crosses
from bayesrule.classifiers.tree.grower import bin_cells, bin_edges
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.folds import FOLDS, periods
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.kernels.threads import thread_map
from bayesrule.kernels.tiles import aligned
from bayesrule.kernels.tree_growth import GAP, bin_rows

Bytes = NDArray[np.uint8]
_FEWEST_BINS = 32  # few rows get coarse bins, which are quicker to search and harder to overfit
_MOST_DIRECTIONS = 4
_FEWEST_FOR_CROSSES, _MOST_FOR_CROSSES = 5000, 250_000  # rows
_COMMON = 500  # rows of a level, at which one row's own class no longer shows in their mean


@dataclass(frozen=True, eq=False)
class Encoding:
    """table[feature, cell] is the bin of a combination of some columns' values.

    values: each column's known values or level numbers, ascending. Any other has the next place.
    """

    columns: Codes
    values: tuple[Floats, ...]
    table: Bytes

    def __post_init__(self) -> None:
        cells = math.prod(len(known) + 1 for known in self.values)
        if not 0 < len(self.columns) == len(self.values) or self.table.shape[1] != cells:
            raise InputError("An encoding's table does not fit its columns.")

    def cells(self, block: Floats) -> Codes:
        codes = [
            _places(block[:, j], own) for j, own in zip(self.columns, self.values, strict=True)
        ]
        return cells_of(codes, [len(known) + 1 for known in self.values])


@dataclass(frozen=True, eq=False)
class Features:
    """The numeric `columns` come first, each with its `edges` and the bin that a gap goes to."""

    columns: Codes
    edges: Floats
    gap_bins: Bytes
    encodings: tuple[Encoding, ...]

    @classmethod
    def learnt(cls, cases: Cases, train: Codes) -> tuple["Features", Bytes]:
        """Also the bins of all the cases, in which no training row's own class shows."""
        cells, text = cases.table.matrix(), cases.table.schema.text_columns
        columns = np.delete(np.arange(cells.shape[1]), text)
        width = min(max(len(train) // 100, _FEWEST_BINS), GAP - 1)
        edges = bin_edges(cells, width)[columns]
        bins = bin_cells(cells, edges, columns)
        features = cls(columns, edges, _gap_bins(bins, edges, train), ())
        features._place_gaps(bins)
        discrete = columns[np.isfinite(edges).sum(axis=1) < width - 1].tolist()
        encoded = thread_map(
            lambda found: _encoded(cases, train, *found, width), _to_encode(cases, train, discrete)
        )
        encodings, parts = zip(*encoded, strict=True) if encoded else ((), ())
        return replace(features, encodings=encodings), np.vstack([bins, *parts]) if parts else bins

    def __len__(self) -> int:
        return len(self.columns) + sum(len(encoding.table) for encoding in self.encodings)

    def bins(self, block: Floats) -> Bytes:
        """Features × rows."""
        bins = np.empty((len(self), len(block)), np.uint8)
        is_all = np.array_equal(self.columns, np.arange(block.shape[1]))
        numbers = block if is_all else block[:, self.columns]
        bin_rows(numbers, self._aligned_edges, 0, bins)
        self._place_gaps(bins[: len(self.columns)])
        for encoding, start in zip(self.encodings, self._starts, strict=False):
            bins[start : start + len(encoding.table)] = encoding.table[:, encoding.cells(block)]
        return bins

    def select(self, used: Codes) -> "Features":
        """With just these features, which are in ascending order."""
        numbers, encodings = used[used < len(self.columns)], []
        for encoding, start, stop in zip(
            self.encodings, self._starts, self._starts[1:], strict=False
        ):
            if len(own := used[(start <= used) & (used < stop)]):
                encodings.append(replace(encoding, table=encoding.table[own - start]))
        kept = self.columns[numbers], self.edges[numbers], self.gap_bins[numbers]
        return Features(*kept, tuple(encodings))

    def with_only(self, features: Codes, cuts: Codes) -> tuple["Features", Codes]:
        """With just the numbers' edges at these cuts, since fewer are quicker to search; and the
        cuts in the new bins.
        """
        is_number = features < len(self.columns)
        asked = np.zeros(self.edges.shape, bool)
        asked[features[is_number], cuts[is_number]] = True
        merged = np.cumsum(asked, axis=1) - asked  # each old bin's new one
        edges = np.sort(np.where(asked, self.edges, np.inf), axis=1)
        gap_bins = merged[np.arange(len(merged)), self.gap_bins].astype(np.uint8)
        cuts = cuts.copy()
        cuts[is_number] = merged[features[is_number], cuts[is_number]]
        return replace(self, edges=edges, gap_bins=gap_bins), cuts

    @cached_property
    def _aligned_edges(self) -> Floats:
        return aligned(self.edges)

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([len(self.columns), *(len(own.table) for own in self.encodings)]).tolist()

    def _place_gaps(self, bins: Bytes) -> None:
        if bins.max(initial=0) == GAP:
            np.copyto(bins, self.gap_bins[:, None], where=bins == GAP)


def _gap_bins(bins: Bytes, edges: Floats, train: Codes) -> Bytes:
    """One past the last where training has gaps to learn from, and otherwise the median's."""
    some = bins[:, train[:: len(train) // 1000 + 1]]
    has_gaps = bins.max(axis=1) == GAP
    return np.where(has_gaps, np.isfinite(edges).sum(axis=1) + 1, np.median(some, axis=1)).astype(
        np.uint8
    )


def _places(column: Floats, known: Floats) -> Codes:
    if len(known) and known[-1] - known[0] == len(known) - 1 and not (known % 1).any():
        places = column - known[0]  # as level numbers and most counts are; a search is slower
        is_known = (places >= 0) & (places < len(known)) & (places == np.rint(places))
        return np.where(is_known, places, len(known)).astype(np.intp)
    places = np.searchsorted(known, column)
    return np.where(np.append(known, np.nan)[places] == column, places, len(known))


def _to_encode(cases: Cases, train: Codes, discrete: list[int]) -> list[tuple[Cross, list[Floats]]]:
    """Each text column, and any crosses of those and the discrete ones; with their values."""
    cells, schema = cases.table.matrix(), cases.table.schema
    levels = enumerate(schema.levels)
    values = {j: np.arange(len(own), dtype=np.float64) for j, own in levels if own is not None}
    crosses: list[Cross] = [(j,) for j in values]
    if len(train) >= _FEWEST_FOR_CROSSES and len(values) + len(discrete) > 1:
        rows = train[:: len(train) // _MOST_FOR_CROSSES + 1]
        for j in discrete:
            values[j] = np.unique((column := cells[rows, j])[~np.isnan(column)])
        codes = {j: _places(cells[rows, j], known) for j, known in values.items()}
        commonest = np.argsort(-cases.counts, kind="stable")[: min(len(cases.counts) - 1, 4)]
        targets = (cases.codes[rows] == commonest[:, None]).astype(float)
        crosses += telling_crosses(codes, {j: len(own) + 1 for j, own in values.items()}, targets)
    return [(cross, [values[j] for j in cross]) for cross in crosses]


def _encoded(
    cases: Cases, train: Codes, cross: Cross, values: list[Floats], width: int
) -> tuple[Encoding, Bytes]:
    """A cell's features are its rows' mean class, along the directions in which cells differ most.

    A training row gets the mean of the other folds, as a new row would.
    """
    size = math.prod(len(known) + 1 for known in values)
    blank = Encoding(np.array(cross), tuple(values), np.empty((0, size), np.uint8))
    cells = blank.cells(cases.table.matrix())
    own, codes, sizes, folds = cells[train], cases.codes[train], cases.sizes[train], _folds(cases)
    places = own * FOLDS + folds[train]
    masses = np.bincount(places, sizes, size * FOLDS).reshape(size, FOLDS)
    mass = masses.sum(axis=1, keepdims=True)
    is_common = (mass >= _COMMON) & (cases.groups is None and cases.times is None)
    table, bins = [], []
    for direction in _directions(own, codes, sizes, len(cases.classes)):
        targets = direction[codes] - np.average(direction[codes], weights=sizes)
        sums = np.bincount(places, sizes * targets, size * FOLDS).reshape(size, FOLDS)
        total = sums.sum(axis=1, keepdims=True)
        whole = total / (mass + PRIOR_ROWS)
        others = np.where(is_common, whole, (total - sums) / (mass - masses + PRIOR_ROWS))
        # Rounding keeps the order of the sums out of which cells share a bin.
        whole, others = whole.round(9).ravel(), others.round(9).ravel()
        edges = bin_edges(others[places[:: len(places) // 2**14 + 1], None], width)[0]
        table.append(np.searchsorted(edges, whole).astype(np.uint8))
        bins.append(table[-1][cells])
        bins[-1][train] = np.searchsorted(edges, others).astype(np.uint8)[places]
    return replace(blank, table=np.array(table)), np.array(bins)


def _directions(cells: Codes, codes: Codes, sizes: Floats, classes: int) -> Floats:
    """Scores for the classes, by correspondence analysis of the commonest cells."""
    if classes == 2:
        return np.array([[0.0, 1.0]])
    ranks = np.argsort(np.argsort(-np.bincount(cells), kind="stable")).clip(max=1000)
    counts = np.bincount(ranks[cells] * classes + codes, sizes, (ranks.max() + 1) * classes)
    counts = counts.reshape(-1, classes)
    rows, shares = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
    scaled = (counts - rows * shares) / np.sqrt((rows + PRIOR_ROWS) * (shares + 1e-9))
    count = max(min(_MOST_DIRECTIONS, classes - 1, np.count_nonzero(rows) - 1), 1)
    found = np.linalg.svd(scaled, full_matrices=False)[2][:count] / np.sqrt(shares + 1e-9)
    return found * np.sign(found @ np.arange(1, classes + 1) ** 0.5)[:, None]


def _folds(cases: Cases) -> Codes:
    """Rows that are alike in time or in subject must not encode each other."""
    if cases.times is not None:
        return periods(cases.times, FOLDS)
    units = np.arange(len(cases)) if cases.units is None else cases.units
    return (np.random.default_rng(0).permutation(units.max() + 1) % FOLDS)[units]
