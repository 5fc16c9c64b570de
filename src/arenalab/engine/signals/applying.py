"""Computes an APPLIED node: one of the machine's operations on every bar, or one of `pine_loops`."""

import inspect
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any, get_args

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.compiler import compiled
from arenalab.core.errors import Code, LabError
from arenalab.engine.kernels import ROLE_TYPES
from arenalab.engine.signals import pine_loops
from arenalab.indicators.table import MAX_LENGTH, Role
from arenalab.ir.arithmetic import MACHINE_OPERATIONS

_building = Lock()


def apply(name: str, out: Floats, operands: list[Any]) -> None:
    """Fill `out`. Each operand is a float, or has a value for every bar."""
    if name in MACHINE_OPERATIONS:
        out[:] = MACHINE_OPERATIONS[name](*operands)
        return
    loop = getattr(pine_loops, name)
    with _building:
        kernel, roles = _build(loop)
    arguments, longest = [], pine_loops.LONGEST.get(loop, MAX_LENGTH)
    for operand, role in zip(operands, roles, strict=True):
        if role is Role.LENGTH and not 1 <= operand < longest + 1:
            message = f"A function was given the length {operand:g}. It must be from 1 to {longest:,} bars."
            raise LabError(Code.RUN_FAILED, message, "Change that input, or its range.")
        if role is Role.SERIES:
            arguments.append(np.full(len(out), operand) if isinstance(operand, float) else operand)
        else:
            arguments.append(int(operand) if role is Role.LENGTH else operand)
    kernel(out, *arguments)


@cache
def _build(loop: Callable[..., None]) -> tuple[Callable[..., None], list[Role]]:
    roles = [get_args(each.annotation)[1] for each in inspect.signature(loop).parameters.values()]
    return compiled(loop, f"void({', '.join(ROLE_TYPES[role] for role in roles)})"), roles[1:]
