"""Says in the page's terms what a result says in MCP's or the command line's: its buttons, fields and pages."""

import os
import re
from pathlib import Path
from typing import Any

_PROSE = {"summary", "message", "hint", "advice", "steps", "reading", "diagnosis", "reason", "titled_reasons", "note"}
# Whole sentences and phrases. They are tried first, and in this order.
_PHRASES = {
    r"Call compare_tradingview_trades with .*": "Paste or choose that list below, and press Compare.",
    r"To change any of them, run: arenalab data set .*": "You can change them in the market's settings.",
    r"use the shorter export that is suggested in `next` instead": "tick 'Fit a free plan's history'",
    r"Only a proof \(prove_sandbox_script\)": "Only a proof",
    r"list_sandbox_datasets shows the ids, and import_sandbox_dataset adds one": "Pick one under Markets, or add it",
    r"End the session first: finish_autoresearch .*": "Finish or abandon that session first, under Research.",
    r"Try some rules first, with run_autoresearch.*": "Start a search first, or abandon the session.",
    r"Leave out fee_bps and slippage_ticks\. The user can": "Leave the fee and the slippage empty. You can",
    r"Set `date_order` to dmy if .*": "Choose below whether 01/02 is 1 February or January 2.",
    r"set bad_rows=drop": "choose to drop impossible bars",
    r"set stamp=open": "say that each time is when its bar opens",
    r"set stamp=close": "say that each time is when its bar closes",
    r"it needs stamp=close": "say that each time is when its bar closes",
    r"test it forward with follow_proof": "follow it in a forward test",
    r"list_proofs shows the ids": "Pick one under Proofs",
    r"start_autoresearch opens (?:a new )?one": "Open one under Research",
    r"Send it again to run it from the start": "Start it again whenever you like",
    r"Send the (?:same )?call again": "Try again",
    r"The call was cancelled": "It was cancelled",
    r"(?<=research session) session_\w+": "",
    r"(?:with|by|using) `arenalab data (?:set|unseal|reseal|part)\b[^`]*`": "in the market's settings",
    r"`arenalab data (?:set|unseal|reseal|part)\b[^`]*`": "the market's settings",
    r"`arenalab data import --replace[^`]*`": "'Replace the stored bars'",
    r"`arenalab follow PROOF_ID` starts to follow one": "Open a proof to follow its rule",
    # pydantic's words
    r": Field required": " is needed",
    r": Input should be a valid integer[^.]*": " must be a whole number",
    r": Input should be a (?:valid|finite) number[^.]*": " must be a number",
    r": Input should be a valid \w+[^.]*": " is not of the right kind",
    r": Input should be greater than or equal to": " must be at least",
    r": Input should be less than or equal to": " must be at most",
    r": Input should be greater than": " must be above",
    r": Input should be less than": " must be under",
    r": (?:Input )?should be\b": " must be",
    r": (?:String|List|Value) should have": " must have",
    r" after validation, not \d+": "",
}
_NAMES = {
    "start_here": "Syntax",
    "list_sandbox_datasets": "Markets",
    "import_sandbox_dataset": "Add data",
    "fetch_sandbox_dataset": "Download",
    "validate_sandbox_strategy": "Strategy",
    "run_sandbox_backtest": "Backtest",
    "run_sandbox_sweep": "Sweep",
    "prove_sandbox_script": "Prove",
    "export_sandbox_pine": "Export",
    "compare_tradingview_trades": "Compare",
    "start_autoresearch": "Open a session",
    "submit_autoresearch_script": "Submit to the session",
    "run_autoresearch": "Start the search",
    "get_autoresearch": "Research",
    "finish_autoresearch": "Finish and prove",
    "abandon_autoresearch": "Abandon",
    "measure_pattern": "Measure",
    "list_proofs": "Proofs",
    "get_proof": "Proofs",
    "follow_proof": "Follow this rule",
    "recheck_proof": "Check now",
    "open_anyway": "Open the seal anyway",
    "seen_until": "Seen until",
    "declared_attempts": "Variants tried elsewhere",
    "fee_bps": "Fee",
    "slippage_ticks": "Slippage",
    "date_order": "Date order",
    "bad_rows": "Impossible bars",
    "closes_only": "Closes only",
    "utc_offset": "The chart's time zone",
    "max_attempts": "Attempts",
    "patience": "Patience",
    "max_drawdown": "Largest drawdown",
    "min_trades_per_year": "Fewest trades a year",
    "max_trades_per_year": "Most trades a year",
    "qty_step": "Quantity step",
    "timezone": "Time zone",
    "stamp": "A row's time",
    "holdout": "Share to seal",
    "horizons": "Bars ahead",
}
# A user's text in quotes is matched first, so that nothing inside it is replaced.
_WORDS = re.compile(
    r"""(?P<quoted>(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*")|"""
    + "|".join(f"(?P<phrase{at}>{phrase})" for at, phrase in enumerate(_PHRASES))
    + r"|`(?P<marked>[a-z_]+)`|(?:^|(?<=\. ))(?P<heading>[a-z_]+)(?=: )|(?<![\w/\\.-])(?P<name>[a-z]+(?:_[a-z]+)+)\b"
)
_REPLACEMENTS = {f"phrase{at}": text for at, text in enumerate(_PHRASES.values())}


def in_page_terms(value: Any, upload: Path | None = None, is_prose: bool = False) -> Any:
    """A result or an error with its sentences reworded. The path of an `upload` is left out of them."""
    if isinstance(value, dict):  # a script's problems quote its own words
        return {
            key: each if key in ("problems", "params", "tried") else in_page_terms(each, upload, key in _PROSE)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [in_page_terms(each, upload, is_prose) for each in value]
    if not (is_prose and isinstance(value, str)):
        return value
    if upload:
        value = re.sub(re.escape(f"{upload}{os.sep}") + r"[\w*]+[/\\]", "", value)
    return _WORDS.sub(_reworded, value)


def _reworded(found: re.Match[str]) -> str:
    group, word = found.lastgroup or "", found[0].strip("`")
    if group in _REPLACEMENTS:
        return _REPLACEMENTS[group]
    if group == "quoted" or (group == "name" and word not in _NAMES):
        return found[0]
    label = _NAMES.get(word) or word.replace("_", " ").capitalize()
    return label if group == "heading" else f"\u201c{label}\u201d"
