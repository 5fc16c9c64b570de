"""The engine's machine code for the CPU. It is compiled or loaded all at once, so that no later rule waits for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from threading import Lock

from arenalab.core.compiler import compiled
from arenalab.engine.fast import simulate
from arenalab.engine.signals import bitwise
from arenalab.indicators import TABLE, Indicator, Role

Kernel = Callable[..., None]
_TYPES = {Role.SERIES: "f8[::1]", Role.LENGTH: "i8", Role.NUMBER: "f8"}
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


@cache
def _build() -> Kernels:
    return Kernels(
        compiled(simulate.simulate_tile, simulate.SIGNATURE),
        compiled(bitwise.compare, bitwise.COMPARE_SIGNATURE),
        compiled(bitwise.combine, bitwise.COMBINE_SIGNATURE),
        {name: compiled(entry.loop, _signature(entry)) for name, entry in TABLE.items() if entry.loop},
    )


def _signature(entry: Indicator) -> str:
    return f"void(f8[::1], {', '.join(_TYPES[argument.role] for argument in entry.arguments)})"
