"""The engine's machine code for the CPU. Most is compiled or loaded all at once, so that no later rule waits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock
from typing import Any

from arenalab.core.compiler import compiled
from arenalab.engine.fast import simulate
from arenalab.engine.fast.market_arrays import is_plain
from arenalab.engine.signals import bitwise
from arenalab.indicators import TABLE, Indicator, Role

Kernel = Callable[..., None]
ROLE_TYPES = {Role.SERIES: "f8[::1]", Role.LENGTH: "i8", Role.NUMBER: "f8"}
_building = Lock()


@dataclass(frozen=True)
class Kernels:
    """The compiled functions. Each writes its results into an array that it is given."""

    simulate: Kernel
    compare: Kernel
    combine: Kernel
    indicators: dict[str, Kernel]  # by their names in the indicator table


def kernels() -> Kernels:
    """The kernels; the first call in a process may take seconds."""
    with _building:
        return _build()


def _simulate(for_plain_market: Kernel, market_fields: tuple[Any, ...], *arguments: object) -> None:
    """`simulate_tile`. The slower code that any market can use is compiled when one first needs it, in seconds."""
    market = simulate.MarketArrays(*market_fields)
    if is_plain(market):
        for_plain_market(tuple(market._replace(contract=None, income=None)), *arguments)
        return
    with _building:
        for_any_market = _build_full_simulator()
    for_any_market(market_fields, *arguments)


@cache
def _build_full_simulator() -> Kernel:
    return compiled(simulate.simulate_tile, simulate.SIGNATURE)


@cache
def _build() -> Kernels:
    return Kernels(
        partial(_simulate, compiled(simulate.simulate_tile, simulate.PLAIN_SIGNATURE)),
        compiled(bitwise.compare, bitwise.COMPARE_SIGNATURE),
        compiled(bitwise.combine, bitwise.COMBINE_SIGNATURE),
        {name: compiled(entry.loop, _signature(entry)) for name, entry in TABLE.items() if entry.loop},
    )


def _signature(entry: Indicator) -> str:
    return f"void(f8[::1], {', '.join(ROLE_TYPES[argument.role] for argument in entry.arguments)})"
