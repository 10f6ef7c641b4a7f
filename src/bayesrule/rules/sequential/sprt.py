"""Wald's sequential probability ratio test."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.data.checks import require_rate, require_whole
from bayesrule.data.errors import InputError, RowError, counting_from, notify
from bayesrule.data.levels import factorize
from bayesrule.data.names import quoted, require_choice
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, Name, Seed, TableLike
from bayesrule.rules.sequential.held_out.draws import Draws
from bayesrule.rules.sequential.held_out.runs import Runs
from bayesrule.rules.sequential.observations import (
    Observations,
)
from bayesrule.rules.sequential.ratio_test import RatioTest
from bayesrule.rules.sequential.streams import (
    SPRTResult,
    SPRTResults,
    Stopping,
    run_streams,
    unusable,
)
from bayesrule.theory.sequential import operating
from bayesrule.theory.sequential.steps import Evidence

_LEAST_EXACT_RATE = 1e-15


class SPRT(RatioTest):
    """Sum the log ratios of repeated observations of one case until the sum reaches a bound.

    With given densities the bounds are exact, for observations that are independent given the
    class. `fit` calibrates a learnt model and takes the bounds from its held-out log ratios.

    Parameters
    ----------
    classifier : classifier or rule, optional
        For two classes. Without one, each observation is its own log ratio,
        ln p(x | 1) − ln p(x | 0), and the classes are 0 and 1.
    alpha, beta : float
        The wanted error rates on the null class and on the other.
    bounds : "exact" or "wald"
        "exact" solves for the bounds that have those rates, or the nearest below. "wald" takes
        Wald's approximation, which needs more observations.
    max_steps : int, optional
        The test ends undecided after this many observations; it is never forced to guess.
    ratios : pair, optional
        How one log ratio is distributed under each class: two samples, two mappings
        ``{log ratio: chance}`` or two continuous SciPy distributions.
    random_state : int, generator or None
        Seeds the folds and any sample.
    null_class : name, optional
        The class that `alpha` is for; by default the first in sorted order.
    assume_densities : bool
        Take densities that were learnt from rows for the truth. The test adds up their error at
        every step, so it may then err far more often than asked.

    Attributes
    ----------
    bounds_ : tuple of float
        The sums at which it decides the first of `classes_`, and the second.
    max_steps_ : int or None
        `max_steps`, or the length of the training groups if the bounds were set on their runs.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 1], 1, classes=["sound", "worn"])
    >>> br.SPRT(model).run([1.4, 2.1, 0.3])
    SPRTResult(decision='worn', steps=2, capped=False)
    """

    bounds_: tuple[float, float]
    max_steps_: int | None
    _solved = ("bounds_", "stopping", "_state", "_sums")

    def __init__(
        self,
        classifier: BaseEstimator | None = None,
        alpha: float = 0.05,
        beta: float = 0.05,
        bounds: str = "exact",
        max_steps: int | None = None,
        ratios: Sequence[object] | None = None,
        random_state: Seed = 0,
        null_class: Name | None = None,
        assume_densities: bool = False,
    ) -> None:
        self.classifier = classifier
        self.alpha = alpha
        self.beta = beta
        self.bounds = bounds
        self.max_steps = max_steps
        self.ratios = ratios
        self.random_state = random_state
        self.null_class = null_class
        self.assume_densities = assume_densities

    def update(self, x: object) -> SPRTResult:
        """Adds one observation to the test in progress. Once that has finished, it is ignored."""
        rule, state = self.stopping, self._state
        if state.finished:
            return state
        with counting_from(state.steps):
            total = state.log_ratio + self._ratio_of(x)
            if np.isnan(total):
                raise unusable(0)
        if state.steps == len(self._sums):
            self._sums = np.append(self._sums, np.empty(state.steps + 16))
        self._sums[state.steps] = total
        self._state = SPRTResult.of(self._sums[: state.steps + 1], rule)
        return self._state

    def reset(self) -> SPRTResult:
        """Forgets what `update` was given, for a new case."""
        self._forget("_state", "_sums")
        return self._state

    def run(self, X: TableLike) -> SPRTResult:
        """A whole test on observations in order, apart from any that `update` has in progress."""
        rule, observations = self.stopping, Observations.of(self.scorer_, X)
        return run_streams(observations, np.arange(1), np.array([observations.count]), rule)[0]

    def run_many(self, X: TableLike, streams: ColumnLike | None = None) -> SPRTResults:
        """A test for each stream of observations.

        X is an array of streams × steps, with a last axis if there are several features. Or it is
        a table of observations, and `streams` names the stream that each row belongs to.
        """
        rule = self.stopping
        if streams is None:
            return self._run_array(X, rule)
        observations = Observations.of(self.scorer_, X)
        is_series = nw.dependencies.is_into_series(streams)
        names, codes = factorize(streams if is_series else np.asarray(streams).ravel())
        if len(codes) != observations.count:
            raise InputError(f"X has {observations.count} rows but streams has {len(codes)}.")
        if (codes < 0).any():
            raise RowError(int(codes.argmin()), "the name of its stream is missing.")
        rows = np.argsort(codes, kind="stable")
        return run_streams(observations, names, np.bincount(codes), rule, rows)

    def operating_characteristic(self) -> operating.OperatingCharacteristic:
        """The error rates and mean steps: measured if the model was learnt, and else exact."""
        cap, known = self.stopping.cap, self._evidence
        if known is None:
            raise InputError(f"The true error rates are unknown. {self._remedy()}")
        if isinstance(known, Evidence):
            found = operating.operating_characteristic(known, self.bounds_, self._rates, cap)
        else:
            found = known.characteristic(self.bounds_, self._rates, cap)
        return replace(found, alpha=found.beta, beta=found.alpha) if self._null else found

    @property
    def _rates(self) -> operating.Pair:
        """The wanted error rates in the order of the classes."""
        alpha, beta = float(self.alpha), float(self.beta)
        return (beta, alpha) if self._null else (alpha, beta)

    def _set_limits(self) -> None:
        self.max_steps_ = self.max_steps
        known, rates = self._evidence, self._rates
        if self.null_class is None and rates[0] != rates[1] and self.classes_.dtype.kind in "UO":
            notify(f"alpha is the error rate on {quoted(self.classes_[0])}. null_class chooses.")
        if isinstance(known, Draws | Runs):
            self.bounds_ = self._measured_bounds(known)
        elif self.bounds == "wald":
            self.bounds_ = operating.wald_bounds(*rates)
        elif known:
            self.bounds_ = operating.exact_bounds(known, *rates)
        else:
            self.bounds_ = operating.guaranteed_bounds(*rates)
            notify(
                "The bounds are ln(beta) and -ln(alpha): safe for any true likelihood ratios, but "
                f"slower than exact ones. {self._remedy()}"
            )

    def _measured_bounds(self, known: Draws | Runs) -> operating.Pair:
        """Wald's bounds are kept only as far as the held-out rows show them to be safe."""
        lower, upper = known.bounds(self._rates, self.classes_)
        if isinstance(known, Runs):
            self.max_steps_ = min(filter(None, (self.max_steps, known.cap)), default=None)
            ending = f" A test ends undecided after {self.max_steps_} steps." * bool(known.cap)
            notify(
                f"Observations depend on each other, so the bounds are set on real runs.{ending}"
            )
        if self.bounds != "wald":
            return lower, upper
        wald = operating.wald_bounds(*self._rates)
        return min(lower, wald[0]), max(upper, wald[1])

    def _check_parameters(self) -> None:
        require_choice(self.bounds, ("exact", "wald"), "bounds")
        for name, rate in (("alpha", self.alpha), ("beta", self.beta)):
            if require_rate(rate, name) < _LEAST_EXACT_RATE and self.bounds == "exact":
                raise InputError(f"Exact bounds need {name} ≥ {_LEAST_EXACT_RATE}. Use Wald's.")
        if self.alpha + self.beta >= 1:
            raise InputError("alpha + beta must be below 1; guessing does as well as that.")
        if self.max_steps is not None:
            require_whole(self.max_steps, "max_steps", 1)

    def _run_array(self, X: TableLike, rule: Stopping) -> SPRTResults:
        array = np.asarray(X)
        features = (self.scorer_ and self.scorer_.feature_count) or 1
        if array.ndim < 2 or array.shape[2:] not in ((features,), () if features == 1 else None):
            raise InputError(
                f"X has shape {array.shape}. Give an array of streams × steps × {features} "
                "features, or a table with streams= naming each row's stream."
            )
        count, steps = array.shape[:2]
        try:
            observations = Observations.of(self.scorer_, array.reshape(-1, features))
            return run_streams(observations, np.arange(count), np.full(count, steps), rule)
        except RowError as error:
            stream, step = divmod(error.row, steps)
            where = f"Stream {stream}, step {step} (counting from 0)"
            raise InputError(f"{where}: {error.problem}") from None

    @cached_property
    def stopping(self) -> Stopping:
        if "bounds_" not in vars(self):
            self.solve()
        return Stopping(self.classes_, *self.bounds_, self.max_steps_)

    @cached_property
    def _state(self) -> SPRTResult:
        return SPRTResult.of(np.empty(0), self.stopping)

    @cached_property
    def _sums(self) -> Floats:
        """Results share this buffer, which is only ever added to."""
        return np.empty(0)
