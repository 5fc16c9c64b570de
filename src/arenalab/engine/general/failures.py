"""The named error for each way in which a run can end early. None names a bar, which could be a sealed one."""

from arenalab.core.errors import Code, LabError
from arenalab.engine.general import records
from arenalab.ir.program import MAX_ARRAY_SIZE, MAX_HEAP_VALUES, STEPS_PER_BAR, Program

_OVER_BUDGET = {  # each status's message and hint
    records.TOO_MANY_STEPS: (
        f"{{where}}Loops took more than {STEPS_PER_BAR:,} steps on one bar.",
        "Check that each loop ends.",
    ),
    records.TOO_LONG: (
        "{where}The run of one variant took more than {step_budget:,} steps.",
        "Use shorter loops, fewer waiting orders or fewer bars.",
    ),
    records.TOO_MANY_ORDERS: (
        f"{{where}}More than {records.MAX_ORDERS:,} orders were waiting at once.",
        "Cancel the orders that are no longer wanted.",
    ),
    records.TOO_MANY_LOTS: (
        f"{{where}}More than {records.MAX_LOTS:,} trades were open at once.",
        "Add to a position less often.",
    ),
    records.ARRAY_TOO_LONG: (
        f"{{where}}An array would have more than {MAX_ARRAY_SIZE:,} elements.",
        "Remove its old elements as new ones come.",
    ),
    records.HEAP_FULL: (
        f"{{where}}Arrays and objects held more than {MAX_HEAP_VALUES:,} values at once.",
        "Keep fewer of them, or shorter ones.",
    ),
}
_FAILED = {
    records.BAD_OFFSET: (
        "An offset was negative, or reached further back than is kept.",
        "Use an offset from 0 up, and a smaller one.",
    ),
    records.NO_ARRAY: ("An array or an object was na.", "Create it before it is used, or test it with na()."),
    records.BAD_INDEX: (
        "An index was outside its array, or a size was negative.",
        "Check the array's size first.",
    ),
}


def failure(program: Program, status: int, instruction: int, step_budget: int) -> LabError:
    """The error for a run that ended with this status at this instruction."""
    line = program.lines[instruction] if program.lines else 0
    where = f"Line {line}: " if line else ""
    if status in _OVER_BUDGET:
        message, hint = _OVER_BUDGET[status]
        return over_budget(message.format(where=where, step_budget=step_budget), hint)
    message, hint = _FAILED.get(status) or (program.messages[program.code[instruction][1]], "Change the script.")
    return LabError(Code.RUN_FAILED, where + message, hint)


def over_budget(message: str, hint: str) -> LabError:
    """The error for a run that passed one of its limits."""
    return LabError(Code.OVER_BUDGET, message, hint)
