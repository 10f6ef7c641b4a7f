from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bayesrule.io.formats import delimited

TRAIN = ("train.csv", "--label", "y", "--model", "linear")


def applicants(rows, seed):
    rng = np.random.default_rng(seed)
    bad = rng.random(rows) < 0.4
    columns = {"income": rng.lognormal(4 - bad / 2, 0.4), "age": rng.normal(45 - 5 * bad, 8)}
    columns["share"] = [f"{share:.0f}%" for share in rng.uniform(10 + 20 * bad, 60)]
    return pl.DataFrame(columns | {"y": np.where(bad, "bad", "good")})


NEW = applicants(400, 1)


@pytest.fixture
def saved(cli):
    applicants(800, 0).write_csv("train.csv")
    assert cli("fit", *TRAIN, "--reject", 0.3, "-o", "model").status == 0
    return cli


def test_a_clean_file_gets_an_empty_last_column_and_no_notice(saved):
    outcome = saved("decide", "model", "-", stdin=NEW.write_csv())
    assert outcome.table.columns[-1] == "unusual"
    assert outcome.table["unusual"].null_count() == len(NEW)
    assert "Notice" not in outcome.err


def test_unusual_rows_are_named_counted_and_set_aside(saved):
    new = "income,age,share\n90,60,12%\n-999,40,20%\n50,40,45\n"
    outcome = saved("decide", "model", "-", stdin=new)
    assert outcome.table["decision"].to_list() == ["good", "reject", "reject"]
    assert outcome.table["unusual"][1].startswith("income is -999 (training had ")
    assert outcome.table["unusual"][2].startswith("share is 45 (training had 0.1 to 0.6)")
    assert outcome.err.count("2 of 3 rows are unusual") == 1


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"income": pl.col("income") * 1000}, "'income'"),
        ({"age": None, "share": None}, "'age', 'share'"),
    ],
)
def test_a_changed_file_gets_one_notice_however_it_is_cut(saved, monkeypatch, change, names):
    NEW.with_columns(**change).write_csv("new.csv")
    whole = saved("decide", "model", "new.csv")
    assert whole.err.count(f"differ from the training cases in column {names}.") == 1
    monkeypatch.setattr(delimited, "BATCH_BYTES", 2000)
    assert saved("decide", "model", "new.csv") == whole
    outcome = saved("drift", "model", "new.csv")
    assert f"400 cases: {len(change)} of 3 columns changed" in outcome.out


def test_drift_of_an_unchanged_file_and_of_none(saved):
    NEW.write_csv("new.csv")
    assert "0 of 3 columns changed" in saved("drift", *TRAIN, "new.csv").out
    assert "Resetting the priors" not in saved("drift", "model", "new.csv").out
    outcome = saved("drift", "model", "-", stdin="income,age,share\n")
    assert (outcome.status, outcome.out) == (2, "")


def test_novelty_and_a_class_that_training_lacked(saved):
    strangers = NEW[:20].with_columns(income=300.0, age=85.0, y=pl.lit("trust"))
    pl.concat([strangers, NEW[20:]]).write_csv("new.csv")
    assert saved("fit", *TRAIN, "--novelty", 0.02, "-o", "model").status == 0
    for options in ((), ("--reject", 0.3), ("--novelty", 0.05)):
        decisions = saved("decide", "model", "new.csv", *options).table["decision"] == "unknown"
        assert decisions[:20].all()
        assert decisions[20:].mean() < 0.05
    outcome = saved("evaluate", "model", "new.csv", "--report", "page.html")
    assert "'trust' was not in training" in outcome.out
    assert "20 decided unknown" in outcome.out
    assert "20 decided unknown" in Path("page.html").read_text("utf-8")


def test_a_sentinel_in_the_training_file_is_pointed_out(cli):
    age = pl.when(pl.col("income") > 90).then(-999).otherwise("age")
    applicants(300, 0).with_columns(age=age).write_csv("train.csv")
    assert "Column 'age' holds -999" in cli("fit", *TRAIN, "-o", "model").err
