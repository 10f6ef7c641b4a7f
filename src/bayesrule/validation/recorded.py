"""Judging a rule on its own held-out record, without the optimism of having chosen it there."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider, HasDecider
from bayesrule.base.foreign import Chain
from bayesrule.base.held_out import HeldOut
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

    def taken(own: Decider, rows: HeldOut) -> Codes:
        return own.actions_on(rows, np.random.default_rng(len(rows)))

    deciders = cross_fit(splits, retuned, lambda own, _: own)
    for own, (_, test) in zip(deciders, splits, strict=True):
        actions[test] = taken(own, record.take(test))
    outcomes = replace(outcomes, actions=actions)
    if (seen := record.in_folds or record.in_sample) is None:
        return outcomes
    # The folds' policies take turns at the training rows, to show how the rule's own differs.
    turns = np.arange(len(seen))
    by_folds = np.array([taken(own, seen) for own in deciders])[turns % len(deciders), turns]
    return replace(outcomes, in_folds=replace(Outcomes.recorded(decider, seen), actions=by_folds))
