"""Loops that NumPy cannot express without many passes, compiled by Numba once a machine."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

inlined: Any = njit(inline="always")


def compiled(function: Callable[..., Any]) -> Any:
    kernel: Any = njit(nogil=True, fastmath=True, error_model="numpy")(function)
    # An executor with no folder to write to compiles at each start.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel
