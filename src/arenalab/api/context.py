"""What one operation works with, and the look-ups that several share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.core.times import parse_time
from arenalab.data import datasets
from arenalab.data.datasets import Dataset
from arenalab.data.settings import Settings
from arenalab.ir.rule import Rule
from arenalab.judge.universe import DatasetsWithCosts
from arenalab.languages.arena import examples
from arenalab.languages.arena.parser import parse
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger

_SCRIPT_ID = re.compile(r"\s*script_\w{1,64}\s*")


@dataclass(frozen=True)
class Target:
    """Data and costs, as a call names them. A cost of None is each dataset's own."""

    dataset: str | None
    datasets: list[str] | None
    fee_bps: float | None
    slippage_ticks: int | None

    @property
    def cost_arguments(self) -> dict[str, float | None]:
        return {"fee_bps": self.fee_bps, "slippage_ticks": self.slippage_ticks}


@dataclass(frozen=True)
class Found:
    """The datasets behind a target, with their costs. `notes` name the twins that were left out."""

    listed: DatasetsWithCosts
    notes: list[Note]
    as_list: bool

    @property
    def ids(self) -> list[str]:
        return [dataset.id for dataset, _ in self.listed]

    @property
    def builtin(self) -> bool:
        return all(dataset.builtin for dataset, _ in self.listed)

    @property
    def arguments(self) -> dict[str, Any]:
        """How another call names them."""
        return {"datasets": self.ids} if self.as_list else {"dataset": self.ids[0]}


@dataclass(frozen=True)
class Context:
    ledger: Ledger
    progress: Progress
    reports: bool = True

    @property
    def home(self) -> Home:
        return self.ledger.home

    def rule(self, script: str) -> Rule:
        """The rule in a script's text, or behind its id or an example's name."""
        if examples.is_name(script):
            return parse(examples.script_of(script))
        return parse(documents.fetch(self.ledger, "script", script) if _SCRIPT_ID.fullmatch(script) else script)

    def script_id(self, rule: Rule) -> str:
        return documents.keep(self.ledger, "script", rule.text)

    def dataset(self, rule: Rule | None, name: str | None) -> Dataset:
        """The dataset that the call names, or else the script."""
        if name is None and rule and rule.asset:
            name = ":".join(filter(None, (rule.asset, rule.timeframe)))
        if name is None:
            message = "Neither the call nor the script names a dataset." if rule else "The call names no dataset."
            hint = "Pass dataset, such as DEMO_AAPL:1d. list_sandbox_datasets shows the ids."
            raise LabError(Code.INVALID_ARGUMENT, message, hint)
        return datasets.find(self.ledger, name)

    def find(self, target: Target, rule: Rule | None) -> Found:
        if target.datasets and target.dataset is not None:
            raise LabError(Code.INVALID_ARGUMENT, "dataset and datasets do not go together.", "Pass one of them.")
        names: Sequence[str | None] = target.datasets or [target.dataset]
        distinct, notes = datasets.distinct([self.dataset(rule, name) for name in names])
        chosen = Settings(target.fee_bps, target.slippage_ticks)
        return Found([(each, chosen.over(each.version.costs)) for each in distinct], notes, bool(target.datasets))


def time_of(text: str | None, argument: str) -> int | None:
    return None if text is None else parse_time(text, argument)
