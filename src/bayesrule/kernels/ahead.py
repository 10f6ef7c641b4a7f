"""Compiling on the other cores. Numba compiles one kernel at a time in a process, so other
processes put into the cache what this one will soon want. If they fail, it compiles those itself.
"""

import atexit
import contextlib
import importlib
import os
import subprocess
import sys
from collections.abc import Sequence

from bayesrule.kernels.compiler import Kernel
from bayesrule.kernels.threads import thread_count

_MOST_PROCESSES = 3  # each has to start Numba, and to compile the kernels' helpers again


def compile_ahead(names: Sequence[str]) -> list["subprocess.Popen[bytes]"]:
    """Starts on the kernels in order, if most are not cached. A name is 'module.kernel'."""
    missing = [name for name in names if not _kernel(name).is_cached()]
    if 2 * len(missing) <= len(names):
        return []
    count, processes = min(thread_count() - 1, _MOST_PROCESSES, len(missing)), []
    for first in range(count):
        with contextlib.suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *missing[first::count]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
            atexit.register(process.wait)
            atexit.register(process.kill)
            processes.append(process)
    return processes


def _kernel(name: str) -> Kernel:
    module, function = name.split(".")
    return vars(importlib.import_module(f"bayesrule.kernels.{module}"))[function]


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        _kernel(wanted).compile()
