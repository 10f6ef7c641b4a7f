import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import bayesrule as br
from bayesrule.rules.sequential.held_out.draws import Draws
from bayesrule.theory.sequential import watching
from tests.support import assert_close, public_table

NORMAL = br.BayesClassifier.from_gaussians([0, 1], 1, classes=["sound", "worn"])


def false_alarms(watch, stream):
    """As a multiple of those that were asked for."""
    return len(watch.run(stream).alarms) * watch.mean_run_length / len(stream)


@pytest.mark.parametrize(("h", "run", "delay"), [(4, 335.3676, 8.3832), (5, 930.8870, 10.3760)])
@pytest.mark.parametrize("null", ["sound", "worn"])
def test_published_run_lengths(h, run, delay, null):
    watch = br.CUSUM(NORMAL, run, null).solve()
    found = watch.operating_characteristic()
    assert_close([watch.threshold_, found.mean_run_length, found.mean_delay], [h, run, delay], 1e-5)


@pytest.mark.parametrize("null", [0, 1])
def test_unequal_variances_against_simulation(null):
    watch = br.CUSUM(br.BayesClassifier.from_gaussians([0, 1], [1, 4]), 100, null).solve()
    streams = np.random.default_rng(0).normal([[0], [1]], [[1], [2]], (2, 500_000))
    assert false_alarms(watch, streams[null]) == pytest.approx(1, rel=0.05)
    delay = 500_000 / len(watch.run(streams[1 - null]).alarms)
    assert watch.operating_characteristic().mean_delay == pytest.approx(delay, rel=0.02)


def test_steps_of_two_values_take_the_least_threshold_that_is_enough():
    """From 0, k net steps up at odds of 1 to 2 take 3 (2 ** (k + 1) - k - 2) steps: 171 for 5."""
    step = math.log(2)
    ratios = {step: 1 / 3, -step: 2 / 3}, {step: 2 / 3, -step: 1 / 3}
    for wanted in (79, 171):
        watch = br.CUSUM(mean_run_length=wanted, ratios=ratios).solve()
        assert_close(watch.operating_characteristic().mean_run_length, 171)
        assert watch.run([step] * 11).alarms.tolist() == [4, 9]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(-4, 4) | st.sampled_from([math.inf, -math.inf]), max_size=60))
def test_run_and_update_follow_the_recursion(ratios):
    watch, total, sums = br.CUSUM(mean_run_length=20).solve(), 0, []
    for ratio in ratios:
        sums.append(total := max(total + ratio, 0))
        total = 0 if total >= math.log(20) else total
    result, states = watch.run(ratios), [watch.update(ratio) for ratio in ratios]
    assert result.log_ratios.tolist() == sums == [state.log_ratio for state in states]
    assert result.alarms.tolist() == [state.steps - 1 for state in states if state]
    assert result.alarms.tolist() == [i for i, s in enumerate(sums) if s >= math.log(20)]
    assert watch.reset().steps == 0


def skewed(rng, rows, k):
    return rng.lognormal(0.7 * k, 1, (rows, 3)), {}


def series(rng, rows, k):
    return lfilter([0.44], [1, -0.9], rng.normal(size=(rows, 2)), axis=0) + k, {"times": 1}


def machines(rng, rows, k):
    offsets = 0.6 * rng.normal(size=(rows // 50, 2)).repeat(50, axis=0)
    return rng.normal(size=(rows, 2)) + offsets + k, {"groups": 50}


@pytest.mark.parametrize(("world", "rows"), [(skewed, 400), (series, 3000), (machines, 3000)])
def test_a_learnt_model_keeps_its_run_length_on_data_that_it_does_not_fit(world, rows):
    rng, rates, covered = np.random.default_rng(0), [], []
    quiet, changed = world(rng, 200_000, 0)[0], world(rng, 20_000, 1)[0]
    for _ in range(12):
        (first, roles), (second, _) = world(rng, rows, 0), world(rng, rows, 1)
        columns = {name: np.arange(2 * rows) // size for name, size in roles.items()}
        watch = br.CUSUM(br.BayesClassifier(), 300)
        watch.fit(np.vstack([first, second]), np.arange(2 * rows) // rows, **columns)
        rates.append(false_alarms(watch, quiet))
        found, delay = watch.operating_characteristic(), 20_000 / len(watch.run(changed).alarms)
        covered.append(found.mean_run_length.low < 300 / rates[-1] < found.mean_run_length.high)
        covered.append(found.mean_delay.low < delay < found.mean_delay.high)
    assert 0.4 < np.mean(rates) < 1.1
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize(("name", "label"), [("magic", "class"), ("spambase", "class")])
def test_public_tables(name, label):
    X, y = public_table(name, label)
    X, rng, rates = X.to_numpy(), np.random.default_rng(0), []
    for null in np.unique(y).tolist() * 3:
        train, test = np.array_split(rng.permutation(len(y)), 2)
        watch = br.CUSUM(br.BayesClassifier(), 200, null).fit(X[train], y[train])
        rates.append(false_alarms(watch, X[rng.choice(test[y[test] == null], 40_000)]))
    assert 0.05 < np.mean(rates) < 1.15


def test_learnt_densities_are_not_trusted():
    rng = np.random.default_rng(0)
    X, y = np.vstack([skewed(rng, 400, k)[0] for k in (0, 1)]), np.arange(800) // 400
    model = br.BayesClassifier().fit(X, y)
    with pytest.raises(br.InputError, match="learnt from rows"):
        br.CUSUM(model).solve()
    trusting = br.CUSUM(model, assume_densities=True).solve()
    assert false_alarms(trusting, skewed(rng, 50_000, 0)[0]) > 5
    recorded = br.CUSUM(br.MinimumRisk(model, calibrate=False).fit(X, y)).solve()
    assert_close(recorded.threshold_, br.CUSUM(model).fit(X, y).threshold_)


def test_a_series_must_be_named_and_long_enough():
    rng = np.random.default_rng(0)
    X, y = np.vstack([series(rng, 400, k)[0] for k in (0, 1)]), np.arange(800) // 400
    with pytest.raises(br.InputError, match="not independent"):
        br.CUSUM(br.BayesClassifier()).fit(X, y)
    with pytest.raises(br.InputError, match="needs 1,000 held-out rows"):
        br.CUSUM(br.BayesClassifier()).fit(X, y, times=np.arange(800))


def test_a_missing_observation_is_refused_by_its_number():
    watch = br.CUSUM(NORMAL, null_class="sound")
    with pytest.raises(br.InputError, match=r"Row 2 .*no likelihood ratio"):
        watch.run([0, 1, np.nan])
    watch.update(2)
    with pytest.raises(br.InputError, match=r"Row 1 .*no likelihood ratio"):
        watch.update(np.nan)
    assert watch.update(1).log_ratio == pytest.approx(2)


@pytest.mark.parametrize("length", [1, -5, math.inf, "long", 1e13])
def test_a_bad_run_length(length):
    with pytest.raises(br.InputError, match="mean_run_length"):
        br.CUSUM(NORMAL, length).solve()


def test_it_says_which_class_is_the_null():
    with pytest.warns(br.Notice, match="from 'sound' to 'worn'"):
        br.CUSUM(NORMAL).solve()


def test_it_is_saved_and_drawn(tmp_path):
    from matplotlib.figure import Figure

    br.save(br.CUSUM(NORMAL, 335.3676, "worn").solve(), tmp_path / "model")
    stream = [1, -2, -2, 1, -4]
    ax = br.plot.sequential(br.load(tmp_path / "model"), stream, ax=Figure().subplots())
    assert ax.lines[1].get_xdata().tolist() == [3, 5]
    assert ax.get_ylabel() == "log ratio, “sound” to “worn”"


def test_a_measured_run_is_covered_where_rare_leaps_raise_the_alarms():
    def steps(rows, rng):
        return np.where(rng.random(rows) < 0.004, 6, rng.normal(-4, 3, rows).clip(max=1))

    rng, covered = np.random.default_rng(0), []
    truth = 2e6 / len(watching.watch(steps(2_000_000, rng), 5)[1])
    for _ in range(60):
        sample = steps(1000, rng), np.ones(1000)
        run = Draws((sample, sample)).run_lengths(5, 0).mean_run_length
        covered.append(run.low <= truth <= run.high)
    assert np.mean(covered) >= 0.9


def far_apart(rows, gap):
    y = np.arange(rows) % 2
    return np.random.default_rng(0).normal(size=(rows, 2)) + gap * y[:, None], y


def test_few_rows_without_an_error_leave_a_wide_interval():
    alpha = br.SPRT(br.BayesClassifier()).fit(*far_apart(60, 8)).operating_characteristic().alpha
    assert alpha.high == pytest.approx(1 - 0.05 ** (1 / 30), abs=0.01)


@pytest.mark.parametrize(
    "test", [br.CUSUM(br.BayesClassifier()), br.SPRT(br.BayesClassifier(), 1e-3)]
)
def test_a_rate_too_fine_for_rows_that_never_err_asks_for_more_rows(test):
    with pytest.raises(br.InputError, match=r"class 0.*200 held-out rows cannot show"):
        test.fit(*far_apart(400, 40))
