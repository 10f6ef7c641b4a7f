"""The classifier abstraction: every prediction comes from one block of log scores."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import ClassifierMixin

from bayesrule.base.density import Density
from bayesrule.base.estimator import Estimator
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats, Schema, Table
from bayesrule.data.types import TableLike
from bayesrule.decision.policy import (
    Writer,
    write_log_posteriors,
    write_most_probable,
    write_posteriors,
)
from bayesrule.streaming.dask_input import row_by_row

__all__ = ["Classifier", "require_two_classes", "row_by_row"]


class Classifier(ClassifierMixin, Estimator):
    """A classifier defines `fit_cases` and `log_scores`."""

    fingerprint_: Fingerprint
    finds_held_out: ClassVar[bool] = False  # whether it has an `own_held_out`

    @abstractmethod
    def log_scores(self, block: Floats) -> Floats:
        """With `offsets`, the log posteriors up to a constant in each row, as rows × classes.

        Several threads may call it at once.
        """

    def offsets(self) -> Floats:
        return np.zeros(len(self.classes_))

    def class_densities(self) -> Density | None:
        """The fitted p(x | class), if the posteriors come from it by Bayes' rule."""
        return None

    def own_held_out(self) -> tuple[Codes, Floats] | None:
        """Training rows and their out-of-fold log posteriors, if fitting had to find those."""
        return None

    @property
    def priors_(self) -> Floats:
        """The class mix that the posteriors assume."""
        return self.class_shares_

    @row_by_row
    def predict_proba(self, X: TableLike) -> Floats:
        """P(class | x), rows × classes."""
        return self.map_scores(X, write_posteriors)

    @row_by_row
    def predict_log_proba(self, X: TableLike) -> Floats:
        """ln P(class | x), exact even where the probability underflows."""
        return self.map_scores(X, write_log_posteriors)

    @row_by_row
    def predict(self, X: TableLike) -> np.ndarray:
        """The most probable class, the first on a tie."""
        places = self.map_scores(X, write_most_probable, shape=(), dtype=np.intp)
        return self.classes_.take(places)

    def map_scores(
        self,
        X: TableLike,
        write: Writer,
        shift: Floats | None = None,
        shape: tuple[int, ...] | None = None,
        dtype: DTypeLike = np.float64,
    ) -> np.ndarray:
        """What `write` makes of the log posteriors plus `shift`, with `shape` for each row."""
        table = self.read_rows(X)
        offsets = self.offsets() if shift is None else self.offsets() + shift
        shape = offsets.shape if shape is None else shape
        return self._write_rows(table, write, offsets, shape, dtype)

    def keep_fingerprint(self, fingerprint: Fingerprint) -> None:
        """Remembers the training rows, so that they are not taken for a test set."""
        self.fingerprint_ = fingerprint

    @contextlib.contextmanager
    def fitting(self, schema: Schema, classes: np.ndarray, counts: Floats) -> Iterator[None]:
        require_two_classes(classes)
        with super().fitting(schema, classes, counts):
            yield

    def _write_rows(
        self, table: Table, write: Writer, offsets: Floats, shape: tuple[int, ...], dtype: DTypeLike
    ) -> np.ndarray:
        return self.map_blocks(
            table, lambda block, out: write(self.log_scores(block), offsets, out), shape, dtype
        )

    def _note_rows(self, cases: Cases) -> None:
        """A model that fits from a summary cannot memorise, and hashing would double its time."""
        if "summary_" not in vars(self):
            self.keep_fingerprint(Fingerprint.of(cases).to_keep())


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise InputError(
            f"There is only one class, {quoted(classes[0])}, so there is nothing to decide. "
            "Add rows of another class."
        )
