"""A random sample of a source's rows, drawn in one pass."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, runtime_checkable

import narwhals as nw
import numpy as np

from bayesrule.data.cases import Cases
from bayesrule.data.columns import read_labels
from bayesrule.data.costs import Costs
from bayesrule.data.errors import PlacedRowError, RowError, rows_named
from bayesrule.data.inputs import shape_of, take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.data.types import Name, TableLike
from bayesrule.data.weights import WeightScale
from bayesrule.streaming.sources import Block, Source

SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 10_000_000  # fewer rows of a wide table
_AMPLE_CELLS = 20_000_000  # 160 MB, with which a command stays under 1 GB
_SLACK = 1.2  # a sample is thinned only once it has grown by this, since thinning copies it
_SHARE_FOR_RARE_CLASSES = 0.2
# Without it, the keys for data simulated with seed 0 would be the draws that made the data.
_SALT = 0x9E3779B9


@runtime_checkable
class GainsFromRows(Protocol):
    """A model that goes on improving with millions of rows, and can take them."""

    gains_from_rows: bool


@dataclass(frozen=True)
class Sampling:
    """How to sample. Unless the sample is `even`, rare classes get more than their share.

    Without `size`, it has the `usual` number of rows, or fewer if they are wide.
    """

    size: int | None = None
    even: bool = False
    seed: int = 0
    usual: int = field(default_factory=lambda: SAMPLE_ROWS)
    cells: int = _SAMPLE_CELLS

    @classmethod
    def for_model(cls, model: object) -> "Sampling":
        if isinstance(model, GainsFromRows) and model.gains_from_rows:
            return cls(usual=10 * SAMPLE_ROWS, cells=_AMPLE_CELLS)
        return cls()

    def of_source(self, source: Source) -> "Sample":
        return source.map_merge(lambda block: self.of_block(block, block.cases())).thinned()

    def of_block(self, block: Block, cases: Cases) -> "Sample":
        rows = np.arange(len(cases)) if cases.positions is None else cases.positions
        groups = block.group_keys
        columns = {
            "labels": cases.labels,
            "keys": np.random.default_rng([_SALT, block.number, self.seed]).random(len(rows)),
            "blocks": np.full(len(rows), block.number),
            "rows": rows,
            "weights": None if block.weights is None else cases.sizes * cases.scale.unit,
            "groups": None if groups is None else groups[rows],
            "times": cases.times,
        }
        names = cases.classes.tolist()
        return Sample(
            cases.X,
            {name: values for name, values in columns.items() if values is not None},
            Counter(dict(zip(names, np.bincount(cases.codes).tolist(), strict=True))),
            Counter(dict(zip(names, (cases.counts * cases.scale.unit).tolist(), strict=True))),
            cases.scale,
            cases.forward,
            self.size or min(self.usual, self.cells // max(shape_of(cases.X)[1], 1)),
            self.even,
            cases.costs,
            cases.order,
        ).thinned()


@dataclass(frozen=True, eq=False)
class Sample:
    """About `size` rows in their order.

    Every row draws a random key, and the rows with the smallest keys overall or in their own class
    are kept. Two such samples merge into a sample of both.

    columns: each row's label, key, block and number there, and any weight, group and time.
    counts, masses: each class's rows and weight in the whole source.
    """

    X: TableLike
    columns: dict[str, np.ndarray]
    counts: Counter[Name]
    masses: Counter[Name]
    scale: WeightScale
    forward: bool
    size: int
    even: bool
    costs: Costs | None
    order: tuple[Name, ...] | None

    def __len__(self) -> int:
        return len(self.columns["keys"])

    def __str__(self) -> str:
        kind = "random" if self.even else "stratified"
        return f"a {kind} sample of {len(self):,} of the {self.counts.total():,} rows"

    @property
    def is_whole(self) -> bool:
        return len(self) == self.counts.total()

    @cached_property
    def cases(self) -> Cases:
        """The rows, in the class mix of the sample."""
        labels, weights, groups, times = map(
            self.columns.get, ("labels", "weights", "groups", "times")
        )
        cases = Cases.of(self.X, labels, weights, groups, times)
        cases = replace(cases, forward=self.forward, costs=self.costs, order=self.order)
        return cases if self.is_whole else cases.on_scale(self.scale)

    @property
    def class_counts(self) -> Floats:
        """The weight in the whole source of each of the classes of `cases`."""
        masses = [self.masses[name] for name in self.cases.classes.tolist()]
        return np.array(masses, dtype=np.float64) / self.cases.scale.unit

    def in_true_mix(self) -> Cases:
        return self.cases if self.is_whole or self.even else self.cases.in_mix(self.class_counts)

    def merge(self, other: "Sample") -> "Sample":
        return replace(
            self,
            X=_stacked(self.X, other.X),
            columns={n: np.concatenate([a, other.columns[n]]) for n, a in self.columns.items()},
            counts=self.counts + other.counts,
            masses=self.masses + other.masses,
            scale=self.scale.merge(other.scale),
            costs=Costs.joined([self.costs, other.costs]),
            order=max(self.order, other.order, key=lambda order: len(order or ())),
        ).thinned(_SLACK)

    def thinned(self, slack: float = 1) -> "Sample":
        if len(self) <= slack * self.size:
            return self
        keys, codes = self.columns["keys"], read_labels(self.columns["labels"])[1]
        keep = keys <= np.partition(keys, self.size - 1)[self.size - 1]
        for k in np.flatnonzero(np.bincount(codes, keep) < self._least):
            rows = np.flatnonzero(codes == k)
            keep[rows[np.argsort(keys[rows])[: self._least]]] = True
        return self._taking(np.flatnonzero(keep))

    @contextlib.contextmanager
    def naming_rows(self, source: Source) -> Iterator[None]:
        """Raises a `RowError` again in the block that its row came from, for the source to name."""
        try:
            yield
        except PlacedRowError:
            raise
        except RowError as error:
            number, row = self.columns["blocks"][error.row], self.columns["rows"][error.row]
            problem = error.problem
        else:
            return

        def refuse(block: Block) -> None:
            if block.number == number:
                raise RowError(row, problem)

        with rows_named():
            source.map_merge(refuse)

    @property
    def _least(self) -> int:
        """The rows that each class is topped up to."""
        return max(int(self.size * _SHARE_FOR_RARE_CLASSES * (not self.even) / len(self.counts)), 1)

    def _taking(self, rows: Codes) -> "Sample":
        columns = {name: values[rows] for name, values in self.columns.items()}
        costs = None if self.costs is None else self.costs.take(rows)
        return replace(self, X=take_rows(self.X, rows), columns=columns, costs=costs)


def _stacked(top: TableLike, bottom: TableLike) -> TableLike:
    if isinstance(top, np.ndarray):
        return np.concatenate([top, np.asarray(bottom)])
    first, second = (nw.from_native(part, pass_through=True) for part in (top, bottom))
    assert isinstance(first, nw.DataFrame)
    assert isinstance(second, nw.DataFrame)
    both = nw.concat([first, second])
    # pandas forgets that a column is categorical if the two have different categories.
    names = [name for name, kind in first.schema.items() if kind == nw.Categorical]
    return both.with_columns(*(both.get_column(n).cast(nw.Categorical) for n in names)).to_native()
