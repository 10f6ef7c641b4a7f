"""The fitted sum of symmetric trees."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayesrule.base.classifier import Classifier
from bayesrule.classifiers.boosting.booster import Settings, SymmetricBooster, Tree
from bayesrule.classifiers.boosting.features import Features
from bayesrule.data.cases import Cases
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.kernels.lanes import WIDTH
from bayesrule.kernels.symmetric import add_trees, add_trees_by_leaf
from bayesrule.kernels.tiles import aligned, padded

_MANY_CLASSES = 6  # from here, a leaf's values are quicker added as one vector


class SymmetricTrees(Classifier):
    """Gradient boosting in which each level of a tree asks all rows one question."""

    features_: Features
    depths_: Codes
    level_features_: Codes
    level_cuts_: Codes
    leaf_values_: Floats

    def __init__(
        self, rounds: int = 100, rate: float = 0.1, random_state: int = 0, by_class: bool = False
    ) -> None:
        self.rounds = rounds
        self.rate = rate
        self.random_state = random_state
        self.by_class = by_class

    @property
    def settings(self) -> Settings:
        return Settings(self.rate, self.by_class, self.random_state)

    def fit_cases(self, cases: Cases) -> None:
        rows = np.arange(len(cases))
        features, bins = Features.learnt(cases, rows)
        booster = SymmetricBooster(cases, bins, rows, rows[:0], self.settings)
        self.keep(features, booster.start, [booster.step() for _ in range(self.rounds)])

    def keep(self, features: Features, start: Floats, trees: Sequence[Tree]) -> None:
        """The first tree takes the starting scores into its leaves."""
        asked = np.concatenate([tree.features for tree in trees])
        used, self.level_features_ = np.unique(asked, return_inverse=True)
        self.depths_ = np.array([len(tree.cuts) for tree in trees])
        cuts = np.concatenate([tree.cuts for tree in trees])
        self.features_, self.level_cuts_ = features.select(used).with_only(
            self.level_features_, cuts
        )
        first, *rest = (tree.values for tree in trees)
        self.leaf_values_ = np.hstack([first + start[:, None], *rest])

    def log_scores(self, block: Floats) -> Floats:
        classes, (starts, first_leaves) = len(self.classes_), self._places
        trees = self.features_.bins(block), starts, self.level_features_, self.level_cuts_
        if classes >= _MANY_CLASSES:
            scores = aligned(np.zeros((len(block), self._by_leaf.shape[1])))
            add_trees_by_leaf(*trees, first_leaves, self._by_leaf, scores)
            return scores[:, :classes]
        scores = np.zeros((classes, len(block)))
        add_trees(*trees, first_leaves, self.leaf_values_, scores[1:])
        return scores.T

    def row_cost(self) -> float:
        return 10 * len(self.leaf_values_) * len(self.depths_) + 100 * len(self.features_)

    @cached_property
    def _places(self) -> tuple[Codes, Codes]:
        return np.cumsum([0, *self.depths_]), np.cumsum([0, *(1 << self.depths_)])

    @cached_property
    def _by_leaf(self) -> Floats:
        spare = padded(len(self.classes_), WIDTH) - len(self.classes_)
        return aligned(np.pad(self.leaf_values_.T, [(0, 0), (1, spare)]))
