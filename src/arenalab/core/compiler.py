"""Compiles functions to machine code with numba, which is loaded on first use."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_LONGEST_WAIT = 300  # seconds, for another process that is compiling the same function


def cache_folder() -> Path:
    """Where machine code is kept, for all of this user's homes: `NUMBA_CACHE_DIR`, or else the user's cache folder."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("arenalab", appauthor=False))


def compiled(function: Function, signature: object) -> Function:
    """Machine code for one fixed signature that releases the GIL, from the cache if it is there.

    The cache notices edits to the function's own file only, so a kernel calls nothing outside its file, or else
    has a hash of those files in its closure.
    A cache that cannot be read or written costs time and nothing else.
    """
    import numba
    from filelock import FileLock

    folder = cache_folder()
    numba.config.CACHE_DIR = str(folder)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        # numba numbers a function's files as it saves them, so two processes at once could mix up two signatures.
        with FileLock(folder / f"{function.__name__}.lock", timeout=_LONGEST_WAIT):
            return cast(Function, numba.njit(signature, cache=True, **options)(function))
    except Exception:  # a full disk or a cut cache file; a fault in the kernel itself is raised again below
        return cast(Function, numba.njit(signature, **options)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it. It may allocate nothing: it has no reference counts."""
    return _part(function, forceinline=True)


def outlined(function: Function) -> Function:
    """Compile a helper that a loop seldom calls. If it were inlined, every pass would pay for its set-up."""
    return _part(function, forceinline=False)


def _part(function: Function, forceinline: bool) -> Function:
    from arenalab.core.linked_parts import Part

    return cast(Function, Part(function, forceinline))
