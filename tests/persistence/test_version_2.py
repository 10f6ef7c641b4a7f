"""Model files of format version 2, with the answers that they gave when saved.

They stand for users' files: never write them again. To add one, name it in `makers` and run
python -m tests.persistence.test_version_2
"""

import json
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import bayesrule as br
from bayesrule.classifiers.auto.kernel_discriminant import KernelDiscriminant
from bayesrule.classifiers.boosting.classifier import SymmetricTrees
from bayesrule.classifiers.tree.ensembles import BoostedTrees, Forest
from bayesrule.persistence.records import RECORDS
from tests.pairings import CLASSIFIERS, LOSS, RULES, answers, mixed_table
from tests.persistence.editing import records_in
from tests.support import assert_close

FOLDER = Path(__file__).with_name("version_2")
NAMES = sorted(path.stem for path in FOLDER.glob("*.model"))


def widened(table):
    """With more columns than a model of it has rows."""
    return table.with_columns(**{f"x{j}": (pl.col("width") * j).sin() for j in range(1, 30)})


def makers():
    table = mixed_table(160)
    X, y = table.drop("class"), table["class"]
    numbers, bayes = X.select("width", "depth"), br.BayesClassifier()
    network = br.BayesianNetwork.learn(table.select("class", "line"), "search")
    models = {name: (own, X) for name, own in CLASSIFIERS.items()} | {
        name: (rule(bayes), X) for name, rule in RULES.items() if name != "alone"
    }
    models |= {
        "auto": (br.AutoClassifier(LOSS), X.select("line")),
        "symmetric trees": (SymmetricTrees(5), X),
        "boosted trees": (BoostedTrees(5), X),
        "forest": (Forest(2), X),
        "kernel discriminant": (KernelDiscriminant(), numbers),
        "score": (br.MinimumRisk(br.ScoreClassifier({"bad": "width"}), LOSS), X),
        "frozen": (br.Minimax(FrozenEstimator(clone(bayes).fit(X.reverse(), y))), X),
        "detector": (br.NoveltyDetector(br.Gaussian(), 0.2), numbers),
    }
    return {
        name: lambda own=own, rows=rows: clone(own).fit(rows, y)
        for name, (own, rows) in models.items()
    } | {
        "wide": mock.patch("bayesrule.densities.normal.wide._SMALL", 0)(
            lambda: br.BayesClassifier().fit(widened(X.select("width"))[:12], y[:12])
        ),
        "bayesian network": lambda: network,
        "network classifier": lambda: br.NetworkClassifier(network, "class", ["line"]),
    }


def stated(model):
    found = answers(model, widened(pl.read_csv(FOLDER / "cases.csv")))
    if hasattr(model, "risk_"):
        found["risk"] = [model.risk_.value, model.risk_.low, model.risk_.high]
    return found


@pytest.mark.parametrize("name", NAMES)
def test_it_opens_and_answers_as_it_did(name):
    found = stated(br.load(FOLDER / f"{name}.model"))
    expected = json.loads((FOLDER / "answers.json").read_text())[name]
    assert found.keys() == expected.keys()
    assert found.pop("decide", None) == expected.pop("decide", None)
    for verb in expected:
        assert_close(found[verb], expected[verb])


def test_every_type_is_in_some_file():
    found = set()
    for name in NAMES:
        with zipfile.ZipFile(FOLDER / f"{name}.model") as archive:
            document = json.loads(archive.read("model.json"))
        assert document["version"] == 2
        found |= {record["type"] for record in records_in(document)}
    assert found == set(RECORDS)


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.Notice)
    known = json.loads((FOLDER / "answers.json").read_text())
    for title, make in makers().items():
        if (name := title.replace(" ", "-")) not in known:
            br.save(model := make(), FOLDER / f"{name}.model")
            known[name] = stated(model)
    lines = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in known.items())
    (FOLDER / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
