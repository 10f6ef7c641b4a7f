"""Runs the manual. `pycon` blocks are doctests; `console` blocks are commands and their output.

A page's examples share their variables and a fresh folder that holds a copy of `examples/`.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bayesrule
from tests.support import ROOT, run_python

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def check_commands(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, expected = step.replace("\\\n", " ").partition("\n")
        result = subprocess.run(
            command,
            shell=True,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        shown = re.sub(r"bayesrule is compiling.*\n", "", result.stdout)
        assert result.returncode == (2 if "Error:" in expected else 0), shown
        assert doctest.OutputChecker().check_output(expected or "...", shown, FLAGS), shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_in(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, variables = page.read_text(encoding="utf-8"), {}
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        assert kind != "python", "write Python examples as pycon, so that they are run"
        if kind == "console":
            check_commands(block)
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(block, variables, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            variables = test.globs
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_demo_saves_by_heeding_the_loss(tmp_path):
    result = run_python(ROOT / "examples" / "cell_screening.py", cwd=tmp_path)
    heeding, ignoring = map(float, re.findall(r"cost ([\d.]+) in all", result.stdout))
    assert heeding < ignoring / 2


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in bayesrule.__all__ if f"`{name}`" not in page] == []
