"""The tested rows of each site, month or group of people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.base.foreign import is_fitted
from bayesrule.data.cases import Cases
from bayesrule.data.columns import read_column
from bayesrule.data.errors import InputError
from bayesrule.data.inputs import as_rows, count_rows
from bayesrule.data.levels import Codes, sorted_levels
from bayesrule.data.names import require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, Name, TableLike
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.unseen import Unseen

_MOST_SEGMENTS = 1000


@dataclass(frozen=True, eq=False)
class Segments:
    """Each row's place among `names`, or -1 for a gap. Those of two sets of rows merge."""

    names: np.ndarray
    codes: Codes

    def __post_init__(self) -> None:
        if len(self.names) > _MOST_SEGMENTS:
            raise InputError(
                f"The column to split by has over {_MOST_SEGMENTS:,} values. Group them first, "
                "as dates into months."
            )

    @classmethod
    def of(cls, column: ColumnLike, rows: int) -> "Segments":
        return cls(*read_column(column, rows, "by", "values"))

    def take(self, rows: Codes | None) -> "Segments":
        return self if rows is None else Segments(self.names, self.codes[rows])

    def merge(self, other: "Segments") -> "Segments":
        names = sorted_levels({*self.names.tolist(), *other.names.tolist()})
        places = {name: place for place, name in enumerate(names.tolist())}
        codes = [
            np.array([*map(places.get, own.names.tolist()), -1])[own.codes] for own in (self, other)
        ]
        return Segments(names, np.concatenate(codes))

    def split(self, outcomes: Outcomes, priors: Floats | None) -> Iterator[tuple[Name, Outcomes]]:
        """Rows with a gap are under None.

        Priors reweight the rows as a whole, so a segment keeps its own leaning to a class.
        """
        weights, truth = outcomes.weights, outcomes.truth
        if priors is not None:
            sizes = np.bincount(truth, weights, len(priors))
            weights = outcomes.sizes * priors[truth] * sizes.sum() / sizes[truth]
        whole = replace(
            outcomes,
            weights=weights,
            priors=None,
            in_sample=None,
            in_folds=None,
            assignment=None,
            unseen=Unseen(),
        )
        order = np.argsort(self.codes % (len(self.names) + 1), kind="stable")
        order = order[whole.sizes[order] > 0]
        names = [*self.names.tolist(), None]
        for rows in np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1):
            yield names[self.codes[rows[0]]], whole.take(rows)


def separated(
    X: TableLike, by: ColumnLike | str | None, model: BaseEstimator | None
) -> tuple[TableLike, Segments | None]:
    """X and its segments. A column that `by` names is dropped if a fitted model lacks it."""
    if by is None:
        return X, None
    if isinstance(X, Cases):
        return X, Segments.of(by, len(X))
    X = as_rows(X)
    if not isinstance(by, str):
        return X, Segments.of(by, count_rows(X))
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError("by can name a column only if X is a frame. Give the column's values.")
    name = frame.columns[require_names([by], frame.columns, "column", "The table")[0]]
    segments = Segments.of(frame.get_column(name).to_native(), len(frame))
    if model is not None and is_fitted(model):
        decider = Decider.of(model)
        if name not in (*(decider.scorer.feature_names or ()), *decider.loss.columns):
            X = frame.drop(name).to_native()
    return X, segments
