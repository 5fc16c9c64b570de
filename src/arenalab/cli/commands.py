"""The commands, and a call from a result's `next` as the command that makes it."""

import re
from collections.abc import Mapping
from typing import Any

# Each command, its operation, and the arguments that may be given by position.
COMMANDS = {
    "data list": ("list_sandbox_datasets",),
    "data import": ("import_data", "path"),
    "data fetch": ("fetch_sandbox_dataset", "source", "symbol", "timeframe"),
    "data set": ("set_data", "dataset"),
    "data export": ("export_data", "dataset", "path"),
    "data remove": ("remove_data", "dataset"),
    "data reseal": ("reseal_data", "dataset"),
    "data unseal": ("unseal_data", "dataset"),
    "guide": ("start_here", "example"),
    "validate": ("validate_sandbox_strategy", "script"),
    "backtest": ("run_sandbox_backtest", "script"),
    "sweep": ("run_sandbox_sweep", "script"),
    "prove": ("prove_sandbox_script", "script"),
    "export": ("export_sandbox_pine", "proof_id"),
    "compare": ("compare_tradingview_trades", "export_id", "path"),
    "research": ("research", "dataset"),
    "pattern": ("measure_pattern", "condition", "dataset"),
    "chart": ("show_chart", "dataset"),
    "proofs": ("list_proofs",),
    "proof": ("get_proof", "proof_id"),
    "recheck": ("recheck_proof", "proof_id"),
    "audit": ("audit",),
    "calibrate": ("calibrate",),
    "token": ("token",),
    "connect": ("connect", "client"),
    "doctor": ("doctor",),
}


def command_line(call: Mapping[str, Any]) -> str | None:
    """None if the tool has no command, or a value would need quotes, which each shell writes differently."""
    for command, (tool, *positional) in COMMANDS.items():
        if tool == call["tool"]:
            words = []
            for name, value in sorted(call["arguments"].items(), key=lambda pair: pair[0] not in positional):
                words += [] if name in positional else [f"--{name.replace('_', '-')}"] * (value != {})
                words += [] if value is True or value == {} else [_text(value)]
            plain = all(re.fullmatch(r"[\w.,:=/+-]+", word) for word in words)
            return " ".join(["arenalab", command, *words]) if plain else None
    return None


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={each}" for name, each in value.items())
    return ",".join(value) if isinstance(value, list) else str(value)
