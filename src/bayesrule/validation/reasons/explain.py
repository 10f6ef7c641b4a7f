"""From a decider and some rows to their explanation."""

from dataclasses import replace
from functools import partial

import narwhals as nw
import numpy as np
from scipy.special import softmax

from bayesrule.base.acting import Checked
from bayesrule.base.calibration import Calibration
from bayesrule.base.classifier import Classifier
from bayesrule.base.decider import Decider
from bayesrule.base.deciding import Deciding, DecidingClassifier
from bayesrule.classifiers.auto import AutoClassifier
from bayesrule.classifiers.network import NetworkClassifier
from bayesrule.data.background import ROWS, Background
from bayesrule.data.blocks import even_blocks
from bayesrule.data.costs import CostsLike
from bayesrule.data.errors import InputError, collect_notices
from bayesrule.data.inputs import as_rows, conform_table, count_rows, take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.names import require_names
from bayesrule.data.table import Floats, Table
from bayesrule.data.types import TableLike
from bayesrule.decision.loss import Loss
from bayesrule.decision.rule_out import RuleOut
from bayesrule.decision.varying import CaseLosses
from bayesrule.kernels.threads import thread_map
from bayesrule.validation.reasons.attribution import Attribution, Attributor
from bayesrule.validation.reasons.blend import of_blend
from bayesrule.validation.reasons.coalitions import WALKS, Coalitions
from bayesrule.validation.reasons.explanation import Choices, Explanation
from bayesrule.validation.reasons.foreign import Pool, columns_of
from bayesrule.validation.reasons.models import FEW_COLUMNS, attributor_of
from bayesrule.validation.spending import Buyer

_MOST_GIVEN = 256  # rows of a background; the time grows with them
_MOST_CELLS = 2**29  # 4 GB of contributions
_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 2**17, 1024
_ROUGH_ROWS, _ROUGH_WALKS, _MOST_ROUGH_COLUMNS = 100, 8, 200  # a second or less for most models
_LEAST_SHIFT = -700.0  # stands for a prior of 0


def explain(
    decider: Decider,
    X: TableLike,
    background: TableLike | None,
    costs: CostsLike | None = None,
    walks: int = WALKS,
    taken: Codes | None = None,
) -> Explanation:
    """Without a `background` it takes the one that was kept, or draws one from the densities.

    `taken` are the actions to give reasons for, where limited places or a lot have set them.
    """
    X = as_rows(X)
    losses = CaseLosses.of(decider.loss, X, costs) if decider.loss.varies else None
    if taken is None and (decider.is_cautious or decider.detector is not None):
        taken = Checked.of(decider, X, costs).actions()
    if isinstance(buyer := decider.scorer.own, Buyer):  # what it did not buy has no part
        decider, X, background = buyer.base, buyer.buy(X)[0], nothing_known(buyer)
    scorer, X = decider.scorer, decider._features(X)
    own, calibration = scorer.own, scorer.calibration
    given = _kept(decider) if background is None else _thinned(as_rows(background))
    X = X if own is None else own.read_rows(X)
    log_posteriors = scorer.log_posteriors(X)  # a row that it refuses is named here
    slope, offsets = 1.0, np.zeros(len(scorer.classes))
    if own is None:
        pool = _pool(decider, X, given)
        block, others = np.split(pool.numbers, [pool.count])
        cells, shown = np.split(np.array(pool.columns, dtype=object).T, [pool.count])
        names, players = pool.names, np.arange(block.shape[1])
        attribute: Attributor = Coalitions(
            lambda mixtures: scorer.log_posteriors(pool.table(mixtures)),
            others,
            players,
            len(players),
            2 * walks if len(players) <= FEW_COLUMNS else walks,
        )
    else:
        block, others = own.read_rows(X).matrix(), _rows_for(decider, own, given)
        cells, shown = own.schema_.decode(block.copy()), own.schema_.decode(others)
        names, players, curve = own.schema_.names, np.arange(block.shape[1]), None
        if calibration is None:
            offsets = own.offsets()
        elif np.isinf([calibration.knee, calibration.ceiling]).all():  # it is a straight line
            slope = calibration.slope
            offsets = calibration.biases + slope * (own.offsets() + calibration.offsets)
        else:
            curve = partial(_calibrated, calibration, own.offsets())
        if isinstance(own, AutoClassifier) and curve is None:
            attribute = of_blend(own, others, walks)
        else:
            attribute = attributor_of(own, others, players, curve, walks)
    if (size := block.size * len(offsets)) > _MOST_CELLS:
        raise InputError(f"That would be {size:,} contributions. Explain fewer rows at a time.")
    parts = np.empty((len(offsets), *block.T.shape))
    offsets = np.maximum(offsets, _LEAST_SHIFT) + np.maximum(decider.shift, _LEAST_SHIFT)

    def fill(rows: slice) -> Floats:
        found = attribute(block[rows])
        found = found if slope == 1 else Attribution(slope * found.baseline, slope * found.parts)
        found = found.shifted(offsets).normalised()
        parts[..., rows] = found.parts
        return found.baseline

    count = min(size // _CELLS_AT_ONCE, len(block) // _FEWEST_AT_ONCE) + 2
    blocks = even_blocks(len(block), count) or [slice(0, 0)]
    with collect_notices():  # about rows that the user never saw
        # Another library's model may have its own threads, or not be safe beside others.
        baseline, *_ = map(fill, blocks) if own is None else thread_map(fill, blocks)
    features = names or tuple(f"x{j + 1}" for j in range(block.shape[1]))
    choose = partial(_choices, decider, log_posteriors, losses, taken)
    return Explanation(features, scorer.classes, shown, Attribution(baseline, parts), cells, choose)


def overall_importance(decider: Decider, X: TableLike) -> dict[str, float]:
    """Each column's, roughly, from a few of the rows; none if there are too many columns."""
    count = count_rows(X := as_rows(X))
    order = np.random.default_rng(0).permutation(count)
    rows, others = take_rows(X, order[:_ROUGH_ROWS]), take_rows(X, order[-_ROUGH_WALKS:])
    if (decider.scorer.feature_count or 0) > _MOST_ROUGH_COLUMNS:
        return {}
    # The actions play no part, so no costs are read and no row is checked.
    plain = replace(
        decider, loss=Loss.resolve(None, decider.classes), is_cautious=False, detector=None
    )
    found = explain(plain, decider._features(rows), decider._features(others), None, _ROUGH_WALKS)
    return dict(zip(found.features, found.importance.tolist(), strict=True))


def nothing_known(model: Classifier) -> Table:
    """The background against which a column that is left out is simply not measured."""
    return Table(np.full((1, len(model.schema_)), np.nan), model.schema_)


def _calibrated(calibration: Calibration, offsets: Floats, scores: Floats) -> Floats:
    return calibration.apply(scores + offsets)


def _choices(
    decider: Decider, log_posteriors: Floats, losses: CaseLosses | None, taken: Codes | None
) -> Choices:
    policy, actions, rows = decider.policy, decider.loss.actions, np.arange(len(log_posteriors))
    if losses is not None:
        risks = losses.risks(softmax(log_posteriors + decider.shift, axis=1))
        taken = risks.argmin(axis=1) if taken is None else taken
        risks[rows, taken] = np.inf
        next_best = risks.argmin(axis=1)
        savings = (losses.for_actions(next_best) - losses.for_actions(taken)).T
        return Choices(actions, taken, next_best, savings, np.zeros(len(savings)))
    taken = policy.choose(log_posteriors) if taken is None else taken
    # A rule that rules classes out has no regrets of its own to rank its actions by.
    regrets = decider.loss.regrets if isinstance(policy, RuleOut) else policy.regrets
    # The likeliest class's regret is kept apart, since it would round the other classes' away.
    shares = softmax(log_posteriors + policy.offsets, axis=1)
    likeliest = shares.argmax(axis=1)
    shares[rows, likeliest], main = 0, regrets[likeliest]
    rest = shares @ regrets - shares.sum(axis=1, keepdims=True) * main
    risks = main + rest
    risks[rows, taken] = rest[rows, taken] = np.inf
    next_best = np.where(risks == risks.min(axis=1, keepdims=True), rest, np.inf).argmin(axis=1)
    savings = regrets[:, next_best] - regrets[:, taken]
    scales = policy.offsets - np.maximum(decider.shift, _LEAST_SHIFT)
    return Choices(actions, taken, next_best, savings, np.maximum(scales, _LEAST_SHIFT))


def _kept(decider: Decider) -> Background | None:
    """A rule that was solved has none, but its classifier may."""
    final = decider.scorer.final
    if decider.background is not None or not isinstance(final, Deciding):
        return decider.background
    return final.background_ if isinstance(final, DecidingClassifier) else _kept(final.decider_)


def _thinned(rows: TableLike) -> TableLike:
    if not (count := count_rows(rows)):
        raise InputError("The background has no rows.")
    chosen = np.random.default_rng(0).choice(count, min(count, _MOST_GIVEN), replace=False)
    return rows if count <= _MOST_GIVEN else take_rows(rows, np.sort(chosen))


def _rows_for(decider: Decider, own: Classifier, given: Background | TableLike | None) -> Floats:
    if not (given is None or isinstance(given, Background)):
        return own.read_rows(given).matrix()
    if isinstance(own, NetworkClassifier):
        return nothing_known(own).matrix()
    if given is None and (density := own.class_densities()) is not None:
        generator, counts = np.random.default_rng(0), np.ceil(ROWS**2 * own.priors_).astype(int)
        counts = counts[own.class_counts_ > 0]
        draws = [density.draw(k, count, generator) for k, count in enumerate(counts.tolist())]
        given = Background.like(Table(np.vstack(draws), own.schema_))
    if given is None:
        raise _no_background(decider)
    rows = given.decoded()
    if own.schema_.names and given.schema.names:  # a frozen model may have another order
        rows = rows[:, require_names(own.schema_.names, given.schema.names, "column", "Training")]
    with collect_notices():
        return conform_table(rows, own.schema_).matrix()


def _pool(decider: Decider, X: TableLike, given: Background | TableLike | None) -> Pool:
    columns_of(X)  # rows that cannot be explained at all are refused first
    if given is None:
        raise _no_background(decider)
    if isinstance(given, Background):
        if len(given.schema) < (decider.scorer.feature_count or 0):  # it keeps no dates
            raise _no_background(decider)
        return Pool(X, given.decoded(), given.schema.names)
    frame = nw.from_native(given, eager_only=True, pass_through=True)
    names = tuple(map(str, frame.columns)) if isinstance(frame, nw.DataFrame) else None
    return Pool(X, np.array([list(column) for column in columns_of(given)], dtype=object).T, names)


def _no_background(decider: Decider) -> InputError:
    return InputError(
        f"Reasons compare a case with typical ones, and this {decider.scorer.name} keeps none. Fit "
        "the rule to a table of numbers and categories, or pass some typical rows as background."
    )
