"""Whatever happens to the kernel cache, the next run compiles again and is right."""

import os
import shutil
from importlib import import_module

import pytest

from bayesrule.cli import startup
from bayesrule.kernels.compiler import Kernel
from bayesrule.kernels.threads import thread_count
from tests.support import ROOT, run_python

HELPER = """
from bayesrule.kernels.compiler import inline

@inline
def amount() -> int:
    return 1
"""
KERNEL = """
from bayesrule.kernels.compiler import kernel
from bayesrule.kernels.helper import amount

@kernel
def more(number: int) -> int:
    return number + amount()
"""
DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeros": lambda content: content[:500] + bytes(1024) + content[1524:],
}


@pytest.fixture
def run(tmp_path):
    """Runs a small kernel in a copy of the package; gives its answer and what was said."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "src/bayesrule", tmp_path / "bayesrule", ignore=ignored)
    (tmp_path / "bayesrule/kernels/helper.py").write_text(HELPER)
    (tmp_path / "bayesrule/kernels/sample.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(before_the_call="pass"):
        script = f"from bayesrule.kernels.sample import more; {before_the_call}; print(more(1))"
        result = run_python("-B", "-c", script, env=environment, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return int(result.stdout), result.stderr

    return run


def test_a_damaged_file_is_compiled_again_and_mended(run, tmp_path):
    assert "compiling" in run()[1]
    (file,) = (tmp_path / "cache/bayesrule").iterdir()
    for damage in DAMAGE.values():
        file.write_bytes(damage(file.read_bytes()))
        answer, said = run()
        assert (answer, "compiling" in said) == (2, True)
    assert run() == (2, "")


def test_a_full_disk_leaves_nothing(run, tmp_path):
    pytest.importorskip("resource")
    answer, said = run("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))")
    assert (answer, "cannot be kept" in said) == (2, True)
    assert not any((tmp_path / "cache/bayesrule").iterdir())


@pytest.mark.parametrize("is_usable", [True, False])
def test_stale_code_never_runs(run, tmp_path, is_usable):
    if not is_usable:
        (tmp_path / "cache").touch()
    upgrade = f"open('bayesrule/kernels/helper.py', 'w').write({HELPER.replace('1', '5')!r})"
    assert run(upgrade)[0] == 2  # this process had imported the old code
    assert run()[0] == 6


@pytest.mark.skipif(thread_count() < 2, reason="no other core")
def test_another_process_compiles_ahead_once(run, tmp_path):
    ahead = "from bayesrule.kernels.ahead import compile_ahead as c; found = c(['sample.more'])"
    where = f"import os; os.environ['PYTHONPATH'] = {str(tmp_path)!r}"
    assert run(f"{where}; {ahead}; assert [p.wait() for p in found] == [0]") == (2, "")
    assert run(f"{ahead}; assert not found") == (2, "")


def test_the_kernels_to_compile_ahead_exist():
    for name in startup.LAST_KERNELS + startup.AUTOMATIC_KERNELS:
        module, function = name.split(".")
        assert isinstance(vars(import_module(f"bayesrule.kernels.{module}"))[function], Kernel)
