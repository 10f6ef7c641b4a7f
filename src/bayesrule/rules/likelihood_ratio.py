"""The rule that compares the likelihood ratio with a threshold that the user gives."""

import math
from dataclasses import replace

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.checks import require_number
from bayesrule.data.errors import InputError
from bayesrule.data.names import listed, require_names
from bayesrule.data.types import Name, Seed
from bayesrule.decision.loss import Loss
from bayesrule.decision.policy import Policy
from bayesrule.rules.base import Rule
from bayesrule.rules.training import Training


class LikelihoodRatio(Rule):
    """Decide the other class where p(x | other) / p(x | null) is above a threshold T.

    `NeymanPearson` finds the T that has a given error; here T is given, and the errors follow.

    Parameters
    ----------
    classifier : classifier
        For two classes: ours, or any scikit-learn classifier or pipeline with `predict_proba`.
    threshold : float
        T itself, not its logarithm. A tie goes to the first of `classes_`.
    null_class : name, optional
        The class in the denominator; by default the first in sorted order.
    random_state : int, generator or None
        Seeds the folds on which `fit` measures the rule.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([-1, 1], 1, classes=["w1", "w2"])
    >>> rule = br.LikelihoodRatio(model, 2, null_class="w2").solve()
    >>> br.error_rates(rule).confusion[1].round(4)
    array([0.0891, 0.9109])
    """

    def __init__(
        self,
        classifier: BaseEstimator,
        threshold: float = 1.0,
        null_class: Name | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.classifier = classifier
        self.threshold = threshold
        self.null_class = null_class
        self.random_state = random_state

    @property
    def needs_densities(self) -> bool:
        return False

    @property
    def threshold_(self) -> float:
        """ln T, with the null class in the denominator, as a Neyman-Pearson rule gives it."""
        cut = float(super().threshold_)
        return -cut if self.decider_.null else cut

    @property
    def needs_only_a_record(self) -> bool:
        return True

    def set_on_rows(self, training: Training) -> Decider:
        return replace(self.set_on_model(training.scorer), record=training.record_if_possible())

    def set_on_record(self, source: Decider, record: HeldOut) -> Decider:
        decider = self.set_on_model(source.scorer)
        return replace(decider, record=record, fingerprint=source.fingerprint)

    def set_on_model(self, scorer: Scorer) -> Decider:
        classes, cut = (
            scorer.classes,
            math.log(require_number(self.threshold, "threshold", positive=True)),
        )
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported by one ratio, not {listed(classes)}."
            )
        if scorer.priors is None:
            raise InputError(
                f"{scorer.name} does not tell the class mix that it was trained on, which a "
                "likelihood ratio leaves out. Call fit(X, y)."
            )
        name = classes[0] if self.null_class is None else self.null_class
        (null,) = require_names([name], classes, "class", "The model")
        policy = Policy.cutting(-cut if null else cut, 0, 1).shifted(scorer.to_likelihoods)
        decider = Decider.minimising(scorer, Loss.resolve(None, classes))
        return replace(decider, policy=policy, null=null)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
