"""The Bayes decision rule for a loss."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, clone

from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.checks import require_rate
from bayesrule.data.errors import InputError, notify
from bayesrule.data.names import listed, require_choice
from bayesrule.data.seeds import seed_of
from bayesrule.data.table import Floats
from bayesrule.data.types import Seed
from bayesrule.decision.loss import Loss, LossLike
from bayesrule.decision.overrule import UNKNOWN, with_unknown
from bayesrule.decision.policy import Policy
from bayesrule.decision.priors import Priors, resolve_priors
from bayesrule.rules.base import Rule
from bayesrule.rules.novelty import NoveltyDetector
from bayesrule.rules.stakes import LEANT, leaning
from bayesrule.rules.training import Training
from bayesrule.theory.points import Points
from bayesrule.validation.calibration import Calibrate, calibrated

_NEEDS_ROWS = (
    "Novelty is learnt from rows, so call fit(X, y), or give the training file in place of a model."
)


class MinimumRisk(Rule):
    """Take the action with the least conditional risk, Σ_i loss[i, action] P(i | x).

    Parameters
    ----------
    classifier : classifier
        Ours, or any scikit-learn classifier or pipeline with `predict_proba`.
    loss : Loss, mapping, frame or array, optional
        By default each error costs 1. Its cells may be formulas of columns. Where the stakes
        then vary widely, `fit` weights the rows by them if that validates better.
    priors : mapping, sequence or "equal", optional
        The class mix where the rule will be used. By default, that of the training rows.
    reject : float, optional
        The cost of one more action, "reject", whatever the class.
    tune : bool
        For two classes and two actions, trust only the order of the posteriors: `fit` takes the
        threshold with the least loss on held-out scores.
    random_state : int, generator or None
        Seeds the folds.
    calibrate : "auto", True or False
        With "auto", `fit` calibrates posteriors that are clearly off on held-out rows, and says
        so; of a frozen classifier it corrects only their level. False gives the plug-in rule.
    cautious : bool
        Give a row that is `unusual` the action whose worst outcome costs least, and on a tie the
        model's choice.
    novelty : float or NoveltyDetector, optional
        Adds the action "unknown", for rows unlike every class. A number is the greatest share of
        known cases that may get it. Unless the loss prices it, it costs as much as the worst error.

    Attributes
    ----------
    risk_ : float
        The loss per case; after `fit`, measured on held-out rows, with `low` and `high`.
    threshold_ : float or ndarray
        For two classes, the log-likelihood ratios at which the action changes.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> rule = br.MinimumRisk(model, reject=0.2).solve()
    >>> rule.decide([[-1], [1], [3]]).tolist()
    ['well', 'reject', 'ill']
    """

    takes_formulas = True

    def __init__(
        self,
        classifier: BaseEstimator,
        loss: LossLike | None = None,
        priors: Priors = None,
        reject: float | None = None,
        tune: bool = False,
        random_state: Seed = 0,
        calibrate: Calibrate = "auto",
        cautious: bool = True,
        novelty: float | NoveltyDetector | None = None,
    ) -> None:
        self.classifier = classifier
        self.loss = loss
        self.priors = priors
        self.reject = reject
        self.tune = tune
        self.random_state = random_state
        self.calibrate = calibrate
        self.cautious = cautious
        self.novelty = novelty

    @property
    def needs_densities(self) -> bool:
        return False

    @property
    def needs_only_a_record(self) -> bool:
        return self.loss is None or not Loss.of(self.loss).varies

    @property
    def picks_a_cut(self) -> bool:
        return self.tune

    def set_on_rows(self, training: Training) -> Decider:
        require_choice(self.calibrate, ("auto", True, False), "calibrate")
        detector = self._new_detector()
        is_needed = self.tune or self.calibrate is True
        record = training.record() if is_needed else training.record_if_possible()
        if record is None:
            decider = self._minimising(training.scorer)
        else:
            decider = self._on_record(training.scorer, record, None)
        if decider.loss.varies and (leant := leaning(training, decider, self.calibrate)):
            notify(LEANT)
            decider = replace(self._minimising(leant[0]), record=leant[1])
        if detector is not None:
            if (cases := training.as_read_by(decider)) is None:
                raise InputError("novelty needs rows that are a table of numbers or text.")
            decider = replace(decider, detector=detector.fit(cases))
            if record := decider.record:
                novelty = detector.out_of_fold_scores(cases, np.asarray(record.rows))
                decider = replace(decider, record=replace(record, novelty=novelty))
        has_learnt = self.tune or decider.scorer.calibration is not None
        return replace(decider, fingerprint=training.rule_fingerprint if has_learnt else None)

    def set_on_record(self, source: Decider, record: HeldOut) -> Decider:
        decider = self._on_record(source.scorer, record, source.expected_priors)
        if decider.expected_priors is None and not source.is_worst_case and not self.tune:
            # The source's classifier may have seen another mix, as a Neyman-Pearson rule's has.
            decider = replace(
                self._minimising(decider.scorer, source.priors), record=decider.record
            )
            decider = replace(decider, expected_priors=None)
        if (wanted := self._new_detector()) is not None:
            if not isinstance(source.detector, NoveltyDetector):
                raise InputError(_NEEDS_ROWS)
            decider = replace(decider, detector=source.detector.with_limit_of(wanted))
        return replace(decider, fingerprint=source.fingerprint)

    def set_on_model(self, scorer: Scorer) -> Decider:
        if self.tune:
            raise InputError("tune=True sets the threshold from data, so call fit(X, y).")
        if self.novelty is not None:
            raise InputError(_NEEDS_ROWS)
        return self._minimising(scorer)

    def tuned_on(self, decider: Decider, record: HeldOut) -> Decider:
        """With the best cut between held-out scores; on a tie, the nearest to Bayes's."""
        decider.loss.require_constant("tune=True")
        loss, priors = decider.loss.matrix, np.asarray(decider.priors)
        unknown = int(self.novelty is not None and decider.loss.actions[-1] == UNKNOWN)
        loss = loss[:, : loss.shape[1] - unknown]
        if loss.shape != (2, 2):
            raise InputError(
                "tune=True sets one threshold, so it needs two classes and two actions, not the "
                f"classes {listed(decider.classes)} and the actions {listed(decider.loss.actions)}."
            )
        points, policy = (
            Points.recorded(record, decider.classes),
            Policy.minimising(loss, decider.shift),
        )
        actions, bayes_cut = policy.regions()
        if len(actions) == 2:
            cuts, shares = points.cuts()
            below, above = actions
            savings = (priors * (loss[:, below] - loss[:, above])) @ shares
            best = cuts[savings >= savings.max() * (1 - 1e-12)]
            policy = Policy.cutting(best[np.abs(best - bayes_cut).argmin()], below, above)
        regrets = np.hstack([policy.regrets, np.ones((2, unknown))])
        return replace(decider, policy=Policy(policy.offsets, regrets), is_tuned=True)

    def _on_record(self, scorer: Scorer, record: HeldOut, usual: Floats | None) -> Decider:
        scorer, record = calibrated(scorer, record, self.calibrate)
        decider = replace(self._minimising(scorer, usual), record=record)
        return self.tuned_on(decider, record) if self.tune else decider

    def _minimising(self, scorer: Scorer, usual: Floats | None = None) -> Decider:
        loss = Loss.resolve(self.loss, scorer.classes, self.reject)
        loss = loss if self.novelty is None else with_unknown(loss)
        require_choice(self.cautious, (True, False), "cautious")
        priors = usual if self.priors is None else resolve_priors(self.priors, scorer.classes)
        return replace(Decider.minimising(scorer, loss, priors), is_cautious=bool(self.cautious))

    def _new_detector(self) -> NoveltyDetector | None:
        if self.novelty is None or isinstance(self.novelty, NoveltyDetector):
            return self.novelty and clone(self.novelty)
        rate = require_rate(self.novelty, "novelty")
        return NoveltyDetector(alpha=rate, random_state=seed_of(self.random_state))
