"""Compiling inner loops with numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """A decorator like `numba.njit(**options)`, whose function releases the GIL.

    The machine code is cached on disk. Where no folder can be written, each process compiles it again.
    """

    def decorate(function: F) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # numba looks for a writable cache folder now, and raises if it finds none.
            return njit(nogil=True, **options)(function)

    return decorate
