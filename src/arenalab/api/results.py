"""What the results of all tools share, and the limit on their size.

Clients rely on the fields of every result model: add fields freely, but never rename or remove one.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel

from arenalab.core.home import Home, write_text
from arenalab.core.units import figures
from arenalab.judge.models import MarketResult
from arenalab.ledger.documents import key_of
from arenalab.stats.metrics import FullMetrics, Metrics

MAX_CHARACTERS = 10_000  # some MCP clients cut a longer result without telling the AI


class Call(BaseModel, frozen=True):
    """A suggested tool call that can be sent unchanged."""

    tool: str
    arguments: dict[str, Any]

    @classmethod
    def to(cls, tool: str, **arguments: Any) -> "Call":
        """A call of `tool`, without the arguments that are None."""
        return cls(tool=tool, arguments={name: value for name, value in arguments.items() if value is not None})


class Result(BaseModel, frozen=True):
    """The base of every tool's result: a one-sentence `summary`, and the calls that could come `next`.

    A result over the size limit first gets its `reductions`. Then the fields named in `cut_fields` are cut, in order.
    """

    cut_fields: ClassVar[tuple[str, ...]] = ()
    summary: str
    next: list[Call]
    full_result_file: str | None = None

    def reductions(self) -> Iterator[dict[str, Any]]:
        """Field updates that make the result shorter and lose little, in the order in which to try them."""
        yield from ()

    def to_json(self) -> dict[str, Any]:
        """The JSON object that every interface sends, with null in place of NaN and infinity."""
        fields: dict[str, Any] = json.loads(self.model_dump_json())
        for name in (
            "full_result_file",
            "markets",
            "all_ids",
            "image_file",
            "robustness",
            "scripts_searched",
            "readback",
            "properties",
        ):
            if not fields.get(name):
                fields.pop(name, None)
        for name in ("training", "sealed"):
            if self.full_result_file and fields.get(name) and fields[name]["long"] is None:  # see `brief`
                fields[name] = {figure: fields[name][figure] for figure in figures(Metrics)}
        next_calls = fields.pop("next")
        return {"summary": fields.pop("summary"), **fields, "next": next_calls}


AnyResult = TypeVar("AnyResult", bound=Result)


def fit_to_limit(result: AnyResult, home: Home) -> AnyResult:
    """The result, shortened if its JSON is over `MAX_CHARACTERS`. The whole of it is then saved in `full_result_file`.

    The JSON is measured with spaces and ASCII escapes, which is the longest form on one line that a client may send.
    """

    def excess() -> int:
        return len(json.dumps(result.to_json())) - MAX_CHARACTERS

    if excess() <= 0:
        return result
    whole = json.dumps(result.to_json(), indent=1)
    file = write_text(home.results / f"{key_of('result', whole)}.json", whole)
    result = result.model_copy(update={"full_result_file": str(file)})
    for change in result.reductions():
        if excess() > 0:
            result = result.model_copy(update=change)
    for name in result.cut_fields:
        while excess() > 0 and (value := getattr(result, name)):
            share_kept = 1 - excess() / len(json.dumps(result.to_json()[name]))
            length = max(0, int(len(value) * share_kept) - isinstance(value, str))
            # Part of a Pine script is of no use, so it is left out whole.
            result = result.model_copy(update={name: None if name == "pine" else value[:length]})
    return result


def rounded_markets(markets: list[MarketResult] | None, with_files: bool = True) -> list[MarketResult] | None:
    """The markets with their metrics rounded to 6 significant digits, or to 4 and without their files of trades."""

    def shortened(market: MarketResult) -> MarketResult:
        numbers: dict[str, Any] = {
            name: float(f"{each:.{6 if with_files else 4}g}")
            for name, each in vars(market.metrics).items()
            if isinstance(each, float)
        }
        file = market.trades_file if with_files else None
        return MarketResult(id=market.id, metrics=replace(market.metrics, **numbers), trades_file=file)

    return markets and [*map(shortened, markets)]


def brief(metrics: FullMetrics) -> FullMetrics:
    """Only the first seven figures. A shortened proof's JSON leaves the others out, since they are not undefined."""
    return FullMetrics(**{name: getattr(metrics, name) for name in figures(Metrics)})


def whole_result(result_json: dict[str, Any]) -> dict[str, Any]:
    """A result's JSON with nothing cut: the contents of its `full_result_file` if it has one, else the JSON itself."""
    if path := result_json.get("full_result_file"):
        result_json = json.loads(Path(path).read_text(encoding="utf-8"))
    return result_json
