"""Checking on held-out rows that a learnt model may stop measuring as early as it thinks."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.cases import Cases
from bayesrule.data.errors import collect_notices, notify
from bayesrule.data.folds import (
    FOLDS,
    Split,
    clusters_of,
    cross_fit,
    hashed_order,
    own_rows,
    record_splits,
    thinned,
)
from bayesrule.data.levels import Codes
from bayesrule.data.names import listed
from bayesrule.data.table import Floats, Table
from bayesrule.rules.sequential.measurer import Measurer
from bayesrule.rules.sequential.planner import STOP
from bayesrule.rules.sequential.simulation import draw_rows
from bayesrule.rules.training import Training
from bayesrule.validation.cross_fitting import MOST_IN_SAMPLE, is_steady, unlearnt_by
from bayesrule.validation.overlap import new_rows

_MOST_ROWS = 1500  # each is played through, which takes up to a millisecond a feature
_WIDENINGS = np.append(np.arange(-60, 61) / 10, np.inf)  # added to Wald's bounds


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """Held-out rows, fold by fold, each fold with a scorer that has not seen it.

    seen: some training rows of each scorer; none for a frozen model.
    is_steady: whether the model is known to act as those scorers do.
    """

    cases: Cases
    scorers: list[Scorer]
    folds: list[Codes]
    seen: list[Codes]
    is_steady: bool
    template: HeldOut
    seed: int

    @classmethod
    def of(cls, training: Training, scorer: Scorer) -> "Rehearsal":
        assert scorer.own is not None
        cases, seed = training.cases.spread(_MOST_ROWS), training.seed
        cases = cases.with_table(scorer.own.read_rows(cases.X))
        classifier, steady = training.classifier, is_steady(training.classifier)
        if training.is_frozen:
            rows = np.flatnonzero(new_rows(scorer, cases))
            rows = rows[thinned(cases, rows, _MOST_ROWS, seed)]
            return cls(cases, [scorer], [rows], [], steady, _blank(scorer, cases, rows), seed)
        order = hashed_order(cases, seed)
        splits = record_splits(cases, _MOST_ROWS, seed, order)
        folds = [split.test for split in splits]
        seen = own_rows(cases, splits, MOST_IN_SAMPLE if steady else _MOST_ROWS, order)
        template = replace(
            _blank(scorer, cases, np.concatenate(folds)),
            folds=FOLDS,
            unlearnt=unlearnt_by(classifier, splits, len(cases)),
        )
        return cls(cases, _fitted(classifier, cases, splits), folds, seen, steady, template, seed)

    def part_measured(self, order: Codes) -> HeldOut:
        """Each row scored on a random number of the first features, as a stop may find it."""
        generator, logs = np.random.default_rng(self.seed), []
        for scorer, rows in zip(self.scorers, self.folds, strict=True):
            cells = self.cases.table.take(rows).matrix()
            steps = np.full(cells.shape[1], np.inf)
            steps[order] = np.arange(len(order))
            seen = steps <= generator.integers(len(order), size=(len(rows), 1))
            with collect_notices():
                logs.append(scorer.log_posteriors(self._table(np.where(seen, cells, np.nan))))
        return replace(self.template, log_posteriors=np.concatenate(logs))

    def played(self, measurer: Measurer, rates: Floats | None) -> tuple[Floats | None, HeldOut]:
        """Margins at which early stops err no more than `rates`, and the scores at those stops."""
        margins = measurer.margins
        widest = None if margins is None else margins + _WIDENINGS[-2] * (1 - np.eye(len(margins)))
        with collect_notices():
            paths = [
                self._paths(_like(measurer, scorer, widest, self.seed), rows)
                for scorer, rows in zip(self.scorers, self.folds, strict=True)
            ]
        longest = max(logs.shape[1] for logs, _ in paths)
        logs = np.concatenate(
            [np.pad(p, [(0, 0), (0, longest - p.shape[1]), (0, 0)], "edge") for p, _ in paths]
        )
        early = np.concatenate([np.pad(e, [(0, 0), (0, longest - e.shape[1])]) for _, e in paths])
        stops = np.full(len(logs), longest - 1)
        if margins is not None and rates is not None:
            margins, stops = self._widened(measurer, margins, rates, logs, early)
        return margins, replace(self.template, log_posteriors=logs[np.arange(len(logs)), stops])

    def with_in_sample(self, measurer: Measurer, record: HeldOut) -> HeldOut:
        """With training rows played by the model and, unless it is steady, by its folds' models."""
        if not self.seen:
            return record

        def scores(player: Measurer, rows: Codes) -> Floats:
            with collect_notices():
                return player.log_scores(self.cases.table.take(rows).matrix())

        rows = np.concatenate(self.seen)
        own = _blank(measurer.base.scorer, self.cases, rows)
        record = replace(record, in_sample=replace(own, log_posteriors=scores(measurer, rows)))
        if self.is_steady:
            return record
        players = (_like(measurer, scorer, measurer.margins, self.seed) for scorer in self.scorers)
        logs = np.concatenate([*map(scores, players, self.seen)])
        return replace(record, in_folds=replace(own, log_posteriors=logs))

    def _paths(self, measurer: Measurer, rows: Codes) -> tuple[Floats, np.ndarray]:
        """The log posteriors after each step, and whether a feature was still to be had then."""
        table = self.cases.table.take(rows)
        cells, bought = table.matrix(), measurer.play(table)[1]
        on_offer = (~np.isnan(cells[:, measurer.rankings[0]])).sum(axis=1)
        seen, logs = np.full(cells.shape, np.nan), []
        for columns in bought.T:
            live = np.flatnonzero(columns != STOP)
            seen[live, columns[live]] = cells[live, columns[live]]
            logs.append(measurer.base.scorer.log_posteriors(self._table(seen)))
        early = (bought != STOP) & (np.arange(1, bought.shape[1] + 1) < on_offer[:, None])
        return np.stack(logs, axis=1), early

    def _widened(
        self, measurer: Measurer, wald: Floats, rates: Floats, logs: Floats, early: np.ndarray
    ) -> tuple[Floats, Codes]:
        """Wald's margins over each class, widened until few enough of its cases stop at another."""
        base, truth, weights = measurer.base, self.template.codes, self.template.weights
        rows, steps, classes = logs.shape
        counts = self.template.counts
        clusters = self.template.clusters
        sizes = np.array(
            [
                len(np.unique((np.arange(rows) if clusters is None else clusters)[truth == k]))
                for k in range(classes)
            ]
        )
        # Calibration flattens the tails, so that Wald's own bounds might never be reached.
        least = 0 if base.scorer.calibration is None else -0.8 * wald[wald > 0].min()
        widening = np.full(classes, np.searchsorted(_WIDENINGS, least))
        posteriors = logs.reshape(-1, classes) + base.shift
        while True:
            margins = wald + np.where(np.eye(classes), 0, _WIDENINGS[widening])
            leaders = measurer.clear_leaders(posteriors, margins).reshape(rows, steps)
            is_stop = (leaders != STOP) & early
            stops = np.where(is_stop.any(axis=1), is_stop.argmax(axis=1), steps - 1)
            wrong = is_stop.any(axis=1) & (leaders[np.arange(rows), stops] != truth)
            shares = np.bincount(truth, weights * wrong, classes) / np.where(counts > 0, counts, 1)
            # One more case that errs allows for the rows having been lucky.
            is_over = ((shares * sizes + 1) / (sizes + 1) > rates) & np.isfinite(
                _WIDENINGS[widening]
            )
            if not is_over.any():
                break
            widening += is_over
        if len(never := base.classes[np.isinf(_WIDENINGS[widening])]):
            notify(
                f"The held-out rows cannot show that class {listed(never)} is safe to rule out "
                "early, so that takes every feature. Add rows, or allow more errors."
            )
        return margins, stops

    def _table(self, cells: Floats) -> Table:
        return Table(cells, self.cases.table.schema)


def _blank(scorer: Scorer, cases: Cases, rows: Codes) -> HeldOut:
    """A record of these rows without their scores, weighted to the class mix of all the cases."""
    codes, weights, clusters = cases.codes[rows], cases.sizes[rows], clusters_of(cases)
    factors = cases.counts[codes] / np.bincount(codes, weights)[codes]
    return HeldOut(
        np.zeros((len(rows), len(scorer.classes))),
        scorer.codes_of(cases)[rows],
        weights * factors / factors.max(),
        None if clusters is None else np.unique(clusters[rows], return_inverse=True)[1],
        0,
    )


def _fitted(classifier: BaseEstimator, cases: Cases, splits: list[Split]) -> list[Scorer]:
    with collect_notices():
        return cross_fit(
            splits,
            lambda train: Scorer.fit(classifier, cases.take(train)),
            lambda fitted, _: fitted,
        )


def _like(measurer: Measurer, scorer: Scorer, margins: Floats | None, seed: int) -> Measurer:
    """The measurer with a fold's densities in place of its own."""
    own = measurer.base.scorer
    if own.calibration is not None:
        scorer = replace(scorer, calibration=own.calibration, priors=own.priors)
    base: Decider = replace(measurer.base, scorer=scorer)
    drawn = draw_rows(scorer.require_density(), seed)
    return Measurer(base, measurer.prices, measurer.rankings, margins, drawn)
