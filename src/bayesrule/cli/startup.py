"""Settings that suit a process which runs one command, and would be rude in a library."""

import gc
import importlib
import sys
import types

LAST_KERNELS = ["posterior.log_softmax", "posterior.softmax", "fences.rows_outside"]
# The trees come first in a fit, and are left to the command itself. The last two are a report's.
AUTOMATIC_KERNELS = [
    *("moments.add_deviations", "moments.add_scatter", "gaussian.score_full"),
    *("parzen.sum_gaussians", "radial.add_bumps", "gaussian.score_linear"),
    *("gaussian.score_diagonal", "posterior.log_softmax", "posterior.most_probable"),
    *("fences.rows_outside", "tree_shapley.add_contributions", "gaussian.score_full_by_row"),
]


def prepare_memory() -> None:
    # The libraries' objects never die, and searching them for cycles is a fifth of a short run.
    gc.set_threshold(2_000_000)
    # Having freed so large a block, glibc reuses a batch's memory and stops asking for new pages.
    bytes(31 << 20)


def import_scikit_learn() -> None:
    """Without pandas and SciPy's statistics, which take two thirds of its time and go unused.

    Both import as usual afterwards.
    """
    if {"sklearn", "pandas", "scipy.stats"} & sys.modules.keys():
        return
    sys.modules.update({"pandas": None, "scipy.stats": _Deferred("scipy.stats")})  # type: ignore[dict-item]
    try:
        importlib.import_module("sklearn")
    finally:
        del sys.modules["pandas"]
        if isinstance(sys.modules["scipy.stats"], _Deferred):
            del sys.modules["scipy.stats"]


class _Deferred(types.ModuleType):
    """Makes way for the real module if anything is asked of it."""

    def __getattr__(self, name: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


def compile_for(model: str | None) -> None:
    """On a first run, other cores compile what this model will need late in its fit."""
    from bayesrule.kernels.ahead import compile_ahead

    compile_ahead(AUTOMATIC_KERNELS if model in (None, "auto") else LAST_KERNELS)
