"""A scratch home in which calibration imports markets and proves rules, through the Lab's real tools."""

from dataclasses import dataclass, field
from typing import Any

from arenalab.api.admin import Admin
from arenalab.api.results import whole_result
from arenalab.core.bars import Bars
from arenalab.data import importing
from arenalab.data.settings import Settings
from arenalab.ledger.database import Ledger


@dataclass(frozen=True)
class Scratch:
    """Every market in it pays `fee_bps` a side. `proofs` are the results of all proofs so far."""

    lab: Admin
    ledger: Ledger
    fee_bps: float
    proofs: list[dict[str, Any]] = field(default_factory=list)

    def add(self, symbol: str, bars: Bars, holdout: float | None = None) -> str:
        """Import bars, and return their symbol."""
        chosen = Settings(fee_bps=self.fee_bps, qty_step=1e-6)
        importing.store(self.ledger, importing.NewBars(symbol, bars, "calibration", chosen=chosen, holdout=holdout))
        return symbol

    def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """A tool's whole result."""
        return whole_result(self.lab.call(tool, arguments))

    def prove(self, script: str, symbols: list[str], **more: Any) -> dict[str, Any]:
        """Prove a script on a list of markets."""
        self.proofs.append(self.call("prove_sandbox_script", script=script, datasets=symbols, **more))
        return self.proofs[-1]
