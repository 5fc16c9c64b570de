"""The engine's machine code for the CPU. Each function is compiled, or loaded, when a rule first needs it."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

from arenalab.core.compiler import compiled
from arenalab.engine.fast import simulate
from arenalab.engine.fast.market_arrays import is_plain
from arenalab.engine.signals import bitwise
from arenalab.indicators import TABLE, Indicator, Role

Kernel = Callable[..., None]
ROLE_TYPES = {Role.SERIES: "f8[::1]", Role.LENGTH: "i8", Role.NUMBER: "f8"}
_building, _compiled_once = Lock(), cache(compiled)


def kernel(function: Kernel, signature: str) -> Kernel:
    """The function's machine code. The first call in a process may take seconds."""
    with _building:
        made: Kernel = _compiled_once(function, signature)
    return made


def simulate_tile(market_fields: tuple[Any, ...], *arguments: object) -> None:
    """`simulate.simulate_tile`. A market with no contract and no income has faster machine code of its own."""
    market = simulate.MarketArrays(*market_fields)
    if is_plain(market):
        plain_simulator()(tuple(market._replace(contract=None, income=None)), *arguments)
    else:
        kernel(simulate.simulate_tile, simulate.SIGNATURE)(market_fields, *arguments)


def plain_simulator() -> Kernel:
    """The simulator that most markets use."""
    return kernel(simulate.simulate_tile, simulate.PLAIN_SIGNATURE)


def compare() -> Kernel:
    """`bitwise.compare`."""
    return kernel(bitwise.compare, bitwise.COMPARE_SIGNATURE)


def combine() -> Kernel:
    """`bitwise.combine`."""
    return kernel(bitwise.combine, bitwise.COMBINE_SIGNATURE)


@cache
def indicator(name: str) -> Kernel:
    """The loop of the indicator with this name in the table. It writes its results into its first argument."""
    entry = TABLE[name]
    assert entry.loop
    return kernel(entry.loop, _signature(entry))


def _signature(entry: Indicator) -> str:
    return f"void(f8[::1], {', '.join(ROLE_TYPES[argument.role] for argument in entry.arguments)})"
