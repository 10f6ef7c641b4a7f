import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import KernelDensity, LocalOutlierFactor

import bayesrule as br
from tests.support import public_table

WORLDS = {
    "cauchy": lambda rng, n: (rng.standard_cauchy((n, 2)), {}),
    "counts": lambda rng, n: (rng.poisson(1, (n, 3)), {}),
    "copies": lambda rng, n: (rng.lognormal(size=(n, 3)).repeat(3, axis=0), {}),
    "groups": lambda rng, n: (
        rng.normal(size=(n, 4)).repeat(5, axis=0) + 0.05 * rng.normal(size=(5 * n, 4)),
        {"groups": np.arange(5 * n) // 5},
    ),
    "series": lambda rng, n: (
        lfilter([1], [1, -0.7], rng.standard_t(4, (12 * n, 3)), axis=0),
        {"times": np.arange(12 * n)},
    ),
}
NORMAL = np.random.default_rng(0).normal(size=(400, 2))


@pytest.mark.parametrize("density", [None, br.Gaussian()], ids=["distance", "gaussian"])
@pytest.mark.parametrize("name", WORLDS)
def test_the_limit_holds_whatever_the_distribution(name, density):
    rng, rates = np.random.default_rng(0), []
    new = WORLDS[name](rng, 2000)[0][:6000]
    for _ in range(20):
        X, columns = WORLDS[name](rng, 150)
        detector = br.NoveltyDetector(density, 0.1).fit(X, **columns)
        rates.append(np.mean(detector.decide(new) == "unknown"))
    assert np.mean(np.array(rates) > 0.1) <= 0.15
    assert 0.02 < np.mean(rates) < 0.08


def test_the_limit_holds_for_the_weighted_population():
    rng = np.random.default_rng(0)
    is_wide = np.arange(3000) % 10 == 0
    X = rng.normal(size=(3000, 2)) * np.where(is_wide, 5, 1)[:, None]
    new = rng.normal(size=(4000, 2)) * np.tile([5, 1], 2000)[:, None]
    detector = br.NoveltyDetector(alpha=0.05).fit(X, sample_weight=np.where(is_wide, 9, 1))
    assert 0.01 < np.mean(detector.decide(new) == "unknown") < 0.05


@pytest.mark.parametrize(
    ("name", "label"),
    [("spambase", "class"), ("german_credit", "class"), ("pima_768", "class"), ("magic", "class")],
)
def test_public_tables(name, label):
    X = public_table(name, label)[0].sample(fraction=1, shuffle=True, seed=0)[:4000]
    detector = br.NoveltyDetector(alpha=0.05).fit(X[::2])
    assert 0.01 < np.mean(detector.decide(X[1::2]) == "unknown") < 0.055


def test_new_patients():
    X = public_table("pbc_visits", "died")[0]
    groups, X = X["id"].to_numpy(), X.drop("id")
    is_new = groups % 2 == 0
    detector = br.NoveltyDetector(alpha=0.1).fit(X.filter(~is_new), groups=groups[~is_new])
    assert np.mean(detector.decide(X.filter(is_new)) == "unknown") < 0.1


def test_it_finds_more_of_an_unseen_digit_than_scikit_learn():
    (X, y), (new, truth) = (public_table(f"pendigits_{p}", "digit") for p in ("train", "test"))
    X, y, new, found = X.to_numpy()[:2000], y[:2000], new.to_numpy(), []
    for digit in range(10):
        known = X[y != digit]
        peers = IsolationForest(n_estimators=30, random_state=0), LocalOutlierFactor(novelty=True)
        scores = [br.NoveltyDetector().fit(known).p_values(new)]
        scores += [peer.fit(known).score_samples(new) for peer in peers]
        found.append(
            [np.mean(s[truth == digit] < np.quantile(s[truth != digit], 0.05)) for s in scores]
        )
    ours, *theirs = np.mean(found, axis=0)
    assert ours > max(theirs)


def test_the_threshold_is_the_order_statistic():
    """Of 200 scores, at a rate of 0.1 and a confidence of 0.95, it is the 188th."""
    detector = br.NoveltyDetector(alpha=0.1).fit(NORMAL[:200])
    assert detector.threshold_ == detector.held_out_scores_[187]


@pytest.mark.parametrize("density", [None, br.Parzen(), KernelDensity()])
def test_p_values_are_uniform_or_larger(density):
    rng = np.random.default_rng(0)
    detector = br.NoveltyDetector(density).fit(rng.lognormal(size=(3000, 2)))
    p, levels = detector.p_values(rng.lognormal(size=(4000, 2))), np.array([0.05, 0.2, 0.5])
    shares = (p[:, None] <= levels).mean(axis=0)
    assert (shares < levels + 0.03).all()
    assert (shares > 0.7 * levels).all()
    assert detector.decide(np.empty((0, 2))).shape == (0,)


def test_text_gaps_and_huge_values():
    X = pl.DataFrame({"x": NORMAL[:, 0], "kind": ["a", "b"] * 200})
    new = pl.DataFrame({"kind": ["a", "c", "b", "a"], "x": [0, 0, None, 1e200]}, strict=False)
    assert br.NoveltyDetector().fit(X).decide(new).tolist() == ["known", "unknown"] * 2


def test_too_few_rows_are_refused():
    with pytest.raises(br.InputError, match=r"needs 299 .* amount to 298"):
        br.NoveltyDetector().fit(NORMAL[:298])
    with pytest.raises(br.InputError, match=r"needs 309 .* amount to 40"):
        br.NoveltyDetector(br.Gaussian()).fit(NORMAL, groups=np.arange(400) // 10)


@pytest.mark.parametrize("density", [None, br.Gaussian()])
def test_it_is_saved(density, tmp_path):
    detector = br.NoveltyDetector(density).fit(NORMAL)
    br.save(detector, tmp_path / "model")
    assert (br.load(tmp_path / "model").p_values(2 * NORMAL) == detector.p_values(2 * NORMAL)).all()


def test_dask():
    array = pytest.importorskip("dask.array")
    detector = br.NoveltyDetector().fit(array.from_array(NORMAL, (100, 2)))
    lazy = detector.decide(array.from_array(3 * NORMAL, (150, 2)))
    assert (lazy.compute() == br.NoveltyDetector().fit(NORMAL).decide(3 * NORMAL)).all()


@pytest.mark.parametrize("density", [None, br.Gaussian()])
@pytest.mark.parametrize("rows", [1500, 30_000])
def test_a_rules_stated_risk_counts_the_known_cases_that_it_calls_unknown(density, rows):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows + 20_000)
    X = rng.standard_t(5, (len(y), 2)) * (1 + y[:, None]) + 3 * y[:, None]
    detector = br.NoveltyDetector(density, alpha=0.1)
    rule = br.MinimumRisk(br.BayesClassifier(), [[0, 1], [6, 0]], novelty=detector)
    rule.fit(X[:rows], y[:rows])
    stricter = br.MinimumRisk(rule, rule.loss, novelty=0.02).solve()
    for own in rule, stricter:
        truth = br.evaluate(own, X[rows:], y[rows:]).expected_loss
        assert own.risk_.low - 0.02 < truth < own.risk_.high + 0.02
    assert stricter.risk_ < rule.risk_ - 0.15


def test_an_evaluation_with_limited_places_takes_the_actions_of_allocate():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = rng.normal(size=(2000, 2)) + y[:, None]
    rule = br.MinimumRisk(br.BayesClassifier(), reject=0.2, novelty=0.1).fit(X[:1000], y[:1000])
    taken = rule.allocate(X[1000:], {"reject": 50}).decisions
    found = br.evaluate(rule, X[1000:], y[1000:], capacity={"reject": 50})
    assert found.confusion.sum(axis=0).tolist() == [np.sum(taken == a) for a in found.actions]
    assert np.sum(taken == "unknown") > 40
