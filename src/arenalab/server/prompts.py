"""MCP's prompts: the common jobs, which a client offers to its user as commands."""

from collections.abc import Mapping
from typing import NamedTuple

from mcp import types
from mcp.shared.exceptions import MCPError

from arenalab.core.errors import did_you_mean, quoted

_ARGUMENTS = {
    "idea": "The trading idea, in your own words.",
    "script": "The strategy's text, in Pine or ArenaScript.",
    "dataset": "The market, such as BTCUSDT:4h.",
    "goal": "What kind of rule you hope to find.",
    "minutes": "How long to search.",
    "path": "The full path of a file or a folder of bars.",
    "proof_id": "A proof's id.",
}
_ASK_FIRST = "Ask me before you spend an opening. Report the verdict and its reasons as they are."


class _Prompt(NamedTuple):
    """`arguments` names those that it takes. The first `required` of them must be given."""

    title: str
    description: str
    arguments: tuple[str, ...]
    required: int
    text: str


_PROMPTS = {
    "test_idea": _Prompt(
        "Test a trading idea",
        "Write an idea as a rule, backtest it, and see whether it is worth a proof.",
        ("idea", "dataset"),
        1,
        "Test my trading idea with arenalab. Call start_here, and pick the dataset from list_sandbox_datasets. Write "
        "the idea in ArenaScript with a small grid, check it with validate_sandbox_strategy, and show me its readback. "
        f"Run run_sandbox_backtest, and then prove_sandbox_script with dry_run=true. {_ASK_FIRST}",
    ),
    "judge_script": _Prompt(
        "Judge my strategy",
        "Find out whether a strategy that you already have has an edge.",
        ("script", "dataset"),
        1,
        "Judge my strategy with arenalab, without changing its logic. Check it with validate_sandbox_strategy, and run "
        "run_sandbox_backtest. Ask me how many variants I tried and up to which date I have seen its results. Give "
        f"those to prove_sandbox_script as declared_attempts and seen_until, with dry_run=true. {_ASK_FIRST}",
    ),
    "import_bars": _Prompt(
        "Import my market data",
        "Import a file or a folder of bars, and explain what was assumed.",
        ("path",),
        1,
        "Import my bars with import_sandbox_dataset. Do not open the files yourself, because that would show you the "
        "sealed bars. If an error asks a question, put it to me. Tell me the seal, the costs and every note.",
    ),
    "search_for_rule": _Prompt(
        "Search for a rule",
        "Let the Lab search one market, and prove the best rule once.",
        ("dataset", "goal", "minutes"),
        1,
        "Search for a trading rule with arenalab. Call start_autoresearch, and tell me its warnings. Then call "
        "run_autoresearch, and follow it with get_autoresearch. When it ends, show me the best rule and its score "
        f"beside the luck score. finish_autoresearch proves that rule. {_ASK_FIRST}",
    ),
    "take_to_tradingview": _Prompt(
        "Take a rule to TradingView",
        "Export a judged rule as Pine, and check TradingView's trades against the Lab's.",
        ("proof_id",),
        0,
        "Export a judged rule with export_sandbox_pine. If I name no proof, let me pick one from list_proofs. Tell me "
        "its verdict and the steps. When I give you TradingView's List of Trades, call compare_tradingview_trades.",
    ),
    "todays_signal": _Prompt(
        "Show today's signal",
        "Update a followed rule's bars, and show its position and next orders.",
        ("proof_id",),
        0,
        "Show me today's signal of a rule that I follow. If I name no proof, let me pick one from list_proofs. If its "
        "bars were downloaded, update them with fetch_sandbox_dataset. Call recheck_proof, and tell me the position, "
        "the next orders, the status and every warning. Ask me before you start to follow another rule.",
    ),
}


def listing() -> list[types.Prompt]:
    """Every prompt, as MCP lists it."""
    return [
        types.Prompt(
            name=name,
            title=prompt.title,
            description=prompt.description,
            arguments=[
                types.PromptArgument(name=each, description=_ARGUMENTS[each], required=at < prompt.required)
                for at, each in enumerate(prompt.arguments)
            ],
        )
        for name, prompt in _PROMPTS.items()
    ]


def filled(name: str, given: Mapping[str, str]) -> types.GetPromptResult:
    """A prompt's message, with the user's arguments after it."""
    if not (prompt := _PROMPTS.get(name)):
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt {quoted(name)}.{did_you_mean(name, _PROMPTS)}")
    if unknown := [each for each in given if each not in prompt.arguments]:
        raise MCPError(types.INVALID_PARAMS, f"{name} takes {', '.join(prompt.arguments)}, not {quoted(unknown[0])}.")
    if missing := [each for each in prompt.arguments[: prompt.required] if not given.get(each, "").strip()]:
        raise MCPError(types.INVALID_PARAMS, f"{name} needs the argument {missing[0]}.")
    text = "\n\n".join([prompt.text, *(f"{each}:\n{given[each]}" for each in prompt.arguments if given.get(each))])
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=prompt.description, messages=[message])
