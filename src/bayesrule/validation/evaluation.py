"""A model's figures as text, as tables for a notebook, and in types that JSON takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bayesrule.data.display import Grid, html_table, html_text, text_table
from bayesrule.data.types import Name
from bayesrule.decision.capacity import CapacityLike, total_text
from bayesrule.decision.priors import Priors
from bayesrule.validation.intervals import CONFIDENCE, Estimate
from bayesrule.validation.means import scaled
from bayesrule.validation.measures import Measures
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.segments import Segments

_MOST_WITH_DETAIL = 3


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Measures):
    """What `evaluate` returns. `segments` has the same for each value of `by`."""

    segments: Mapping[Name, "Evaluation"] = field(default_factory=dict)

    @classmethod
    def judging(
        cls,
        outcomes: Outcomes,
        priors: Priors,
        capacity: CapacityLike | None,
        by: Segments | None = None,
    ) -> tuple[Self, Outcomes]:
        """Under the priors and within the limits. Also the outcomes that keep those limits."""
        found = cls.of(outcomes).under(priors)
        if capacity:
            outcomes = outcomes.within(capacity, found.priors)
            found = cls.of(outcomes).under(priors)
        parts = () if by is None else by.take(outcomes.positions).split(outcomes, found.priors)
        segments = {name: cls.of(own) for name, own in parts}
        if outcomes.in_folds is not None:  # a segment is taken to move as the whole does
            segments = {
                name: replace(own, rate_drifts=found.rate_drifts, loss_drifts=found.loss_drifts)
                for name, own in segments.items()
            }
        return replace(found, segments=segments), outcomes

    def as_dict(self) -> dict[str, object]:
        """Every figure, in types that JSON takes."""
        figures: dict[str, object] = {
            "method": self.method,
            "remarks": self.remarks,
            "rows": self.rows,
            "groups": self.groups,
            "classes": self.classes,
            "actions": self.actions,
            "priors": self.priors,
            "confusion": self.confusion,
            "rates": self.rates,
            "rate_intervals": self.rate_intervals,
            "error": self.error,
            "reject_rate": self.reject_rate,
            "expected_loss": self.expected_loss,
            "total_loss": self.total_loss,
            "spending": self.spending,
            "cost": self.cost,
            "predicted_loss": self.predicted_loss,
            "loss_ignoring_costs": self.loss_ignoring_costs,
            "baseline_action": self.baseline_action,
            "baseline_loss": self.baseline_loss,
            "auc": self.auc,
            "brier": self.brier,
            "log_loss": self.log_loss,
            "calibration_slope": self.calibration_slope,
            "predictive_values": self.predictive_values,
            "predictive_intervals": self.predictive_intervals,
            "confidence": CONFIDENCE,
        }
        if self.segments:
            figures["segments"] = {
                segment_name(n): own.as_dict() for n, own in self.segments.items()
            }
        if self.unseen_classes:
            figures["unseen_classes"] = self.unseen_classes
        if self.assignment is not None:
            places, used, prices = self.assignment.by_name()
            figures["capacity"] = [
                {"action": name, "places": count, "used": used[name], "price": prices[name]}
                for name, count in places.items()
            ]
        if (other := self.other_mix) is not None:
            figures["other_mix"] = {
                "class_mix": plain(other.class_mix),
                "error": plain(other.error),
                "expected_loss": plain(other.expected_loss),
            }
        return {name: plain(figure) for name, figure in figures.items()}

    @property
    def cases(self) -> str:
        """What the figures were measured on, in words."""
        weighted = "" if self.confusion.dtype.kind == "i" else " weighted"
        groups = f" in {self.groups:,} groups" if self.groups else ""
        return f"{self.rows:,}{weighted} cases{groups}"

    @property
    def is_gain(self) -> bool:
        """Whether its figures read better as gains."""
        return self.cost < 0

    @property
    def evidence(self) -> dict[str, Estimate]:
        """The figures that judge the probabilities, by name, as far as the rows give them."""
        figures = {
            "AUC": self.auc,
            "Brier score": self.brier,
            "Log loss": self.log_loss,
            "Calibration slope": self.calibration_slope,
        }
        return {name: figure for name, figure in figures.items() if figure is not None}

    def __repr__(self) -> str:
        width = max(map(len, figures := self._figures()))
        lines = [f"{name:<{width}}  {figure}" for name, figure in figures.items()]
        lines += self.assignment.sentences() if self.assignment else ()
        tables = [text_table(grid) for grid in self._grids()]
        return "\n\n".join(["\n".join([self.heading, *self.remarks, *lines]), *tables])

    def _repr_html_(self) -> str:
        figures = html_table([("", ""), *self._figures().items()], are_numbers=False)
        places = [f"{line}." for line in self.assignment.sentences()] if self.assignment else []
        words = " ".join([f"{self.heading}.", *self.remarks, *places])
        return html_text(words, figures + "".join(map(html_table, self._grids())))

    @property
    def heading(self) -> str:
        reweighted = "" if self.priors is None else ", reweighted to the priors"
        return f"{self.cases}, {self.method}{reweighted}; {CONFIDENCE:.0%} intervals"

    def _figures(self) -> dict[str, str]:
        figures = {"Error": format(self.error, ".2%")}
        if self.loss.abstentions.any():
            figures["Reject rate"] = format(self.reject_rate, ".2%")
        kind, sign = ("Gain", -1) if self.is_gain else ("Loss", 1)
        figures[f"{kind} per case"] = format(scaled(self.expected_loss, sign))
        if self.spent_and_lost is not None:
            figures["  after paying to measure"] = format(scaled(self.cost, sign))
        if (other := self.other_mix) is not None:
            name = "in these rows' own mix" if other.priors is None else "under the priors"
            figures[f"  {name}"] = format(scaled(other.expected_loss, sign))
        if self.predicted_loss is not None:
            figures["  as the model predicted"] = f"{sign * self.predicted_loss + 0:.4g}"
        if (ignoring := self.loss_ignoring_costs) is not None and ignoring != self.expected_loss:
            figures["  ignoring the loss"] = format(scaled(ignoring, sign))
        figures[f"  always {self.baseline_action}"] = f"{sign * self.baseline_loss + 0:.4g}"
        if self.formulas is not None or (self.loss.matrix < 0).any():
            total = scaled(self.total_loss, sign)
            value, low, high = map(total_text, (total.value, total.low, total.high))
            figures[f"Total {kind.lower()}"] = f"{value} ({low} to {high})"
        if self.spending is not None:
            figures["Spent per case"] = format(self.spending)
        return figures | {name: format(figure, ".3f") for name, figure in self.evidence.items()}

    def _grids(self) -> list[Grid]:
        """With few classes and actions there is room for each cell's rate and interval."""
        order, cells = self.action_order, np.vectorize(count_text, [object])(self.confusion)
        if len(self.actions) <= _MOST_WITH_DETAIL:
            for place, rate in np.ndenumerate(self.rates):
                cells[place] += f"  {Estimate(rate, *self.rate_intervals[place]):.1%}"
        rows = ([name, *row] for name, row in zip(self.classes, cells[:, order], strict=True))
        grids: list[Grid] = [[["true \\ action", *self.actions[order]], *rows]]
        if len(self.classes) <= _MOST_WITH_DETAIL:
            shares = (
                [self.actions[a], *(f"{e:.1%}" for e in own)]
                for a, own in self.shares_of_actions().items()
            )
            grids.append([["action \\ share that is", *self.classes], *shares])
        if self.segments:
            kind, sign = ("gain", -1) if self.is_gain else ("loss", 1)
            grids.append(
                [("", "cases", "error", f"{kind} per case", "AUC")]
                + [
                    (
                        segment_name(name),
                        f"{own.rows:,}",
                        format(own.error, ".1%"),
                        format(scaled(own.cost, sign), ".3g" if abs(own.cost) < 100 else ",.0f"),
                        "" if own.auc is None else format(own.auc, ".2f"),
                    )
                    for name, own in self.segments.items()
                ]
            )
        return grids

    def shares_of_actions(self) -> dict[int, list[Estimate]]:
        """The predictive values with their intervals, for each action that was taken."""
        values, limits = self.predictive_values.T, self.predictive_intervals.swapaxes(0, 1)
        return {
            a: [Estimate(value, *own) for value, own in zip(values[a], limits[a], strict=True)]
            for a in self.action_order
            if values[a].any()
        }


def segment_name(name: Name) -> str:
    return "(missing)" if name is None else str(name)


def count_text(count: float, separator: str = "") -> str:
    """A number of rows, or their weight to a few digits."""
    return format(count, f"{separator}.0f" if count >= 1000 or count == int(count) else ".4g")


def plain(figure: object) -> object:
    if isinstance(figure, Estimate):
        return {"value": figure.value, "low": figure.low, "high": figure.high}
    return figure.tolist() if isinstance(figure, np.ndarray) else figure
