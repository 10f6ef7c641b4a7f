"""The most powerful rule that keeps errors under a limit."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from bayesrule.base.decider import Decider
from bayesrule.base.foreign import Chain
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.classifiers.bayes import BayesClassifier
from bayesrule.data.cases import Cases
from bayesrule.data.checks import require_rate
from bayesrule.data.columns import class_codes
from bayesrule.data.errors import InputError, notify, numbered_as
from bayesrule.data.folds import PERIODS
from bayesrule.data.inputs import comparable_table, take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.names import listed, quoted, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import Name, Seed
from bayesrule.decision.loss import Loss
from bayesrule.decision.policy import Policy
from bayesrule.densities.gaussian import Gaussian
from bayesrule.rules.base import Rule
from bayesrule.rules.hold_out import HoldOut, hold_out_in_memory, hold_out_of_source
from bayesrule.rules.limits import ANY_FINITE, REMEDY, Limits, from_law, from_record
from bayesrule.rules.order_statistic import FEWEST_TO_TRAIN, Limit
from bayesrule.rules.training import Training
from bayesrule.streaming.sample import Sampling
from bayesrule.theory.laws import law_of
from bayesrule.validation.cross_fitting import joined
from bayesrule.validation.figures import error_rates, recorded_evaluation
from bayesrule.validation.intervals import Estimate
from bayesrule.validation.overlap import new_rows

_ROWS_TRIED = 2000
_SINGLE = float(np.finfo(np.float32).eps)


class NeymanPearson(Rule):
    """Find as many cases as possible while keeping errors on a class under a limit.

    `fit` keeps the limit whatever the true distribution, by an order statistic of rows that the
    classifier is not trained on. With groups, the limit is for a row of a new group.

    Parameters
    ----------
    classifier : classifier
        Ours, or any scikit-learn classifier or pipeline with `predict_proba`.
    alpha : float or mapping
        For two classes, the most that P(flag | null class) may be. A mapping gives a limit for each
        of any number of classes: each is ruled out for at most that share of its cases, and a case
        is given "reject" unless just one class remains.
    null_class : name, optional
        The class whose errors are limited; by default the first in sorted order.
    confidence : float
        The chance, over the rows given to `fit`, that every limit holds.
    random_state : int, generator or None
        Seeds the choice of held-out rows, and any lots.
    randomise : bool
        Let `solve` flag the outcome on the threshold by lot, which brings a discrete model up to
        `alpha` exactly.

    Attributes
    ----------
    threshold_ : float
        Rows are flagged above this log-likelihood ratio of the other class to the null.
    power_ : float
        P(flag | the other class); after `fit`, measured on held-out rows, with `low` and `high`.
    held_out_ : int
        The rows that set the threshold; 0 if the densities did.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> round(br.NeymanPearson(model, 0.05, "well").solve().power_, 4)
    0.6388
    >>> rule = br.NeymanPearson(model, {"ill": 0.02, "well": 0.1}).solve()
    >>> rule.decide([[-1], [0.5], [2]]).tolist()
    ['well', 'reject', 'ill']
    """

    held_out_: int

    def __init__(
        self,
        classifier: BaseEstimator,
        alpha: float | Mapping[Name, float] = 0.05,
        null_class: Name | None = None,
        confidence: float = 0.95,
        random_state: Seed = 0,
        randomise: bool = False,
    ) -> None:
        self.classifier = classifier
        self.alpha = alpha
        self.null_class = null_class
        self.confidence = confidence
        self.random_state = random_state
        self.randomise = randomise

    @property
    def null_class_(self) -> Name:
        """None if every class has a limit."""
        return None if self.decider_.null is None else self.classes_.item(self.decider_.null)

    @property
    def threshold_(self) -> float | Floats:
        cut = super().threshold_
        if self.decider_.null is None:
            return cut
        cut = -float(cut) if self.decider_.null else float(cut)
        return cut if abs(cut) < ANY_FINITE / 2 else math.copysign(math.inf, cut)

    @property
    def power_(self) -> float:
        with self._stating("power_"):
            if self.decider_.null is None:
                raise InputError("Every class has a limit, so see error_rates(rule).confusion.")
            other, record = 1 - self.decider_.null, self.decider_.record
            if record is None:
                return float(error_rates(self).confusion[other, other])
            if not record.counts[other]:
                raise InputError(f"No rows of class {quoted(self.classes_[other])} were held out.")
            found = recorded_evaluation(self)
            rates = found.refitted_rates if found.is_unsteady else found.rates
            return Estimate(rates[other, other], *found.rate_intervals[other, other])

    @property
    def picks_a_cut(self) -> bool:
        return True

    def set_on_rows(self, training: Training) -> Decider:
        self._refuse_lots()
        classes = training.scorer.classes if training.is_frozen else training.cases.classes
        limits = self._limits(classes)
        split = self._hold_out(training, classes, limits)
        with split.naming_rest():
            _require_every_class(split.rest, classes)
            scorer = split.rest.scorer
            others = split.rest.record_if_possible() if len(limits) == 1 else None
        if scorer.priors is None or not scorer.priors.all():  # as when only null rows were given
            scorer = replace(scorer, priors=np.full(len(classes), 1 / len(classes)))
        with split.naming_held():
            held = _scored(scorer, split.held)
            precision = scorer.precision(take_rows(split.held.X, np.arange(1)))
        # Most users share one seed, so the lot comes from the rows too.
        lots = np.random.default_rng([training.seed, int(split.held.repeats.hashes.sum()) % 2**63])
        policy, self.held_out_ = from_record(
            held,
            limits,
            classes,
            scorer.to_likelihoods,
            precision,
            lots,
            by_lot=not training.is_frozen,
        )
        counts = np.bincount(scorer.codes_of(training.cases), training.cases.weights, len(classes))
        is_told = training.is_frozen or scorer.stated_priors is not None
        decider = _limiting(scorer, limits, policy, None if is_told else counts / counts.sum())
        if decider.null is not None:
            _notify_if_idle(decider, decider.null, _tried(decider, training.cases))
        record = joined(held, others, counts.astype(float))
        return replace(decider, record=record, fingerprint=training.rule_fingerprint)

    def set_on_record(self, source: Decider, record: HeldOut) -> Decider:
        self._refuse_lots()
        scorer, limits = source.scorer, self._limits(source.classes)
        precision = _SINGLE if scorer.own is None else float(np.finfo(np.float64).eps)
        policy, self.held_out_ = from_record(
            record,
            limits,
            source.classes,
            scorer.to_likelihoods,
            precision,
            self.draws,
            by_lot=False,
        )
        decider = _limiting(scorer, limits, policy, None if source.is_worst_case else source.priors)
        if (null := decider.null) is not None:
            own = record.in_sample or record
            _notify_if_idle(decider, null, policy.choose(own.log_posteriors[own.codes != null]))
        expected = source.expected_priors
        return replace(
            decider, record=record, fingerprint=source.fingerprint, expected_priors=expected
        )

    def set_on_model(self, scorer: Scorer) -> Decider:
        limits, law = self._limits(scorer.classes), law_of(scorer, seed=self.random_state)
        policy, lottery = from_law(law, limits, scorer.to_likelihoods, randomise=self.randomise)
        self.held_out_ = 0
        return replace(_limiting(scorer, limits, policy, None), lottery=lottery)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = isinstance(self.alpha, Mapping)
        return tags

    def _limits(self, classes: np.ndarray) -> Limits:
        """Checks the arguments. Several limits share the chance that one is broken."""
        confidence = require_rate(self.confidence, "confidence")
        if isinstance(self.alpha, Mapping):
            if self.null_class is not None or self.randomise:
                raise InputError("With a limit for each class, leave out null_class and randomise.")
            places = require_names(self.alpha, classes, "class", "The model")
            rates = dict(sorted(zip(places, self.alpha.values(), strict=True)))
        else:
            name = classes[0] if self.null_class is None else self.null_class
            rates = {_place_of(name, classes): self.alpha}
        rates = {k: require_rate(rate, "alpha") for k, rate in rates.items()}
        if not (len(rates) == len(classes) > 1 or (len(rates), len(classes)) == (1, 2)):
            found = "only one class" if len(classes) == 1 else len(classes)
            raise InputError(
                "Only binary classification is supported, unless alpha maps every class to its "
                f"limit. The data have {found}: {listed(classes)}."
            )
        each = confidence if len(rates) == 1 else 1 - (1 - confidence) / len(rates)
        return {k: Limit(rate, each) for k, rate in rates.items()}

    def _refuse_lots(self) -> None:
        if self.randomise:
            raise InputError("randomise=True needs the model's own probabilities, so call solve().")

    def _hold_out(self, training: Training, classes: np.ndarray, limits: Limits) -> HoldOut:
        cases = training.cases.spread()
        codes = class_codes(cases.classes, classes)[cases.codes]
        features = len(comparable_table(take_rows(cases.X, np.arange(1))).schema)

        def size_for(k: int, count: int) -> int:
            _require_rows(count, limits[k], classes[k], training)
            if training.is_frozen:
                return count
            others = max(count * np.mean(codes != k) / np.mean(codes == k), 1)
            if len(limits) > 1:  # the others give up as many of their rows
                others /= 2
            size = limits[k].held_out_size(
                count, others, features, is_linear=_is_linear(self.classifier)
            )
            return size if cases.times is None else max(size, count // 2)  # a series is thinned

        if training.is_sample:
            fewest = sum(limit.fewest_rows for limit in limits.values())
            most = max(Sampling().usual, 2 * fewest * len(limits))
            return hold_out_of_source(training, classes, list(limits), most, size_for)
        usable = (
            np.where(new_rows(training.scorer, cases), codes, -1) if training.is_frozen else codes
        )
        return hold_out_in_memory(training, cases, usable, list(limits), size_for)


def _place_of(name: Name, classes: np.ndarray) -> int:
    try:
        return require_names([name], classes, "class", "The model")[0]
    except InputError as error:
        if classes.tolist() != list(range(len(classes))):
            raise
        raise InputError(
            f"{error} An ensemble such as VotingClassifier numbers the classes so for its members; "
            "put it inside the rule."
        ) from None


def _is_linear(classifier: BaseEstimator) -> bool:
    transforms, final = Chain.of(classifier)
    if isinstance(final, BayesClassifier):
        return isinstance(final.density, Gaussian) and final.density.shared and not transforms
    return any(kind.__name__ == "LinearClassifierMixin" for kind in type(final).__mro__)


def _require_rows(count: int, limit: Limit, name: Name, training: Training) -> None:
    needed, cases = limit.fewest_rows, training.cases
    total = needed + (0 if training.is_frozen else FEWEST_TO_TRAIN)
    if count < total:
        more = "" if training.is_frozen else f", and so {total} with a few to train on"
        kind = "groups" if cases.groups is not None else "rows"
        counting = " when copies count once" * (kind == "rows" and cases.units is not None)
        counting += " after allowing for their weights" * (cases.weights is not None)
        raise InputError(
            f"{limit} needs {needed} held-out {kind} of class {quoted(name)}{more}, but there are "
            f"{count}{counting}. {REMEDY}"
        )


def _require_every_class(rest: Training, classes: np.ndarray) -> None:
    absent = [name for name in classes.tolist() if name not in rest.cases.classes.tolist()]
    if absent and not rest.is_frozen:
        raise InputError(
            f"Every row of class {listed(absent)} shares its group or its period with the rows "
            f"that are held out, which leaves none to train on. {REMEDY}"
        )


def _scored(scorer: Scorer, held: Cases) -> HeldOut:
    """The held rows are independent draws already, unless they are a series."""
    logs = scorer.log_posteriors(held.X)
    if np.isnan(logs).any():
        raise InputError(f"{scorer.name} gave probabilities that are NaN.")
    periods = None if held.times is None else np.arange(len(held)) * PERIODS // len(held)
    return HeldOut(logs, scorer.codes_of(held), np.ones(len(held)), periods, 0, periods is not None)


def _limiting(scorer: Scorer, limits: Limits, policy: Policy, priors: Floats | None) -> Decider:
    """Each error costs 1, and a case that is set aside as much as a guess would."""
    reject = None if len(limits) == 1 else 1 - 1 / len(limits)
    decider = Decider.minimising(scorer, Loss.resolve(None, scorer.classes, reject), priors)
    null = next(iter(limits)) if len(limits) == 1 else None
    return replace(decider, policy=policy, null=null, expected_priors=scorer.stated_priors)


def _tried(decider: Decider, cases: Cases) -> Codes:
    """Its actions for some of the rows that it should flag."""
    rows = np.flatnonzero(decider.scorer.codes_of(cases) != decider.null)
    rows = rows[:: len(rows) // _ROWS_TRIED + 1]
    with numbered_as(rows):
        return decider.choose(take_rows(cases.X, rows)) if len(rows) else rows


def _notify_if_idle(decider: Decider, null: int, tried: Codes) -> None:
    if set(tried.tolist()) == {null} or decider.policy.regions()[0] == [null]:
        notify(
            f"Too many {quoted(decider.classes[null])} rows score as high as any other, so the "
            "rule flags nothing. Use finer probabilities, or allow more false alarms."
        )
