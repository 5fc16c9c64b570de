"""What can be wrong with a script, and the one error that names all of it."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass

import numpy as np

from arenalab.core.arrays import EQUAL
from arenalab.core.errors import Code, LabError
from arenalab.ir.arithmetic import Values, constant
from arenalab.ir.expr import Expr, Op, walk

EXAMPLE = """strategy "Minimal"
entry:
    condition: close crosses above SMA(50)
exit:
    condition: close crosses below SMA(50)
"""
_LISTED_CHARACTERS = 7500
_ENOUGH = 200  # several times what an error has room to list


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    column: int
    code: Code
    message: str


class Problems(list[Problem]):
    """The problems found so far. Text with hundreds of them is no script, and is read no further."""

    def append(self, problem: Problem) -> None:
        super().append(problem)
        if len(self) >= _ENOUGH:
            raise script_error(self)


@dataclass(frozen=True)
class Constraint:
    """What a constant must satisfy for every value of the params in it, such as being a length."""

    expr: Expr
    what: str
    line: int
    column: int
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    looks_back: bool = False

    def problem(self, values: Values) -> Problem | None:
        """The first of `values` that breaks the demand, if one does."""
        found = constant(self.expr, values).ravel()
        good = np.isfinite(found) & (found >= self.low) & (found <= self.high)
        if self.whole:
            good[good] = np.abs(found[good] - np.round(found[good])) <= EQUAL
        if good.all():
            return None
        value = found[~good][0]
        verb = "can be" if any(node.op is Op.PARAM for node in walk([self.expr])) else "is"
        if self.looks_back and value < 0:
            message = f"{self.what} {verb} {value:g}, which would read a future bar. Use 0 or more."
            return Problem(self.line, self.column, Code.FUTURE_REFERENCE, message)
        wanted = "a whole number" if self.whole else "a number"
        if math.isfinite(self.low):
            wanted += " above 0" if self.low == EQUAL else f" from {self.low:g}"
        if math.isfinite(self.high):
            wanted += f" up to {self.high:,.0f}"
        shown = "undefined" if math.isnan(value) else f"{value:g}"
        return Problem(self.line, self.column, Code.TYPE, f"{self.what} must be {wanted}, but it {verb} {shown}.")


def script_error(problems: Iterable[Problem]) -> LabError:
    """One error for all the problems, in reading order, under the code of the first."""
    ordered = sorted(set(problems))
    listed, room = [], _LISTED_CHARACTERS
    for problem in ordered:
        entry = {**asdict(problem), "code": str(problem.code)}
        room -= len(json.dumps(entry))
        if room < 0:
            break
        listed.append(entry)
    first = ordered[0]
    count = f"{_ENOUGH} problems or more" if len(ordered) >= _ENOUGH else f"{len(ordered)} problems in all"
    others = f" ({count})" if len(ordered) > 1 else ""
    return LabError(
        first.code,
        f"Line {first.line}, column {first.column}: {first.message}{others}",
        "Fix each entry of `problems` and validate again; that costs nothing. `example` is a valid script.",
        problems=listed,
        example=EXAMPLE,
    )
