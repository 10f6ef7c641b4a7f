"""What the commands share: a rule that comes from labelled cases or from a model file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

import bayesrule as br
from bayesrule.base.classifier import Classifier
from bayesrule.base.decider import NO_ALLOCATION
from bayesrule.base.pricing import Pricing
from bayesrule.cli import models
from bayesrule.cli.console import told
from bayesrule.cli.inputs import Inputs
from bayesrule.cli.options import Deciding, Training, given
from bayesrule.cli.startup import compile_for
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, notify
from bayesrule.data.names import listed, quoted
from bayesrule.decision.capacity import Capacity, CapacityLike
from bayesrule.decision.loss import Loss
from bayesrule.io.costs import cost_columns
from bayesrule.io.description import Choices, Description
from bayesrule.io.features import Features
from bayesrule.io.formats.batches import TableFile
from bayesrule.io.formats.layout import NO_HEADER
from bayesrule.io.labelled import LabelledFile
from bayesrule.io.roles import Roles
from bayesrule.persistence.archive import is_model_file, load_with_notes
from bayesrule.rules.base import Rule

if TYPE_CHECKING:
    from bayesrule.reports.page import Report


@dataclass(frozen=True)
class Notes:
    """What a model file remembers of the training table.

    marks: the decimal mark of each column of numbers.
    width: its number of columns, if it had no header.
    """

    label: str | None = None
    marks: dict[str, str] = field(default_factory=dict)
    width: int | None = None

    @classmethod
    def of(cls, saved: Mapping[str, object]) -> "Notes":
        """Whoever saves from Python may write any notes, so those that do not fit are passed by."""
        label, marks, width = map(saved.get, ("label", "marks", "width"))
        pairs = marks.items() if isinstance(marks, dict) else ()
        return cls(
            None if label is None else str(label),
            {name: mark for name, mark in pairs if mark in (".", ",")},
            width if isinstance(width, int) else None,
        )


def describe(table: TableFile, training: Training) -> Description:
    lists = (training.features, training.ignore, training.categorical)
    features, ignore, categorical = (models.parse_names(names, table.columns) for names in lists)
    if training.score:
        features = [*map(str, models.make_score(training.score, table).columns.values())]
    choices = Choices(training.label, features, ignore, categorical, training.keep_spellings)
    return Description.of(table, choices, Roles(training.weight, training.group, training.time))


class Job:
    """With labelled cases, `source` holds them and `rule` is unfitted until `fit`.

    With a model file, or probabilities that are taken as they stand, `source` is None and `rule`
    is ready.
    """

    def __init__(
        self,
        path: str,
        inputs: Inputs,
        training: Training,
        deciding: Deciding | None = None,
        capacity: list[str] | None = None,
    ) -> None:
        self.capacity = models.parse_capacity(capacity)
        deciding = deciding or Deciding()
        if capacity and deciding.max_false_alarm is not None:
            raise InputError("--capacity could break a limit on false alarms. Leave one out.")
        self.training, self.label = training, training.label
        self.roles = Roles(training.weight, training.group, training.time)
        self.source: LabelledFile | None = None
        loss = self._given_loss = inputs.loss(deciding.loss)
        if is_model_file(path):
            saved, notes = load_with_notes(path)
            self.rule = models.adapt(self._checked(saved, path), deciding, loss)
            self._saved_notes = Notes.of(notes)
            self.label = self.label or self._saved_notes.label
            return
        compile_for("score" if training.score else training.model)
        table = inputs.cases(path)
        score = models.make_score(training.score, table) if training.score else None
        if score is not None:
            _refuse_beside_score(training)
            if training.label is None and loss is not None:
                self.rule, self._saved_notes = _as_it_stands(score, deciding, loss), Notes()
                return
        if training.label is None:
            raise InputError(
                f"Name the column of classes with --label. {table.name} has "
                f"{listed(table.columns)}."
                + " Or give a --loss, to decide probabilities as they stand."
                * bool(score)
            )
        self.source = LabelledFile.for_training(
            describe(table, training), cost_columns(table, loss)
        )
        self.label = self.source.reading.label
        classifier = score or models.make_classifier(training.model, loss)
        self.rule = models.make_rule(classifier, deciding, loss, training.calibrate)

    @property
    def classifier(self) -> Classifier:
        return self.rule.classifier_

    @property
    def notes(self) -> Notes:
        if self.source is None:
            return self._saved_notes
        table, reading = self.source.table, self.source.reading
        numeric = {*reading.features.numeric, *(reading.costs.numeric if reading.costs else ())}
        marks = table.marks.to_remember(name for name in table.columns if name in numeric)
        return Notes(
            self.label, marks, len(table.columns) if table.layout.header == NO_HEADER else None
        )

    def fit(self, new: TableFile | None = None) -> None:
        """Fits the rule unless it was saved, having checked that `new` has its columns."""
        if self.source is not None:
            if new is not None:
                try:
                    new.find(self._placed(list(self.source.reading.features.names), new))
                except InputError as error:
                    raise InputError(f"{error} To do without it, name it in --ignore.") from None
                self.costs(new)
            self.rule.fit_source(self.source)
            models.describe_fit(self.classifier)
        models.describe_loss(self.rule, self.rule.loss_)

    def features(self, table: TableFile) -> Features:
        """The fitted model's columns in another table."""
        columns = self._placed(list(self.classifier.schema_.names or ()), table)
        if self.classifier.schema_.names is None:
            options = (self.training.features, self.training.ignore)
            used, ignored = (table.find(models.parse_names(o, table.columns)) for o in options)
            columns = used or [c for c in table.columns if c not in (*ignored, self.label)]
        return Features.matching(table, self.classifier.schema_, columns, self.notes.marks)

    def costs(self, table: TableFile) -> Features | None:
        """The columns of the loss's formulas in another table."""
        loss = self.rule.loss_ if self.source is None else self._given_loss
        return cost_columns(table, loss, lambda names: self._placed(names, table), self.notes.marks)

    def limits(self) -> Capacity | None:
        """Of a rule that is ready."""
        if self.capacity is None:
            return None
        if not self.rule.decider_.can_allocate:
            raise InputError(NO_ALLOCATION)
        return Capacity.of(self.capacity, self.rule.actions_)

    def rows_in_memory(
        self, cases: LabelledFile, purpose: str
    ) -> tuple[Cases, CapacityLike | None]:
        """The cases or a sample of them, and the limits that are in proportion for it."""
        is_test = cases is not self.source
        pricing = Pricing.to_test(self.rule) if is_test else Pricing.to_fit(self.rule)
        sample = cases.sample(purpose, pricing)
        if self.capacity is None or sample.is_whole:
            return sample.cases, self.capacity
        limits = Capacity.of(self.capacity, np.array(list(self.capacity)))
        shares = limits.as_shares(sample.masses.total()).limits
        return sample.cases, dict(zip(self.capacity, shares, strict=True))

    def test_cases(self, table: TableFile) -> LabelledFile:
        if self.label is None:
            raise InputError("The model does not know its column of classes. Name it with --label.")
        features = self.features(table)
        roles = self.roles if self.source is None else self.roles.within(table)
        return LabelledFile.for_testing(
            table, self.label, features, self.rule.classes_, roles, self.costs(table)
        )

    def report(self, test: LabelledFile | None = None) -> "Report":
        """On held-out cases, or else cross-validated on the training cases."""
        cases = test or self.source
        if cases is None:
            raise InputError("A report needs labelled cases. Give the training file, not a model.")
        rows, capacity = self.rows_in_memory(cases, "The report")
        return br.report(
            self.rule, rows, None, held_out=test is not None, capacity=capacity, notices=list(told)
        )

    def _placed(self, names: list[str], table: TableFile) -> list[str]:
        """With no header, the columns after the label move up in a table that lacks it."""
        width = self.notes.width if table.layout.header == NO_HEADER else None
        if width != len(table.columns) + 1:
            return names
        unlabelled = (f"column {j + 1}" for j in range(len(table.columns) + 1))
        own = dict(
            zip((n for n in unlabelled if n != self.notes.label), table.columns, strict=False)
        )
        return [own.get(name, name) for name in names]

    def _checked(self, saved: object, path: str) -> Rule | Classifier:
        classifier = saved.classifier_ if isinstance(saved, Rule) else saved
        if not isinstance(classifier, Classifier) or isinstance(saved, br.SequentialClassifier):
            raise InputError(f"{path} holds a {type(saved).__name__}, not a classifier or a rule.")
        picks_columns = () if classifier.schema_.names else ("--features", "--ignore")
        allowed = ("--label", "--weight", "--group", "--time", *picks_columns)
        if refused := [option for option in given(self.training) if option not in allowed]:
            raise InputError(
                f"{refused[0]} is for training, and {quoted(path)} is a model that is trained "
                "already. Leave it out, or give the training file."
            )
        return saved if isinstance(saved, Rule) else classifier


def _refuse_beside_score(training: Training) -> None:
    unused = ["--model", "--features", "--categorical", *["--calibrate"] * (not training.label)]
    if refused := [option for option in given(training) if option in unused]:
        raise InputError(f"--score has no use for {refused[0]} here. Leave one of the two out.")


def _as_it_stands(score: Classifier, deciding: Deciding, loss: Loss) -> Rule:
    if refused := [option for option in given(deciding) if option not in ("--loss", "--reject")]:
        raise InputError(f"{refused[0]} needs labelled cases. Name their column with --label.")
    notify("With no labelled cases, the probabilities are taken as they stand, unchecked.")
    return models.make_rule(score, deciding, loss).solve()
