"""Cross-validating a rule on many rows fits its classifier once a fold, and is still honest."""

import numpy as np
import pytest

import bayesrule as br

LOSS = [[0, 1], [4, 0]]


def draw(rows, gap, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.3).astype(int)
    return rng.normal(size=(rows, 2)) + gap * y[:, None], y


@pytest.fixture
def fits(monkeypatch):
    found, fit = [], br.NeighborsClassifier.fit_cases
    monkeypatch.setattr(
        br.NeighborsClassifier, "fit_cases", lambda *given: found.append(1) or fit(*given)
    )
    return found


@pytest.mark.parametrize("gap", [0, 1])
@pytest.mark.parametrize("make", [br.MinimumRisk, br.Minimax])
def test_the_figure_is_that_of_new_rows(make, gap, fits):
    rule, stated, truths = make(br.NeighborsClassifier(3), LOSS), [], []
    for seed in range(8):
        fits.clear()
        stated.append(br.evaluate(rule, *draw(2500, gap, seed), folds=5).expected_loss)
        assert len(fits) == 5 + 6  # the folds, and then the rule of all the rows
        rule.fit(*draw(2500, gap, seed))
        truths.append(br.evaluate(rule, *draw(20_000, gap, 99)).expected_loss)
    assert np.mean(stated) == pytest.approx(np.mean(truths), abs=0.025)


def test_no_period_is_calibrated_on_a_later_one(fits):
    rule = br.MinimumRisk(br.NeighborsClassifier(3), LOSS)
    br.evaluate(rule, *draw(2500, 1, 0), times=np.arange(2500))
    assert len(fits) == 6 * 6


def test_a_report_fits_again_only_on_other_rows(fits):
    rule = br.MinimumRisk(br.NeighborsClassifier(3), LOSS).fit(*draw(2500, 1, 0))
    assert br.report(rule, *draw(2500, 1, 0)).evaluation.expected_loss == rule.risk_
    assert len(fits) == 6
    assert br.report(rule, *draw(2500, 0, 1)).evaluation.expected_loss > rule.risk_.high
