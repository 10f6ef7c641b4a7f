"""Each classifier with each rule, through every verb: it works, or is refused with a reason.

The pairs take turns at the circumstances, so each classifier and each rule meets all of them.
BAYESRULE_TURN=1, 2, ... shifts the turns.
"""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import bayesrule as br
from tests import pairings
from tests.pairings import LOSS, RULES, answers, mixed_table
from tests.support import need_column_transformer_on_polars

CLASSIFIERS = pairings.CLASSIFIERS | {
    "score": br.ScoreClassifier({"bad": "width"}),
    "foreign": make_pipeline(
        make_column_transformer((OneHotEncoder(), ["line"]), remainder=SimpleImputer()),
        LogisticRegression(),
    ),
}
NO_DENSITY = {"neighbors", "tree", "auto", "score", "foreign"}
TRAINED, TESTED = 900, 200
ROWS = np.arange(TRAINED + TESTED)
WEIGHTS = {"sample_weight": np.random.default_rng(1).uniform(0.5, 1.5, len(ROWS))}
CIRCUMSTANCES = {
    "plain": {},
    "weights": WEIGHTS,
    "groups": {"groups": ROWS // 2},
    "times": {"times": ROWS},
    "all three": WEIGHTS | {"groups": ROWS // 2, "times": ROWS},
    "streamed": WEIGHTS | {"groups": ROWS // 2},
}
TURN = int(os.environ.get("BAYESRULE_TURN", 0))
PAIRS = [
    (classifier, rule, list(CIRCUMSTANCES)[(i + j + TURN) % len(CIRCUMSTANCES)])
    for i, classifier in enumerate(CLASSIFIERS)
    for j, rule in enumerate(RULES)
]


@pytest.fixture(scope="module")
def data():
    table = mixed_table(len(ROWS))
    X, y = table.drop("class"), table["class"]
    return X[:TRAINED], y[:TRAINED], X[TRAINED:], y[TRAINED:]


def refusal(classifier, rule, circumstance):
    if rule == "sequential" and classifier in NO_DENSITY:
        return "no class densities"
    if (classifier, rule) == ("neighbor density", "sequential"):
        return "rows drawn from the model"
    if rule in ("sprt", "cusum") and circumstance == "streamed":
        return "needs its rows in memory"
    return None


def streamed(X, y, columns):
    parts = dd.from_pandas(pd.DataFrame(X.to_dict(as_series=False) | {"y": list(y)} | columns), 3)
    return parts[X.columns], parts["y"], {name: parts[name] for name in columns}


@pytest.mark.parametrize(("classifier", "rule", "circumstance"), PAIRS)
def test_pairing(classifier, rule, circumstance, data, tmp_path):
    if classifier == "foreign":
        need_column_transformer_on_polars()
    X, y, new, truth = data
    old, later = (
        {name: column[rows] for name, column in CIRCUMSTANCES[circumstance].items()}
        for rows in (slice(TRAINED), slice(TRAINED, None))
    )
    model = RULES[rule](clone(CLASSIFIERS[classifier]))
    if (classifier, rule) == ("foreign", "alone"):
        return check_evaluation(model.fit(X, y), new, truth, later)
    if circumstance == "streamed":
        X, y, old = streamed(X, y, old)
    if reason := refusal(classifier, rule, circumstance):
        with pytest.raises(br.InputError, match=reason):
            model.fit(X, y, **old)
        return None
    model.fit(X, y, **old)
    if classifier == "foreign":
        with pytest.raises(br.InputError, match="skops"):
            br.save(model, tmp_path / "model")
    else:
        br.save(model, tmp_path / "model")
        expected, model = answers(model, new), br.load(tmp_path / "model")
        np.testing.assert_equal(answers(model, new), expected)
    if rule in ("sprt", "cusum"):
        return check_stream(model, new, truth)
    if rule != "alone":
        check_rule(model, new, truth)
    return check_evaluation(model, new, truth, later)


def check_stream(model, new, truth):
    with pytest.raises(br.InputError, match="operating_characteristic"):
        br.evaluate(model, new, truth)
    bad, good = (model.run(new.filter(truth == name)) for name in ("bad", "good"))
    if isinstance(model, br.SPRT):
        assert (bad.decision, good.decision) == ("bad", "good")
        assert br.report(model, new, truth, held_out=True).evaluation.error.value < 0.2
    else:
        assert len(bad.alarms) > 2 * len(good.alarms)
        with pytest.raises(br.InputError, match="operating_characteristic"):
            br.report(model, new, truth, held_out=True)


def check_rule(model, new, truth):
    odd = new[:3].with_columns(width=pl.Series([1.0, 60.0, 0.5]))
    assert [text[:11] for text in model.unusual(odd)] == ["", "width is 60", ""]
    assert len(model.decide(odd)) == 3
    assert "width" in br.drift(model, new.with_columns(pl.col("width") + 2)).changed

    explanation = model.explain(new[:8])
    logs = explanation.baseline + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(softmax(logs, axis=1), model.predict_proba(new[:8]), atol=1e-6)
    assert explanation.decisions.tolist() == model.decide(new[:8]).tolist()

    if model.decider_.can_allocate:
        action = model.actions_[0]
        assert np.sum(model.allocate(new, {action: 7}).decisions == action) <= 7
    else:
        with pytest.raises(br.InputError, match="Use MinimumRisk"):
            model.allocate(new, {model.actions_[0]: 7})
    stated, met = model.risk_, br.evaluate(model, new, truth).expected_loss
    assert max(stated.low, met.low) < min(stated.high, met.high) + 0.05


def check_evaluation(model, new, truth, columns):
    evaluation = br.evaluate(model, new, truth, **columns)
    taken = np.asarray(model.decide(new) if hasattr(model, "decide") else model.predict(new))
    weights = columns.get("sample_weight", np.ones(TESTED))
    counted = [
        [
            weights[(truth.to_numpy() == name) & (taken == action)].sum()
            for action in evaluation.actions
        ]
        for name in evaluation.classes
    ]
    np.testing.assert_allclose(evaluation.confusion, counted)
    assert evaluation.error.value < 0.45

    X, y, in_parts = streamed(new, truth, columns)
    np.testing.assert_allclose(br.evaluate(model, X, y, **in_parts).confusion, counted)
    page = br.report(model, new, truth, held_out=True, **columns)
    assert page.evaluation.expected_loss == evaluation.expected_loss
    assert "<svg" in page.html


@pytest.mark.parametrize("rule", [br.MinimumRisk, br.NeymanPearson, br.Minimax])
@pytest.mark.parametrize("classifier", pairings.CLASSIFIERS)
def test_solving_from_the_densities(classifier, rule, data):
    X, y, *_ = data
    model = rule(clone(CLASSIFIERS[classifier]).fit(X, y))
    if classifier in NO_DENSITY | {"neighbor density"}:
        with pytest.raises(br.InputError, match=r"no class densities|cannot be sampled"):
            br.error_rates(model.solve(assume_densities=True))
        return
    density = model.solve(assume_densities=True).classifier_.density_
    rates = br.error_rates(model).confusion
    for k, name in enumerate(model.classes_):
        drawn = pl.DataFrame(density.sample(2000, label=name).tolist(), X.columns, orient="row")
        assert np.mean(model.decide(drawn) == name) == pytest.approx(rates[k, k], abs=0.04)


def test_a_loss_of_its_own_survives_saving(data, tmp_path):
    X, y, new, _ = data
    for model in (br.CostTree(LOSS), br.AutoClassifier(LOSS)):
        br.save(model.fit(X, y), tmp_path / "model")
        assert br.load(tmp_path / "model").decide(new).tolist() == model.decide(new).tolist()
