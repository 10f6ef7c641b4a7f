import html
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import bayesrule as br
from bayesrule.reports.formats import amount, percent
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.sensitivity import Sensitivity
from tests.support import ROOT, assert_close, blobs, public_table, run_python, textbook

LOSS = {
    "benign": {"discharge": 0, "treat": 1, "refer": 0.3},
    "malignant": {"discharge": 6, "treat": 0, "refer": 0.3},
}
REGIONS, TREE, NETWORK = "Where each action is taken", "The tree", "The network"
CURVES = ["Setting hard cases aside", "Can the probabilities be trusted?"]
COLUMNS = "Which columns matter"
PAIR = [
    "Finds against false alarms",
    "Is acting on it worth while?",
    "If the mix of cases changes",
    *CURVES,
]
BAYES = br.BayesClassifier()


def words(report):
    text = re.sub(r"<style>.*?</style>|<[^>]*>", " ", report.html, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


def pictures(report):
    return re.findall(r'<svg [^>]*aria-label="([^"]*)"', report.html)


def normal_pair(rows):
    y = np.arange(rows) % 2
    return np.random.default_rng(0).normal(2 * y)[:, None], y


@pytest.fixture(scope="module")
def screening():
    table = pl.read_csv(ROOT / "examples" / "screening" / "train.csv")
    return table.drop("diagnosis"), table["diagnosis"]


@pytest.fixture(scope="module")
def page(screening):
    return br.report(br.MinimumRisk(BAYES, LOSS), *screening)


def test_it_opens_with_the_rule_its_loss_and_the_savings(page, screening):
    result = br.evaluate(br.MinimumRisk(BAYES, LOSS), *screening)
    loss, opening = result.expected_loss, words(page).partition("What was decided")[0]
    for phrase in (
        "Decide “discharge” when the chance of “malignant” is below 5%.",  # 6 p = 0.3
        "Decide “refer” between 5% and 70%. Decide “treat” above 70%.",  # 1 − p = 0.3
        f"Loss per case {loss.value:.3g} Likely between {loss.low:.3g} and {loss.high:.3g}",
        f"{1 - loss.value / 0.3:.1%} less loss The best single action, always “refer”",
        f"{1 - loss.value / result.loss_ignoring_costs.value:.1%} less loss",
        "400 cases by 5-fold cross-validation",
    ):
        assert phrase in opening
    counts = re.findall(r'<td class="\w+"[^>]*>(\d+)', page.html)
    assert list(map(int, counts)) == result.confusion.ravel().tolist()
    assert pictures(page) == [REGIONS, COLUMNS, *PAIR]


def test_the_page_is_self_contained_and_its_ids_are_unique(page):
    assert not re.search(r'<script|<link|<img|src=|@import|https?:|href="[^#]|url\([^#]', page.html)
    ids = re.findall(r' id="([^"]*)"', page.html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]*)', page.html)) <= set(ids)


def test_saving_and_showing_in_a_notebook(page, tmp_path):
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page.html
    (inner,) = re.fullmatch(
        r'<iframe [^<>]*srcdoc="([^"<]*)"></iframe>', page._repr_html_()
    ).groups()
    assert html.unescape(inner) == page.html
    with pytest.raises(br.InputError, match="Cannot write"):
        page.save(tmp_path / "absent" / "page.html")


def test_a_model_that_has_seen_the_rows_is_not_flattered():
    X, y = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2
    memoriser = br.NeighborsClassifier(1).fit(X, y)
    assert br.report(memoriser, X, y).evaluation.error.value > 0.35
    with pytest.raises(br.InputError, match="was fitted to"):
        br.report(memoriser, X, y, held_out=True)
    with pytest.raises(NotFittedError):
        br.report(clone(memoriser), X, y, held_out=True)


def test_given_densities_are_tested_as_they_are(tmp_path):
    X, y = normal_pair(200)
    wrong = br.BayesClassifier.from_gaussians([2, 0], 1)
    br.save(br.Minimax(wrong).solve(), tmp_path / "rule")
    for model in wrong, br.MinimumRisk(wrong), br.load(tmp_path / "rule"):
        result = br.report(model, X, y).evaluation
        assert result.method == "held-out"
        assert_close(result.error.value, np.mean((X[:, 0] < 1) != y))


def test_a_frozen_model_is_tested_as_it_is_with_a_notice():
    X, y = normal_pair(100)
    with pytest.warns(br.Notice, match="frozen"):
        page = br.report(FrozenEstimator(LogisticRegression().fit(X, 1 - y)), X, y)
    assert page.evaluation.error.value > 0.7
    assert "never seen these cases" in words(page)


def test_a_solved_rule_is_solved_again_in_each_fold():
    X, y = normal_pair(60)  # too few rows for NeymanPearson.fit
    rule = br.NeymanPearson(clone(BAYES).fit(X, y), alpha=0.01).solve(assume_densities=True)
    page = br.report(rule, X, y)
    assert page.evaluation.folds == 5
    assert "flagging at most 1% of “0” cases" in words(page)
    assert pictures(page) == ["How the classes overlap", REGIONS, *PAIR]


def test_a_network_is_tested_as_it_is():
    net = br.BayesianNetwork(
        [
            ("ill", ["n", "y"], [], [0.7, 0.3]),
            ("test", ["n", "y"], ["ill"], [[0.9, 0.1], [0.2, 0.8]]),
        ]
    )
    cases = net.sample(300)
    page = br.report(br.NetworkClassifier(net, "ill"), cases.drop("ill"), cases["ill"])
    assert_close(page.evaluation.error.value, (cases["ill"] != cases["test"]).mean())
    assert pictures(page) == [*PAIR, NETWORK]


def test_an_sprt_is_tested_on_runs_of_unseen_rows():
    page = br.report(br.SPRT(BAYES, 0.02, 0.02), *normal_pair(4000))
    assert page.evaluation.error.low < 0.02 < page.evaluation.error.high < 0.04
    assert pictures(page) == ["Evidence, step by step"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (br.Minimax(br.BayesClassifier(br.Mixture()), reject=0.2), [REGIONS, COLUMNS, *PAIR]),
        (br.NeymanPearson(br.BayesClassifier(br.Parzen()), 0.1, 1), [REGIONS, COLUMNS, *PAIR]),
        (br.CostTree([[0, 1], [5, 0]]), [REGIONS, COLUMNS, *PAIR, TREE]),
        (br.BayesClassifier(br.NetworkDensity(), [0.9, 0.1]), [REGIONS, COLUMNS, *PAIR, NETWORK]),
        (br.SequentialClassifier(BAYES), [REGIONS, COLUMNS, *PAIR]),
        (
            br.MinimumRisk(LogisticRegression(), [[-5, 1], [3, -2]], tune=True),
            [REGIONS, COLUMNS, *PAIR],
        ),
        (
            make_pipeline(StandardScaler(), br.MinimumRisk(BAYES, reject=0.1)),
            [REGIONS, COLUMNS, *PAIR],
        ),
        (LinearSVC(), [REGIONS]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_model(model, expected):
    X, y = blobs(240, classes=2, seed=3)
    page = br.report(model, X, y)
    assert page.evaluation.as_dict() == br.evaluate(model, X, y).as_dict()
    assert pictures(page) == expected


def test_the_automatic_models_own_folds_serve_a_large_table(monkeypatch):
    fits, fit = [], br.AutoClassifier.fit
    monkeypatch.setattr(br.AutoClassifier, "fit", lambda *given: fits.append(1) or fit(*given))
    rule = br.MinimumRisk(br.AutoClassifier(), [[0, 1], [4, 0]], priors=[0.8, 0.2])
    result = br.report(rule, *normal_pair(3000)).evaluation
    assert (len(fits), result.rows) == (1, 3000)
    assert result.expected_loss.low < 1.6 * norm.cdf(-1) < result.expected_loss.high


def test_past_the_records_size_a_report_still_fits_once_and_says_what_it_tested(monkeypatch):
    fits, fit = [], br.AutoClassifier.fit
    monkeypatch.setattr(br.AutoClassifier, "fit", lambda *given: fits.append(1) or fit(*given))
    page = br.report(br.AutoClassifier(), *normal_pair(14_000))
    assert len(fits) == 1
    assert f"the {page.evaluation.rows:,} of the 14,000 rows" in page.html
    assert page.evaluation.error.low < norm.cdf(-1) < page.evaluation.error.high


def test_an_automatic_report_keeps_rows_with_their_segments_and_counts_unknown_ones():
    X, y = normal_pair(2000)
    times = np.random.default_rng(0).permutation(len(y))
    rule = br.MinimumRisk(br.AutoClassifier())
    segments = br.report(rule, X, y, times=times, by=y).evaluation.segments
    assert segments[0].confusion[1].sum() == segments[1].confusion[0].sum() == 0
    unknown = br.report(rule.set_params(novelty=0.1), X, y).evaluation.confusion[:, -1]
    assert 0.03 < unknown.sum() / len(y) < 0.12


def test_a_pipeline_on_raw_text():
    X, y = ["buy now", "cheap pills", "see you", "lunch today"] * 10, [1, 1, 0, 0] * 10
    assert pictures(br.report(make_pipeline(CountVectorizer(), MultinomialNB()), X, y)) == PAIR


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("letter_test", "lettr", [REGIONS, COLUMNS, *CURVES]),
        ("german_credit", "class", [COLUMNS, *PAIR]),
        ("penguins", "species", [REGIONS, COLUMNS, *CURVES]),
        ("spambase", "class", [REGIONS, COLUMNS, *PAIR]),
    ],
)
def test_public_tables(name, label, expected):
    page = br.report(BAYES, *public_table(name, label))
    assert pictures(page) == expected
    assert len(page.html) < 500_000


def test_nine_rows_and_their_notices():
    page = br.report(BAYES, *textbook("example2"), notices=["Left out: <id>."])
    assert pictures(page) == [REGIONS, COLUMNS]
    notices = words(page).partition("Notices")[2]
    assert "Left out: <id>." in notices
    assert "'w1'" in notices


def test_a_test_set_that_lacks_a_class():
    X, y = normal_pair(200)
    page = br.report(clone(BAYES).fit(X, y), X[y == 0], y[y == 0], held_out=True)
    assert pictures(page)[2:] == CURVES


def test_names_stay_text(awkward):
    page = br.report(br.CostTree(), *awkward, title="<b>筛查</b>")
    assert "<script" not in page.html
    assert "<b>" not in page.html
    assert all(name in words(page) for name in awkward[1][:5])
    drawn = set(map(html.unescape, re.findall(r"<text[^>]*>([^<]*)", page.html)))
    assert {*awkward[1][:4], *awkward[0].columns} <= drawn


def test_ranges_agree_with_the_exact_risks():
    def excess(prior):
        cut = 1 - np.log(prior / (1 - prior)) / 2
        return norm.cdf(-1) / ((1 - prior) * norm.sf(cut) + prior * norm.cdf(cut - 2)) - 1.1

    model, edge = br.BayesClassifier.from_gaussians([0, 2], 1), brentq(excess, 0.5, 0.9)
    sensitivity = Sensitivity(Outcomes.of(model, *normal_pair(100_000)))
    (prior,) = sensitivity.prior_ranges(1)
    assert_close(prior.ends, [1 - edge, edge], abs=0.03)
    for cost in sensitivity.cost_ranges():
        assert_close(cost.ends, [(1 - edge) / edge, edge / (1 - edge)], rel=0.13)


def test_pages_repeat_in_threads_whatever_matplotlibs_settings(page, screening):
    with (
        matplotlib.rc_context({"font.size": 30, "text.color": "red"}),
        ThreadPoolExecutor(2) as pool,
    ):
        before = matplotlib.rcParams.copy()
        jobs = [pool.submit(br.report, br.MinimumRisk(BAYES, LOSS), *screening) for _ in range(2)]
        assert all(job.result().html == page.html for job in jobs)
        assert matplotlib.rcParams.copy() == before


def test_a_report_needs_no_display():
    code = (
        "import sys, bayesrule as br\n"
        "br.report(br.BayesClassifier(), [[0], [1], [2], [4], [5], [7]], list('aaabbb'))\n"
        "print('matplotlib.pyplot' in sys.modules)"
    )
    assert run_python("-c", code).stdout == "False\n"


def test_figures_are_rounded_for_reading():
    assert [*map(amount, [0, 0.07731, 12.34, 1234567.8, -0.5])] == [
        *("0", "0.0773", "12.3", "1,234,568", "-0.5")
    ]
    assert [*map(percent, [0, 0.00004, 0.05, 0.2349, 0.99996, 1, 1e-30])] == [
        *("0%", "0.004%", "5%", "23.5%", "99.996%", "100%", "under 0.0001%")
    ]


def opening(report):
    return words(report).partition("What was decided")[0]


def test_a_limit_on_false_alarms_leads_and_no_loss_is_made_up():
    page = br.report(br.NeymanPearson(BAYES, 0.1, confidence=0.9), *normal_pair(1000))
    rate = percent(page.evaluation.rates[0, 1])
    assert f"{rate}, within the limit The limit is 10%, with 90% confidence." in opening(page)
    assert "loss" not in opening(page).lower()
    assert "more errors" not in opening(page)


def test_a_broken_limit_is_shown_as_broken():
    rule = br.NeymanPearson(br.BayesClassifier.from_gaussians([-1, 2], 1), 0.05).solve()
    shown = opening(br.report(rule, *normal_pair(1000)))
    assert "above the limit The limit is 5%, if the densities are right." in shown
    assert "may be chance" not in shown


def test_a_sequential_test_shows_each_target_beside_its_class():
    shown = opening(br.report(br.SPRT(BAYES, 0.01, 0.2, null_class=1), *normal_pair(2000)))
    assert re.search("Errors on “1” .*? The target is 1%.*Errors on “0” .*? target is 20%", shown)


def test_minimax_leads_with_its_worst_class():
    page = br.report(br.Minimax(BAYES, [[0, 1], [4, 0]]), *normal_pair(600))
    worst = max(page.evaluation.rates[0, 1], 4 * page.evaluation.rates[1, 0])
    assert f"Loss under the worst mix {amount(worst)} " in opening(page)


def test_a_priced_rules_saving_counts_what_it_spent():
    model = br.BayesClassifier.from_gaussians([0, 2], 1)
    page = br.report(br.SequentialClassifier(model, 0.1, [[0, 1], [1, 0]]), *normal_pair(400))
    assert f"{percent(1 - (page.evaluation.error + 0.1) / 0.5)} less loss" in opening(page)


def test_gains_are_called_gains_and_have_a_total():
    page = br.report(br.MinimumRisk(BAYES, [[-200, 0], [700, 0]]), *normal_pair(400))
    gain = -page.evaluation.expected_loss
    assert f"Gain per case {amount(gain)} " in opening(page)
    assert f"In all, {amount(400 * gain)} " in opening(page)


def test_each_classes_own_action_is_on_the_diagonal(screening):
    loss = {name: dict(reversed(costs.items())) for name, costs in LOSS.items()}
    page = br.report(br.MinimumRisk(BAYES, loss), *screening)
    assert "True class discharge treat refer benign" in words(page)
    assert re.search(r"true . action +discharge +treat +refer", str(page.evaluation))


def test_a_folds_notice_is_not_shown_as_the_models():
    X, y = blobs(60, classes=2)
    X[:, 2] = np.arange(60) == 7  # constant only without that row
    notices = words(br.report(br.BayesClassifier(br.Gaussian(shared=True)), X, y))
    assert "Notices In cross-validation only: Dropped" in notices


def test_the_evidence_and_the_segments_are_on_the_page(screening):
    sites = np.array(["<north>", "south"])[np.arange(400) % 2]
    page = br.report(BAYES, *screening, by=sites)
    found, north = page.evaluation, page.evaluation.segments["<north>"]
    assert f"{found.auc.value:.3f} {found.auc.low:.3f} to {found.auc.high:.3f}" in words(page)
    assert f"<north> 200 {percent(north.error.value)}" in words(page)


def test_control_characters_in_a_name_are_shown_and_not_sent():
    X, y = normal_pair(60)
    page = br.report(BAYES, X, np.array(["a\x1b[31m", "b"])[y]).html
    assert "\x1b" not in page
    assert "a\\x1b[31m" in page
