"""The arguments and results of patterns and charts, and the folder in which their files lie."""

import html
import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from arenalab.api.results import Result
from arenalab.core.errors import Note
from arenalab.core.home import Home, write_text
from arenalab.judge.models import Attempts, Params, Period
from arenalab.ledger.documents import key_of
from arenalab.stats.events import Horizon
from arenalab.stats.metrics import Metrics


def _listed(value: Any) -> Any:
    """Some clients send a list as text, and a person writes `1, 5, 20`."""
    if isinstance(value, str):
        try:
            value = json.loads(value if value.lstrip().startswith("[") else f"[{value}]")
        except (ValueError, RecursionError):
            raise ValueError("should be a list such as [1, 5, 20]") from None
    if isinstance(value, list | tuple) and any(isinstance(each, bool) for each in value):
        raise ValueError("should hold numbers, not true or false")
    return [value] if type(value) is int else value


_Text = Annotated[str, Field(max_length=4000)]
Condition = Annotated[_Text, Field(description="One ArenaScript condition, such as RSI(14) < 30.")]
Marked = Annotated[_Text | None, Field(description="Mark the bars where this condition holds.")]
Drawn = Annotated[str | None, Field(description="Draw this script's (or script_id's) indicators and trades.")]
Horizons = Annotated[
    Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], Field(min_length=1, max_length=8)] | None,
    BeforeValidator(_listed),
    Field(description="Up to 8 counts of bars ahead, each 1 to 10000. Default [1,5,10,20]."),
]
From = Annotated[
    Annotated[str, Field(max_length=200)] | None, Field(description="First bar, ISO 8601 UTC. Default: the last 150.")
]


class Measured(Result, frozen=True):
    """`window` begins after the condition's warm-up. `stands_out` allows for the number of horizons."""

    dataset: str
    condition: str
    window: Period
    events: int
    horizons: list[Horizon]
    stands_out: bool
    reading: str
    attempts: Attempts
    warnings: list[Note]
    chart_file: str


class Charted(Result, frozen=True):
    """`shown` is what the picture holds. `metrics` and `events` are of the whole `window`."""

    bulk = ("warnings",)
    dataset: str
    window: Period
    shown: Period
    bars_per_candle: int
    lines: list[str]
    params: Params | None
    metrics: Metrics | None
    events: int | None
    attempts: Attempts
    warnings: list[Note]
    image_file: str
    chart_file: str


@dataclass(frozen=True)
class Listed:
    """`asked` is when the chart was last asked for, in seconds since 1970."""

    path: Path
    title: str
    asked: float


def keep_page(home: Home, page: str) -> Path:
    """A page is named by its content. Its file's time says when it was last asked for."""
    path = write_text(home.charts / f"{key_of('chart', page)}.html", page)
    os.utime(path, ns=(time.time_ns(),) * 2)
    return path


def latest(home: Home, count: int) -> list[Listed]:
    """The charts asked for most recently, newest first."""
    asked = {}
    with suppress(FileNotFoundError), os.scandir(home.charts) as entries:
        for entry in entries:
            if re.fullmatch(r"chart_[0-9a-f]+\.html", entry.name):
                with suppress(OSError):  # the user may empty the folder at any time
                    asked[entry.name] = entry.stat().st_mtime
    found = []
    for name in sorted(asked, key=asked.__getitem__, reverse=True)[:count]:
        with suppress(OSError), (home.charts / name).open("rb") as file:
            title = re.search("<title>([^<]*)", file.read(4096).decode(errors="replace"))
            found.append(Listed(home.charts / name, html.unescape(title[1]) if title else name, asked[name]))
    return found
