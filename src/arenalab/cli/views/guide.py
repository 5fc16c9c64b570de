"""The view of `arenalab guide`. The tool's own list of steps is written for an AI, so a person gets another."""

from arenalab.cli.terminal import Output
from arenalab.cli.views.formats import Fields

_STEPS = (
    "Pick a dataset from `arenalab data list`, or add your own with `arenalab data import`. The last 30% of each "
    "market is sealed, and the rest is for training.",
    "Write a rule in a text file, or save a Pine strategy in one, and check it with `arenalab validate`.",
    "Try it on the training bars with `arenalab backtest`, `arenalab chart` and `arenalab sweep`. Every variant that "
    "you run is counted, and the judge asks more of a rule the more you have tried.",
    "Have it judged with `arenalab prove`, first with --dry-run. A proof can spend one of the market's 5 openings. "
    "One market is rarely enough to prove a rule; --datasets judges it on several together.",
    "Take it to TradingView with `arenalab export`, and check the trades there with `arenalab compare`.",
)


def guide(output: Output, result: Fields) -> None:
    if output.arguments.get("example"):  # alone and unchanged, to be saved to a file
        print(result["example"].rstrip())
        return
    output.headline(result["summary"])
    output.bullets("Steps", _STEPS, numbered=True)
    output.headline("ArenaScript")
    outline, _, reference = result["syntax"].partition("\n\n")
    output.verbatim(outline)
    output.paragraph(reference, reword=False)
    output.headline("Examples: use a name in place of a script's file, or print one with `arenalab guide NAME`")
    output.facts(result["examples"])
