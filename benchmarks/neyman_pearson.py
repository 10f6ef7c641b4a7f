"""How often a limit on false alarms is broken, and at what power; and the time of a minimax rule.

The classes are unit normals in five dimensions, 2 apart, so the best power at 0.05 is 0.639.
"""

import warnings

import numpy as np
from mapie.risk_control import BinaryClassificationController
from scipy.special import logit, ndtr, stdtr, stdtrit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split

import bayesrule as br
from benchmarks.harness import best_time, header, normal_classes, row, shown

ALPHA, ROWS, DRAWS, TARGET_POWER = 0.05, 400, 1000, 0.52
MEANS = np.outer([0, 2], np.full(5, 5**-0.5))


def ours(X, y):
    """Each method gives the slope and offset of a plane, and flags the positive side."""
    rule = br.NeymanPearson(br.BayesClassifier(br.Gaussian(shared=True)), ALPHA).fit(X, y)
    plane = br.boundary(rule, 1, 0)
    return plane.linear, plane.constant


def plain_quantile(X, y):
    slope = LinearDiscriminantAnalysis().fit(X, y).coef_[0]
    return slope, -np.quantile(X[y == 0] @ slope, 1 - ALPHA)


def mapie(X, y):
    X_train, X_held, y_train, y_held = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=0
    )
    model = LinearDiscriminantAnalysis().fit(X_train, y_train)
    controller = BinaryClassificationController(
        model.predict_proba, "fpr", ALPHA, 0.95, fwer_method="fixed_sequence"
    )
    cut = controller.calibrate(X_held, y_held).best_predict_param
    return model.coef_[0], model.intercept_[0] - logit(1.0 if cut is None else cut)


def simulate(name, method, target=None):
    y, rates = np.repeat([0, 1], ROWS), []
    for seed in range(DRAWS):
        slope, offset = method(MEANS[y] + np.random.default_rng(seed).normal(size=(len(y), 5)), y)
        rates.append(ndtr((MEANS @ slope + offset) / np.linalg.norm(slope)))
    alarms, power = np.transpose(rates)
    verdict = "" if target is None else f"{target}" + ("" if power.mean() >= target else " MISSED")
    row(name, f"{np.mean(alarms > ALPHA):.1%}", f"{power.mean():.3f}", verdict)


def heavy_tails(gap=3.1):
    """A multivariate t(4), beside the best that any plane can do."""
    y, means, rates = np.repeat([0, 1], 350), MEANS * gap / 2, []
    for rng in map(np.random.default_rng, range(DRAWS)):
        noise = rng.normal(size=(len(y), 5)) / np.sqrt(rng.chisquare(4, (len(y), 1)) / 4)
        slope, offset = ours(means[y] + noise, y)
        rates.append(stdtr(4, (means @ slope + offset) / np.linalg.norm(slope)))
    alarms, power = np.transpose(rates)
    share = power.mean() / stdtr(4, gap + stdtrit(4, ALPHA))
    cells = f"{np.mean(alarms > ALPHA):.1%}", f"{share:.3f} of the best"
    row("bayesrule, t(4)", *cells, "0.79" + " MISSED" * bool(share < 0.79))


def time_minimax(features):
    model = br.BayesClassifier().fit(*normal_classes(3000, features, 3))
    rule = br.Minimax(model, [[0, 1, 2], [1, 0, 1], [5, 2, 0]])
    _, seconds = best_time(lambda: rule.solve(assume_densities=True))
    row(f"3 classes, {features} features", shown(seconds), "1 s" + " MISSED" * (seconds >= 1))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Threshold", f"Limit broken, of {DRAWS} draws", "Mean power", "Target")
    simulate("bayesrule", ours, TARGET_POWER)
    simulate("Plain quantile", plain_quantile)
    simulate("MAPIE", mapie)
    heavy_tails()
    print()
    header("Minimax", "bayesrule", "Target")
    for features in (2, 10, 50):
        time_minimax(features)
