import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesrule as br
from tests.lending import LOSS, incurred, loans, tables
from tests.support import assert_close

X, y, COSTS = loans(1200)
NEW, NEW_Y, NEW_COSTS = loans(700, seed=1)
MODELS = {
    "ours": br.MinimumRisk(br.BayesClassifier(), LOSS),
    "priors": br.MinimumRisk(br.BayesClassifier(), LOSS, priors=[0.05, 0.95]),
    "foreign": br.MinimumRisk(LogisticRegression(), LOSS),
    "tree": br.CostTree(LOSS),
    "auto": br.AutoClassifier(LOSS),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return clone(MODELS[request.param]).fit(X, y, costs=COSTS)


@pytest.fixture(scope="module")
def rule():
    return clone(MODELS["ours"]).fit(X, y, costs=COSTS)


def test_risks_agree_with_a_loop(model):
    pairs = zip(model.predict_proba(NEW), tables(NEW_COSTS), strict=True)
    risks = np.array([posteriors @ table for posteriors, table in pairs])
    assert_close(model.conditional_risk(NEW, costs=NEW_COSTS), risks)
    best = model.actions_[risks.argmin(axis=1)].tolist()
    assert len(set(best)) == 3
    assert model.decide(NEW, costs=NEW_COSTS).tolist() == best
    assert model.decide(NEW.join(NEW_COSTS)).tolist() == best
    assert model.decide(NEW.join(NEW_COSTS["fee"]), NEW_COSTS["amount"]).tolist() == best
    assert model.decide(NEW, pl.from_pandas(NEW_COSTS)).tolist() == best
    assert model.decide(NEW, NEW_COSTS.to_dict("list")).tolist() == best
    assert model.actions_[model.action_probabilities(NEW, NEW_COSTS).argmax(1)].tolist() == best
    assert (
        model.predict(NEW).tolist() == model.classes_[model.predict_proba(NEW).argmax(1)].tolist()
    )


def test_evaluate_and_the_scorer_add_up_each_cases_own_cost(model):
    lost = incurred(NEW_Y, model.decide(NEW, NEW_COSTS), NEW_COSTS)
    weights, mix = np.arange(len(NEW)) % 4, [np.mean(NEW_Y == "bad"), np.mean(NEW_Y == "good")]
    found = br.evaluate(model, NEW, NEW_Y, costs=NEW_COSTS, priors=mix)
    assert found.expected_loss == pytest.approx(lost.mean())
    always = [incurred(NEW_Y, [a] * len(NEW), NEW_COSTS).mean() for a in model.actions_]
    assert found.baseline_loss == pytest.approx(min(always))
    assert "Gain per case" in str(found)
    assert f"{-lost.sum():,.0f} (" in str(found)
    by_class = [np.average(lost[k == NEW_Y], weights=weights[k == NEW_Y]) for k in ("bad", "good")]
    score = br.loss_scorer(priors=[0.3, 0.7])(model, NEW, NEW_Y, weights, costs=NEW_COSTS)
    assert score == pytest.approx(-np.dot([0.3, 0.7], by_class))


@pytest.mark.parametrize("name", ["ours", "tree", "auto"])
def test_a_saved_model_keeps_its_formulas_and_figures(name, tmp_path):
    model = clone(MODELS[name]).fit(X, y, costs=COSTS)
    br.save(model, tmp_path / "m")
    again = br.load(tmp_path / "m")
    assert (again.conditional_risk(NEW, NEW_COSTS) == model.conditional_risk(NEW, NEW_COSTS)).all()
    assert str(again) == str(model)
    if name == "ours":
        assert repr(again.risk_) == repr(model.risk_)


def test_the_record_prices_each_row_by_its_own_costs():
    frozen = FrozenEstimator(br.BayesClassifier().fit(X, y))
    rule = br.MinimumRisk(frozen, LOSS, calibrate=False).fit(NEW, NEW_Y, costs=NEW_COSTS)
    lost = incurred(NEW_Y, rule.decide(NEW, NEW_COSTS), NEW_COSTS)
    assert rule.risk_ == pytest.approx(lost.mean())
    other = {"bad": {"yes": "amount", "no": 0}, "good": {"yes": "-fee", "no": 0}}
    anew = br.MinimumRisk(rule, other, calibrate=False).solve()
    costs = np.where(NEW_Y == "bad", NEW_COSTS["amount"], -NEW_COSTS["fee"])
    assert anew.risk_ == pytest.approx(np.mean(costs * (anew.decide(NEW, NEW_COSTS) == "yes")))


def test_a_rule_can_be_fitted_before_any_costs_are_known(rule):
    with pytest.warns(br.Notice, match="cannot state its risk"):
        early = clone(rule).fit(X, y)
    assert early.decide(NEW, NEW_COSTS).tolist() == rule.decide(NEW, NEW_COSTS).tolist()
    with pytest.raises(AttributeError, match="without column 'amount'"):
        _ = early.risk_


def test_predict_heeds_formulas_whose_actions_are_classes():
    loss = {"good": {"good": 0, "bad": "fee"}, "bad": {"good": "amount", "bad": 0}}
    rule = br.MinimumRisk(br.BayesClassifier(), loss).fit(X, y, costs=COSTS)
    assert rule.predict(NEW, NEW_COSTS).tolist() == rule.decide(NEW, NEW_COSTS).tolist()


def test_cross_validation_keeps_costs_with_their_rows():
    plain = br.MinimumRisk(LogisticRegression(), LOSS, calibrate=False)
    folds, lost = KFold(3, shuffle=True, random_state=0), np.empty(len(X))
    pipeline = make_pipeline(StandardScaler(), plain)
    for train, test in folds.split(X):
        scaler, own = clone(pipeline).fit(X.iloc[train], y[train])
        decisions = own.decide(scaler.transform(X.iloc[test]), COSTS.iloc[test])
        lost[test] = incurred(y[test], decisions, COSTS.iloc[test])
    found = br.evaluate(pipeline, X, y, folds=folds, costs=COSTS)
    assert found.expected_loss == pytest.approx(lost.mean())
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": folds, "scoring": br.loss_scorer()}
        scores = cross_val_score(plain, X, y, params={"costs": COSTS}, **options)
        search = GridSearchCV(plain, {"tune": [False]}, **options).fit(X, y, costs=COSTS)
    assert scores.mean() == search.best_score_ == pytest.approx(-lost.mean(), rel=0.05)


def test_dask_gives_the_same_answers(rule):
    def lazy(frame, parts=3):
        return dd.from_pandas(frame, npartitions=parts)

    decisions = rule.decide(NEW, NEW_COSTS).tolist()
    assert rule.decide(lazy(NEW.join(NEW_COSTS))).compute().tolist() == decisions
    for costs in NEW_COSTS, lazy(NEW_COSTS), lazy(NEW_COSTS, 5):
        assert rule.decide(lazy(NEW), costs=costs).compute().tolist() == decisions
    assert rule.allocate(lazy(NEW), {"refer": 1.0}, NEW_COSTS).decisions.tolist() == decisions
    for more in {}, {"groups": np.arange(len(NEW)) % 50}, {"capacity": {"refer": 20}}:
        whole = br.evaluate(rule, NEW, NEW_Y, costs=NEW_COSTS, **more)
        assert str(br.evaluate(rule, lazy(NEW), NEW_Y, costs=lazy(NEW_COSTS), **more)) == str(whole)
    assert clone(rule).fit(lazy(X), y, costs=lazy(COSTS)).risk_ == pytest.approx(rule.risk_)
    assert str(br.CostTree(LOSS).fit(lazy(X), y, costs=COSTS)) == str(
        br.CostTree(LOSS).fit(X, y, costs=COSTS)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.rename(columns={"fee": "fees"}), "no column 'fee'. Did you mean 'fees'"),
        (lambda c: c.assign(fee=c.fee.mask(c.index == 7)), "Row 7 .*'fee' is empty"),
        (lambda c: c.convert_dtypes().assign(fee=pd.array([1] * 699 + [None])), "Row 699 .*empty"),
        (lambda c: c.assign(fee=c.fee.mask(c.index == 7, np.inf)), "Row 7 .*not finite"),
        (lambda c: c.assign(fee=["1"] * 9 + ["n/a"] * 691), "Row 9 .*'n/a', not a number"),
    ],
)
def test_bad_costs_are_named_by_cell_and_row(rule, change, message):
    costs = change(NEW_COSTS)
    for call in (
        lambda: rule.decide(NEW, costs),
        lambda: clone(rule).fit(NEW, NEW_Y, costs=costs),
        lambda: br.evaluate(clone(rule), NEW, NEW_Y, costs=costs),
    ):
        with pytest.raises(br.InputError, match=message) as caught:
            call()
        assert "action 'approve' and class 'bad'" in str(caught.value)


def test_costs_must_have_names_and_a_row_for_each_case(rule):
    with pytest.raises(br.InputError, match="700 rows but costs has 5"):
        rule.decide(NEW, NEW_COSTS[:5])
    with pytest.raises(br.InputError, match="must be a frame"):
        rule.decide(NEW, NEW_COSTS.to_numpy())


def test_what_needs_a_constant_loss_says_so(rule):
    solved = br.MinimumRisk(br.BayesClassifier.from_gaussians([0, 2], 1, classes=[*LOSS]), LOSS)
    for call in (
        lambda: br.Minimax(br.BayesClassifier(), LOSS).fit(X, y, costs=COSTS),
        lambda: br.SequentialClassifier(br.BayesClassifier(), loss=LOSS).fit(X, y, costs=COSTS),
        lambda: clone(rule).set_params(tune=True).fit(X, y, costs=COSTS),
        lambda: br.error_rates(solved.solve()),
        lambda: br.boundary(solved.solve(), "approve", "decline"),
        lambda: br.Loss(LOSS).matrix,
        lambda: rule.threshold_,
    ):
        with pytest.raises((br.InputError, AttributeError), match="needs a constant loss"):
            call()


@pytest.mark.parametrize("name", ["ours", "tree"])
def test_the_report_has_the_figures_of_evaluate(name):
    options = {"costs": COSTS, "capacity": {"refer": "5%"} if name == "ours" else None}
    page = br.report(MODELS[name], X, y, **options)
    assert str(page.evaluation) == str(br.evaluate(MODELS[name], X, y, **options))
    assert "costs 0.75 * amount - fee" in page.html


def test_a_formula_that_never_varies_gives_the_figures_of_a_constant_loss():
    constant, varying = [[0, 5], [1, 0]], [[0, "5 * one"], ["one", 0]]
    options = {"groups": np.arange(len(NEW)) // 3, "sample_weight": 1 + np.arange(len(NEW)) % 3}
    first, second = (
        br.evaluate(
            br.MinimumRisk(br.BayesClassifier(), loss), NEW, NEW_Y, costs={"one": 1}, **options
        )
        for loss in (constant, varying)
    )
    assert repr(second.expected_loss) == repr(first.expected_loss)
    assert second.predicted_loss == pytest.approx(first.predicted_loss)
    assert second.loss_ignoring_costs == pytest.approx(first.loss_ignoring_costs)


@pytest.mark.parametrize("classifier", [br.BayesClassifier(), LogisticRegression()])
@pytest.mark.parametrize("large_ones_differ", [True, False])
def test_training_leans_to_the_costly_cases_only_if_that_helps(classifier, large_ones_differ):
    loss = {"bad": {"yes": "amount", "no": 0}, "good": {"yes": "-0.3 * amount", "no": 0}}

    def draw(seed):
        X, y, costs = loans(5000, seed, spread=1.5)
        if large_ones_differ:
            X.loc[costs["amount"] > 2000, "a"] *= -1
        return X, y, costs

    (X, y, costs), (new, new_y, new_costs) = draw(0), draw(1)
    with warnings.catch_warnings(record=True, action="always") as told:
        rule = br.MinimumRisk(classifier, loss).fit(X, y, costs=costs)
    assert any("costly cases" in str(notice.message) for notice in told) == large_ones_differ
    plain = br.MinimumRisk(clone(classifier).fit(X, y), loss).solve()
    own, other = (br.evaluate(m, new, new_y, costs=new_costs).expected_loss for m in (rule, plain))
    assert own < other - 3 if large_ones_differ else own == other
    assert rule.risk_.low < own < rule.risk_.high
    assert_close(rule.priors_, [np.mean(y == "bad"), np.mean(y == "good")])
    wary = clone(rule).set_params(novelty=0.01).fit(X, y, costs=costs)
    assert wary.decide(new[:1] + 50, new_costs[:1]).tolist() == ["unknown"]
