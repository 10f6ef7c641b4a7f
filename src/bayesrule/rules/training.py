"""The rows that a rule is set on, in memory or in blocks, and the classifier to fit to them."""

from dataclasses import dataclass, replace
from functools import cached_property

from sklearn.base import BaseEstimator, clone

from bayesrule.base.classifier import Classifier
from bayesrule.base.decider import Decider
from bayesrule.base.foreign import is_frozen, require_probabilities
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer, read_cases
from bayesrule.data.background import Background
from bayesrule.data.cases import Cases
from bayesrule.data.errors import collect_notices, notify
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.profile.profile import Profile, plain_table
from bayesrule.streaming.fitting import Survey, summariser_of
from bayesrule.streaming.sample import Sampling
from bayesrule.streaming.sources import Source
from bayesrule.validation.cross_fitting import held_out_record

_SAMPLE_FOR_RECORD = 50_000  # rows, where the classifier itself needs none


@dataclass(frozen=True, eq=False)
class Training:
    """`cases` are all the rows, or with a `survey` a sample of them in their class mix.

    ready: the classifier as fitted to them and its record, where the caller has those already.
    """

    classifier: BaseEstimator
    cases: Cases
    seed: int
    fingerprint: Fingerprint | None = None
    survey: Survey | None = None
    ready: tuple[Scorer, HeldOut] | None = None

    @classmethod
    def of_source(
        cls, classifier: BaseEstimator, source: Source, seed: int, *, needs_mix: bool = True
    ) -> "Training":
        """Another library's classifier may take no weights, so its sample keeps the class mix
        unless the rule has no use for that.
        """
        require_probabilities(classifier)
        is_ours, sampling = isinstance(classifier, Classifier), Sampling.for_model(classifier)
        if summariser_of(classifier):
            sampling = replace(sampling, usual=min(sampling.usual, _SAMPLE_FOR_RECORD))
        elif not is_ours:
            sampling = replace(sampling, even=needs_mix)
        survey = Survey.of(source, classifier, sampling)
        sample = survey.sample
        with sample.naming_rows(source):
            is_part = is_ours and not sample.is_whole
            cases = read_cases(classifier, survey.sampled_cases() if is_part else sample.cases)
        return cls(classifier, cases, seed, survey.fingerprint, survey)

    @property
    def is_frozen(self) -> bool:
        return is_frozen(self.classifier)

    @property
    def is_sample(self) -> bool:
        return self.survey is not None and not self.survey.sample.is_whole

    @cached_property
    def scorer(self) -> Scorer:
        """The classifier fitted to all the rows that it can take."""
        if self.ready:
            return self.ready[0]
        if self.is_frozen:
            return Scorer.fit(self.classifier, self.cases)
        if self.survey and self.is_sample and isinstance(self.classifier, Classifier):
            scorer = Scorer.of(self.survey.fit(clone(self.classifier)))
        else:
            if self.survey and self.is_sample:
                name = type(self.classifier).__name__
                notify(
                    f"{name} needs its rows in memory, so it was trained on {self.survey.sample}."
                )
            scorer = Scorer.fit(self.classifier, self.cases)
        return scorer if scorer.is_given else replace(scorer, fingerprint=self.fingerprint)

    def record(self) -> HeldOut:
        if self.ready:
            return self.ready[1]
        return held_out_record(self.classifier, self.scorer, self.cases, self.seed)

    def record_if_possible(self) -> HeldOut | None:
        """A rule that needs no record must not fail because some fold is too small to fit."""
        self.scorer  # noqa: B018  (its own errors are real ones)
        try:
            return self.record()
        except ValueError:
            return None

    def as_read_by(self, decider: Decider) -> Cases | None:
        """The cases with just the columns that it reads, or None if its rows are no table."""
        cases = self.survey.sample.in_true_mix() if self.survey and self.is_sample else self.cases
        own = decider.scorer.own
        with collect_notices():  # any were given when the rows were first read
            table = own.read_rows(cases.X) if own else plain_table(decider.features(cases.X))
        return None if table is None else cases.with_table(table)

    def background(self, decider: Decider) -> Background | None:
        cases = self.as_read_by(decider)
        return None if cases is None else Background.of(cases)

    def profile(self, decider: Decider) -> Profile | None:
        if (cases := self.as_read_by(decider)) is None:
            return None
        rows = self.survey.sample.counts.total() if self.survey and self.is_sample else len(cases)
        return Profile.of(cases, len(cases) / rows)

    @property
    def rule_fingerprint(self) -> Fingerprint | None:
        """For a rule that learns from the rows, even though its classifier does not."""
        return self.fingerprint if self.is_frozen or self.scorer.is_given else None
