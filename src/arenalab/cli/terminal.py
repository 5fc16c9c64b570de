"""Results, errors and progress as a person reads them in a terminal. Users' text is never taken for markup."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from arenalab.core.bars import plain
from arenalab.core.errors import LabError
from arenalab.core.progress import Progress

_LEFT_OUT = ("summary", "next", "pine", "fingerprint", "builtin", "symbol", "timeframe", "checks", "ok")
_CHECK_STYLES = {"ok": "green", "absent": "dim", "failed": "bold red"}
_FRACTIONS = ("net_return", "max_drawdown", "win_rate", "baseline_win_rate", "exposure")
_SMALL_FRACTIONS = ("mean", "baseline", "low", "high")
_EXACT = ("lab", "tradingview", "tick", "qty_step", "fee_bps")
_DATASET_COLUMNS = ("id", "training_bars", "sealed_bars", "start", "sealed_from", "end", "attempts", "openings")


def console(errors: bool = False) -> Console:
    stream = sys.stderr if errors else sys.stdout
    return Console(stderr=errors, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 160)


def say(text: str, style: str = "", errors: bool = False) -> None:
    """One or more lines, unwrapped so that paths can be copied, and with no control character but line ends."""
    console(errors).print(Text(_printable(text), style), soft_wrap=True)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else "?" for char in text)


def print_json(body: Mapping[str, Any]) -> None:
    print(json.dumps(body, indent=2), flush=True)


@contextmanager
def watching() -> Iterator[Progress]:
    """A progress bar on standard error, if that is a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bars(*columns, console=console(errors=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        task = bars.add_task("", visible=False)
        yield Progress(
            lambda done, total, text: bars.update(task, completed=done, total=total, description=text, visible=True)
        )


def _show_checks(checks: list[dict[str, str]]) -> None:
    for check in checks:
        say(f"{check['status']:<7}{check['name']}: {check['message']}", _CHECK_STYLES[check["status"]])
        if check["fix"]:
            say(f"{'':<7}{check['fix']}", "dim" if check["status"] == "absent" else "")


def show_error(error: LabError) -> None:
    _show_checks(error.details.get("checks", []))
    say(f"{error.code}: {error.message}", "bold red", errors=True)
    for problem in error.details.get("problems", []):
        say(
            f"  line {problem['line']}, column {problem['column']}: {problem['message']} [{problem['code']}]",
            errors=True,
        )
    for fault in error.details.get("faults", [])[1:]:
        say(f"  {fault}", errors=True)
    say(f"A valid script:\n{error.details['example']}" if "example" in error.details else error.hint, errors=True)


def show(result: Mapping[str, Any]) -> None:
    """The summary, then each field by its shape: a line, a list or a table."""
    _show_checks(result.get("checks", []))
    say(result["summary"], "bold")
    first = ("reasons", "gates")
    for name in sorted(result, key=lambda name: name not in first):
        value = result[name]
        if name in _LEFT_OUT or value is None or value in ([], {}, ""):
            continue
        if isinstance(value, list) and isinstance(value[0], dict) and "message" not in value[0]:
            console().print(
                _table([{key: row[key] for key in _DATASET_COLUMNS} for row in value] if name == "datasets" else value)
            )
        elif name == "examples":
            console().print(_table([{"example": key, "about": about} for key, about in value.items()]))
        elif isinstance(value, list) and not isinstance(value[0], float):
            say(f"{name}:")
            for item in value:
                say(f"  - {item['message']} [{item['code']}]" if isinstance(item, dict) else f"  - {item}")
        else:
            say(f"{name}: {_cell(name, value)}".replace("\n", "\n  "))


def _table(rows: list[dict[str, Any]]) -> Table:
    flat = [
        {
            key: value
            for name, cell in row.items()
            for key, value in (cell if name == "metrics" else {name: cell}).items()
        }
        for row in rows
    ]
    table = Table(box=None, header_style="dim", pad_edge=False)
    names = dict.fromkeys(name for row in flat for name in row)
    for name in names:
        table.add_column(name, overflow="fold")
    for row in flat:
        table.add_row(*(Text(_printable(_cell(name, row.get(name)))) for name in names))
    return table


def _cell(name: str, value: Any) -> str:
    if isinstance(value, dict):
        if name == "params":
            return ", ".join(f"{key} {plain(each)}" for key, each in value.items())
        return ", ".join(f"{key} {_cell(key, each)}" for key, each in value.items() if key not in _LEFT_OUT)
    if isinstance(value, list):
        return ", ".join(_cell("net_return", each) for each in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and name in _EXACT:
        return plain(value)
    if isinstance(value, float) and name in _SMALL_FRACTIONS:
        return f"{value:+.3%}"
    if isinstance(value, float) and name in _FRACTIONS and abs(value) < 1e6:
        return f"{value:,.1%}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if name in ("script", "example") and "\n" in value:
        return f"\n{value}".rstrip()
    return "-" if value is None else str(value).removesuffix("T00:00:00Z")
