"""Run as `python -m benchmarks.honesty [SHARE [PART ...]]`, where SHARE scales the draws."""

import sys
import warnings

import numpy as np
from sklearn.metrics import roc_auc_score

import bayesrule as br
from benchmarks.harness import header, row
from benchmarks.honesty import worlds
from benchmarks.honesty.sequential import cusum, sequential_classifier, sprt
from benchmarks.honesty.settings import (
    COVERAGE,
    LINEAR,
    MANY,
    MISS,
    NEIGHBORS,
    PAIRS,
    beside,
    coverage,
    draws,
    verdict,
)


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


PARTS = {
    part.__name__: part
    for part in (intervals, chosen_rules, limits, sprt, cusum, sequential_classifier)
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[2:] or PARTS:
        PARTS[part]()
        print()
