"""The engine's machine code for the CPU. Each function is compiled, or loaded, when a rule first needs it."""

import math
from collections.abc import Callable
from functools import cache
from threading import Lock
from types import FunctionType
from typing import Any

import numpy as np

from arenalab.core import uncompiled
from arenalab.core.compiler import compiled
from arenalab.engine.fast import simulate
from arenalab.engine.fast.market_arrays import is_plain
from arenalab.engine.signals import bitwise
from arenalab.indicators import TABLE, Role

Kernel = Callable[..., None]
ROLE_TYPES = {Role.SERIES: "f8[::1]", Role.LENGTH: "i8", Role.NUMBER: "f8"}
_WINDOW_ON_EACH_BAR = ("MEDIAN", "PERCENTRANK", "CORREL", "mean_deviation", "pivot")
_SIMULATOR_STEPS = 4  # for each bar: a trade takes as long as 40 steps, and few rules trade on one bar in ten
_building = Lock()
_loaded: dict[tuple[Kernel, str], Kernel] = {}


def kernel(function: Kernel, signature: str, steps: float = math.inf) -> Kernel:
    """The function's machine code. The first call in a process may take seconds.

    Until then, a call of few `steps` gets the function as plain Python, if `uncompiled` allows that.
    """
    if (key := (function, signature)) not in _loaded:
        if uncompiled.takes(steps):
            return plain_python(function)
        with _building:
            _loaded[key] = _loaded.get(key) or compiled(function, signature)
    return _loaded[key]


def plain_python(function: Kernel) -> Kernel:
    """The function with all its parts uncompiled. Like machine code, it overflows and divides by 0 in silence."""
    names = uncompiled.rebuilt(function.__globals__, lambda part: part, trailing_zeros=uncompiled.trailing_zeros)
    names["orderings_at_once"] = names.get("orderings")
    return np.errstate(all="ignore")(FunctionType(function.__code__, names))


def simulate_tile(market_fields: tuple[Any, ...], variants: int, *arguments: object) -> None:
    """`simulate.simulate_tile`. A market with no contract and no income has faster machine code of its own."""
    market = simulate.MarketArrays(*market_fields)
    steps = _SIMULATOR_STEPS * variants * len(market.bar_data)
    if is_plain(market):
        plain_simulator(steps)(tuple(market._replace(contract=None, income=None)), *arguments)
    else:
        kernel(simulate.simulate_tile, simulate.SIGNATURE, steps)(market_fields, *arguments)


def plain_simulator(steps: float = math.inf) -> Kernel:
    """The simulator that most markets use."""
    return kernel(simulate.simulate_tile, simulate.PLAIN_SIGNATURE, steps)


def compare(steps: float = math.inf) -> Kernel:
    """`bitwise.compare`."""
    return kernel(bitwise.compare, bitwise.COMPARE_SIGNATURE, steps)


def combine(steps: float = math.inf) -> Kernel:
    """`bitwise.combine`."""
    return kernel(bitwise.combine, bitwise.COMBINE_SIGNATURE, steps)


def steps_on_each_bar(name: str, warmup: int) -> int:
    """The steps of a loop with this warm-up. Some loops read their whole window on each bar."""
    return warmup + 1 if name in _WINDOW_ON_EACH_BAR else 1


def indicator(name: str, steps: float = math.inf) -> Kernel:
    """The loop of the indicator with this name in the table. It writes its results into its first argument."""
    loop = TABLE[name].loop
    assert loop
    return kernel(loop, _signature(name), steps)


@cache
def _signature(name: str) -> str:
    return f"void(f8[::1], {', '.join(ROLE_TYPES[argument.role] for argument in TABLE[name].arguments)})"
