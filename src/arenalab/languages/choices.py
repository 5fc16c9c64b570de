"""What a call chooses for a script, besides its text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from arenalab.ir.rule import Setting


@dataclass(frozen=True)
class Choices:
    """Values for a script's params. The other fields are for Pine alone.

    `ranges` gives inputs a `min`, a `max` and a `step`, and `properties` overrides arguments of `strategy()`.
    `open_dates` takes out a date range. `own_fee` says that the call's fee replaces the script's commission.
    """

    params: Mapping[str, Setting] = field(default_factory=dict)
    ranges: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    properties: Mapping[str, Setting] = field(default_factory=dict)
    open_dates: bool = False
    own_fee: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that make the same choices in another call."""
        named = {"params": self.params, "ranges": self.ranges, "properties": self.properties}
        return {name: dict(chosen) for name, chosen in named.items() if chosen}


def from_text(value: Setting) -> Setting:
    """The number or the boolean that a text spells, as on the command line. Anything else is returned as it is."""
    if not isinstance(value, str):
        return value
    if value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    try:
        number = float(value)
    except ValueError:
        return value
    return value if not math.isfinite(number) else int(number) if number.is_integer() else number
