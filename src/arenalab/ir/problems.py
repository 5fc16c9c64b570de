"""Problems in a script, the constraints on its constants, and the single error that lists every problem."""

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
_MAX_LISTED_CHARACTERS = 7500  # of JSON, so that the error fits in a tool's result
_MAX_PROBLEMS = 200  # several times what an error has room to list


@dataclass(frozen=True, order=True)
class Problem:
    """One fault in a script. Lines and columns count from 1, and problems sort in reading order."""

    line: int
    column: int
    code: Code
    message: str


class Problems(list[Problem]):
    """The problems found so far. Text with hundreds of them is not a script, so parsing stops there."""

    def append(self, problem: Problem) -> None:
        """Add a problem, and raise the script's error if there are too many to go on."""
        super().append(problem)
        if len(self) >= _MAX_PROBLEMS:
            raise script_error(self)


@dataclass(frozen=True)
class Constraint:
    """Limits that a constant must keep in every variant. For example, a length is a whole number from 1 up."""

    expr: Expr
    what: str  # how a message names the constant, such as "The size"
    line: int
    column: int
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    looks_back: bool = False  # it counts bars into the past, so a negative value would read the future
    advice_above: str = ""  # added to the message if the value is above `high`

    def problem(self, values: Values) -> Problem | None:
        """The problem with the first variant of `values` that breaks the limits, if one does."""
        found = constant(self.expr, values).ravel()
        valid = np.isfinite(found) & (found >= self.low) & (found <= self.high)
        if self.whole:
            valid[valid] = np.abs(found[valid] - np.round(found[valid])) <= EQUAL
        if valid.all():
            return None
        value = found[~valid][0]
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
        message = f"{self.what} must be {wanted}, but it {verb} {shown}."
        return Problem(self.line, self.column, Code.TYPE, message + self.advice_above * bool(value > self.high))


def script_error(problems: Iterable[Problem]) -> LabError:
    """One error for all the problems, in reading order, under the code of the first."""
    ordered = sorted(set(problems))
    listed, characters_left = [], _MAX_LISTED_CHARACTERS
    for problem in ordered:
        entry = {**asdict(problem), "code": str(problem.code)}
        characters_left -= len(json.dumps(entry))
        if characters_left < 0:
            break
        listed.append(entry)
    first = ordered[0]
    count = f"{_MAX_PROBLEMS} problems or more" if len(ordered) >= _MAX_PROBLEMS else f"{len(ordered)} problems in all"
    others = f" ({count})" if len(ordered) > 1 else ""
    return LabError(
        first.code,
        f"Line {first.line}, column {first.column}: {first.message}{others}",
        "Fix each entry of `problems` and validate again. Validating does not count as an attempt. "
        "`example` is a valid script.",
        problems=listed,
        example=EXAMPLE,
    )
