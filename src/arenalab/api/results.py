"""What operations return. Clients rely on these fields: add some freely, but rename or remove none."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel

from arenalab.core.home import Home, write_text
from arenalab.judge.models import MarketResult
from arenalab.ledger.documents import key_of
from arenalab.stats.metrics import Metrics

MAX_CHARACTERS = 10_000  # some clients cut a longer result, and say nothing


class Call(BaseModel, frozen=True):
    """A call that can be sent unchanged."""

    tool: str
    arguments: dict[str, Any]

    @classmethod
    def to(cls, tool: str, **arguments: Any) -> "Call":
        return cls(tool=tool, arguments={name: value for name, value in arguments.items() if value is not None})


class Result(BaseModel, frozen=True):
    """`bulk` names the fields to shorten, in order, if it is too long. `full_result_file` then has all of it."""

    bulk: ClassVar[tuple[str, ...]] = ()
    summary: str
    next: list[Call]
    full_result_file: str | None = None

    def leaner(self) -> Iterator[dict[str, Any]]:
        """Changes that save room and lose little, to be tried in order before anything is cut."""
        yield from ()

    def to_json(self) -> dict[str, Any]:
        """The object that every door sends, with null in place of NaN and infinity."""
        fields: dict[str, Any] = json.loads(self.model_dump_json())
        for name in ("full_result_file", "markets", "all_ids"):
            if not fields.get(name):
                fields.pop(name, None)
        following = fields.pop("next")
        return {"summary": fields.pop("summary"), **fields, "next": following}


AnyResult = TypeVar("AnyResult", bound=Result)


def fitted(result: AnyResult, home: Home) -> AnyResult:
    """The result within `MAX_CHARACTERS`, however a client spaces and escapes its JSON."""

    def excess() -> int:
        return len(json.dumps(result.to_json())) - MAX_CHARACTERS

    if excess() <= 0:
        return result
    whole = json.dumps(result.to_json(), indent=1)
    result = result.model_copy(
        update={"full_result_file": str(write_text(home.results / f"{key_of('result', whole)}.json", whole))}
    )
    for change in result.leaner():
        result = result.model_copy(update=change) if excess() > 0 else result
    for name in result.bulk:
        while excess() > 0 and (value := getattr(result, name)):
            kept = int(len(value) * (1 - excess() / len(json.dumps(result.to_json()[name])))) - isinstance(value, str)
            result = result.model_copy(update={name: None if name == "pine" else value[: max(kept, 0)]})
    return result


def rounded_markets(markets: list[MarketResult] | None) -> list[MarketResult] | None:
    def short(metrics: Metrics) -> Metrics:
        figures: dict[str, Any] = {
            name: float(f"{each:.6g}") for name, each in vars(metrics).items() if isinstance(each, float)
        }
        return replace(metrics, **figures)

    return markets and [market.model_copy(update={"metrics": short(market.metrics)}) for market in markets]


def whole_result(result_json: dict[str, Any]) -> dict[str, Any]:
    """A result's JSON with nothing cut: the contents of its `full_result_file` if it has one, else the JSON itself."""
    if path := result_json.get("full_result_file"):
        result_json = json.loads(Path(path).read_text(encoding="utf-8"))
    return result_json
