"""What densities and classifiers share: reading input, fitting, and answering block by block."""

import contextlib
import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

from bayesrule.data.blocks import row_blocks
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, collect_notices, notify, numbered_as
from bayesrule.data.folds import Split
from bayesrule.data.inputs import conform_table, is_dask, learn_table
from bayesrule.data.levels import Codes
from bayesrule.data.passes import Passes
from bayesrule.data.table import ALL_ROWS, Floats, Schema, Table
from bayesrule.data.types import ColumnLike, TableLike
from bayesrule.streaming.dask_input import dask_source
from bayesrule.streaming.fitting import fit_source


class Model(BaseEstimator):
    """Any model of ours. Its `fit` takes `Cases` as `X`, and asks for all routed metadata."""

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True, "times": True}

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn reads the signature anew for each clone, and a rule's fit makes dozens."""
        return super()._get_param_names()

    @property
    def picks_a_cut(self) -> bool:
        """Whether a few rows set its threshold, which then moves from one fit to the next."""
        return False

    def refitted(self, cases: Cases) -> Self:
        """A model like this one, fitted to other cases."""
        return clone(self).fit(cases, None)

    def fold_fitter(self, cases: Cases, splits: Sequence[Split]) -> Callable[[Codes], Self]:
        """What gives the model of each split's training rows. The splits may share work."""
        return lambda train: self.refitted(cases.take(train))

    def require_labels(self, X: TableLike, y: ColumnLike | None) -> None:
        if y is None and not isinstance(X, Cases) and get_tags(self).target_tags.required:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")


class Estimator(Model, ABC):
    """A model that learns from a table by itself.

    Fitted state lives in attributes whose names end in an underscore, and is replaced, never
    changed in place. Whatever can be derived from it is a `cached_property`.
    """

    schema_: Schema
    classes_: np.ndarray
    class_counts_: Floats
    notices_: tuple[str, ...]

    @abstractmethod
    def fit_cases(self, cases: Cases) -> None:
        """Sets the fitted attributes. `schema_`, `classes_` and `class_counts_` are set already."""

    def fit_passes(self, passes: Passes) -> None:
        """As `fit_cases`, for more rows than memory holds. By default it learns from a sample."""
        cases, words = passes.sample()
        notify(f"{type(self).__name__} needs its rows in memory, so it was trained on {words}.")
        self.fit_cases(cases)

    def row_cost(self) -> float:
        """Roughly the multiplications that scoring a row takes, which sizes the threads' blocks."""
        return len(self.schema_) * len(self.classes_)

    def refuses_infinity(self) -> bool:
        """Whether scoring a block finds infinite cells itself, which saves a pass over them."""
        return False

    def is_given(self) -> bool:
        """Whether the user gave the parameters, so that nothing was learnt from rows."""
        return False

    def is_frozen(self) -> bool:
        """Whether it learnt from rows elsewhere, so that `fit` cannot make it forget them."""
        return False

    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        times: ColumnLike | None = None,
    ) -> Self:
        """Learn from rows and their classes.

        Parameters
        ----------
        X : array, list of rows, frame or Dask collection
            NaN and null are gaps.
        y : column, optional
            Each row's class. Without it a density takes all rows as one class.
        sample_weight : column, optional
            How much of the population each row stands for.
        groups, times : column, optional
            The subject that each row belongs to, and when it was recorded. A model that makes a
            choice by validation keeps each group in one fold, and tests on later rows.
        """
        self.require_labels(X, y)
        if is_dask(X):
            return fit_source(self, dask_source(X, y, sample_weight, groups, times))
        cases = self.read_cases(X, y, sample_weight, groups, times)
        with (
            self.fitting(cases.table.schema, cases.classes, cases.counts),
            numbered_as(cases.positions),
        ):
            self.fit_cases(cases)
        if cases.order is not None:
            self.class_order_ = cases.order
        if not isinstance(X, Cases):  # whoever made the cases keeps track of them
            self._note_rows(cases)
        return self

    def fit_in_passes(self, passes: Passes) -> Self:
        with self.fitting(passes.schema, passes.classes, passes.counts):
            self.fit_passes(passes)
        return self

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.schema_.names is None:
            raise AttributeError("The training data had no column names.")
        return np.array(self.schema_.names, dtype=object)

    @property
    def class_shares_(self) -> Floats:
        return self.class_counts_ / self.class_counts_.sum()

    def read_cases(
        self, X: TableLike, *columns: ColumnLike | None, like: Schema | None = None
    ) -> Cases:
        """Training rows as a table, with their labels, weights, groups and times."""
        if isinstance(X, Cases):
            return X if isinstance(X.X, Table) else X.with_table(X.table)
        return Cases.of(learn_table(X, like, type(self).__name__), *columns)

    def read_rows(self, X: TableLike) -> Table:
        """New rows, under the fitted schema."""
        self.require_fitted()
        return conform_table(X, self.schema_, type(self).__name__)

    def map_blocks(
        self,
        table: Table,
        fill: Callable[[Floats, np.ndarray], None],
        shape: tuple[int, ...],
        dtype: DTypeLike = np.float64,
    ) -> np.ndarray:
        """An array with `shape` for each row, which `fill(block, out)` writes block by block."""
        checked = not self.refuses_infinity()
        out = np.empty((len(table.cells), *shape), dtype)
        if len(out) == 1:
            fill(table.block(ALL_ROWS, checked=checked), out)
        else:
            blocks = row_blocks(len(out), len(self.schema_) + len(self.classes_), self.row_cost())
            table.fill(out, fill, blocks, checked=checked)
        return out

    def snapshot(self) -> Self:
        """A copy that nothing done to this model can change. It shares the fitted arrays."""
        self.require_fitted()
        own = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, Estimator) and name.endswith("_"):
                setattr(own, name, value.snapshot())
        own.__dict__.update(clone(self).get_params(deep=False))
        return own

    def require_fitted(self) -> None:
        if "schema_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit.")

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in vars(self)

    @contextlib.contextmanager
    def fitting(self, schema: Schema, classes: np.ndarray, counts: Floats) -> Iterator[None]:
        """Replaces the fitted state and records the notices. A failure restores the old state."""
        before = dict(vars(self))
        self._forget()
        self.schema_, self.classes_, self.class_counts_ = schema, classes, counts
        try:
            with collect_notices() as notices:
                yield
        except BaseException:
            self.__dict__ = before
            raise
        self.notices_ = tuple(notices)
        for notice in notices:
            notify(notice)

    def _note_rows(self, cases: Cases) -> None:
        """Called once the model is fitted to rows that came straight from the user."""

    def _forget(self) -> None:
        self._forget_derived()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _forget_derived(self) -> None:
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
