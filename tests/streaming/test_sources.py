import pickle
from functools import reduce

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import bayesrule as br
from bayesrule.data.errors import RowError, counting_from
from bayesrule.data.passes import merged
from bayesrule.rules.base import Rule
from bayesrule.streaming import fitting
from bayesrule.streaming import sample as sources
from bayesrule.streaming.sources import Block
from bayesrule.validation.evaluate import evaluate_source
from tests.support import assert_close, blobs


class Blocks:
    def __init__(self, X, y, size):
        self.X, self.y, self.size, self.passes = X, y, size, 0

    def map_merge(self, function):
        self.passes += 1
        results = []
        for number, start in enumerate(range(0, len(self.y), self.size)):
            rows = slice(start, start + self.size)
            with counting_from(start):
                results.append(
                    pickle.loads(pickle.dumps(function(Block(number, self.X[rows], self.y[rows]))))
                )
        return reduce(merged, results)


def fit_source(model, source):
    return (
        model.fit_source(source) if isinstance(model, Rule) else fitting.fit_source(model, source)
    )


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 1000)


def rare_class(rows=40_000, share=0.01, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, 2)) + 2 * y[:, None], y


class WithoutSummary(br.Gaussian):
    def is_summarised(self):
        return False

    fit_passes = br.Density.fit_passes


def test_a_summarised_fit_and_its_evaluation_are_exact():
    X, y = blobs(300)
    X, y = X[np.argsort(y)], np.sort(y)
    whole = br.BayesClassifier().fit(X, y)
    source = Blocks(X, y, 7)
    streamed = fit_source(br.BayesClassifier(), source)
    assert source.passes == 1
    assert_close(streamed.predict_proba(X), whole.predict_proba(X))
    assert str(evaluate_source(whole, Blocks(-X, y, 7))) == str(br.evaluate(whole, -X, y))


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_a_sample_favours_a_rare_class_and_keeps_the_true_priors(small_samples, kind):
    y = (np.arange(50_000) >= 49_800).astype(int)
    source = Blocks(kind(np.arange(50_000.0)[:, None]), y, 3000)
    sample = sources.Sampling().of_source(source)
    rows = np.asarray(sample.X).ravel()
    np.testing.assert_array_equal(sample.cases.labels, y[rows.astype(int)])
    assert np.sum(sample.cases.labels) == 100
    assert 1000 <= len(rows) <= 1100
    assert_close(rows[sample.cases.labels == 0].mean(), 24_900, rel=0.06)
    with pytest.warns(br.Notice, match="stratified sample of 1,... of the 50,000 rows"):
        model = fit_source(br.BayesClassifier(WithoutSummary()), source)
    assert_close(model.priors_, [0.996, 0.004])
    joint = np.exp(model.log_likelihood([[49_900]])) * [0.996, 0.004]
    assert_close(model.predict_proba([[49_900]]), joint / joint.sum())


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("with_text", [False, True])
def test_gaps_are_fitted_as_in_memory(shared, with_text):
    X, y = blobs(300)
    X, y = X[np.argsort(y)], np.sort(y)
    X[X[:, 0] > 1, 1] = X[:40, 2] = np.nan
    X = pd.DataFrame(X, columns=list("abc")).assign(d=list("uvw") * 100) if with_text else X
    model = br.BayesClassifier(br.Gaussian(shared=shared))
    streamed = fit_source(clone(model), Blocks(X, y, 40))
    assert_close(streamed.log_likelihood(X), model.fit(X, y).log_likelihood(X))


@pytest.mark.parametrize("density", [None, br.Mixture(1)])
def test_a_column_with_no_value_in_a_block_takes_its_kind_from_the_others(small_samples, density):
    X, y = blobs(1500)
    X = X.astype(object)
    X[:, 2] = [None] * 500 + ["u", "v"] * 499 + ["late"] * 2
    model = br.BayesClassifier(density)
    streamed = fit_source(clone(model), Blocks(X, y, 500))
    assert_close(streamed.log_likelihood(X), model.fit(X, y).log_likelihood(X))


def test_a_mixture_takes_a_pass_for_each_step(small_samples):
    X, y = blobs(6000, features=2, classes=4, seed=3)
    X, y = X + 6 * (y % 2)[:, None], y // 2
    X, y = X[np.argsort(y)], np.sort(y)
    mixture, source = br.Mixture(2, tol=0, max_iter=12), Blocks(X, y, 700)
    with pytest.warns(br.Notice, match="start from a stratified sample of 1,000 of the 6,000"):
        streamed = fit_source(clone(mixture), source)
    assert source.passes == 12 + 3
    assert_close(streamed.log_likelihood(X), mixture.fit(X, y).log_likelihood(X), rel=1e-6)


def test_only_the_part_that_needs_its_rows_is_fitted_to_the_sample(small_samples):
    X, y = rare_class(5000, 0.05)
    parts = br.Independent([(br.Gaussian(), [0]), (br.Parzen(), [1])])
    with pytest.warns(br.Notice, match="Parzen needs its rows in memory"):
        model = fit_source(br.BayesClassifier(parts), Blocks(X, y, 700))
    assert_close(model.density_.densities_[0].means_[:, 0], [X[y == k, 0].mean() for k in (0, 1)])
    assert_close(model.priors_, np.bincount(y) / len(y))


@pytest.mark.parametrize(
    "model",
    [
        br.BayesClassifier(br.Parzen()),
        br.BayesClassifier(br.NetworkDensity()),
        br.NeighborsClassifier(k=25),
        br.CostTree(),
        br.MinimumRisk(br.CostTree()),
        br.MinimumRisk(LogisticRegression()),
        br.NeymanPearson(br.BayesClassifier(br.Parzen())),
    ],
    ids=repr,
)
def test_posteriors_from_a_sample_average_to_the_true_share(small_samples, model):
    X, y = rare_class(share=0.04)
    with pytest.warns(br.Notice, match="sample of"):
        model = fit_source(clone(model), Blocks(X, y, 9000))
    assert_close(model.predict_proba(X)[:, 1].mean(), 0.04, rel=0.4)


@pytest.mark.parametrize("model", [br.CostTree(), br.NeighborsClassifier()], ids=repr)
def test_a_rare_class_is_found_where_it_is_likelier_under_the_true_priors(monkeypatch, model):
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 10_000)
    X, y = rare_class(300_000, 0.004)
    X += 0.5 * y[:, None]
    fitted = fit_source(clone(model), Blocks(X, y, 70_000))
    assert np.mean(fitted.predict(X) != y) < 0.7 * y.mean()


def test_a_fault_found_in_the_sample_names_the_row_of_the_source(small_samples):
    X, y = rare_class(5000)
    row = np.flatnonzero(y)[-1]
    X[row, 1] = np.inf
    with pytest.raises(RowError, match=f"Row {row} "):
        fit_source(br.NeighborsClassifier(), Blocks(X, y, 700))


def test_neyman_pearson_trains_on_every_row_but_those_it_holds_out(small_samples):
    alarms = []
    for seed in range(40):
        X, y = rare_class(5000, 0.1, seed)
        rule = br.NeymanPearson(br.BayesClassifier(), 0.05, confidence=0.9, random_state=seed)
        fit_source(rule, Blocks(X, y, 2000))
        assert rule.held_out_ == 1000
        assert_close(rule.classifier_.class_counts_, np.bincount(y) - [1000, 0])
        assert_close(rule.priors_, np.bincount(y) / len(y))
        alarms.append(rule.decide(np.random.default_rng(99).normal(size=(40_000, 2))).mean())
    assert np.mean(np.array(alarms) > 0.05) <= 0.2
    assert np.mean(alarms) > 0.035


def test_neyman_pearson_holds_out_more_than_a_sample_for_a_tiny_limit(small_samples):
    X, y = rare_class()
    frozen = FrozenEstimator(br.BayesClassifier().fit(*rare_class(seed=1)))
    assert fit_source(br.NeymanPearson(frozen, 0.001), Blocks(X, y, 9000)).held_out_ >= 2995


@pytest.mark.parametrize(
    "classifier", [br.BayesClassifier(), br.BayesClassifier(priors="equal"), LogisticRegression()]
)
def test_minimax_evens_the_errors_whatever_the_mix_of_the_sample(monkeypatch, classifier):
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 10_000)
    rule = fit_source(br.Minimax(classifier), Blocks(*rare_class(200_000), 30_000))
    rates = br.evaluate(rule, *rare_class(share=0.5, seed=1)).rates
    assert_close([rates[0, 1], rates[1, 0], rule.risk_], 0.0786, abs=0.02)  # Φ(−√2)


@pytest.mark.parametrize("other", [2, 2.0, 2.5, np.inf, "b", None])
def test_a_groups_key_does_not_depend_on_the_rest_of_its_block(other):
    keys = Block(1, np.zeros((2, 1)), groups=[7, other]).group_keys
    assert keys[0] == Block(0, np.zeros((1, 1)), groups=[7]).group_keys[0] != keys[1]


def test_a_sample_numbers_its_text_as_all_the_rows_do(monkeypatch):
    monkeypatch.setattr("bayesrule.streaming.sample.SAMPLE_ROWS", 200)
    y = np.arange(5000) % 2
    words = np.array(["yes", "zed"], object)[y]
    words[1:4] = "a", "b", "c"  # they sort first, and the sample lacks them
    blocks = dd.from_pandas(pd.DataFrame({"word": words}), npartitions=2)
    own = br.MinimumRisk(br.BayesClassifier()).fit(blocks, y).decider_.record.in_sample
    assert np.mean(own.log_posteriors.argmax(axis=1) == own.codes) > 0.98
