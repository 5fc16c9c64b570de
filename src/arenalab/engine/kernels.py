"""All the machine code there is. It is built or loaded together, so that no later rule ever waits for a compiler."""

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
    simulate: Kernel
    compare: Kernel
    combine: Kernel
    loops: dict[str, Kernel]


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
