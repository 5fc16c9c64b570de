"""The two steps from Pine text to a program."""

from collections.abc import Collection, Mapping

from arenalab.core.errors import Code, LabError
from arenalab.ir.program import Program
from arenalab.languages.pine.script import Chart, PineScript, Setting


def read_pine(
    text: str,
    inputs: Mapping[str, Setting] | None = None,
    properties: Mapping[str, Setting] | None = None,
    open_dates: bool = False,
) -> PineScript:
    """Parse and check a strategy. One `LabError` lists every problem, each with its line.

    `inputs` sets inputs by variable name or title, and `properties` overrides arguments of `strategy()`.
    """
    raise LabError(Code.WRONG_LANGUAGE, "Pine cannot be run.", "Write the rule in ArenaScript.")


def build_program(script: PineScript, chart: Chart, swept: Collection[str] = ()) -> Program:
    """The program for a chart. The `swept` inputs, which must be sweepable, are left as params with their names."""
    raise LabError(Code.WRONG_LANGUAGE, "Pine cannot be run.", "Write the rule in ArenaScript.")
