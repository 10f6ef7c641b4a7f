"""Shapley values against their definition."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import bayesrule as br
from bayesrule.classifiers.boosting.classifier import SymmetricTrees
from bayesrule.classifiers.tree.ensembles import BoostedTrees
from bayesrule.data.background import Background
from bayesrule.data.cases import Cases
from tests.support import (
    assert_close,
    blobs,
    need_column_transformer_on_polars,
    public_file,
    public_table,
)


def brute_force(rule, rows, background):
    """Rows × columns × classes, of the log odds against the first class."""
    width = rows.shape[1]
    found = np.zeros((len(rows), width, len(rule.classes_)))
    for taken in map(np.array, itertools.product([False, True], repeat=width)):
        mixtures = np.where(taken, rows[:, None], background).reshape(-1, width)
        logs = rule.predict_log_proba(mixtures).reshape(len(rows), len(background), -1)
        worth = (logs - logs[..., :1]).mean(axis=1)
        for j in range(width):
            share = 1 / (width * math.comb(width - 1, taken.sum() - taken[j]))
            found[:, j] += share * worth * (1 if taken[j] else -1)
    return found


def odds(explanation):
    return explanation.contributions - explanation.contributions[..., :1]


def assert_adds_up(explanation, rule, rows):
    totals = explanation.baseline + explanation.contributions.sum(axis=1)
    assert_close(totals, rule.predict_log_proba(rows), rel=1e-7, abs=1e-7)


def loans(rows=600, library=pd):
    rng = np.random.default_rng(0)
    home, debt = rng.choice(["own", "rent", "other"], rows), rng.normal(size=rows)
    is_bad = debt + (home == "rent") + 0.7 * rng.normal(size=rows) > 1
    columns = {"debt": debt, "home": home, "age": rng.integers(20, 70, rows)}
    return library.DataFrame(columns), np.where(is_bad, "bad", "good")


EXACT = {
    "linear": br.BayesClassifier(br.Gaussian(shared=True)),
    "naive": br.BayesClassifier(br.Gaussian("diagonal")),
    "quadratic": br.BayesClassifier(),
    "tree": br.CostTree(splits="axis", prune=False),
    "oblique tree": br.CostTree(),
    "boosted trees": BoostedTrees(10),
    "symmetric trees": SymmetricTrees(10),
    "logistic": LogisticRegression(),
}


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("classes", [2, 3])
def test_exact_values_are_those_of_the_definition(name, classes):
    X, y = blobs(300, 7, classes)
    rule = br.MinimumRisk(
        EXACT[name], priors=[0.2, 0.8] if classes == 2 else None, calibrate=False
    ).fit(X, y)
    found = rule.explain(X[:5])
    assert_close(odds(found), brute_force(rule, X[:5], found.background), abs=1e-7)
    assert_adds_up(found, rule, X[:5])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.booleans())
def test_a_tree_is_exact_with_gaps_text_and_a_calibration(seed, calibrate):
    rng = np.random.default_rng(seed)
    X, y = blobs(150, 4, 2, seed)
    X[rng.random(X.shape) < 0.1] = np.nan
    X = X.astype(object)
    X[:, 3] = np.array(list("abcd"))[rng.integers(3, size=150) + y]
    rule = br.MinimumRisk(br.CostTree(splits="axis", prune=False), calibrate=calibrate).fit(X, y)
    found = rule.explain(X[:8])
    assert_close(odds(found), brute_force(rule, X[:8], found.background), abs=1e-9)


@pytest.mark.parametrize(
    "classifier",
    [br.AutoClassifier(), br.BayesClassifier(), HistGradientBoostingClassifier(max_iter=10)],
    ids=["automatic", "calibrated quadratic", "scikit-learn"],
)
def test_the_top_reason_is_that_of_brute_force(classifier):
    X, y = public_table("magic", "class")
    X, y = X.to_numpy()[::15, :7], y[::15]
    rule, rows = br.MinimumRisk(classifier).fit(X, y), X[::20]
    found = rule.explain(rows)
    signs = np.where(rule.decide(rows) == rule.classes_[1], 1, -1)[:, None]
    best = (signs * brute_force(rule, rows, found.background)[..., 1]).argmax(axis=1)
    assert np.mean(found.support.argmax(axis=1) == best) >= 0.95
    assert_adds_up(found, rule, rows)


@pytest.mark.parametrize(
    "classifier",
    [br.BayesClassifier(br.Mixture(2)), br.BayesClassifier(), br.AutoClassifier()],
    ids=["mixture", "quadratic", "automatic"],
)
def test_a_row_is_explained_alike_in_any_batch(classifier):
    X, y = blobs(200, 12, 3)
    rule = br.MinimumRisk(classifier).fit(X, y)
    rows = np.where(np.eye(6, 12, -3), np.nan, X[:6])
    together = rule.explain(rows)
    assert_close(rule.explain(rows[4:5]).contributions, together.contributions[4:5], abs=1e-9)
    assert_adds_up(together, rule, rows)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_pipeline_is_explained_by_the_users_own_columns(library):
    if library is pl:
        need_column_transformer_on_polars()
    X, y = loans(library=library)
    steps = make_column_transformer((OneHotEncoder(), ["home"]), (StandardScaler(), ["debt"]))
    rule = br.MinimumRisk(make_pipeline(steps, LogisticRegression())).fit(X, y)
    found = rule.explain(X[:50])
    assert found.features == ("debt", "home", "age")
    assert_close(found.contributions[:, 2], 0, abs=1e-12)
    assert found.importance.argmax() == 0
    assert_adds_up(found, rule, X[:50])


def test_categories_reach_another_library_as_categories():
    X, y = loans()
    X = X.astype({"home": "category"})
    coded = FunctionTransformer(
        lambda X: X.assign(home=X["home"].cat.set_categories(["own", "rent"]).cat.codes)
    )
    rule = br.MinimumRisk(make_pipeline(coded, LogisticRegression())).fit(X, y)
    assert_adds_up(rule.explain(X[:3]), rule, X[:3])


def test_a_class_that_is_ruled_out_has_finite_contributions():
    X, y = blobs(100, 3, 2)
    rule = br.MinimumRisk(DecisionTreeClassifier(random_state=0), calibrate=False).fit(X, y)
    found = rule.explain(X[:5])
    totals = found.baseline + found.contributions.sum(axis=1)
    assert np.isfinite(found.contributions).all()
    assert_close(np.exp(totals), rule.predict_proba(X[:5]), abs=2e-9)


def test_reasons_favour_the_action_over_the_next_best():
    model = br.BayesClassifier.from_gaussians([[0, 0], [2, 2]], 1, classes=["good", "bad"])
    rule = br.MinimumRisk(model, reject=0.1).solve()
    found = rule.explain([[4, 0.5], [2.5, 0.25], [-1, 0.5]], background=[[1, 1]])
    assert found.decisions.tolist() == ["bad", "reject", "good"]
    assert found.alternatives.tolist() == ["reject", "bad", "reject"]
    assert_close(found.support, [[6, -1], [-3, 1.5], [4, 1]])
    assert repr(found.reasons(2)) == "[[x1 = 4], [x2 = 0.25], [x1 = -1, x2 = 0.5]]"
    assert pickle.loads(pickle.dumps(found.reasons(1)))[0][0].value == 4


def test_the_next_best_class_is_found_however_sure_the_first():
    rule = br.MinimumRisk(br.BayesClassifier.from_gaussians([0, 10, 20], 1)).solve()
    assert rule.explain([[30]]).alternatives.tolist() == [1]


def test_a_notebook_shows_names_as_text():
    X, y = loans()
    X = X.rename(columns={"debt": "<b>debt</b>"})
    shown = br.MinimumRisk(br.BayesClassifier()).fit(X, y).explain(X)._repr_html_()
    assert "&lt;b&gt;debt" in shown
    assert "<b>" not in shown


def test_the_background_has_the_columns_moments_and_none_of_the_rows():
    X = np.exp(blobs(3000, 5, 1)[0] / 2)
    rows = Background.of(Cases.of(X)).rows
    assert_close(rows.mean(axis=0), X.mean(axis=0), rel=0.003)
    assert_close(np.corrcoef(rows.T), np.corrcoef(X.T), abs=0.15)
    assert not (rows[:, None] == X).all(axis=2).any()


def test_the_background_heeds_weights():
    cases = Cases.of(np.arange(100.0)[:, None], None, np.where(np.arange(100) < 50, 3.1, 1.0))
    assert_close(Background.of(cases).rows.mean(), (3.1 * 24.5 + 74.5) / 4.1, rel=0.01)


def test_a_model_with_no_typical_rows_asks_for_some():
    X, y = blobs(60, 2, 2)
    rule = br.MinimumRisk(LogisticRegression().fit(X, y)).solve()
    with pytest.raises(br.InputError, match="background"):
        rule.explain(X)
    slopes = rule.classifier_.coef_
    assert_close(odds(rule.explain(X, background=X))[..., 1], slopes * (X - X.mean(0)), abs=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        br.CostTree(),
        br.MinimumRisk(br.NeighborsClassifier()),
        br.Minimax(br.BayesClassifier(br.Gaussian(shared=True))),
        br.NeymanPearson(br.BayesClassifier(), {"bad": 0.2, "good": 0.2}),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_saved_model_gives_the_same_reasons(model, tmp_path):
    X, y = loans()
    br.save(model.fit(X, y), tmp_path / "model")
    saved, found = br.load(tmp_path / "model"), model.explain(X[:20])
    assert_close(saved.explain(X[:20]).contributions, found.contributions, abs=1e-12)
    assert_adds_up(found, model, X[:20])
    assert (found.decisions == model.decide(X[:20])).all()
    assert br.MinimumRisk(saved, reject=0.1).solve().explain(X[:1]).background.shape == (64, 3)


def test_a_cases_own_costs_set_the_action_that_is_explained():
    model = br.BayesClassifier.from_gaussians([[0, 0], [2, 2]], 1)
    rule = br.MinimumRisk(model, {0: {0: 0, 1: 1}, 1: {0: "amount", 1: 0}}).solve()
    found = rule.explain([[2, -1]] * 2, {"amount": [1, 100]}, background=[[1, 1]])
    assert found.decisions.tolist() == [0, 1]
    assert_close(found.support, [[-2, 4], [2, -4]])


def test_a_feature_that_was_not_bought_has_no_part():
    model = br.BayesClassifier.from_gaussians([[0, 0, 0], [2, 1, 1]], 1)
    rule, rows = br.SequentialClassifier(model, order=[0, 1, 2]).solve(), [[1.5, 2.5, 9]]
    assert_close(rule.explain(rows).support, [[1, 2, 0]], abs=1e-9)
    assert_adds_up(rule.explain(rows), rule, rows)


def test_a_networks_findings_are_compared_with_its_priors():
    net = br.BayesianNetwork.read(public_file("networks/asia.bif.gz"))
    rule = br.MinimumRisk(br.NetworkClassifier(net, "lung", ["xray", "smoke", "dysp"])).solve()
    rows = pl.DataFrame({"xray": ["yes"], "smoke": ["yes"], "dysp": [None]})
    found = rule.explain(rows)
    assert_close(np.exp(found.baseline), [0.055, 0.945])
    assert found.reasons(3) == [["xray", "smoke"]]
    assert_adds_up(found, rule, rows)


@pytest.mark.parametrize("classifier", [br.BayesClassifier(), LogisticRegression()])
def test_no_rows_have_no_reasons(classifier):
    X, y = blobs()
    assert br.MinimumRisk(classifier).fit(X, y).explain(X[:0]).reasons() == []
