"""Labelled rows that arrive in blocks: a file read in batches, or a Dask collection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from bayesrule.data.cases import Cases
from bayesrule.data.columns import read_column, read_times
from bayesrule.data.costs import Costs, CostsLike
from bayesrule.data.errors import numbered_as
from bayesrule.data.inputs import count_rows, take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.passes import Merged
from bayesrule.data.repeats import name_hashes
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, TableLike

Model = TypeVar("Model")


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows, with what `fit` takes beside them. `number` counts the blocks from 0.

    `costs` reach the cases once `Pricing` has read them.
    """

    number: int
    X: TableLike
    y: ColumnLike | None = None
    weights: ColumnLike | None = None
    groups: ColumnLike | None = None
    times: ColumnLike | None = None
    forward: bool = True
    costs: CostsLike | None = None

    def cases(self) -> Cases:
        cases = Cases.of(self.X, self.y, self.weights, self.group_keys, self.times)
        if isinstance(self.costs, Costs):
            kept = slice(None) if cases.positions is None else cases.positions
            cases = cases.with_costs(self.costs.take(kept))
        return cases if self.forward else replace(cases, forward=False)

    @cached_property
    def group_keys(self) -> Codes | None:
        """A number for each row's group that is the same in every block."""
        if self.groups is None:
            return None
        names, codes = read_column(self.groups, count_rows(self.X), "groups", "values")
        keys = _keys_of(names)
        alone = np.iinfo(np.intp).min + (self.number << 32) + np.arange(len(codes))
        return np.where(codes < 0, alone, np.append(keys, 0)[codes])

    def moments(self) -> Floats | None:
        return read_times(self.times, count_rows(self.X))

    def take(self, rows: Codes) -> "Block":
        y, weights, groups, times = (
            _part_of(column, rows) for column in (self.y, self.weights, self.groups, self.times)
        )
        X = take_rows(self.X, rows)
        costs = self.costs.take(rows) if isinstance(self.costs, Costs) else None
        return Block(self.number, X, y, weights, groups, times, self.forward, costs)


def _keys_of(names: np.ndarray) -> Codes:
    """A whole number is its own key and any other name is hashed, whatever else its block holds."""
    if names.dtype.kind in "iu":
        return names.astype(np.intp)
    if names.dtype.kind == "f" and (np.abs(names) < 2**63).all() and not (names % 1).any():
        return names.astype(np.intp)
    values = names.tolist()
    keys = name_hashes(values)
    for place, name in enumerate(values if names.dtype.kind != "U" else ()):
        if isinstance(name, int | float) and abs(name) < 2**63 and not name % 1:
            keys[place] = int(name)
    return keys


def _part_of(column: ColumnLike | None, rows: Codes) -> ColumnLike | None:
    is_shared = np.isscalar(column)  # one weight for all rows
    return column if column is None or is_shared else take_rows(column, rows)


class Source(Protocol):
    """Labelled rows that can be read, a block at a time, as often as needed."""

    def map_merge(self, function: Callable[[Block], Merged | None]) -> Merged:
        """`function` of each block that has rows of some weight, merged in the blocks' order.

        The function may run in another thread or process, and return None for nothing to merge.
        """


@dataclass(frozen=True)
class Subset:
    """The rows of a source that `choose` lists for each block."""

    source: Source
    choose: Callable[[Block], Codes]

    def map_merge(self, function: Callable[[Block], Merged | None]) -> Merged:
        choose = self.choose

        def visit(block: Block) -> Merged | None:
            if not len(rows := choose(block)):
                return None
            with numbered_as(rows):
                return function(block.take(rows))

        return self.source.map_merge(visit)


@dataclass(frozen=True)
class Changed:
    """The blocks of a source, as `change` leaves them."""

    source: Source
    change: Callable[[Block], Block]

    def map_merge(self, function: Callable[[Block], Merged | None]) -> Merged:
        change = self.change
        return self.source.map_merge(lambda block: function(change(block)))


@runtime_checkable
class Randomised(Protocol):
    def for_blocks(self) -> Callable[[int], Self]:
        """The model for each block, by number, with draws of its own."""


def for_blocks(model: Model) -> Callable[[int], Model]:
    return model.for_blocks() if isinstance(model, Randomised) else lambda _: model
