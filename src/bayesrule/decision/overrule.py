"""The actions for rows whose posteriors cannot be trusted."""

import numpy as np

from bayesrule.data.costs import Costs
from bayesrule.data.errors import InputError
from bayesrule.data.names import find_names
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask
from bayesrule.decision.loss import Loss
from bayesrule.decision.varying import CaseLosses

UNKNOWN = "unknown"


def worst_outcomes(loss: Loss, costs: Costs | None) -> Floats:
    """The most that each action can cost: one row for all cases, or under formulas one each."""
    if costs is None or not loss.varies:
        return np.asarray(loss.matrix.max(axis=0, keepdims=True))
    losses, classes = CaseLosses(loss, costs), range(len(loss.classes))
    return np.asarray(np.max([losses.for_classes(np.full(len(costs), k)) for k in classes], axis=0))


def leave_only(action: int, risks: Floats, rows: Mask) -> None:
    """Makes every other action riskier for these rows, so that they take no limited place."""
    own = risks[rows, action]
    risks[rows] = (own + 1 + np.abs(own))[:, None]
    risks[rows, action] = own


def with_unknown(loss: Loss) -> Loss:
    """Unless the loss prices it, "unknown" costs each class as much as its worst other action.

    It comes last, and a tie goes to the first, so posteriors alone never choose it.
    """
    if find_names([UNKNOWN], loss.classes) != [-1]:
        raise InputError(
            f"A class is called {UNKNOWN!r}, as novelty's action is. Rename the class."
        )
    if find_names([UNKNOWN], loss.actions) != [-1]:
        return loss
    if loss.varies:
        rows = [[*row, f"max({', '.join(map(str, row))})"] for row in loss.cells.tolist()]
        return Loss(rows, loss.classes, [*loss.actions, UNKNOWN])
    matrix = np.column_stack([loss.matrix, loss.matrix.max(axis=1)])
    return Loss(matrix, loss.classes, [*loss.actions, UNKNOWN])
