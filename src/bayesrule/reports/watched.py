"""The class that a page or a picture looks out for."""

from collections.abc import Mapping

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.foreign import Chain
from bayesrule.data.names import require_names
from bayesrule.data.table import Floats
from bayesrule.decision.loss import Loss
from bayesrule.rules.likelihood_ratio import LikelihoodRatio
from bayesrule.rules.neyman_pearson import NeymanPearson
from bayesrule.rules.sequential.sprt import SPRT


def watched_class(loss: Loss, mix: Floats, null: int | None) -> int:
    """Not the null class, else the dearest to miss, else the rarest."""
    if null is not None:
        return 1 - null
    return int(np.lexsort([-mix, np.ptp(loss.matrix, axis=1)])[-1])


def null_of(model: BaseEstimator, classes: np.ndarray) -> int | None:
    """The null class of a rule that has one, whether it is fitted or not."""
    rule = Chain.of(model).final
    if len(classes) != 2 or not isinstance(rule, NeymanPearson | LikelihoodRatio | SPRT):
        return None
    if isinstance(rule, NeymanPearson) and isinstance(rule.alpha, Mapping):
        return None
    name = classes[0] if rule.null_class is None else rule.null_class
    return require_names([name], classes, "class", "The model")[0]
