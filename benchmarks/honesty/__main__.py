"""Run as `python -m benchmarks.honesty [SHARE [PART ...]]`, where SHARE scales the draws."""

import sys
import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import bayesrule as br
from benchmarks.harness import header, row
from benchmarks.honesty import worlds

SHARE = float(sys.argv[1]) if sys.argv[1:] else 1
COVERAGE = 0.93
MISS = np.array([[0, 1], [5, 0]])
LINEAR, QUADRATIC = br.BayesClassifier(br.Gaussian(shared=True)), br.BayesClassifier()
NAIVE, NEIGHBORS = br.BayesClassifier(br.Gaussian("diagonal")), br.NeighborsClassifier()
TREE, MIXTURE = DecisionTreeClassifier(max_depth=4), br.BayesClassifier(br.Mixture(3))
MAGIC, SPAM = worlds.public("magic", "class", 2000), worlds.public("spambase", "class", 1000)
PAIRS = [
    ("normal, 400 × 5; linear", worlds.normal(5, 2, 400), LINEAR, 300),
    ("normal, 100 × 5; quadratic", worlds.normal(5, 2, 100), QUADRATIC, 300),
    ("noise, 208 × 60; quadratic", worlds.normal(60, 0, 208), QUADRATIC, 200),
    ("noise, 200 × 5; linear", worlds.normal(5, 0, 200), LINEAR, 300),
    ("weak signal, 200 × 5; linear", worlds.normal(5, 0.6, 200), LINEAR, 300),
    ("lognormal, 600 × 5; quadratic", worlds.lognormal(5, 2, 600), QUADRATIC, 300),
    ("t(4), 600 × 5; neighbours", worlds.student(5, 2, 600), NEIGHBORS, 200),
    (
        "5% ill, 2,000 × 5; balanced logistic",
        worlds.normal(5, 2, 2000, share=0.05),
        LogisticRegression(class_weight="balanced"),
        100,
    ),
    ("case-control, 600 × 4; linear", worlds.case_control(600, 2), LINEAR, 300),
    ("100 subjects × 5; neighbours", worlds.subjects(100, 5, 1.5), NEIGHBORS, 200),
    ("series, 4,000 × 4; linear", worlds.series(4000, 2), LINEAR, 150),
    ("magic, 2,000; quadratic", MAGIC, QUADRATIC, 200),
    ("spambase, 1,000; naive", SPAM, NAIVE, 200),
]
MANY = [
    ("letter, 3,000; neighbours", worlds.public("letter_train", "lettr", 3000), NEIGHBORS, 40),
    (
        "pendigits, 1,000; quadratic",
        worlds.public("pendigits_train", "digit", 1000),
        QUADRATIC,
        100,
    ),
    ("magic, 1,000; tree", worlds.public("magic", "class", 1000), br.CostTree(), 40),
    ("normal, 3,000 × 5; tree", worlds.normal(5, 1.5, 3000), TREE, 200),
    ("magic, 5,000; mixture", worlds.public("magic", "class", 5000), MIXTURE, 200),
    ("magic, 500; automatic", worlds.public("magic", "class", 500), br.AutoClassifier(), 40),
    ("noise, 150 × 10; automatic", worlds.normal(10, 0, 150), br.AutoClassifier(), 60),
]


def draws(world, count):
    for seed in range(max(round(count * SHARE), 5) if world else 0):
        yield world(np.random.default_rng([7, seed]))


def verdict(is_met):
    return "" if is_met else "MISSED"


def coverage(name, figure, found):
    """`found` has each draw's stated value, its limits, and the truth."""
    if found:
        value, low, high, truth = np.transpose(found)
        share = np.mean((low <= truth) & (truth <= high))
        # A share of so few draws is itself uncertain, by this standard error.
        noise = (COVERAGE * (1 - COVERAGE) / len(found)) ** 0.5
        means = (f"{column.mean():.3f}" for column in (value, truth, high - low))
        row(
            name, figure, *means, f"{share:.1%} of {len(found)}", verdict(share >= COVERAGE - noise)
        )


def beside(estimate, truth):
    return estimate, estimate.low, estimate.high, truth


def loss_on(rule, draw):
    return np.mean(rule.loss_.matrix[draw.truth, rule.decide(draw.new).astype(int)])


def class_risks(rule, draw):
    losses = rule.loss_.matrix[draw.truth, rule.decide(draw.new).astype(int)]
    return np.bincount(draw.truth, losses) / np.bincount(draw.truth)


def intervals():
    header("Rows; model", "Figure", "Stated", "True", "Width", "Covered", "")
    for name, world, classifier, count in PAIRS + MANY:
        found, excess = {}, []
        for draw in draws(world, count):
            is_pair = draw.y.max() == 1
            rule = br.MinimumRisk(classifier, MISS if is_pair else None)
            truth = loss_on(rule.fit(draw.X, draw.y, **draw.beside), draw)
            figures = {"risk_": beside(rule.risk_, truth)}
            mix = np.bincount(draw.truth) / len(draw.truth)
            excess.append(truth / rule.loss_.risk(mix).min())
            if not isinstance(classifier, br.AutoClassifier):  # five more fits of it are too slow
                plain = rule.classifier_
                error = br.evaluate(classifier, draw.X, draw.y, **draw.beside).error
                figures["evaluate"] = beside(error, np.mean(plain.predict(draw.new) != draw.truth))
            if is_pair:
                figures |= of_two_classes(rule, draw)
            for figure, values in figures.items():
                found.setdefault(figure, []).append(values)
        for figure, values in found.items():
            coverage(name, figure, values)
        if excess:
            ratio = np.mean(excess)
            row(
                name,
                "loss over the best constant's",
                "",
                f"{ratio:.3f}",
                "",
                "",
                verdict(ratio < 1.05),
            )


def of_two_classes(rule, draw):
    rates, curve = br.error_rates(rule), br.roc_curve(rule)
    misses = (limit[1, 0] for limit in rates.confusion_interval)
    alarms = (limit[0, 1] for limit in rates.confusion_interval)
    ill = draw.new[draw.truth == 1]
    auc = roc_auc_score(
        draw.truth, (rule.predict_log_proba(draw.new) @ [-1, 1]).clip(-1e300, 1e300)
    )
    shifted = np.vstack([ill[:800], draw.new[draw.truth == 0][:200]])
    figures = {
        "misses": (rates.confusion[1, 0], *misses, np.mean(rule.decide(ill) == 0)),
        "false alarms": (rates.confusion[0, 1], *alarms, class_risks(rule, draw)[0]),
        "AUC": (curve.auc, *curve.auc_interval, auc),
    }
    if not draw.beside.keys() & {"groups", "times"}:  # the new rows are taken as independent
        share = min(len(ill), 800) / len(shifted)
        figures["estimate_priors"] = beside(br.estimate_priors(rule, shifted)[1], share)
    return figures


def chosen_rules():
    header("Rows; model", "Figure", "Stated", "True", "Width", "Covered", "")
    small = ("normal, 40 × 2; linear", worlds.normal(2, 1, 40), LINEAR, 200)
    for name, world, classifier, count in [
        small,
        *PAIRS[:1],
        *PAIRS[4:6],
        PAIRS[9],
        PAIRS[11],
        MANY[3],
    ]:
        worst, tuned = [], []
        for draw in draws(world, count / 2):
            rule = br.Minimax(classifier).fit(draw.X, draw.y, **draw.beside)
            worst.append(beside(rule.risk_, class_risks(rule, draw).max()))
            rule = br.MinimumRisk(classifier, MISS, tune=True).fit(draw.X, draw.y, **draw.beside)
            tuned.append(beside(rule.risk_, loss_on(rule, draw)))
        coverage(name, "Minimax.risk_", worst)
        coverage(name, "tuned risk_", tuned)


def limits():
    header("Rows; model", "Rule", "Limit broken", "Stated power", "True", "Covered", "")
    settings = [
        ("t(4), 700 × 5; linear", worlds.student(5, 2, 700), LINEAR, 1000),
        *(PAIRS[k] for k in (5, 6, 8, 11, 12)),
        *MANY[3:5],
        ("300 subjects × 5; neighbours", worlds.subjects(300, 5, 1.5), NEIGHBORS, 200),
        ("series, 30,000 × 4; linear", worlds.series(30_000, 2), LINEAR, 100),
    ]
    for name, world, classifier, count in settings:
        found = {}
        for draw in draws(world, count):
            saved = br.MinimumRisk(classifier).fit(draw.X, draw.y, **draw.beside)
            setters = {
                "fit": lambda d=draw: br.NeymanPearson(classifier).fit(d.X, d.y, **d.beside),  # noqa: B023
                "from a saved rule": br.NeymanPearson(saved).solve,
            }
            for how, setter in setters.items():
                try:
                    rule = setter()
                except br.InputError:
                    continue
                alarms, misses = class_risks(rule, draw)
                found.setdefault(how, []).append((alarms, *beside(rule.power_, 1 - misses)))
        for how, values in found.items():
            alarms, power, low, high, truth = np.transpose(values)
            broken, covered = np.mean(alarms > 0.05), np.mean((low <= truth) & (truth <= high))
            noise = 1.64 * (0.05 * 0.95 / len(alarms)) ** 0.5
            is_met = broken <= 0.05 + noise and covered >= COVERAGE - noise
            figures = f"{power.mean():.3f}", f"{truth.mean():.3f}", f"{covered:.1%}"
            row(name, how, f"{broken:.1%} of {len(alarms)}", *figures, verdict(is_met))
    broken = []
    for draw in draws(worlds.student(5, 2, 1200), 1000):
        taken = br.NeymanPearson(LINEAR, {0: 0.1, 1: 0.02}).fit(draw.X, draw.y).decide(draw.new)
        wrong = [np.mean(taken[draw.truth == k] == 1 - k) for k in (0, 1)]
        broken.append(wrong[0] > 0.1 or wrong[1] > 0.02)
    figure = f"{np.mean(broken):.1%} of {len(broken)}"
    row(
        "t(4), 1,200 × 5; linear",
        "both classes",
        figure,
        "",
        "",
        "",
        verdict(np.mean(broken) < 0.07),
    )


def streams_of(draw, k, rng):
    """Streams × steps × features of new cases of one class."""
    own = draw.new[draw.truth == k]
    if "groups" in draw.beside:
        return own.reshape(-1, np.sum(draw.beside["groups"] == 0), own.shape[1])
    if "times" in draw.beside:
        return own[rng.integers(len(own) - 400, size=(500, 1)) + np.arange(400)]
    return own[rng.integers(len(own), size=(4000, 100))]


def sequential():
    header("Rows; model", "Refused", "Stated rates", "True", "Over 0.1", "Covered", "Steps", "")
    settings = [
        ("normal, 100 × 5; quadratic", worlds.normal(5, 2, 100), QUADRATIC, 100),
        ("normal, 400 × 5, 1 apart; quadratic", worlds.normal(5, 1, 400), QUADRATIC, 100),
        ("lognormal, 400 × 5; quadratic", worlds.lognormal(5, 1.5, 400), QUADRATIC, 100),
        ("t(4), 600 × 5; neighbours", worlds.student(5, 2, 600), NEIGHBORS, 40),
        ("magic, 5,000; quadratic", worlds.public("magic", "class", 5000), QUADRATIC, 40),
        ("spambase, 2,000; quadratic", worlds.public("spambase", "class", 2000), QUADRATIC, 40),
        ("magic, 3,000; mixture", worlds.public("magic", "class", 3000), MIXTURE, 80),
        ("200 subjects × 20; linear", worlds.subjects(200, 20, 2, own=0.4), LINEAR, 60),
        ("series, 20,000 × 4; linear", worlds.series(20_000, 1.5, stretch=1000), LINEAR, 40),
    ]
    for name, world, classifier, count in settings:
        found, refused, rng = [], 0, np.random.default_rng(0)
        for draw in draws(world, count):
            try:
                test = br.SPRT(classifier).fit(draw.X, draw.y, **draw.beside)
            except br.InputError:
                refused += 1
                continue
            stated = test.operating_characteristic()
            for k, rate in enumerate((stated.alpha, stated.beta)):
                runs = test.run_many(streams_of(draw, k, rng))
                truth, count = np.mean(runs.decisions == 1 - k), len(runs.steps)
                # So few runs, of so few rows, show the truth only to within this.
                blur = 1.96 * np.sqrt(rate * (1 / count + 1 / np.sum(draw.truth == k)))
                below, above = np.hypot([rate - rate.low, rate.high - rate], blur)
                found.append((rate, rate - below, rate + above, truth, runs.steps.mean()))
        if found:
            rate, low, high, truth, steps = np.reshape(np.transpose(found), (5, -1, 2))
            pairs = (", ".join(f"{x:.3f}" for x in column.mean(axis=0)) for column in (rate, truth))
            covered = np.mean((low <= truth) & (truth <= high))
            is_met = truth.mean(axis=0).max() <= 0.06 and covered >= COVERAGE - 0.02
            shares = f"{np.mean(truth.max(axis=1) > 0.1):.0%}", f"{covered:.1%}"
            row(name, refused, *pairs, *shares, f"{steps.mean():.1f}", verdict(is_met))
    print()
    header(
        "Rows; SequentialClassifier",
        "Early errors",
        "Features",
        "Stated risk",
        "True",
        "Covered",
        "",
    )
    for name, world, classifier, count in PAIRS[0], PAIRS[5], PAIRS[11]:
        found = []
        for draw in draws(world, count / 10):
            rule = br.SequentialClassifier(classifier).fit(draw.X, draw.y)
            cases, truth = rule.measure(draw.new[:8000]), draw.truth[:8000]
            wrong = cases.decisions != truth
            early = np.bincount(truth, wrong & (cases.steps < draw.X.shape[1])) / np.bincount(truth)
            found.append((*early, cases.steps.mean(), *beside(rule.risk_, wrong.mean())))
        if found:
            first, second, steps, risk, _, _, truth = np.mean(found, axis=0)
            covered = np.mean([low <= real <= high for *_, low, high, real in found])
            figures = f"{steps:.1f}", f"{risk:.3f}", f"{truth:.3f}", f"{covered:.0%}"
            row(name, f"{first:.3f}, {second:.3f}", *figures, verdict(max(first, second) <= 0.06))


PARTS = {part.__name__: part for part in (intervals, chosen_rules, limits, sequential)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[2:] or PARTS:
        PARTS[part]()
        print()
