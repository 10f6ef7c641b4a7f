import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import bayesrule as br
from bayesrule.classifiers.auto import comparison
from bayesrule.classifiers.auto.comparison import Comparison
from bayesrule.classifiers.boosting.booster import Settings, SymmetricBooster
from bayesrule.classifiers.boosting.classifier import SymmetricTrees
from bayesrule.classifiers.boosting.features import Features
from bayesrule.data.cases import Cases
from bayesrule.kernels import symmetric
from bayesrule.kernels.threads import limit_threads
from tests.support import assert_close, blobs


@pytest.fixture
def few_rows_are_many(monkeypatch):
    monkeypatch.setattr(comparison, "MOST_ROWS", 2500)


def steps(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 10))
    chances = expit(0.7 * np.sum(np.sign(X[:, :5] - 0.3) * np.sign(X[:, 5:] + 0.2), axis=1))
    return X, (rng.random(rows) < chances).astype(int), chances


@given(st.integers(0, 4), st.integers(0, 999))
def test_the_best_cut_is_that_of_a_plain_search(depth, seed):
    rng, count = np.random.default_rng(seed), 1 << depth
    bins, leaves = rng.integers(9, size=(3, 200), dtype=np.uint8), rng.integers(count, size=200)
    slopes, curvatures = rng.integers(-99, 99, 200), rng.integers(1, 50, 200)
    cuts, gains = np.empty(3, np.intp), np.empty(3)
    rows = leaves.astype(np.uint16), count, (slopes << 32) + curvatures
    symmetric.best_cuts(bins, 0, np.arange(3), np.full(3, 9), *rows, 2.0, cuts, gains)
    for j, own in enumerate(bins):
        sides = [2 * leaves + (own > cut) for cut in range(8)]
        plain = [
            np.sum(np.bincount(s, slopes) ** 2 / (np.bincount(s, curvatures) + 2)) for s in sides
        ]
        assert_close([gains[j], plain[cuts[j]]], max(plain))


@pytest.mark.parametrize(("classes", "by_class"), [(2, False), (5, True), (7, False), (35, True)])
def test_the_kept_trees_give_the_scores_that_training_reached(classes, by_class):
    X, y = blobs(3000, 6, classes)
    frame = pl.DataFrame(np.where(X > 2, np.nan, X)).with_columns(
        text=pl.Series(X[:, 0].round()).cast(str) + "!"
    )
    cases, (train, test) = Cases.of(frame, y), np.split(np.arange(3000), [1900])
    features, bins = Features.learnt(cases, train)
    booster = SymmetricBooster(cases, bins, train, test, Settings(0.2, by_class, 0))
    model = SymmetricTrees(1).fit(frame, y)
    model = model.snapshot()
    model.keep(features, booster.start, [booster.step() for _ in range(23)])
    assert_close(model.predict_proba(frame[1900:]), softmax(booster.test_scores, axis=1))


def test_loss_keeps_falling_with_rows_beyond_the_sample(few_rows_are_many):
    new, truth, chances = steps(20_000, 1)
    least = log_loss(truth, chances)
    models = [br.AutoClassifier().fit(*steps(rows, 0)[:2]) for rows in (4000, 40_000)]
    few, many = (log_loss(truth, model.predict_proba(new)) - least for model in models)
    assert many < min(few / 2, 0.015)
    assert_close(models[1].candidates_[-1]["log_loss"], least + many, abs=0.04)


def test_a_large_model_is_the_same_on_one_thread_and_after_saving(
    few_rows_are_many, monkeypatch, tmp_path
):
    monkeypatch.setattr("bayesrule.classifiers.boosting.booster._WORK_FOR_A_THREAD", 2000)
    X, y, _ = steps(6000, 0)
    frame = pl.DataFrame(X).with_columns(text=pl.Series(X[:, 0].round()).cast(str) + "!")
    model = br.AutoClassifier().fit(frame, y)
    with limit_threads(1):
        br.save(br.AutoClassifier().fit(frame, y), tmp_path / "model")
    assert isinstance(model.members_[0], SymmetricTrees)
    np.testing.assert_array_equal(
        br.load(tmp_path / "model").predict_proba(frame), model.predict_proba(frame)
    )


@pytest.mark.parametrize("effect", [0, 1.5])
def test_thousands_of_levels_carry_their_signal_and_no_more(effect):
    rng = np.random.default_rng(0)
    levels = rng.integers(2000, size=30_000)
    chances = expit(effect * rng.normal(size=2000)[levels])
    X, y = pl.DataFrame({"shop": [f"s{k}" for k in levels]}), rng.random(30_000) < chances
    posteriors = SymmetricTrees(30).fit(X[:20_000], y[:20_000]).predict_proba(X[20_000:])
    assert log_loss(y[20_000:], posteriors) < (0.61 if effect else 0.7)


def test_columns_that_tell_only_together_are_crossed():
    rng = np.random.default_rng(0)
    X = rng.integers(20, size=(20_000, 5))
    y = rng.random(20_000) < expit(rng.normal(size=(20, 20))[X[:, 1], X[:, 3]] + X[:, 0] / 20)
    features, _ = Features.learnt(Cases.of(X, y), np.arange(20_000))
    assert [encoding.columns.tolist() for encoding in features.encodings] == [[1, 3]]


def test_a_gap_that_training_never_had_is_a_middling_value():
    X, y = blobs(2000, 3, 2)
    model = SymmetricTrees(40).fit(X, y)
    gappy, middling = (
        np.column_stack([np.full(50, x), X[:50, 1:]]) for x in (np.nan, np.median(X[:, 0]))
    )
    assert_close(model.predict_proba(gappy), model.predict_proba(middling), abs=0.15)


@pytest.mark.parametrize("role", ["groups", "times"])
def test_no_row_beyond_the_sample_leaks_into_the_held_out_ones(few_rows_are_many, role):
    X, y, _ = steps(10_000, 0)
    values = np.random.default_rng(0).integers(500, size=10_000)
    train, test = Comparison.of(Cases.of(X, y, **{role: values}), 0).split_of_all()
    assert len(train) > 7000
    assert not set(values[train]) & set(values[test])
    assert role == "groups" or values[train].max() < values[test].min()
