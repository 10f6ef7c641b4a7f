"""A Bayesian network's graph, in layers with the causes on top."""

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from scipy.optimize import isotonic_regression
from sklearn.base import BaseEstimator

from bayesrule.base.classifier import Classifier
from bayesrule.base.estimator import Estimator
from bayesrule.base.foreign import is_fitted
from bayesrule.classifiers.network import NetworkClassifier
from bayesrule.data.errors import InputError
from bayesrule.data.names import require_names
from bayesrule.densities.network import NetworkDensity
from bayesrule.networks.network import BayesianNetwork
from bayesrule.reports.formats import percent
from bayesrule.reports.plot import style
from bayesrule.reports.plot.behind import classifier_behind
from bayesrule.reports.plot.text import LETTER, columns, wrapped

_LINE, _PAD, _GAP, _DROP = 1.25, 0.5, 0.9, 2.8
_SWEEPS = 12
_MOST_STATES = 3


def network(
    model: BayesianNetwork | BaseEstimator,
    target: str | None = None,
    evidence: Mapping[str, object] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a Bayesian network's graph and, given evidence, each variable's posterior.

    Parameters
    ----------
    model : BayesianNetwork, or a classifier or rule on one
    target : str, optional
        The variable that gets a heavy frame; by default a classifier's class.
    evidence : mapping, optional
        As for `query`. These variables are shaded, and the others show their likeliest states.
        An empty mapping shows the priors.
    ax : matplotlib Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayesrule as br
    >>> lawn = br.BayesianNetwork(
    ...     [
    ...         ("rain", ["yes", "no"], [], [0.2, 0.8]),
    ...         ("grass", ["wet", "dry"], ["rain"], [[0.9, 0.1], [0.25, 0.75]]),
    ...     ]
    ... )
    >>> print(br.plot.network(lawn, "rain", {"grass": "wet"}).texts[0].get_text())
    rain
    yes 47.4%
    no 52.6%
    """
    return Graph(model, target, evidence).draw(ax)


def network_of(model: BayesianNetwork | BaseEstimator) -> tuple[BayesianNetwork, str | None] | None:
    """The network behind a model and its class variable, or None."""
    if isinstance(model, BayesianNetwork):
        return model, None
    found = classifier_behind(model)
    if isinstance(found, NetworkClassifier):
        return found.network, found.target
    if not isinstance(found, Estimator) or not is_fitted(found):
        return None
    density = found.class_densities() if isinstance(found, Classifier) else found
    if not isinstance(density, NetworkDensity):
        return None
    return density.network_, density.network_.nodes[0]


class Graph:
    """An arrow that spans several layers has a slot in each, which keeps it clear of the boxes."""

    def __init__(
        self,
        model: BayesianNetwork | BaseEstimator,
        target: str | None = None,
        evidence: Mapping[str, object] | None = None,
    ) -> None:
        found = network_of(model)
        if found is None:
            raise InputError(f"plot.network needs a Bayesian network, not {model!r}.")
        net, target = found[0], found[1] if target is None else target

        def spelt(name: str) -> str:
            return net.nodes[require_names([name], net.nodes, "variable", "The network")[0]]

        self.target = None if target is None else spelt(target)
        self.seen = {spelt(v): state for v, state in (evidence or {}).items() if state is not None}
        self.names: dict[Hashable, str] = {node: wrapped(node, 16) for node in net.nodes}
        for node, state in self.seen.items():
            self.names[node] += "\n" + wrapped(f"= {state}", 16, 1)
        posteriors = {} if evidence is None else net.query(None, evidence)
        for node in posteriors.keys() - self.seen.keys():
            self.names[node] += _likeliest(posteriors[node])
        parents = {node: net.parents(node) for node in net.nodes}
        self.depths: dict[Hashable, int] = dict(_depths(parents).items())
        self.arrows: list[list[Hashable]] = []
        for child, own in parents.items():
            for parent in own:
                passed = range(self.depths[parent] + 1, self.depths[child])
                self.depths |= {(parent, child, depth): depth for depth in passed}
                self.arrows.append([parent, *((parent, child, depth) for depth in passed), child])
        self.height = max(self._box(node)[1] for node in net.nodes)
        self.xs = self._arranged()

    @property
    def size(self) -> tuple[float, float]:
        right = max(x + self._box(slot)[0] / 2 for slot, x in self.xs.items())
        return right + _PAD, self._y(max(self.depths.values())) + self.height / 2 + _PAD

    def draw(self, ax: Axes | None) -> Axes:
        ax, font = style.diagram(ax, *self.size)
        for node, name in self.names.items():
            x, y, (width, height) = self.xs[node], self._y(self.depths[node]), self._box(node)
            is_target = node == self.target
            edge = style.ORANGE if is_target else style.BLUE
            look: style.Look = {
                "edgecolor": edge,
                "facecolor": style.tint(edge, 0.25 if node in self.seen or is_target else 0),
                "linewidth": font * (0.22 if is_target else 0.09),
            }
            shape = (x - width / 2, y - height / 2), width, height, "round,pad=0,rounding_size=0.6"
            ax.add_artist(FancyBboxPatch(*shape, zorder=2, **look))
            style.write(ax, x, y, name, fontsize=font, color=style.INK)
        for slots in self.arrows:
            look = {"color": style.GREY, "linewidth": font / 11, "mutation_scale": font}
            ax.add_artist(FancyArrowPatch(path=self._route(slots), arrowstyle="-|>", **look))
        return ax

    def _box(self, slot: Hashable) -> tuple[float, float]:
        if slot not in self.names:
            return 0, 0
        name = self.names[slot]
        return columns(name) * LETTER + 3 * _PAD, (name.count("\n") + 1) * _LINE + 2 * _PAD

    def _y(self, depth: int) -> float:
        return _PAD + self.height / 2 + depth * (self.height + _DROP)

    def _route(self, slots: list[Hashable]) -> Path:
        """Straight down through each layer, and an S-curve between layers."""
        vertices, codes = [], []
        for upper, lower in itertools.pairwise(slots):
            x0, x1 = self._port(upper, lower), self._port(lower, upper)
            top, foot = self._y(self.depths[upper]), self._y(self.depths[lower])
            y0, y1 = top + self.height / 2, foot - self.height / 2
            vertices += [(x0, top + self._box(upper)[1] / 2), (x0, y0), (x0, y0 + _DROP / 2)]
            vertices += [
                (x1, y1 - _DROP * 0.6),
                (x1, y1 - 0.6),
                (x1, foot - self._box(lower)[1] / 2),
            ]
            codes += [Path.LINETO] * 2 + [Path.CURVE4] * 3 + [Path.LINETO]
        return Path(vertices, [Path.MOVETO, *codes[1:]])

    def _port(self, slot: Hashable, other: Hashable) -> float:
        """Where an arrow meets a box: towards its other end, so that arrowheads stay apart."""
        lean = np.tanh((self.xs[other] - self.xs[slot]) / 10)
        return float(self.xs[slot] + lean * 0.35 * self._box(slot)[0])

    def _arranged(self) -> dict[Hashable, float]:
        """Sweeps down and up, moving each slot as near to its neighbours' mean as room allows."""
        above, below, layers = defaultdict(list), defaultdict(list), defaultdict(list)
        for upper, lower in itertools.chain(*map(itertools.pairwise, self.arrows)):
            above[lower].append(upper)
            below[upper].append(lower)
        for slot, depth in self.depths.items():
            layers[depth].append(slot)
        xs = dict.fromkeys(self.depths, 0.0)
        for sweep in range(_SWEEPS + 1):
            guides = below if sweep % 2 else above
            for depth in sorted(layers, reverse=guides is below):
                wish = {s: np.mean([xs[g] for g in guides[s] or [s]]) for s in layers[depth]}
                order = sorted(wish, key=wish.__getitem__)
                widths = np.array([self._box(slot)[0] + _GAP for slot in order])
                packed = widths.cumsum() - widths / 2
                placed = packed + isotonic_regression([wish[s] for s in order] - packed).x
                xs.update(zip(order, placed, strict=True))
        left = min(x - self._box(slot)[0] / 2 for slot, x in xs.items())
        return {slot: x - left + _PAD for slot, x in xs.items()}


def _likeliest(posterior: Mapping[str, float]) -> str:
    """A line for each of the likeliest states, in the variable's own order."""
    shown = sorted(posterior, key=lambda state: -posterior[state])[:_MOST_STATES]
    return "".join(
        f"\n{wrapped(state, 11, 1)} {percent(chance)}"
        for state, chance in posterior.items()
        if state in shown
    )


def _depths(parents: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """Below all parents; a variable that has none sits just above its highest child."""
    depths: dict[str, int] = {}
    children = defaultdict(list)
    for node in graphlib.TopologicalSorter(parents).static_order():
        depths[node] = max((depths[parent] + 1 for parent in parents[node]), default=0)
        for parent in parents[node]:
            children[parent].append(depths[node] - 1)
    return {n: d if parents[n] else min(children[n], default=0) for n, d in depths.items()}
