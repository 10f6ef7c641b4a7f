"""Rules on rows that are unlike any in training."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesrule as br
from tests.support import public_table

BAYES = br.BayesClassifier()
LOSS = {"good": {"good": 0, "bad": 1}, "bad": {"good": 5, "bad": 0}}


def table(rows=600, seed=0, bad=0.5):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < bad
    columns = {"a": rng.normal(2 * y), "b": rng.normal(y), "kind": rng.choice(["u", "v"], rows)}
    return pl.DataFrame(columns), np.where(y, "bad", "good")


X, Y = table()
ODD = pl.DataFrame({"a": [-1.0, -999, -1, None], "b": [0.0, 0, 30, 0], "kind": list("uuvw")})
MARKS = [False, True, True, False]


@pytest.fixture(scope="module")
def wisconsin():
    X, y = load_breast_cancer(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [400])
    return (
        br.MinimumRisk(br.AutoClassifier(), reject=0.05).fit(X[train], y[train]),
        X[test],
        y[test],
    )


def test_broken_forms_of_the_wisconsin_table_are_not_decided_wrongly(wisconsin):
    rule, X, y = wisconsin
    assert np.mean(rule.unusual(X) != "") <= 0.01
    coded = X.copy()
    coded[np.arange(len(X)), np.arange(len(X)) % X.shape[1]] = -999
    for broken in (coded, 10 * X):
        assert np.mean(rule.decide(broken).astype(str) == (1 - y).astype(str)) <= 0.02
        assert np.mean(rule.unusual(broken) != "") >= 0.98


def test_a_marked_row_says_why_and_is_counted():
    rule = br.MinimumRisk(BAYES, reject=0.2).fit(X, Y)
    words = rule.unusual(ODD)
    assert (words != "").tolist() == MARKS
    assert words[1].startswith("a is -999 (training had -")
    with pytest.warns(br.Notice, match="2 of 4 rows are unusual"):
        assert rule.decide(ODD)[:3].tolist() == ["good", "reject", "reject"]
    assert rule.action_probabilities(ODD)[1].tolist() == [0, 0, 1]
    assert br.evaluate(rule, ODD[:3], ["good", "good", "bad"]).reject_rate == pytest.approx(2 / 3)


def test_the_safe_side_a_tie_and_no_caution():
    linear = br.BayesClassifier(br.Gaussian(shared=True))
    rule = br.MinimumRisk(linear, LOSS).fit(X, Y)
    assert rule.decide(ODD)[1] == rule.predict(ODD)[1] == "bad"
    assert br.MinimumRisk(linear).fit(X, Y).decide(ODD)[1:3].tolist() == ["good", "bad"]
    bold = br.MinimumRisk(linear, LOSS, cautious=False).fit(X, Y)
    assert bold.decide(ODD)[1] == "good"
    assert bold.unusual(ODD)[1]


def test_under_formulas_each_row_has_its_own_safe_action():
    loss = {"good": {"lend": 0, "refuse": 10}, "bad": {"lend": "amount", "refuse": 0}}
    rule = br.MinimumRisk(BAYES, loss).fit(X, Y, costs={"amount": 50})
    new = ODD[[1, 0, 1]].with_columns(amount=pl.Series([5, 50, 50]))
    assert rule.decide(new).tolist() == ["lend", "lend", "refuse"]


def test_limited_places_go_by_the_worst_outcome_of_an_unusual_row():
    rule = br.MinimumRisk(BAYES, LOSS, reject=0.2).fit(X, Y)
    assert rule.allocate(ODD[:2], {"reject": 1}).decisions.tolist() == ["good", "reject"]
    assert rule.allocate(ODD[:2], {"reject": 0}).decisions.tolist() == ["good", "bad"]


@pytest.mark.parametrize("make", [br.NeymanPearson, lambda c: br.Minimax(c, LOSS, reject=0.6)])
def test_other_rules_only_mark(make):
    rule = make(br.BayesClassifier(br.Gaussian(shared=True))).fit(X, Y)
    assert (rule.unusual(ODD) != "").tolist() == MARKS
    assert rule.decide(ODD)[1:3].tolist() == ["good", "bad"]


def test_nothing_is_marked_without_enough_rows():
    few = br.MinimumRisk(BAYES).fit(X[:20], Y[:20])
    solved = br.MinimumRisk(br.BayesClassifier().fit(X, Y)).solve()
    for rule in (few, solved):
        assert rule.unusual(ODD).tolist() == [""] * 4
        with pytest.raises(br.InputError, match="no profile"):
            br.drift(rule, X)


def test_other_libraries_pipelines_and_frozen_models():
    frame, odd = (pd.DataFrame(t.drop("kind").to_dict(as_series=False)) for t in (X, ODD[:3]))
    foreign = br.MinimumRisk(make_pipeline(StandardScaler(), LogisticRegression()), reject=0.2)
    frozen = br.MinimumRisk(
        FrozenEstimator(br.BayesClassifier().fit(frame[:99], Y[:99])), reject=0.2
    )
    for rule, rows in ((foreign, frame), (frozen, frame[["b", "a"]].assign(id=1))):
        assert rule.fit(rows[99:], Y[99:]).decide(odd).tolist() == ["good", "reject", "reject"]
    piped = make_pipeline(StandardScaler(), br.MinimumRisk(BAYES, reject=0.2)).fit(frame, Y)
    assert br.evaluate(piped, odd, ["good", "good", "bad"]).reject_rate == pytest.approx(2 / 3)


def test_the_checks_are_saved_and_outlast_a_new_loss(tmp_path):
    br.save(rule := br.MinimumRisk(BAYES, novelty=0.02).fit(X, Y), tmp_path / "model")
    saved, new = br.load(tmp_path / "model"), table(seed=1)[0]
    assert saved.unusual(ODD).tolist() == rule.unusual(ODD).tolist()
    assert saved.decide(new).tolist() == rule.decide(new).tolist()
    assert str(br.drift(saved, new)) == str(br.drift(rule, new))
    assert br.MinimumRisk(saved, reject=0.2).solve().decide(ODD)[1] == "reject"
    assert br.MinimumRisk(saved, LOSS, novelty=0.05).solve().decide(ODD)[1] == "unknown"


def test_dask():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(X.to_dict(as_series=False)).assign(y=Y)
    lazy = dd.from_pandas(frame, npartitions=3)
    rule = br.MinimumRisk(BAYES, reject=0.2, novelty=0.02).fit(lazy.drop(columns="y"), lazy["y"])
    odd = dd.from_pandas(pd.DataFrame(ODD.to_dict(as_series=False)), npartitions=2)
    assert rule.unusual(odd).compute().tolist() == rule.unusual(ODD).tolist()
    assert rule.decide(odd).compute()[1] == "unknown"
    assert br.drift(rule, lazy.assign(b=lazy["b"] * 9)).changed == ("b",)


@pytest.mark.parametrize("settings", [{}, {"reject": 0.1}, {"tune": True, "loss": LOSS}])
def test_novelty_adds_an_action_and_changes_no_other(settings):
    new = table(4000, seed=1)[0]
    plain, rule = (br.MinimumRisk(BAYES, **settings, novelty=n).fit(X, Y) for n in (None, 0.05))
    assert rule.actions_.tolist() == [*plain.actions_, "unknown"]
    is_known = (found := rule.decide(new)) != "unknown"
    assert 0.95 <= is_known.mean() < 0.99
    assert (found == plain.decide(new))[is_known].all()
    assert rule.risk_ > plain.risk_
    assert set(rule.predict(new)) == {"bad", "good"}


def test_novelty_under_formulas_and_with_a_detector_of_ones_own():
    loss = {"good": {"lend": -1, "refuse": 0}, "bad": {"lend": "2 * abs", "refuse": 0}}
    detector = br.NoveltyDetector(br.Gaussian(), 0.02)
    rule = br.MinimumRisk(BAYES, loss, novelty=detector).fit(X[:, :2], Y, costs={"abs": 1})
    assert rule.decide(ODD[:3], {"abs": 1}).tolist() == ["lend", "unknown", "unknown"]


def test_novelty_is_refused_where_it_cannot_work():
    with pytest.raises(br.InputError, match="novelty must be a number above 0"):
        br.MinimumRisk(BAYES, novelty=5).fit(X, Y)
    with pytest.raises(br.InputError, match="A class is called 'unknown'"):
        br.MinimumRisk(BAYES, novelty=0.05).fit(X, np.where(Y == "bad", "unknown", Y))
    with pytest.raises(br.InputError, match="call fit"):
        br.MinimumRisk(br.BayesClassifier().fit(X, Y), novelty=0.05).solve()


def test_a_class_left_out_of_training_is_found_and_shown():
    (X, y), (new, truth) = (public_table(f"pendigits_{p}", "digit") for p in ("train", "test"))
    X, y = X.filter(y != 0)[:3000], y[y != 0][:3000]
    plain, rule = (br.MinimumRisk(BAYES, reject=0.1, novelty=n).fit(X, y) for n in (None, 0.01))
    before, after = (br.evaluate(r, new, truth) for r in (plain, rule))
    assert before.unseen_classes[0].get("reject", 0) < 0.5 * np.sum(truth == 0)
    assert after.unseen_classes[0]["unknown"] > 0.8 * np.sum(truth == 0)
    assert after.rows == np.sum(truth != 0)
    assert "Class 0 was not in training" in str(after)


def test_unseen_classes_leave_the_other_figures_alone():
    array = pytest.importorskip("dask.array")
    rule, (new, truth) = br.MinimumRisk(BAYES).fit(X[:, :2].to_numpy(), Y), table(seed=1)
    new, truth = new[:, :2].to_numpy(), np.where(np.arange(600) < 150, "ugly", truth)
    lazy = array.from_array(new, (100, 2)), array.from_array(truth, 100)
    for found in (br.evaluate(rule, new, truth), br.evaluate(rule, *lazy)):
        assert found.error == br.evaluate(rule, new[150:], truth[150:]).error
        assert found.as_dict()["unseen_classes"]["ugly"]["bad"] == np.sum(
            rule.decide(new[:150]) == "bad"
        )
    with pytest.raises(br.InputError, match="no class 'ugly'"):
        br.evaluate(rule, new[:150], truth[:150])


def test_drift_names_the_columns_that_changed():
    rule, new = br.MinimumRisk(BAYES, LOSS).fit(X, Y), table(seed=1)[0]
    assert br.drift(rule, new).changed == ()
    found = br.drift(rule, new.with_columns(b=None, kind=pl.Series(["u", "w"] * 300)))
    assert found.changed == ("b", "kind")
    assert found.columns["b"].gaps == (0, 1)
    assert "new: 'w'" in str(found)
    found = br.drift(rule, new.with_columns(pl.col("a") * 1000))
    assert found.changed == ("a",)
    assert found.unusual > 0.98


def test_drift_tells_what_new_priors_would_save():
    rule = br.MinimumRisk(BAYES, LOSS).fit(*table(5000))
    new, truth = table(20_000, seed=1, bad=0.05)
    found = br.drift(rule, new)
    assert found.priors["bad"].low < 0.05 < found.priors["bad"].high
    reset = br.MinimumRisk(rule, LOSS, found.priors).solve()
    before, after = (br.evaluate(r, new, truth, priors=[0.05, 0.95]) for r in (rule, reset))
    assert found.saving == pytest.approx(before.expected_loss - after.expected_loss, rel=0.15)
    assert br.drift(rule, X[:5]).saving is None  # so few cases show no change of mix
    assert found.actions["bad"][1] == pytest.approx(np.mean(rule.decide(new) == "bad"))
