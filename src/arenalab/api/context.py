"""The `Context` that every handler receives, with the look-ups of scripts and datasets that they share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.core.times import Timeframe, parse_time
from arenalab.data import datasets
from arenalab.data.datasets import Dataset
from arenalab.data.derived import find_or_derive
from arenalab.data.settings import Settings
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule, Setting
from arenalab.judge import references
from arenalab.judge.data_warnings import data_warnings
from arenalab.judge.universe import DatasetsWithCosts
from arenalab.languages import scripts
from arenalab.languages.arena import examples
from arenalab.languages.choices import Choices
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger

_SCRIPT_ID = re.compile(r"\s*script_\w{1,64}\s*")


@dataclass(frozen=True)
class DatasetRequest:
    """The datasets and costs as a call gives them. A cost of None means each dataset's own."""

    dataset: str | None
    datasets: list[str] | None
    fee_bps: float | None
    slippage_ticks: int | None

    @property
    def cost_arguments(self) -> dict[str, float | None]:
        """The costs as arguments for another call."""
        return {"fee_bps": self.fee_bps, "slippage_ticks": self.slippage_ticks}


@dataclass(frozen=True)
class Selection:
    """The datasets that a `DatasetRequest` names, each with the costs to use on it.

    `notes` name the twins that were left out, and the clock that the rule reads.
    `as_list` is true if the call used `datasets`, even with one id.
    """

    with_costs: DatasetsWithCosts
    notes: list[Note]
    as_list: bool
    references: Sequence[Dataset] = ()  # those that the rule reads with ON

    @property
    def ids(self) -> list[str]:
        return [dataset.id for dataset, _ in self.with_costs]

    @property
    def builtin(self) -> bool:
        """Whether all of them are built in, so that an opening spent on them costs the user nothing."""
        return all(dataset.builtin for dataset in (*(each for each, _ in self.with_costs), *self.references))

    @property
    def arguments(self) -> dict[str, Any]:
        """The argument that names the same datasets in another call."""
        return {"datasets": self.ids} if self.as_list else {"dataset": self.ids[0]}


@dataclass(frozen=True)
class Context:
    """What one call works with: the open ledger, its progress reporter, and whether proofs write report files."""

    ledger: Ledger
    progress: Progress
    write_reports: bool = True

    @property
    def home(self) -> Home:
        return self.ledger.home

    def text(self, script: str) -> str:
        """The text of a `script` argument, which is text in either language, a script_id or an example's name."""
        if examples.is_name(script):
            return examples.script_of(script)
        return documents.fetch(self.ledger, "script", script) if _SCRIPT_ID.fullmatch(script) else script

    def rule(self, script: str) -> Rule:
        """The rule of a `script` argument, with nothing chosen."""
        return scripts.read(self.text(script))

    def variant(self, script: str, choices: Choices) -> Grid:
        """The one variant that a `script` argument and the call's choices name."""
        return scripts.variant(self.text(script), choices)

    def grid(self, script: str, choices: Choices) -> Grid:
        """All the variants that they name."""
        return scripts.grid(self.text(script), choices)

    def script_id(self, rule: Rule) -> str:
        """Store the rule's script, and return the id that stands for it in later calls."""
        return documents.keep(self.ledger, "script", rule.text)

    def dataset(self, rule: Rule | None, name: str | None) -> Dataset:
        """The dataset called `name`, or the one that the rule's script names if `name` is None."""
        if name is None and rule and rule.asset:
            name = ":".join(filter(None, (rule.asset, rule.timeframe)))
        if name is None:
            message = "Neither the call nor the script names a dataset." if rule else "The call names no dataset."
            hint = "Give a dataset, such as DEMO_AAPL:1d. list_sandbox_datasets or `arenalab data list` shows the ids."
            raise LabError(Code.INVALID_ARGUMENT, message, hint)
        return find_or_derive(self.ledger, name)

    def select(self, request: DatasetRequest, rule: Rule | None) -> Selection:
        """Look up the datasets that a call names, each with the call's costs, or else the rule's there."""
        if request.datasets and request.dataset is not None:
            hint = "Give dataset for one market, or datasets for a list of markets."
            raise LabError(Code.INVALID_ARGUMENT, "dataset and datasets cannot be used together.", hint)
        names: Sequence[str | None] = request.datasets or [request.dataset]
        distinct, notes = datasets.distinct([self.dataset(rule, name) for name in names])
        if refusal := next(filter(None, (dataset.refusal_to_trade for dataset in distinct)), None):
            raise refusal
        notes += data_warnings(self.ledger, rule, distinct) if rule else []
        overrides = Settings(request.fee_bps, request.slippage_ticks)
        own = (rule.costs_on(dataset.version.costs) if rule else dataset.version.costs for dataset in distinct)
        with_costs = [(dataset, overrides.over(costs)) for dataset, costs in zip(distinct, own, strict=True)]
        timeframes = (Timeframe.parse(dataset.version.timeframe) for dataset in distinct)
        others = references.find(self.ledger, timeframes, rule) if rule else ()
        return Selection(with_costs, notes, bool(request.datasets), others)


def choices_of(
    params: Mapping[str, Setting] | None,
    properties: Mapping[str, Setting] | None,
    ranges: Mapping[str, Mapping[str, float]] | None = None,
    fee_bps: float | None = None,
) -> Choices:
    """A call's arguments as choices for its script."""
    return Choices(params or {}, ranges or {}, properties or {}, own_fee=fee_bps is not None)


def optional_time(text: str | None, argument: str) -> int | None:
    """An ISO 8601 time as seconds since 1970, or None. `argument` is its name in an error."""
    return None if text is None else parse_time(text, argument)
