"""Finding a model's own training rows among the rows that it is to be tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from bayesrule.base.decider import Decider
from bayesrule.base.scorer import Scorer
from bayesrule.base.summarised import Summarised
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, collect_notices, notify
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.inputs import take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.types import Mask

_UNLIKELY = 1e-3
_TRAINING_ROWS = (
    "These are the rows that the model was fitted to, so its figures on them would flatter it. "
    "Test it on other rows, or cross-validate on these."
)


def fingerprints_of(decider: Decider) -> list[Fingerprint]:
    return [found for found in (decider.scorer.fingerprint, decider.fingerprint) if found]


def knows_its_rows(scorer: Scorer) -> bool:
    return scorer.fingerprint is not None or scorer.is_given


@dataclass(frozen=True, eq=False)
class Overlap:
    """For each fingerprint, how many of some rows it has seen and covers. Two of these merge."""

    rows: int
    seen: Codes
    covered: Codes
    digests: tuple[int, ...]

    @classmethod
    def of(cls, fingerprints: Sequence[Fingerprint], cases: Cases) -> "Overlap":
        found = [fingerprint.compare(cases) for fingerprint in fingerprints]
        return cls(
            len(cases),
            np.array([np.count_nonzero(matches.seen) for matches in found], np.intp),
            np.array([np.count_nonzero(matches.covers) for matches in found], np.intp),
            tuple(matches.digest for matches in found),
        )

    def merge(self, other: "Overlap") -> "Overlap":
        digests = tuple((a + b) % 2**64 for a, b in zip(self.digests, other.digests, strict=True))
        seen, covered = self.seen + other.seen, self.covered + other.covered
        return Overlap(self.rows + other.rows, seen, covered, digests)

    def real(self, fingerprints: Sequence[Fingerprint]) -> list[Fingerprint]:
        """The fingerprints that match more rows than chance would. If all match, it refuses."""
        real = []
        counts = zip(fingerprints, self.seen, self.covered, self.digests, strict=True)
        for fingerprint, seen, covered, digest in counts:
            chance = fingerprint.chance
            # Rows from a slightly different population may match more often, and still be new.
            is_many = not fingerprint.are_natural or seen > covered * (1 + chance) / 2
            is_real = seen and is_many and bdtrc(seen - 1, covered, chance) < _UNLIKELY
            if digest == fingerprint.digest or (is_real and seen == covered):
                raise InputError(_TRAINING_ROWS)
            if is_real:
                _point_out(seen, covered, self.rows)
                real.append(fingerprint)
        return real


def unseen(fingerprints: Sequence[Fingerprint], cases: Cases) -> Mask:
    """The rows that are sure to be new: for a large training table, a random share of them."""
    new = np.ones(len(cases), bool)
    for fingerprint in fingerprints:
        matches = fingerprint.compare(cases)
        new &= matches.covers & ~matches.seen
    return new


def new_rows(model: Scorer | Decider, cases: Cases) -> Mask:
    """The rows on which the model can be judged, which are refused if there are none."""
    if isinstance(model, Decider):
        scorer, fingerprints = model.scorer, fingerprints_of(model)
    else:
        scorer, fingerprints = model, [model.fingerprint] if model.fingerprint else []
    if not knows_its_rows(scorer) and _would_refit_alike(scorer, cases):
        raise InputError(_TRAINING_ROWS)
    new = unseen(Overlap.of(fingerprints, cases).real(fingerprints), cases)
    if not new.any():
        raise InputError(_TRAINING_ROWS)
    return new


def _point_out(seen: int, covered: int, rows: int) -> None:
    if covered == rows:
        notify(f"{seen:,} of the {rows:,} rows match training rows, so they are left out.")
    else:
        notify(
            f"About {seen / covered:.1%} of the {rows:,} rows match training rows, so the model is "
            f"judged on a sample of {covered - seen:,} that are known to be new."
        )


def _would_refit_alike(scorer: Scorer, cases: Cases) -> bool:
    """A summary is a fingerprint of the whole table: only the same rows give the same model."""
    model = scorer.own
    if not isinstance(model, Summarised) or not model.is_summarised():
        return False
    if model.class_counts_.shape != cases.counts.shape or not np.allclose(
        model.class_counts_, cases.counts
    ):
        return False
    some = take_rows(cases.X, np.arange(min(len(cases), 100)))
    try:
        with collect_notices():
            again = Scorer.of(model.refitted(cases)).log_posteriors(some)
            return bool(np.allclose(again, scorer.log_posteriors(some), rtol=1e-7, atol=0))
    except InputError:  # so these cannot be the rows that it was fitted to
        return False
