"""A classifier that chooses, blends and calibrates other models by cross-validation."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.special import log_softmax

from bayesrule.base.classifier import Classifier
from bayesrule.base.deciding import DecidingClassifier
from bayesrule.classifiers.auto.boosting import BoostingOnAll
from bayesrule.classifiers.auto.candidate import Candidate, scores_of
from bayesrule.classifiers.auto.candidates import candidates_for
from bayesrule.classifiers.auto.comparison import MOST_SCORES_OF_ALL, Comparison
from bayesrule.classifiers.auto.stacking import KNEE, MOST_AGREED, Stacker, compressed_scores
from bayesrule.classifiers.auto.views import View
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, collect_notices, notify
from bayesrule.data.folds import sample_rows
from bayesrule.data.levels import Codes
from bayesrule.data.progress import progress
from bayesrule.data.seeds import seed_of
from bayesrule.data.table import Floats
from bayesrule.data.types import Seed
from bayesrule.decision.loss import LossLike
from bayesrule.decision.policy import Policy
from bayesrule.decision.varying import CaseLosses
from bayesrule.kernels.threads import thread_map

_MOST_CLASSES = 1000
_LEAST_EMPHASIS = 0.2
Result = TypeVar("Result")


class AutoClassifier(DecidingClassifier):
    """Tries densities and trees on held-out rows and blends the best. `print(model)` lists them.

    Parameters
    ----------
    loss : Loss, mapping, frame or array, optional
        By default each error costs 1.
    random_state : int, generator or None
        Seeds the folds, the samples and the candidates.

    Attributes
    ----------
    candidates_ : list of dict
        The `name`, held-out `loss` and `log_loss`, and `weight` of each candidate and of the blend.
    held_out_rows_, held_out_log_posteriors_ : ndarray
        Training rows, and their scores from models and weights that were fitted without them.

    Examples
    --------
    >>> import bayesrule as br
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> br.AutoClassifier().fit(X, y).decide(X[::50]).tolist()
    [0, 1, 2]
    """

    gains_from_rows = finds_held_out = True
    members_: tuple[Classifier, ...]
    views_: tuple[View, ...]
    weights_: Floats
    biases_: Floats
    knee_: float
    most_agreed_: float
    candidates_: list[dict[str, str | float | None]]
    held_out_rows_: Codes
    held_out_log_posteriors_: Floats

    def __init__(self, loss: LossLike | None = None, random_state: Seed = 0) -> None:
        self.loss = loss
        self.random_state = random_state

    def own_held_out(self) -> tuple[Codes, Floats]:
        return self.held_out_rows_, self.held_out_log_posteriors_

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        lines = [f"{'candidate':<24}{'held-out loss':>14}{'log loss':>10}{'weight':>8}"]
        for row in self.candidates_:
            weight = f"{row['weight']:8.2f}" if row["weight"] else ""
            lines.append(f"{row['name']:<24}{row['loss']:>14.4g}{row['log_loss']:>10.4f}{weight}")
        return "\n".join(lines)

    def fit_cases(self, cases: Cases) -> None:
        if len(self.classes_) > _MOST_CLASSES:
            raise InputError(
                f"There are {len(self.classes_):,} classes, and the automatic model takes at most "
                f"{_MOST_CLASSES:,}. Check the label column, or choose a model."
            )
        self.resolve_loss(cases)
        seed = seed_of(self.random_state)
        rows = sample_rows(cases.codes, MOST_SCORES_OF_ALL // len(self.classes_), seed)
        if is_sample := len(rows) < len(cases):
            notify(
                f"The automatic model was trained on a stratified sample of {len(rows):,} of the "
                f"{len(cases):,} rows."
            )
        comparison = Comparison.of(
            cases.take(rows).in_mix(cases.counts) if is_sample else cases, seed
        )
        candidates = candidates_for(comparison, self.constant_loss, seed)
        with collect_notices(), progress("Choosing a model", len(candidates) + 2) as advance:

            def attempt(candidate: Candidate) -> Floats | None:
                try:
                    return candidate.held_out_scores(comparison, seed)
                except InputError:  # such as a density that these rows are too few for
                    return None
                finally:
                    advance(1)

            found = zip(candidates, _each(attempt, candidates), strict=True)
            tried = {candidate: scores for candidate, scores in found if scores is not None}
            chosen = self._blend(comparison, list(tried), np.stack(list(tried.values())))
            advance(1)
            fitted = _each(lambda candidate: candidate.fit(seed), chosen)
        self.members_, self.views_ = map(tuple, zip(*fitted, strict=True))
        self.held_out_rows_ = rows[self.held_out_rows_]
        if cases.positions is not None:
            self.held_out_rows_ = cases.positions[self.held_out_rows_]

    def _blend(
        self, comparison: Comparison, tried: list[Candidate], scores: Floats
    ) -> list[Candidate]:
        """Sets the weights and the table from scores[candidate, held-out row, class]."""
        rows, shift = comparison.held_out, np.log(comparison.scales / comparison.scales.max())
        stakes = self.constant_loss.stakes * comparison.scales
        emphasis = np.sqrt(stakes / stakes.max())
        stacker = Stacker(
            comparison.cases.codes[rows],
            comparison.cases.sizes[rows],
            np.maximum(emphasis, _LEAST_EMPHASIS),
        )
        kept = stacker.choose(scores, is_frugal=comparison.is_large)
        # A lone model has nobody to overrule.
        self.knee_, self.most_agreed_ = KNEE if len(kept) > 1 else math.inf, MOST_AGREED
        inputs = compressed_scores(scores[kept], self.knee_)
        stack = stacker.fit(inputs)
        self.weights_, self.biases_ = stack.weights, stack.biases + shift

        weights = np.bincount(kept, stack.weights, len(tried)).tolist()
        each = list(compressed_scores(scores)[:, None])
        alone = thread_map(lambda own: stacker.fit(own).scores(own), each)
        table = [
            {
                "name": candidate.name,
                **self._losses(comparison, calibrated + shift),
                "weight": weight,
            }
            for candidate, calibrated, weight in zip(tried, alone, weights, strict=True)
        ]
        blended = stacker.cross_fitted(inputs, comparison.fold_numbers) + shift
        self.candidates_ = [
            *sorted(table, key=lambda row: (row["loss"], row["log_loss"])),
            {"name": "blend", **self._losses(comparison, blended), "weight": None},
        ]
        entries = np.full(len(comparison.cases), -1)
        entries[rows] = np.arange(len(rows))
        entries = entries[comparison.places]
        self.held_out_rows_ = comparison.sample[entries >= 0]
        self.held_out_log_posteriors_ = log_softmax(blended, axis=1)[entries[entries >= 0]]
        return [tried[m] for m in kept]

    def _losses(self, comparison: Comparison, scores: Floats) -> dict[str, float]:
        """The mean loss and log loss of the held-out rows, in the user's class mix."""
        codes = comparison.cases.codes[comparison.held_out]
        if not len(codes):
            return {"loss": np.nan, "log_loss": np.nan}
        sizes = comparison.cases.sizes[comparison.held_out] * comparison.scales[codes]
        logs = log_softmax(scores, axis=1)
        if (costs := comparison.cases.costs) is not None and self.loss_.varies:
            losses = CaseLosses(self.loss_, costs.take(comparison.held_out))
            lost = losses.for_classes(codes)[np.arange(len(codes)), losses.best(np.exp(logs))]
        else:
            matrix = self.constant_loss.matrix
            lost = matrix[codes, Policy.minimising(matrix, np.zeros(len(matrix))).choose(logs)]
        return {
            "loss": float(np.average(lost, weights=sizes)),
            "log_loss": float(np.average(-logs[np.arange(len(codes)), codes], weights=sizes)),
        }

    def log_scores(self, block: Floats) -> Floats:
        pairs = zip(self.members_, self.views_, strict=True)
        # Each class's scores lie together, which NumPy works through much faster.
        scores = np.array([scores_of(model, view, block).T for model, view in pairs])
        inputs = compressed_scores(scores.transpose(0, 2, 1), self.knee_, self.most_agreed_)
        return sum(map(np.multiply, self.weights_, inputs), self.biases_)

    def row_cost(self) -> float:
        return sum(model.row_cost() for model in self.members_)


def _each(function: Callable[[Candidate], Result], candidates: list[Candidate]) -> list[Result]:
    """Side by side, except for the first few that learn from all rows, which need every thread."""
    alone = sum(isinstance(candidate, BoostingOnAll) for candidate in candidates)
    return [*map(function, candidates[:alone]), *thread_map(function, candidates[alone:])]
