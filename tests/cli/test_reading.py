"""How the commands read their files, and what `inspect` says of them."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bayesrule as br
from bayesrule.io.formats import batches
from tests.support import ROOT, assert_close, blobs

LINEAR = ("--label", "c", "--model", "linear")
GERMAN = "x;z;c\n4.950;1,5;a\n5.100;2,5;a\n5.020;1,0;a\n7.900;1,5;b\n8.100;2,5;b\n8.050;1,0;b\n"


def cells(outcome):
    """Each line of a description, by its first cell."""
    assert outcome.status == 0, outcome.err
    return {row[0]: row[1:] for row in map(re.compile("  +").split, outcome.out.splitlines())}


@pytest.mark.parametrize("mark", [";", "\t"])
@pytest.mark.parametrize("before", [0, 60])
@pytest.mark.parametrize("trained", [("m",), ("t.csv", *LINEAR)])
def test_a_doubtful_number_is_read_as_in_training(cli, monkeypatch, mark, before, trained):
    Path("t.csv").write_text(GERMAN)
    cli("fit", "t.csv", "-o", "m", *LINEAR)
    Path("new.csv").write_text(("x;z\n" + "900;1\n" * before + "7.951;2\n").replace(";", mark))
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(batches, "BATCH_ROWS", 10)
    outcome = cli("decide", *trained, "new.csv")
    assert outcome.table["decision"][-1] == "b"
    assert "7.951 is read as 7951" in outcome.err


def test_a_new_file_shows_its_own_mark_or_is_refused(cli):
    Path("t.csv").write_text(GERMAN)
    cli("fit", "t.csv", "-o", "m", *LINEAR)
    assert cli("decide", "m", "-", stdin="x,z\n7.951,2.5\n").table["decision"][0] == "a"
    assert "with --decimal." in cli("decide", "m", "-", stdin="x,z\n7.951,2\n").err
    named = cli("decide", "m", "-", "--decimal", ",", stdin="x,z\n7.951,2\n")
    assert named.table["decision"][0] == "b"


def test_every_case_in_gives_one_row_out(cli):
    Path("t.csv").write_text(GERMAN)
    Path("new.csv").write_text("x,z\n5000,2\n,\n8000,2\n")
    assert_close(cli("decide", "t.csv", "new.csv", *LINEAR).table["p_a"], [1, 0.5, 0], abs=1e-9)
    assert len(cli("sequential", "t.csv", "new.csv", *LINEAR, "--next").table) == 3
    pump = ("query", ROOT / "examples" / "pump" / "pump.bif", "fault", "--cases", "-")
    assert len(cli(*pump, stdin="age,flow\n<5,low\n,\n<5,low\n").table) == 3


def test_tables_without_a_header(cli):
    Path("t.csv").write_text("a,1.1,7.5\na,1.9,7.1\na,1.2,7.0\nb,5.1,2.2\nb,5.5,2.9\nb,5.0,2.4\n")
    assert "use --header none" in cli("fit", "t.csv", "-o", "m", "--label", "a").err
    cli("fit", "t.csv", "-o", "m", "--label", "1", "--model", "linear", "--header", "none")
    for new in ("1.0,7.2\n5.2,2.5\n", "?,1.0,7.2\n?,5.2,2.5\n"):
        outcome = cli("decide", "m", "-", "--header", "none", stdin=new)
        assert outcome.table["decision"].to_list() == ["a", "b"]


def test_each_file_has_its_own_encoding(cli):
    Path("t.csv").write_text("x,c\n1,é\n2,é\n8,b\n9,b\n", encoding="cp1252")
    Path("new.csv").write_text("who,x\nZoë,1\n", encoding="utf-8")
    decide = ("decide", "t.csv", "new.csv", *LINEAR)
    assert "--encoding FILE=NAME" in cli(*decide).err
    assert cli(*decide, "--encoding", "t.csv=cp1252").table.row(0)[:3] == ("Zoë", 1, "é")
    assert "t.csv and new.csv are read as cp1252" in cli(*decide, "--encoding", "cp1252").err
    assert "none of this command's input" in cli(*decide, "--encoding", "u.csv=cp1252").err


def test_test_labels_may_have_a_full_stop_or_a_plus(cli):
    Path("t.csv").write_text("x,c\n1,1\n2,1\n8,bad\n9,bad\n")
    outcome = cli("evaluate", "t.csv", "-", *LINEAR, stdin="x,c\n1.5,+1\n8.5,bad.\n")
    assert cells(outcome)["Error"][0].startswith("0.00%")


def test_a_new_category_or_state_may_have_a_full_stop(cli):
    Path("t.csv").write_text("x,c\n" + "up,a\ndown,b\n" * 5)
    outcome = cli("decide", "t.csv", "-", *LINEAR, stdin="x\ndown.\nup.\n")
    assert outcome.table["decision"].to_list() == ["b", "a"]
    pump = ("query", ROOT / "examples" / "pump" / "pump.bif", "fault", "--cases", "-")
    assert cli(*pump, stdin="flow\nlow\nlow.\n").table["p_none"].n_unique() == 1


def test_inspect_describes_a_table_and_heeds_the_options(cli):
    rng = np.random.default_rng(0)
    columns = {
        "patient": np.arange(120) // 3,
        "seen": ["2024-01-31"] * 120,
        "x": rng.normal(size=120),
        "dose": ["about 4", *map(str, rng.integers(50, size=119))],
        "w": rng.integers(1, 4, 120),
        "c": rng.choice(["a", "b"], 120),
    }
    text = pl.DataFrame(columns).write_csv(separator=";", decimal_comma=True)
    Path("t.csv").write_text(f"Title\n{text}")
    found = cells(cli("inspect", "t.csv"))
    assert [found[fact] for fact in ("Separator", "Header", "Rows")] == [
        ["semicolon"],
        ["row 2"],
        ["120"],
    ]
    assert found["patient"][:2] == ["group", "an identifier"]
    assert found["seen"][:2] == ["left out", "dates or times"]
    assert found["x"] == ["feature", "numbers", "written with a decimal comma"]
    assert "'about 4' is no number" in found["dose"][2]
    options = "--label c --weight w --time seen --group none --categorical dose --ignore x"
    found = cells(cli("inspect", "t.csv", *options.split()))
    uses = ["left out", "time", "ignored", "feature", "weight", "label"]
    assert [found[name][0] for name in columns] == uses
    assert found["dose"][1:] == ["categories", "named in --categorical"]


def test_inspect_describes_a_model(cli):
    Path("t.csv").write_text(GERMAN)
    cli("fit", "t.csv", "-o", "m", *LINEAR, "--reject", ".2")
    found = cells(cli("inspect", "m"))
    assert (found["Label"], found["Classes"]) == (["c"], ["a 50.0%, b 50.0%"])
    assert found["Actions"] == ["a, b, reject"]
    assert found["x"] == ["numbers, written with a decimal comma"]


def test_inspect_gives_the_held_out_figures_of_a_model(cli):
    table = pl.read_csv(ROOT / "examples" / "screening" / "train.csv")
    rule = br.Minimax(br.BayesClassifier()).fit(table.drop("diagnosis"), table["diagnosis"])
    br.save(rule, "m", notes={"marks": "mine"})
    error = br.error_rates(rule).error
    assert cells(cli("inspect", "m"))["Error"][0].startswith(f"{error:.2%}")


@pytest.mark.parametrize(
    "make",
    [
        lambda: br.BayesClassifier.from_gaussians([0, 1], 1),
        lambda: br.CostTree().fit(*blobs()),
        lambda: br.Gaussian().fit(*blobs()),
        lambda: br.SPRT(br.BayesClassifier.from_gaussians([0, 1], 1)).solve(),
        lambda: br.SequentialClassifier(br.BayesClassifier()).fit(*blobs()),
        lambda: br.BayesianNetwork.read(ROOT / "examples" / "pump" / "pump.bif"),
    ],
)
def test_inspect_opens_other_kinds_of_model(cli, make):
    br.save(model := make(), "m")
    assert type(model).__name__ in cells(cli("inspect", "m"))["Holds"][0]
