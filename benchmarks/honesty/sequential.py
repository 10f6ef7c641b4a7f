"""The rates and run lengths that the sequential rules state, beside those of new cases."""

import numpy as np

import bayesrule as br
from benchmarks.harness import header, row
from benchmarks.honesty import worlds
from benchmarks.honesty.settings import (
    COVERAGE,
    LINEAR,
    MANY,
    MIXTURE,
    NEIGHBORS,
    PAIRS,
    QUADRATIC,
    TREE,
    beside,
    draws,
    verdict,
)

RUN = 200
STREAMS = [
    ("normal, 100 × 5; quadratic", worlds.normal(5, 2, 100), QUADRATIC, 100),
    ("normal, 400 × 5, 1 apart; quadratic", worlds.normal(5, 1, 400), QUADRATIC, 100),
    ("lognormal, 400 × 5; quadratic", worlds.lognormal(5, 1.5, 400), QUADRATIC, 100),
    ("t(4), 600 × 5; neighbours", worlds.student(5, 2, 600), NEIGHBORS, 40),
    ("magic, 5,000; quadratic", worlds.public("magic", "class", 5000), QUADRATIC, 40),
    ("spambase, 2,000; quadratic", worlds.public("spambase", "class", 2000), QUADRATIC, 40),
    ("magic, 3,000; mixture", worlds.public("magic", "class", 3000), MIXTURE, 80),
    ("lognormal, 3,000 × 5; mixture", worlds.lognormal(5, 1.5, 3000), MIXTURE, 80),
    ("magic, 3,000; tree", worlds.public("magic", "class", 3000), TREE, 80),
    ("200 subjects × 20; linear", worlds.subjects(200, 20, 2, own=0.4), LINEAR, 60),
    ("series, 20,000 × 4; linear", worlds.series(20_000, 1.5, stretch=1000), LINEAR, 40),
]


def streams_of(draw, k, rng):
    """Streams × steps × features of new cases of one class."""
    own = draw.new[draw.truth == k]
    if "groups" in draw.beside:
        return own.reshape(-1, np.sum(draw.beside["groups"] == 0), own.shape[1])
    if "times" in draw.beside:
        return own[rng.integers(len(own) - 400, size=(500, 1)) + np.arange(400)]
    return own[rng.integers(len(own), size=(4000, 100))]


def sprt():
    header("Rows; model", "Refused", "Stated rates", "True", "Over 0.1", "Covered", "Steps", "")
    for name, world, classifier, count in STREAMS:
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


def cusum():
    header(
        "Rows; model",
        "Refused",
        "Stated run",
        "True",
        "Shorter than stated; longer",
        "Delay covered",
        "",
    )
    for name, world, classifier, count in STREAMS:
        found, refused, rng = [], 0, np.random.default_rng(0)
        for draw in draws(world, count):
            try:
                watch = br.CUSUM(classifier, RUN).fit(draw.X, draw.y, **draw.beside)
            except br.InputError:
                refused += 1
                continue
            stated = watch.operating_characteristic()
            for k, length in enumerate((stated.mean_run_length, stated.mean_delay)):
                stream = draw.new[draw.truth == k]
                if not draw.beside:
                    stream = stream[rng.integers(len(stream), size=1000 * RUN)]
                truth = len(stream) / max(len(watch.run(stream).alarms), 1)
                # The new rows are a sample too, and on a public table hardly a larger one.
                blur = (1 + len(draw.y) / len(draw.truth)) ** 0.5
                low, high = length * (np.array([length.low, length.high]) / length) ** blur
                found.append((length, low, high, truth))
        if found:
            length, low, high, truth = np.reshape(np.transpose(found), (4, -1, 2))
            short, long = np.mean(truth < low, axis=0), np.mean(truth > high, axis=0)
            runs = (f"{1 / np.mean(1 / column[:, 0]):.0f}" for column in (length, truth))
            shares = (
                f"{short[0]:.0%}; {long[0]:.0%} of {len(truth)}",
                f"{1 - short[1] - long[1]:.0%}",
            )
            row(name, refused, *runs, *shares, verdict((short + long).max() <= 1.02 - COVERAGE))


def sequential_classifier():
    header(
        "Rows; SequentialClassifier",
        "Early errors",
        "Features",
        "Stated risk",
        "True",
        "Covered",
        "",
    )
    for name, world, classifier, count in PAIRS[0], PAIRS[5], PAIRS[11], MANY[4]:
        found = []
        for draw in draws(world, count / 4):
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
