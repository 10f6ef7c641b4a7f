"""Compiles each kernel on first use, for the one signature that its annotations give."""

import functools
import os
from collections.abc import Callable
from typing import Annotated, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from bayesrule.kernels.cache import KernelFile, source_digest

Function = TypeVar("Function", bound=Callable[..., object])

# Inputs are declared read-only, which writable arrays also satisfy. `Rows` has any strides.
Rows = Annotated[NDArray[np.float64], types.Array(types.float64, 2, "A", readonly=True)]
Vector = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C", readonly=True)]
Matrix = Annotated[NDArray[np.float64], types.Array(types.float64, 2, "C", readonly=True)]
Stack = Annotated[NDArray[np.float64], types.Array(types.float64, 3, "C", readonly=True)]
Indices = Annotated[NDArray[np.intp], types.Array(types.intp, 1, "C", readonly=True)]
OutVector = Annotated[NDArray[np.float64], types.float64[::1]]
OutMatrix = Annotated[NDArray[np.float64], types.float64[:, ::1]]
OutStack = Annotated[NDArray[np.float64], types.float64[:, :, ::1]]
OutIndices = Annotated[NDArray[np.intp], types.intp[::1]]

_SCALARS = {int: types.intp, float: types.float64, bool: types.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def inline(function: Function) -> Function:
    """A helper that only kernels call. It may take and return `Lanes`."""
    jit = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, jit(function))


def kernel(function: Function) -> Function:
    """An entry point that Python calls. It releases the GIL and checks no bounds."""
    return cast(Function, functools.wraps(function)(Kernel(function)))


class Kernel:
    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._compiled: Dispatcher | None = None
        # Read now, since an upgrade may change the files before the first call.
        self._sources = source_digest(function.__module__.rpartition(".")[2])

    def __call__(self, *arguments: object) -> object:
        return (self._compiled or self.compile())(*arguments)

    def __reduce__(self) -> str:
        return self._function.__name__

    def is_cached(self) -> bool:
        return os.path.exists(self._file().path)

    @global_compiler_lock
    def compile(self) -> Dispatcher:
        if self._compiled is None:
            hints = get_type_hints(self._function, include_extras=True)
            del hints["return"]
            signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
            dispatcher = numba.njit(**_OPTIONS)(self._function)
            dispatcher._cache = self._file()  # as `enable_caching` does with Numba's own
            dispatcher.compile(signature)
            dispatcher.disable_compile()
            self._compiled = dispatcher
        return self._compiled

    def _file(self) -> KernelFile:
        return KernelFile(self._function.__name__, self._sources, cpu_target.target_context)
