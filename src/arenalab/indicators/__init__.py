"""The table of ArenaScript functions. Checks, warm-up, read-back, Pine and the reference all derive from it."""

from arenalab.indicators import formulas, loops
from arenalab.indicators.table import TABLE, Argument, Indicator, OutputUnit, Role

__all__ = ["TABLE", "Argument", "Indicator", "OutputUnit", "Role", "formulas", "loops"]
