"""How functions are compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from rehear.sources import PACKAGE, code_digest


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile with numba, to run without the GIL, and keep the machine code on disk.

    numba notices only edits to the function's own file, and would go on using old copies of the kernels that
    it calls. So each state of the code gets a cache folder of its own.
    """
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(Path(usual or PACKAGE / "__pycache__", code_digest(function.__module__)))
    try:
        return numba.njit(cache=True, nogil=True, **options)(function)
    finally:
        config.CACHE_DIR = usual


def inlined_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    return kernel(function, inline="always")


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """For one that allocates nothing. Counting references to its arrays could take most of its time."""
    return kernel(function, _nrt=False)


def fast_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """For arithmetic on finite floats that should be vectorised."""
    return kernel(function, error_model="numpy", fastmath={"contract", "nnan", "ninf", "nsz"})


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """For sums that should be vectorised, which changes the order of their terms."""
    return kernel(function, error_model="numpy", fastmath={"contract", "reassoc"})
