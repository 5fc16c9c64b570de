"""The arguments that several features share.

Each description is shown to an AI in the tool list and to a person in `--help`. It states the argument's limits and
default, because some clients drop those from the schema. The whole tool list must stay under 22,000 characters.
"""

import json
import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

MAX_MARKETS = 100
_LONGEST_SETTING, _LARGEST_SETTING = 500, 1e308


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _parse_json_object(value: Any) -> Any:
    """Some clients send an object as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('should be an object such as {"fast": 10}') from None


def _check_setting(value: Any) -> Any:
    if isinstance(value, bool) or (isinstance(value, str) and len(value) <= _LONGEST_SETTING):
        return value
    if isinstance(value, int | float | np.number) and -_LARGEST_SETTING < value < _LARGEST_SETTING:
        return float(value)
    raise ValueError(f"each value should be a number, true, false or a text of up to {_LONGEST_SETTING} characters")


def _parse_id_list(value: Any) -> Any:
    """A list may come as text: JSON from some clients, and with commas from the command line."""
    return re.findall(r"""[^\s,\[\]"']+""", value) if isinstance(value, str) else value


def integer_as_text(value: Any) -> Any:
    """A whole number as text, for a text argument that clients may send as a number, such as a UTC offset of 8."""
    return str(value) if type(value) is int and abs(value) < 10**12 else value


Number = Annotated[float, BeforeValidator(_refuse_bool)]
Integer = Annotated[int, BeforeValidator(_refuse_bool)]
ShortText = Annotated[str, Field(max_length=200)]
Settings = dict[str, Annotated[bool | int | float | str, BeforeValidator(_check_setting)]]

Script = Annotated[str, Field(description="ArenaScript or Pine text, or a script_id.")]
DatasetId = Annotated[ShortText, Field(description="A dataset's id, such as DEMO_AAPL:1d.")]
DatasetOrAsset = Annotated[
    ShortText | None, Field(description="A dataset's id, such as DEMO_AAPL:1d. Default: the script's asset.")
]
OptionalDatasetId = Annotated[ShortText | None, Field(description="A dataset's id, such as DEMO_AAPL:1d.")]
DatasetList = Annotated[
    Annotated[list[ShortText], Field(min_length=1, max_length=MAX_MARKETS)] | None,
    BeforeValidator(_parse_id_list),
    Field(
        description=f"Up to {MAX_MARKETS} ids in place of dataset. The rule runs on all, with equal capital on each."
    ),
]
Params = Annotated[
    Settings | None,
    BeforeValidator(_parse_json_object),
    Field(description='Values for params or Pine inputs, such as {"fast": 10}.'),
]
Ranges = Annotated[
    dict[ShortText, dict[ShortText, Number]] | None,
    BeforeValidator(_parse_json_object),
    Field(description='Pine inputs to vary: {"len": {"min": 5, "max": 50, "step": 5}}.'),
]
Properties = Annotated[
    Settings | None, BeforeValidator(_parse_json_object), Field(description="Overrides of Pine's strategy() arguments.")
]
Start = Annotated[
    ShortText | None,
    Field(description="The first bar to trade, in ISO 8601 UTC. Earlier bars only warm up indicators."),
]
End = Annotated[ShortText | None, Field(description="The last bar, in ISO 8601 UTC, before the seal.")]
FeeBps = Annotated[
    Annotated[Number, Field(ge=0, le=1000)] | None,
    Field(description="The fee a side in bps (1 bp = 0.01%), 0 to 1000. Default: the dataset's."),
]
SlippageTicks = Annotated[
    Annotated[Integer, Field(ge=0, le=1_000_000)] | None,
    Field(description="Ticks lost on each market or stop fill. Default: the dataset's."),
]
FilePath = Annotated[str, Field(min_length=1, max_length=4096, description="The file's absolute path on this PC.")]
Encoding = Annotated[
    ShortText | None, Field(description="A text file's encoding, such as utf-8 or cp1251. Default: detected.")
]
Picture = Annotated[bool, Field(description="Also draw the report as a PNG.")]
