"""The pairs of a population and a model, and how their draws are judged."""

import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import bayesrule as br
from benchmarks.harness import row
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
