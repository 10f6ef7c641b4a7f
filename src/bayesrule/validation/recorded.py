"""Judging a rule on its own held-out record, without the optimism of having chosen it there."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider, HasDecider
from bayesrule.base.foreign import Chain
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.folds import cross_fit, make_splits
from bayesrule.data.levels import Codes
from bayesrule.validation.outcomes import Outcomes


def recorded_outcomes(model: BaseEstimator) -> Outcomes:
    """A policy that was chosen on the record is chosen again for each fold, on the other folds."""
    decider, rule = Decider.of(model), Chain.of(model).final
    if (record := decider.record) is None:
        raise InputError("The model keeps no held-out record. Fit a rule to labelled rows.")
    outcomes = Outcomes.recorded(decider, record)
    if not (isinstance(rule, HasDecider) and decider.is_tuned):
        return outcomes
    cases = Cases.of(np.arange(len(record))[:, None], record.codes, None, record.clusters)
    splits, actions = make_splits(cases), outcomes.actions.copy()

    def retuned(train: Codes) -> Decider:
        return rule.tuned_on(decider, record.take(train))

    def taken(own: Decider, test: Codes) -> Codes:
        return own.actions_on(record.take(test), np.random.default_rng(len(test)))

    for (_, test), found in zip(splits, cross_fit(splits, retuned, taken), strict=True):
        actions[test] = found
    return replace(outcomes, actions=actions)
