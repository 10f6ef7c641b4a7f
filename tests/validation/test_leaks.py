"""Rows that belong together stay together, and training rows are never called held-out."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import bayesrule as br
from bayesrule.data import fingerprint
from bayesrule.data.cases import Cases
from bayesrule.data.folds import make_splits
from bayesrule.streaming import sample
from tests.leaky_tables import noise, oversampled, series, subjects
from tests.support import assert_close, blobs, public_table

MEMORISER = br.NeighborsClassifier(1)


@given(st.integers(0, 999), st.integers(2, 6), st.booleans())
def test_no_split_parts_a_group_or_a_rows_copies_or_looks_ahead(seed, folds, timed):
    rng = np.random.default_rng(seed)
    groups, times = rng.integers(60, size=120), rng.integers(30, size=120)
    X = rng.normal(size=(120, 3))
    X[100:103] = X[:3]
    splits = make_splits(
        Cases.of(X, np.arange(120) % 2, None, groups, times if timed else None), folds
    )
    assert splits
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert not set(X[train, 0]) & set(X[test, 0])
        assert not timed or times[train].max() < times[test].min()


@pytest.mark.parametrize("model", [MEMORISER, KNeighborsClassifier(1), br.AutoClassifier()])
def test_subjects_are_held_out_whole(model):
    X, y, groups = subjects()
    assert br.evaluate(MEMORISER, X, y).error < 0.05
    result = br.evaluate(model, X, y, groups=groups)
    assert result.error.low < 0.5 < result.error.high
    assert result.error.high - result.error.low > 0.25  # that of 40 cases, and not of 200
    assert "200 cases in 40 groups" in str(result)


def test_choices_inside_a_fit_heed_the_groups():
    X, y, groups = subjects(60)
    new = subjects(200, seed=1)[0]
    auto = br.AutoClassifier().fit(X, y, groups=groups)
    assert np.abs(auto.predict_proba(new) - 0.5).mean() < 0.12
    tables = [subjects(60, seed=seed)[:2] for seed in range(8)]
    leaves = [[br.CostTree().fit(*t, groups=g).n_leaves_ for t in tables] for g in (groups, None)]
    assert np.mean(leaves[0]) < 0.8 * np.mean(leaves[1])
    for rule in br.Minimax(MEMORISER), br.MinimumRisk(MEMORISER, tune=True):
        assert rule.fit(X, y, groups=groups).risk_ > 0.35
    widths = [br.Parzen().fit(X, y, groups=given).bandwidth_ for given in (None, groups)]
    assert (widths[1] > 2 * widths[0]).all()


def test_the_limit_on_false_alarms_holds_for_new_subjects():
    def draw(count, seed):
        X, y, groups = subjects(count, seed=seed)
        return X + 0.5 * y[:, None], y, groups

    rule, (new, truth, _) = br.NeymanPearson(br.BayesClassifier(br.Parzen()), 0.2), draw(2000, 99)
    alarms = []
    for seed in range(40):
        X, y, groups = draw(80, seed)
        alarms.append(rule.fit(X, y, groups=groups).decide(new[truth == 0][::5]).mean())
    assert np.mean(np.array(alarms) > 0.21) <= 0.1  # the new rows have their own noise
    assert np.mean(alarms) > 0.03
    with pytest.raises(br.InputError, match=r"59 held-out groups .* there are 40"):
        br.NeymanPearson(MEMORISER).fit(X, y, groups=groups)


def test_the_limit_holds_for_a_weighted_population_and_a_series():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=4000), np.arange(4000) % 2
    weights = np.where(x > 0, 3.0, 1.0)  # so the null population lies higher than its sample
    rule = br.NeymanPearson(br.BayesClassifier(br.Gaussian(shared=True)), 0.1)
    rule.fit((x + 2 * y)[:, None], y, weights)
    cut = np.linspace(0, 4, 4001)[rule.decide(np.linspace(0, 4, 4001)[:, None]).argmax()]
    assert 0.05 < 1.5 * norm.sf(cut) <= 0.1
    X, y = series()
    with pytest.raises(br.InputError, match=r"in this series it takes \d+ rows"):
        rule.set_params(alpha=0.01).fit(X, y, times=np.arange(len(y)))


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize("model", [MEMORISER, br.CostTree(), KNeighborsClassifier(1)])
def test_copies_stay_in_one_fold(model, kind):
    X, y = oversampled()
    result = br.evaluate(model, kind(X), y)
    assert result.error.low < 0.5 < result.error.high
    assert "Copies of a row stayed in one fold" in str(result)


def test_rows_that_repeat_naturally_are_separate_cases():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(600, 3))
    result = br.evaluate(MEMORISER, X, X.sum(axis=1) % 2)
    assert result.error.high < 0.01
    X, y = public_table("breast_cancer_wisconsin", "class")
    assert Cases.of(X.drop("id"), y).repeats.are_natural


def test_each_period_is_tested_on_earlier_ones():
    X, y = series()
    days = np.datetime64("2020-01-01") + np.arange(len(y))
    order = np.random.default_rng(0).permutation(len(y))
    assert br.evaluate(MEMORISER, X, y).error < 0.2
    result = br.evaluate(MEMORISER, X[order], y[order], times=days[order])
    assert result.error.low < 0.5 < result.error.high
    assert result.error.high - result.error.low > 0.1
    peer = br.evaluate(MEMORISER, X, y, folds=TimeSeriesSplit())
    np.testing.assert_array_equal(result.confusion, peer.confusion)
    for written in days.astype(str).tolist(), pd.Series(days), days.tolist():
        assert br.evaluate(MEMORISER, X, y, times=written).error == result.error


def test_a_splitter_gives_the_folds():
    X, y, groups = subjects()
    result = br.evaluate(MEMORISER, X, y, folds=GroupKFold(4), groups=groups)
    predicted = cross_val_predict(MEMORISER, X, y, cv=GroupKFold(4), groups=groups)
    assert (result.error, result.folds) == (np.mean(predicted != y), 4)
    with pytest.raises(br.InputError, match="both sides"):
        br.evaluate(MEMORISER, X, y, folds=KFold(shuffle=True, random_state=0), groups=groups)
    with pytest.warns(br.Notice, match="Copies of a fold's test rows"):
        error = br.evaluate(
            MEMORISER, *oversampled(), folds=KFold(shuffle=True, random_state=0)
        ).error
    assert error > 0.4
    repeated = br.evaluate(MEMORISER, *noise(), folds=RepeatedKFold(random_state=0)).error
    assert repeated.high - repeated.low > 0.1  # ten tests of a row are not ten rows


def test_routed_metadata_reaches_rules_and_the_scorer():
    X, y, groups = subjects()
    weights, rule = 1.0 + y, br.MinimumRisk(br.BayesClassifier(), [[0, 1], [3, 0]])
    splitter, scores = GroupKFold(3), []
    for train, test in splitter.split(X, y, groups):
        fitted = clone(rule).fit(X[train], y[train], weights[train], groups=groups[train])
        losses = fitted.loss_.matrix[y[test], fitted.decide(X[test])]
        scores.append(-np.average(losses, weights=weights[test]))
    with sklearn.config_context(enable_metadata_routing=True):
        params = {"sample_weight": weights, "groups": groups}
        found = cross_validate(rule, X, y, cv=splitter, scoring=br.loss_scorer(), params=params)
        search = GridSearchCV(
            br.CostTree(), {"max_depth": [1, 9]}, cv=splitter, scoring=br.loss_scorer()
        )
        assert br.evaluate(search, X, y, **params).error > 0.3
    assert_close(found["test_score"], scores)
    assert br.evaluate(search, X, y, groups=groups).error > 0.3


@pytest.mark.parametrize(
    "model",
    [
        MEMORISER,
        br.BayesClassifier(),
        br.CostTree(),
        br.MinimumRisk(br.BayesClassifier()),
        br.MinimumRisk(make_pipeline(StandardScaler(), KNeighborsClassifier(1))),
        br.NeymanPearson(MEMORISER, 0.2),
        br.Minimax(MEMORISER),
        br.SequentialClassifier(br.BayesClassifier()),
        GridSearchCV(br.MinimumRisk(MEMORISER), {"reject": [None]}),
    ],
    ids=repr,
)
def test_a_model_is_not_tested_on_its_training_rows(model):
    X, y = noise()
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = clone(model).fit(frame, y)
    with pytest.raises(br.InputError, match="was fitted to"):
        br.evaluate(fitted, frame[::-1], y[::-1])


@pytest.mark.parametrize("spread", [np.asarray, lambda X: da.from_array(X, chunks=(70, 4))])
def test_training_rows_among_the_test_rows_are_left_out(spread, tmp_path):
    X, y = noise(500)
    br.save(br.MinimumRisk(MEMORISER).fit(spread(X[:300]), y[:300]), tmp_path / "rule")
    rule = br.load(tmp_path / "rule")
    with pytest.warns(br.Notice, match="200 of the 400 rows match training rows"):
        result = br.evaluate(rule, spread(X[100:]), y[100:])
    assert result.as_dict() == br.evaluate(rule, X[300:], y[300:]).as_dict()
    assert result.method == "held-out"


def test_a_large_tables_fingerprint_is_small_and_still_finds_its_rows(monkeypatch):
    monkeypatch.setattr(fingerprint, "_MOST_HASHES", 500)
    X, y = noise(8000)
    rule = br.MinimumRisk(MEMORISER).fit(X[:4000], y[:4000])
    assert len(rule.decider_.scorer.fingerprint.hashes) < 600
    with pytest.warns(br.Notice, match=r"About [45]\d\.\d% of the 8,000 rows"):
        result = br.evaluate(rule, X, y)
    assert result.error.low < 0.5 < result.error.high


def test_new_rows_may_match_a_table_of_few_values():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(1000, 2)), rng.integers(2, size=1000)
    rule = br.MinimumRisk(br.CostTree()).fit(X[:500], y[:500])
    assert br.evaluate(rule, X[500:], y[500:]).rows == 500
    assert not len(rule.decider_.scorer.fingerprint.hashes)
    with pytest.raises(br.InputError, match="was fitted to"):
        br.evaluate(rule, X[:500], y[:500])


def test_a_model_whose_rows_are_unknown_is_not_said_to_be_held_out():
    X, y = noise()
    forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    with pytest.raises(br.InputError, match="cannot be cross-validated"):
        br.evaluate(FrozenEstimator(forest), X, y, folds=5)
    for model in forest, br.MinimumRisk(FrozenEstimator(forest)):
        result = br.evaluate(model, X, y)
        assert result.method == "test set"
        assert "only if it has never seen these cases" in str(result)
    with pytest.raises(br.InputError, match="was fitted to"):
        br.NeymanPearson(FrozenEstimator(clone(MEMORISER).fit(X, y))).fit(X, y)


@pytest.mark.parametrize("rows", [10_000, 500])
def test_groups_and_times_are_heeded_on_dask(monkeypatch, rows):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", rows)
    X, y, groups = subjects(200)
    order = np.random.default_rng(0).permutation(len(y))
    X, y, groups = X[order], y[order], groups[order]
    blocks = da.from_array(X, chunks=(300, 5))
    assert br.Minimax(MEMORISER).fit(blocks, y, groups=groups).risk_ > 0.4
    rule = br.NeymanPearson(br.BayesClassifier(), 0.2).fit(blocks, y, groups=groups)
    assert rule.classifier_.class_counts_[0] == 500 - 5 * rule.held_out_
    new = da.from_array(X + 1, chunks=(300, 5))
    results = [br.evaluate(rule, Z, y, groups=groups) for Z in (new, X + 1)]
    assert results[0].groups == results[1].groups == 200
    assert_close(results[0].error.high, results[1].error.high)
    X, y = series()
    assert br.Minimax(MEMORISER).fit(da.from_array(X, (700, 5)), y, times=range(3000)).risk_ > 0.35


def test_the_record_is_bounded_and_in_the_tables_class_mix():
    X, y = blobs(60_000, 2, 2)
    y[np.flatnonzero(y)[300:]] = 0
    record = br.MinimumRisk(br.BayesClassifier()).fit(X, y).decider_.record
    assert len(record) < 11_000
    assert np.sum(record.codes) == 300
    assert_close(record.counts / record.counts.sum(), [0.995, 0.005])


def test_a_calibrator_that_cannot_be_given_groups_says_how_it_can():
    y = np.arange(200) % 2
    X, groups = np.random.default_rng(0).normal(size=(200, 2)) + y[:, None], np.arange(200) // 4
    model = CalibratedClassifierCV(LinearSVC(), cv=GroupKFold(3))
    with pytest.raises(br.InputError, match="enable_metadata_routing"):
        br.evaluate(model, X, y, groups=groups)
    with config_context(enable_metadata_routing=True):
        assert br.evaluate(model, X, y, groups=groups).error < 0.35
