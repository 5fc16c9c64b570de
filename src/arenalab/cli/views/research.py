"""The view of a research session: its limits, its best rule and the runners-up."""

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.core.units import Unit
from arenalab.judge.limits import Limits

_COLUMNS = {
    "score": ("Score less\npenalty", Unit.RATIO),
    "net_return": ("Return", Unit.RETURN),
    "max_drawdown": ("Drawdown", Unit.SHARE),
    "trades_per_year": ("Trades\na year", Unit.COUNT),
}


def session(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    output.facts(
        {
            "Goal": result["goal"],
            "Limits": Limits(**result["limits"]).in_words(),
            "Rules stored": f"{result['nodes']:,}, of which {result['improvements']:,} beat the best one before",
            "Attempts": f"{result['attempts']:,} on this market ({result['session_attempts']:,} in this session)",
            "Costs": formats.costs(result),
        }
    )
    if result["best"]:
        rules = {"The best rule so far": result["best"]}
        rules |= {f"Runner-up {place}": rule for place, rule in enumerate(result["runners_up"], start=1)}
        rows = (
            [title, *(formats.number(rule[name], unit) for name, (_, unit) in _COLUMNS.items())]
            for title, rule in rules.items()
        )
        output.table(["On the training bars", *(heading for heading, _ in _COLUMNS.values())], rows)
        for title, rule in rules.items():
            output.verbatim(f"# {title}\n{rule['script']}")
    if result["state"] == "open":
        key = result["session_id"]
        output.paragraph(
            f"`arenalab research` on the same dataset searches on. `arenalab finish {key}` proves the best rule, and "
            f"`arenalab abandon {key}` closes the session without a proof."
        )
