"""A tree or a tuned threshold changes from fit to fit, so its folds do not speak for it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.tree import DecisionTreeClassifier

import bayesrule as br
from bayesrule.rules.order_statistic import Limit
from bayesrule.rules.sequential.held_out.record import evidence_in

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.Notice")
MISS = [[0, 1], [5, 0]]
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
LINEAR = br.BayesClassifier(br.Gaussian(shared=True))
MIXTURE = br.BayesClassifier(br.Mixture(3))
DRAWS = 30


def cases(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 5)) + 0.67 * y[:, None], y


NEW, TRUTH = cases(20_000, 1000)


def true_errors(rule):
    return np.bincount(TRUTH, rule.decide(NEW) != TRUTH) / np.bincount(TRUTH)


@pytest.fixture(scope="module")
def trees():
    return [br.MinimumRisk(TREE, MISS).fit(*cases(3000, seed)) for seed in range(DRAWS)]


def covered(rule):
    low, high = (limits[0, 1] for limits in br.error_rates(rule).confusion_interval)
    return low <= true_errors(rule)[0] <= high


def test_a_trees_false_alarms_are_covered(trees):
    stated = [br.error_rates(rule).confusion[0, 1] for rule in trees]
    assert np.std(stated - np.array([true_errors(rule)[0] for rule in trees])) > 0.04
    assert np.mean([covered(rule) for rule in trees]) >= 0.9


def test_a_tuned_thresholds_false_alarms_are_covered():
    rule = br.MinimumRisk(LINEAR, MISS, tune=True)
    assert np.mean([covered(rule.fit(*cases(3000, seed))) for seed in range(DRAWS)]) >= 0.9


def test_a_limit_set_on_a_trees_record_holds(trees):
    rules = [br.NeymanPearson(rule, alpha=0.25).solve() for rule in trees]
    alarms, misses = np.transpose([true_errors(rule) for rule in rules])
    assert np.sum(alarms > 0.25) <= 2
    assert misses.mean() < 0.7
    powers = [(rule.power_.low, rule.power_.high) for rule in rules]
    low, high = np.transpose(powers)
    assert np.mean((low <= 1 - misses) & (1 - misses <= high)) >= 0.9


def test_a_trees_power_is_its_own_and_not_that_of_its_folds():
    rules = [br.NeymanPearson(TREE).fit(*cases(3000, seed)) for seed in range(DRAWS)]
    assert np.mean([abs(rule.power_ - 1 + true_errors(rule)[1]) for rule in rules]) < 0.03


def test_a_limit_that_no_leaf_can_keep_is_pointed_out(trees):
    with pytest.warns(br.Notice, match="flags nothing"):
        rule = br.NeymanPearson(trees[0], alpha=0.01).solve()
    assert not rule.decide(NEW).any()
    assert rule.power_.low == 0


def test_a_trees_predictive_values_and_segments_are_covered():
    values, errors = [], []
    for seed in range(DRAWS):
        (X, y), rule = cases(2000, seed), br.MinimumRisk(TREE, MISS)
        found, taken = br.evaluate(rule, X, y, by=np.arange(2000) % 2), rule.fit(X, y).decide(NEW)
        low, high = found.predictive_intervals[1, 1]
        values.append(low <= TRUTH[taken == 1].mean() <= high)
        error = found.segments[0].error
        errors.append(error.low <= np.mean(taken != TRUTH) <= error.high)
    assert min(np.mean(values), np.mean(errors)) >= 0.9


def test_a_trees_actions_do_not_seem_to_drift_on_rows_like_its_own(trees):
    shares = [br.drift(rule, NEW[:5000]).actions[1] for rule in trees]
    assert np.abs(np.diff(shares)).max() < 0.05


@pytest.mark.parametrize(
    "rule", [br.MinimumRisk(TREE, MISS), br.MinimumRisk(LINEAR, MISS, tune=True)], ids=str
)
def test_cross_validation_covers_the_model_of_all_the_rows(rule):
    found = []
    for seed in range(DRAWS):
        low, high = br.evaluate(rule, *cases(2000, seed)).rate_intervals[0, 1]
        found.append(low <= true_errors(clone(rule).fit(*cases(2000, seed)))[0] <= high)
    assert np.mean(found) >= 0.9


def test_only_an_unsteady_model_is_remarked_on():
    def remarks(classifier):
        rule = br.MinimumRisk(classifier, MISS)
        return sum("unlike" in str(br.evaluate(rule, *cases(2000, seed))) for seed in range(5))

    assert remarks(TREE)
    assert not remarks(LINEAR)


def test_a_saved_rule_keeps_its_wider_intervals(tmp_path):
    rule = br.MinimumRisk(br.CostTree(max_depth=2, splits="axis"), MISS).fit(*cases(1000, 0))
    br.save(rule, tmp_path / "tree.model")
    loaded = br.load(tmp_path / "tree.model")
    assert loaded.decider_.record.in_folds is not None
    np.testing.assert_array_equal(*(br.error_rates(r).confusion_interval for r in (rule, loaded)))


def test_a_steady_model_is_compared_with_an_unsteady_one_under_formulas():
    X, y = cases(600, 0)
    costs, loss = {"amount": np.exp(X[:, 0])}, br.Loss([[0, 1], ["amount", 0]], classes=[0, 1])
    for a, b in (TREE, br.MinimumRisk(LINEAR, loss)), (LINEAR, br.MinimumRisk(TREE, loss)):
        found = br.compare(a, b, X, y, costs=costs)
        assert found.difference == pytest.approx(found.a.expected_loss - found.b.expected_loss)


@given(st.integers(0, 1000), st.floats(0, 2))
def test_a_cut_follows_a_model_whose_scores_have_risen(seed, rise):
    scores, folds = np.random.default_rng(seed).normal(size=(2, 2000))
    limit, weights = Limit(0.1, 0.95), np.ones(2000)
    cut = limit.cut(scores)
    assert limit.cut_after_refit(cut, scores, folds, folds, weights) == cut
    moved = limit.cut_after_refit(cut, scores, folds + rise, folds, weights)
    assert moved == pytest.approx(cut + rise, abs=0.3)
    assert moved >= cut


def skewed(rows, seed):
    X, y = cases(rows, seed)
    return np.exp(X), y


def test_a_mixtures_sequential_error_rates_are_covered():
    found, rng = [], np.random.default_rng(0)
    for seed in range(12):
        test = br.SPRT(MIXTURE).fit(*skewed(3000, seed))
        stated = test.operating_characteristic()
        for k, rate in enumerate((stated.alpha, stated.beta)):
            streams = rng.choice(np.exp(NEW[k == TRUTH]), (4000, 40))
            found.append(
                rate.low <= np.mean(test.run_many(streams).decisions == 1 - k) <= rate.high
            )
    assert np.mean(found) >= 0.9


def with_bolder_model(rule, boldness):
    """As if the model of all the rows had log ratios so many times those of its folds."""
    record = rule.record_
    own = replace(record.in_folds, log_posteriors=boldness * record.in_folds.log_posteriors)
    return evidence_in(replace(record, in_sample=own))


def test_sequential_limits_follow_a_model_that_is_bolder_than_its_folds():
    test = br.SPRT(MIXTURE).fit(*skewed(3000, 0))
    same, bold = with_bolder_model(test, 1), with_bolder_model(test, 1.3)
    bounds = [known.bounds((0.01, 0.01), test.classes_) for known in (same, bold)]
    assert np.divide(*bounds[::-1]) == pytest.approx([1.3, 1.3], abs=0.12)
    thresholds = [known.threshold(1000, 0, test.classes_) for known in (same, bold)]
    assert thresholds[1] / thresholds[0] == pytest.approx(1.3, abs=0.12)
    runs = same.run_lengths(thresholds[0] / 1.3, 0), bold.run_lengths(thresholds[0], 0)
    assert runs[1].mean_run_length.low < runs[0].mean_run_length < runs[1].mean_run_length


def test_memorised_rows_do_not_move_the_sequential_bounds():
    test = br.SPRT(ExtraTreesClassifier(30, random_state=0)).fit(*cases(1000, 0))
    same, bold = (with_bolder_model(test, boldness) for boldness in (1, 1.3))
    bounds = [known.bounds((0.05, 0.05), test.classes_) for known in (same, bold)]
    assert bounds[1] == pytest.approx(bounds[0], rel=0.1)


def test_a_mixtures_rates_are_covered_when_it_measures_feature_by_feature():
    found, new, truth = [], np.exp(NEW[:4000]), TRUTH[:4000]
    for seed in range(10):
        rule = br.SequentialClassifier(MIXTURE, order=range(5)).fit(*skewed(3000, seed))
        errors = np.bincount(truth, rule.decide(new) != truth) / np.bincount(truth)
        low, high = (limits[[0, 1], [1, 0]] for limits in br.error_rates(rule).confusion_interval)
        found.append((low <= errors) & (errors <= high))
    assert np.mean(found) >= 0.9
