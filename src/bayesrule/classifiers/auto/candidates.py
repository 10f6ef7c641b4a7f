"""The candidates that suit a table.

What is tried depends on the table's shape alone, never on the clock.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesrule.base.density import Density
from bayesrule.classifiers.auto.boosting import Boosting, BoostingOnAll, SymmetricBoosting
from bayesrule.classifiers.auto.candidate import Candidate
from bayesrule.classifiers.auto.comparison import Comparison
from bayesrule.classifiers.auto.kernel_discriminant import KernelDiscriminant
from bayesrule.classifiers.auto.views import View
from bayesrule.classifiers.bayes import BayesClassifier
from bayesrule.classifiers.boosting.booster import MOST_SEARCHED
from bayesrule.classifiers.boosting.classifier import SymmetricTrees
from bayesrule.classifiers.tree import CostTree
from bayesrule.classifiers.tree.ensembles import BoostedTrees, Forest
from bayesrule.data.cases import Cases
from bayesrule.data.folds import FOLDS
from bayesrule.data.table import Table
from bayesrule.decision.loss import Loss
from bayesrule.densities.gaussian import Gaussian
from bayesrule.densities.mixture import Mixture
from bayesrule.densities.network import NetworkDensity
from bayesrule.densities.parzen import Parzen

_FEWEST_ROUNDS, _MOST_ROUNDS, _MOST_ROUNDS_ON_ALL = 30, 400, 3000
_FEWEST_TREES, _MOST_TREES = 8, 50
_MANY_ROWS = 30_000
_FEWEST_FOR_SYMMETRIC = 1000  # rows; fewer gain nothing from them, and need not wait for kernels
_RARE_GAPS = 0.05  # the share of rows
# Allowances of work, in cells visited.
_BOOSTING_WORK, _NORMAL_WORK, _MIXTURE_WORK, _PARZEN_WORK = 2e9, 2e9, 1.2e5, 3e5
_WORK_ON_ALL, _FOREST_WORK = 1e11, 1.5e6


def candidates_for(comparison: Comparison, loss: Loss, seed: int) -> list[Candidate]:
    """The slowest come first, so that the threads end together."""
    # Densities need two rows in a class, as folds do.
    densities = _densities(comparison, seed) if comparison.folds else ()
    if comparison.is_large:
        return [*_on_all(comparison.everything, seed), *densities]
    return [*_trees(comparison, loss, seed), *densities]


def _on_all(cases: Cases, seed: int) -> Iterator[Candidate]:
    classes, width = len(cases.classes), len(cases.table.schema)
    each_round = 6 * len(cases) * classes + 25 * min(len(cases), MOST_SEARCHED) * width**0.5
    rounds = int(np.clip(_WORK_ON_ALL / each_round, _FEWEST_ROUNDS, _MOST_ROUNDS_ON_ALL))
    # More rows bear longer steps, and so fewer trees.
    rate = float(np.clip(0.15 * (len(cases) / 200_000) ** 0.25, 0.15, 0.3))
    model = SymmetricTrees(rounds, rate if classes == 2 else 0.3, seed)
    yield BoostingOnAll("symmetric trees", model, cases, View.plain(width))
    if classes > 2 and rounds >= 50 * classes:
        model = SymmetricTrees(rounds, 0.3, seed, by_class=True)
        yield BoostingOnAll("symmetric, by class", model, cases, View.plain(width))


def _trees(comparison: Comparison, loss: Loss, seed: int) -> Iterator[Candidate]:
    cases = comparison.cases
    rows, classes, width = len(cases), len(cases.classes), len(cases.table.schema)
    many, data = rows > _MANY_ROWS, (cases, View.plain(width))
    each_round = (len(comparison.folds) + 1) * rows * (5 * classes + width / 10)
    rounds = int(np.clip(_BOOSTING_WORK / each_round, _FEWEST_ROUNDS, _MOST_ROUNDS))
    deep = BoostedTrees(rounds, 8 if many else 6, 0.2 if many or classes > 2 else 0.1, seed)
    yield Boosting("boosted trees", deep, *data)
    if comparison.folds and rows >= _FEWEST_FOR_SYMMETRIC:
        symmetric = SymmetricTrees(rounds, 0.3 if many or classes > 2 else 0.15, seed)
        yield SymmetricBoosting("symmetric trees", symmetric, *data)
    if classes <= 10:
        shallow = BoostedTrees(rounds * 3 // 4, 2, 0.25, seed)
        yield Boosting("boosted trees, depth 2", shallow, *data)
    if not many and rows * classes <= 500_000:
        trees = np.clip(_FOREST_WORK / rows / (classes + width**0.5), _FEWEST_TREES, _MOST_TREES)
        yield Candidate("forest", Forest(int(trees), seed), *data)
    if classes <= 50 and rows * width <= 2_000_000:
        fewest = int(np.clip(rows // 20, 1, 10))
        tree = CostTree(loss, max_depth=6, splits="axis", prune=False, min_samples_leaf=fewest)
        yield Candidate("tree", tree, *data)


def _densities(comparison: Comparison, seed: int) -> Iterator[Candidate]:
    cases, schema = comparison.cases, comparison.cases.table.schema
    rows, classes = len(cases), len(cases.classes)
    numbers = [j for j, levels in enumerate(schema.levels) if levels is None]
    count, plain = len(numbers), View.plain(len(schema))
    unskewed = plain.unskewed(cases)
    coded, both = plain.with_indicators(cases), unskewed.with_indicators(cases)
    gaps = np.isnan(cases.table.matrix())
    gap_share = gaps[:, numbers].any(axis=1).mean()
    filled = _filled(cases, numbers) if gap_share else cases
    if gap_share <= _RARE_GAPS:  # too few to be worth compiling the kernels that learn from gaps
        cases, gap_share = filled, 0
    allowance = FOLDS / len(comparison.folds) / (1 + gap_share * count / 3)

    def bayes(name: str, density: Density, view: View, most_rows: float = np.inf) -> Candidate:
        return Candidate(name, BayesClassifier(density), cases, view, most_rows)

    most = allowance * _MIXTURE_WORK / max(count, 24)
    if 0 < count <= 64 and classes <= min(30, rows / 30) and most >= min(rows, 4 * classes * count):
        yield bayes("mixture", Mixture(tol=1e-3, random_state=seed), unskewed, most)
    if len(both):
        most = max(_PARZEN_WORK / max(len(both), 30), 500)
        yield replace(bayes("parzen", Parzen(), both, most), cases=filled)
    if 2 < len(both) <= 300 and classes <= 50 and rows <= _MANY_ROWS:
        yield Candidate("kernel discriminant", KernelDiscriminant(seed), cases, both)
    few = [j for j, levels in enumerate(schema.levels) if levels is None or len(levels) <= 50]
    if count < len(few) and 1 < len(few) <= 100 and classes <= 50 and not gaps[:, few].any():
        yield bayes("network", NetworkDensity(), plain.select(few))
    most = allowance * _NORMAL_WORK / max(len(both), 1) ** 2
    if len(both) and most >= 500:
        if rows > 2 * len(both):
            yield bayes("linear", Gaussian(shared=True), coded, most)
            if unskewed is not plain:
                yield bayes("linear, unskewed", Gaussian(shared=True), both, most)
        yield bayes("linear, shrunk", Gaussian(shared=True, shrinkage=0.5), both, most)
    if len(both) >= 8:
        screened = bayes("linear, few columns", Gaussian(shared=True, shrinkage=0.02), both)
        yield replace(screened, most_rows=max(most, 5000), screened=True)
    if 0 < classes * count**2 <= 1_000_000 and min(rows, most) > classes * count / 2:
        if rows > 2 * classes * count:
            yield bayes("quadratic", Gaussian(), plain, most)
        yield bayes("quadratic, shrunk", Gaussian(shrinkage=0.1), unskewed, most)
    yield bayes("naive", Gaussian("diagonal"), unskewed)


def _filled(cases: Cases, numbers: list[int]) -> Cases:
    """The cases with a column's median in its gaps. New rows' gaps are still marginalised."""
    cells = cases.table.matrix().copy()
    for j in numbers:
        known = ~np.isnan(cells[:, j])
        cells[~known, j] = np.median(cells[known, j]) if known.any() else 0
    return cases.with_table(Table(cells, cases.table.schema))
