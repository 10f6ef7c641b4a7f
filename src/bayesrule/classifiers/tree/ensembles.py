"""Sums of many trees, which are candidates of the automatic model."""

import math

import numpy as np

from bayesrule.base.classifier import Classifier
from bayesrule.classifiers.tree.grower import Binned, Criterion, GrowingTree, Targets
from bayesrule.classifiers.tree.nodes import Nodes
from bayesrule.data.cases import Cases
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.decision.policy import write_posteriors
from bayesrule.kernels.boosting import newton_sums, slopes_along
from bayesrule.kernels.tree_growth import GAP

_RIDGE, _LEAST_CURVATURE, _LEAST_GAIN = 1.0, 0.3, 1e-3
_SHARE_OF_ROWS, _SHARE_OF_COLUMNS = 0.7, 0.3
_FEWEST_BINS = 64
_FOREST_DEPTH, _FOREST_LEAVES = 16, 3000


class _Ensemble(Classifier):
    nodes_: Nodes
    roots_: Codes
    node_values_: Floats

    def _keep(self, grown: list[tuple[Nodes, Floats]]) -> None:
        trees, values = zip(*grown, strict=True)
        self.nodes_, self.roots_ = Nodes.side_by_side(trees)
        self.node_values_ = np.concatenate(values)

    def _sums(self, block: Floats) -> Floats:
        return self.nodes_.sum_leaves(block, self.node_values_, self.roots_)

    def row_cost(self) -> float:
        return 300 * len(self.roots_)


class Forest(_Ensemble):
    """The mean class shares of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

    They add more to a blend with boosted trees than Breiman's forest does.
    """

    def __init__(self, trees: int = 50, random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def fit_cases(self, cases: Cases) -> None:
        data, sizes, classes = binned(cases), cases.sizes, len(self.classes_)
        generator = np.random.default_rng(self.random_state)
        fewest = float(len(cases) // _FOREST_LEAVES)
        criterion = Criterion.of_classes(1 - np.eye(classes), np.ones(classes), fewest)

        targets, tried = Targets(sizes, sizes, cases.codes + 1), 2 * round(len(data.bins) ** 0.5)

        def grown() -> tuple[Nodes, Floats]:
            tree = GrowingTree(data, targets, criterion, np.arange(len(cases)), _FOREST_DEPTH)
            nodes, counts = tree.grow_roughly(tried, generator, by_lot=True)
            return nodes, counts / counts.sum(axis=1, keepdims=True)

        self._keep([grown() for _ in range(self.trees)])

    def log_scores(self, block: Floats) -> Floats:
        return np.log(self._sums(block) + self.priors_)


class BoostedTrees(_Ensemble):
    """Gradient boosting: the log posteriors are a sum of trees, each shrunk to the share `rate`.

    A round grows one tree, however many classes there are. It splits on the gradient between two
    random halves of the classes, and its leaves then take a Newton step for every class.
    """

    def __init__(
        self, rounds: int = 100, max_depth: int = 6, rate: float = 0.1, random_state: int = 0
    ) -> None:
        self.rounds = rounds
        self.max_depth = max_depth
        self.rate = rate
        self.random_state = random_state

    def fit_cases(self, cases: Cases) -> None:
        booster = Booster(self, binned(cases), cases.codes, cases.sizes)
        self._keep([booster.step() for _ in range(self.rounds)])

    def log_scores(self, block: Floats) -> Floats:
        return self._sums(block) + np.log(self.class_counts_)


def binned(cases: Cases) -> Binned:
    """Few rows get coarse bins, which are quicker to search and harder to overfit."""
    return Binned.of_cases(cases, min(max(len(cases) // 100, _FEWEST_BINS), GAP))


class Booster:
    """A fit in progress. `scores` follows all rows, also those of size 0, which are held out."""

    def __init__(self, model: BoostedTrees, data: Binned, codes: Codes, sizes: Floats) -> None:
        self.model, self.data, self.codes, self.sizes = model, data, codes, sizes
        self.rows = np.flatnonzero(sizes)
        self.generator = np.random.default_rng(model.random_state)
        self.scores = np.tile(np.log(np.bincount(codes, sizes)), (len(codes), 1))
        self.posteriors = np.empty(self.scores.shape)
        self.targets = Targets(np.empty(len(codes)), np.empty(len(codes)), np.ones_like(codes))
        self.criterion = Criterion(
            form=np.diag([0.0, -1.0]),
            stakes=np.array([1.0, 0.0]),
            ridge=_RIDGE,
            least_size=_LEAST_CURVATURE,
            floor=-np.inf,
            least_gain=_LEAST_GAIN,
        )
        columns = len(data.bins)
        self.tried = math.ceil(min(columns, max(3, _SHARE_OF_COLUMNS * columns), 4 * columns**0.5))

    def step(self) -> tuple[Nodes, Floats]:
        """One more tree, and what each of its nodes adds to the scores."""
        generator, classes = self.generator, self.scores.shape[1]
        write_posteriors(self.scores, np.zeros(classes), self.posteriors)
        known = self.posteriors, self.codes, self.sizes
        halves = (generator.permutation(classes) % 2).astype(np.float64)
        slopes_along(halves, *known, self.targets.sizes, self.targets.values)
        rows = self.rows.compress(generator.random(len(self.rows)) < _SHARE_OF_ROWS)
        tree = GrowingTree(self.data, self.targets, self.criterion, rows, self.model.max_depth)
        nodes, _ = tree.grow_roughly(self.tried, generator)
        leaves = nodes.leaves(self.data.cells, renumbered=True)
        curvatures, slopes = np.zeros((2, len(nodes), classes))
        newton_sums(leaves, *known, curvatures, slopes)
        steps = slopes * (self.model.rate * (1 - 1 / classes)) / (curvatures + 2 * _RIDGE / classes)
        steps = np.minimum(np.maximum(steps, -1), 1)
        self.scores += steps.take(leaves, axis=0)
        return nodes, steps
