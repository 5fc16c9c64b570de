"""The arguments that operations share, each described once. Some clients strip limits, so descriptions say them."""

import json
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

MOST_MARKETS = 100


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _unpacked(value: Any) -> Any:
    """Some clients send an object as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('should be an object such as {"fast": 10}') from None


def _split(value: Any) -> Any:
    """A list may come as text: JSON from some clients, and with commas from the command line."""
    return re.findall(r"""[^\s,\[\]"']+""", value) if isinstance(value, str) else value


def integer_as_text(value: Any) -> Any:
    return str(value) if type(value) is int and abs(value) < 10**12 else value


Number = Annotated[float, BeforeValidator(_no_bool)]
Integer = Annotated[int, BeforeValidator(_no_bool)]
ShortText = Annotated[str, Field(max_length=200)]

Script = Annotated[str, Field(description="ArenaScript text, or the script_id that validation returned.")]
DatasetId = Annotated[ShortText, Field(description="A dataset's id, such as DEMO_AAPL:1d.")]
DatasetOrAsset = Annotated[
    ShortText | None, Field(description="A dataset's id, such as DEMO_AAPL:1d. Default: the script's asset.")
]
OptionalDatasetId = Annotated[ShortText | None, Field(description="A dataset's id, such as DEMO_AAPL:1d.")]
DatasetList = Annotated[
    Annotated[list[ShortText], Field(min_length=1, max_length=MOST_MARKETS)] | None,
    BeforeValidator(_split),
    Field(description=f"Up to {MOST_MARKETS} ids in place of dataset: one rule, an equal share of capital on each."),
]
Params = Annotated[
    dict[str, Number] | None,
    BeforeValidator(_unpacked),
    Field(description='Values for params, such as {"fast": 10}. Default: their defaults.'),
]
Start = Annotated[
    ShortText | None, Field(description="First bar to trade, ISO 8601 UTC. Earlier bars warm indicators.")
]
End = Annotated[ShortText | None, Field(description="Last bar, included, ISO 8601 UTC. It must lie before the seal.")]
FeeBps = Annotated[
    Annotated[Number, Field(ge=0, le=1000)] | None,
    Field(description="Fee a side in basis points, 0 to 1000. Default: the dataset's."),
]
SlippageTicks = Annotated[
    Annotated[Integer, Field(ge=0, le=1_000_000)] | None,
    Field(description="Ticks lost on each market or stop fill. Default: the dataset's."),
]
FilePath = Annotated[str, Field(min_length=1, max_length=4096, description="The file's absolute path on this PC.")]
