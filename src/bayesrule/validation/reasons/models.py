"""The quickest way to the Shapley values of each of our classifiers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import beta

from bayesrule.base.classifier import Classifier
from bayesrule.classifiers.boosting.classifier import SymmetricTrees
from bayesrule.classifiers.tree import CostTree
from bayesrule.classifiers.tree.ensembles import BoostedTrees, Forest
from bayesrule.classifiers.tree.nodes import Nodes, renumber_levels
from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.densities.gaussian import Gaussian
from bayesrule.densities.normal.normals import Normals
from bayesrule.kernels.tree_shapley import (
    MOST_DEPTH,
    add_contributions,
    add_symmetric_contributions,
)
from bayesrule.validation.reasons.attribution import Attribution, Attributor
from bayesrule.validation.reasons.coalitions import WALKS, Coalitions

_MOST_FOR_OBLIQUE_TREE = 2**10  # coalitions; a tree scores quickly, so more can be enumerated
FEW_COLUMNS = 10  # so few get more walks
_CHEAP = 2000  # multiplications a row, as for normal classes

Curve = Callable[[Floats], Floats]  # from rows of scores to others


def attributor_of(
    model: Classifier,
    background: Floats,
    players: Codes,
    curve: Curve | None = None,
    walks: int = WALKS,
) -> Attributor:
    """Of the model's `log_scores`, or of a curve of them."""
    score = model.log_scores if curve is None else lambda block: curve(model.log_scores(block))
    plain = Coalitions(score, background, players, players.max() + 1, walks)
    if plain.count <= FEW_COLUMNS and model.row_cost() <= _CHEAP:
        plain = replace(plain, walks=8 * walks)
    if isinstance(model, CostTree):
        if len(model.nodes_.term_columns) or model.depth_ > MOST_DEPTH:
            players = np.where(_is_tested(model.nodes_), players, -1)
            return replace(plain, players=players, most_enumerated=_MOST_FOR_OBLIQUE_TREE)
        values = model.node_scores_ if curve is None else curve(model.node_scores_)
        return _of_scoring_trees(model.nodes_, np.zeros(1, np.intp), values, plain)
    if curve is not None:
        return plain
    if isinstance(model, SymmetricTrees) and not any(
        len(own.columns) > 1 for own in model.features_.encodings
    ):
        return lambda block: Attribution(plain.baseline, _symmetric_parts(model, background, block))
    if isinstance(model, BoostedTrees):
        return _of_scoring_trees(model.nodes_, model.roots_, model.node_values_, plain)
    if isinstance(model, Forest):
        votes = np.exp(model.log_scores(background)).mean(axis=0)
        parts = partial(_tree_parts, model.nodes_, model.roots_, model.node_values_, background)
        return lambda block: Attribution(votes, parts(block)).through(np.log)
    normals = normals_of(model)
    return plain if normals is None or np.isnan(background).any() else _of_normals(normals, plain)


def normals_of(model: Classifier) -> Normals | None:
    density = model.class_densities()
    if isinstance(density, Gaussian) and density.estimate != "bayes" and model.class_counts_.all():
        return density.normals_
    return None


def _of_normals(normals: Normals, plain: Coalitions) -> Attributor:
    """For a quadratic g, column j has (x_j − b_j) ∂g/∂x_j, taken half way from b to x.

    A gap is marginalised, which is not quadratic, so such rows go the plain way.
    """
    columns, centre = normals.columns, plain.background.mean(axis=0)
    means = normals.means[:, columns] - centre[columns]

    def times_precision(k: int, vectors: Floats) -> Floats:
        whiten = normals.whiteners[0 if normals.is_shared else k]
        return (
            whiten[:, None] ** 2 * vectors if normals.is_diagonal else whiten.T @ (whiten @ vectors)
        )

    slopes = np.array([times_precision(k, mean[:, None]) for k, mean in enumerate(means)])

    def from_centre(block: Floats) -> Floats:
        steps = np.ascontiguousarray((block - centre).T[columns])
        parts = slopes * steps
        for k in range(0 if normals.is_shared else len(means)):
            parts[k] -= steps * times_precision(k, steps) / 2
        return parts

    offsets = from_centre(plain.background).mean(axis=2, keepdims=True)
    players = plain.players[columns]

    def attribute(block: Floats) -> Attribution:
        parts = from_centre(block)
        parts -= offsets
        if not np.array_equal(players, np.arange(plain.count)):
            own, parts = parts, np.zeros((len(means), plain.count, len(block)))
            for j, player in enumerate(players):
                parts[:, player] += own[:, j]
        if (has_gaps := np.isnan(block).any(axis=1)).any():
            gapped = block[has_gaps]
            parts[..., has_gaps] = (
                plain.for_gaps(gapped) if normals.is_shared else plain(gapped).parts
            )
        return Attribution(plain.baseline, parts)

    return attribute


def _of_scoring_trees(nodes: Nodes, roots: Codes, values: Floats, plain: Coalitions) -> Attributor:
    """The first class's score is taken from all, which spares its share of the work."""
    odds = np.ascontiguousarray(values - values[:, :1])
    parts = partial(_tree_parts, nodes, roots, odds, plain.background)
    return lambda block: Attribution(plain.baseline, parts(block))


def _tree_parts(
    nodes: Nodes, roots: Codes, values: Floats, background: Floats, block: Floats
) -> Floats:
    _require_shallow(nodes, roots)
    cells = renumber_levels(np.vstack([background, block]), nodes.levels)
    chances = _chances(len(background))
    out = np.zeros((values.shape[1], block.shape[1], len(block)))
    tests = nodes._links, nodes.thresholds, nodes.members
    add_contributions(cells.T.copy(), len(background), roots, *tests, values, chances, out)
    return out


def _symmetric_parts(model: SymmetricTrees, background: Floats, block: Floats) -> Floats:
    features, (starts, first_leaves) = model.features_, model._places
    encoded = [own.columns.repeat(len(own.table)) for own in features.encodings]
    columns = np.concatenate([features.columns, *encoded])[model.level_features_]
    bins, out = (
        features.bins(np.vstack([background, block])),
        np.zeros((len(model.classes_), *block.T.shape)),
    )
    levels = starts, model.level_features_, model.level_cuts_, columns
    add_symmetric_contributions(
        bins,
        len(background),
        *levels,
        first_leaves,
        model.leaf_values_,
        _chances(len(background)),
        out[1:],
    )
    return out


def _chances(background: int) -> Floats:
    """[a, b]: that a given one of a columns comes last of them and before b others, in a random
    order; over the rows of the background.
    """
    sizes = np.arange(MOST_DEPTH + 1)
    return np.vstack([0.0 * sizes, beta(sizes[1:, None], sizes + 1) / background])


def _require_shallow(nodes: Nodes, roots: Codes) -> None:
    """The kernel checks no bounds, and a model file may hold any trees."""
    level = roots
    for _ in range(MOST_DEPTH + 1):
        firsts = nodes.children[level]
        level = (firsts[firsts > 0, None] + np.arange(2)).ravel()
    if len(level) or len(nodes.term_columns):
        raise InputError(f"The trees must test single columns, at most {MOST_DEPTH} deep.")


def _is_tested(nodes: Nodes) -> np.ndarray:
    used = [nodes.columns[nodes.children > 0], nodes.term_columns.ravel()]
    return np.isin(np.arange(len(nodes.levels)), np.concatenate(used))
