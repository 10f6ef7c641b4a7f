"""Page's cumulative sum, which watches a stream for a change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.data.checks import require_number
from bayesrule.data.errors import InputError, RowError, notify
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted
from bayesrule.data.table import ALL_ROWS, Floats
from bayesrule.data.types import Name, Seed, TableLike
from bayesrule.rules.sequential.held_out.runs import Runs
from bayesrule.rules.sequential.observations import Observations
from bayesrule.rules.sequential.ratio_test import RatioTest
from bayesrule.rules.sequential.streams import unusable
from bayesrule.theory.sequential import watching
from bayesrule.theory.sequential.steps import Evidence
from bayesrule.theory.sequential.walk import ROUNDING

_LONGEST_RUN = 1e12  # beyond it, the chance of an alarm is lost in the walk's rounding


@dataclass(frozen=True)
class CUSUMState:
    """Where the watch stands after `steps` observations. It is true if the last raised an alarm."""

    alarm: bool
    steps: int
    log_ratio: float

    def __bool__(self) -> bool:
        return self.alarm


@dataclass(frozen=True, eq=False)
class CUSUMResult:
    """A whole stream.

    alarms: the observations, counted from 0, at which the sum reached the threshold.
    log_ratios: the sum after each observation, `classes[1]` over the null class `classes[0]`.
    """

    alarms: Codes
    log_ratios: Floats = field(repr=False)
    threshold: float = field(repr=False)
    classes: np.ndarray = field(repr=False)


class CUSUM(RatioTest):
    """Watch a stream for a change from one class to the other.

    The sum S = max(0, S + log ratio) raises an alarm when it reaches a threshold, and then starts
    again from 0. With given densities the threshold is exact, for independent observations. `fit`
    calibrates a learnt model and takes the threshold from its held-out log ratios.

    Parameters
    ----------
    classifier : classifier or rule, optional
        For two classes. Without one, each observation is its own log ratio,
        ln p(x | 1) − ln p(x | 0), and the classes are 0 and 1.
    mean_run_length : float
        The wanted mean number of observations between false alarms.
    null_class : name, optional
        The class of the stream while nothing has changed; by default the first in sorted order.
    ratios : pair, optional
        How one log ratio is distributed under each class, as for `SPRT`.
    random_state : int, generator or None
        Seeds the folds and any sample.
    assume_densities : bool
        Take densities that were learnt from rows for the truth. False alarms may then come far
        more often than asked.

    Attributes
    ----------
    threshold_ : float
        The sum that raises an alarm.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 1], 1, classes=["sound", "worn"])
    >>> watch = br.CUSUM(model, mean_run_length=335.3676, null_class="sound").solve()
    >>> round(watch.threshold_, 4), round(watch.operating_characteristic().mean_delay, 4)
    (4.0, 8.3832)
    >>> watch.run([0.2, -0.4, 2.1, 1.9, 2.3, 0.1]).alarms
    array([4])
    """

    threshold_: float
    _solved = ("threshold_", "_state", "_sign")

    def __init__(
        self,
        classifier: BaseEstimator | None = None,
        mean_run_length: float = 1000,
        null_class: Name | None = None,
        ratios: Sequence[object] | None = None,
        random_state: Seed = 0,
        assume_densities: bool = False,
    ) -> None:
        self.classifier = classifier
        self.mean_run_length = mean_run_length
        self.null_class = null_class
        self.ratios = ratios
        self.random_state = random_state
        self.assume_densities = assume_densities

    def update(self, x: object) -> CUSUMState:
        """Adds one observation to the watch in progress. One that is refused changes nothing."""
        sign, state = self._sign, self._state
        try:
            ratio = self._ratio_of(x)
        except RowError as error:
            raise RowError(state.steps, error.problem) from None
        if math.isnan(ratio):
            raise unusable(state.steps)
        total = max((0.0 if state.alarm else state.log_ratio) + sign * ratio, 0.0)
        self._state = CUSUMState(total >= self.threshold_ - ROUNDING, state.steps + 1, total)
        return self._state

    def reset(self) -> CUSUMState:
        """Forgets what `update` was given."""
        self._forget("_state")
        return self._state

    def run(self, X: TableLike) -> CUSUMResult:
        """Watches observations in order, apart from any that `update` has in progress."""
        sign = self._sign
        ratios = Observations.of(self.scorer_, X).ratios(ALL_ROWS)
        try:
            sums, alarms = watching.watch(ratios, self.threshold_, sign)
        except RowError as error:
            raise unusable(error.row) from None
        return CUSUMResult(alarms, sums, self.threshold_, self.classes_[:: int(sign)])

    def operating_characteristic(self) -> watching.RunLengths:
        """The mean run to a false alarm and the mean delay: measured if the model was learnt, and
        else exact.
        """
        null, known = int(self._sign < 0), self._evidence
        if known is None:
            raise InputError(f"The true run lengths are unknown. {self._remedy()}")
        if isinstance(known, Evidence):
            return watching.run_lengths(known, null, self.threshold_)
        return known.run_lengths(self.threshold_, null)

    def _check_parameters(self) -> None:
        if not 1 < require_number(self.mean_run_length, "mean_run_length") <= _LONGEST_RUN:
            raise InputError(f"mean_run_length must be above 1 and at most {_LONGEST_RUN:g}.")

    def _set_limits(self) -> None:
        known, null, run_length = self._evidence, self._null, float(self.mean_run_length)
        if self.null_class is None and self.classes_.dtype.kind in "UO":
            first, second = map(quoted, self.classes_)
            notify(f"An alarm means a change from {first} to {second}. null_class chooses.")
        if known is None:
            self.threshold_ = math.log(run_length)
            notify(
                "The threshold is ln(mean_run_length): safe for any true likelihood ratios, but "
                f"slower than an exact one. {self._remedy()}"
            )
        elif isinstance(known, Evidence):
            self.threshold_ = watching.threshold_for(known, null, run_length)
        else:
            self.threshold_ = known.threshold(run_length, null, self.classes_)
        if isinstance(known, Runs):
            scope = f" It holds for streams of about {known.cap} observations." * bool(known.cap)
            notify(f"Observations depend on each other, so real runs set the threshold.{scope}")

    @cached_property
    def _sign(self) -> float:
        """What turns the second class over the first into the changed class over the null."""
        if "threshold_" not in vars(self):
            self.solve()
        return -1.0 if self._null else 1.0

    @cached_property
    def _state(self) -> CUSUMState:
        return CUSUMState(False, 0, 0.0)
