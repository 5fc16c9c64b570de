"""Runs a kernel as plain Python. For a small run that is sooner than compiling it, or even than loading its code.

The result is the same to the last bit, since it is the same function on the same 64-bit numbers.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

Function = Callable[..., Any]
_steps_left = 0


def allow(steps: int = 400_000) -> None:
    """Let this process take so many steps as plain Python, in all. The default is about a second's worth.

    A step is one bar of one indicator, comparison or variant. A program that starts for one command or one client
    gains by this. A long Python session would not, so it has none.
    """
    global _steps_left
    _steps_left = steps


def takes(steps: float) -> bool:
    """Whether so many steps are still allowed. If they are, they count as taken."""
    global _steps_left
    if allowed := steps <= _steps_left:
        _steps_left -= int(steps)
    return allowed


def rebuilt(names: dict[str, Any], wrap: Callable[[Function], Any], **bindings: Function) -> dict[str, Any]:
    """A module's names, with each compiled part rebuilt by `wrap` from its Python source.

    The parts call one another, and `bindings` replace some by name.
    """
    own = dict(names)
    for name, part in names.items():
        if hasattr(part, "py_func"):
            own[name] = wrap(FunctionType(part.py_func.__code__, own, name))
    own.update(bindings)
    return own


def trailing_zeros(word: Any) -> int:
    """The place of a 64-bit word's lowest set bit, or 64 if it has none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64
