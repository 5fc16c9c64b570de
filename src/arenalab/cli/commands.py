"""The table of commands: which operation each one runs, and what `--help` says about it.

A command takes its options from its operation's signature, so a new tool needs one row here and nothing more.
"""

from collections.abc import Mapping
from typing import NamedTuple

from arenalab.api.admin import Admin
from arenalab.api.lab import Lab
from arenalab.api.operation import Operation, operations
from arenalab.calibration.run import Calibrator
from arenalab.clients.setup import Setup

# The class that has each operation as a method.
OWNERS = {name: owner for owner in (Lab, Admin, Calibrator, Setup) for name in operations(owner)}


class Alternative(NamedTuple):
    """An option that runs another operation in place of the command's own, with its value as that one's `argument`."""

    option: str
    operation: str
    argument: str
    help: str
    why_alone: str  # the error message if other options are given with it


class Command(NamedTuple):
    """One command. Its name is its key in `COMMANDS`."""

    operation: str | None  # None for a command that is a function in main.py
    summary: str  # its line in the list of commands
    details: str  # the rest of its own help
    examples: tuple[str, ...]  # what follows `arenalab`
    positional: tuple[str, ...] = ()  # the arguments that may be given without their flag, in order
    option_help: Mapping[str, str] = {}  # in place of `OPTION_HELP` and of the operation's own descriptions
    alternatives: tuple[Alternative, ...] = ()
    also_does: tuple[str, ...] = ()  # other MCP tools whose work it does, for hints that name them
    alone: str | None = None  # the operation that it runs when it is given no argument
    question: str = ""  # what a person at a terminal is asked first, with the arguments' names in braces
    about_mcp: bool = False  # its messages are about MCP itself, so the tools' names in them stay


def find_operation(name: str) -> Operation:
    return operations(OWNERS[name])[name]


# Help for the options whose description in the tools is written for an AI.
OPTION_HELP = {
    "script": "A file of ArenaScript or Pine, - for standard input, a script_id, or an example such as example:turtle.",
    "params": "Values for the script's params or Pine inputs, such as fast=10,slow=30. Default: the script's defaults.",
    "ranges": "The Pine inputs to vary, each with a min, a max and a step, such as fast=5:20:5,slow=30:90:10.",
    "properties": "Overrides of a Pine script's strategy() arguments, such as pyramiding=2,initial_capital=5000.",
    "datasets": "A list of markets in place of one dataset, such as DEMO_IBM,DEMO_MSFT. The rule runs on all of them "
    "together, with an equal share of the capital on each.",
    "start": "The first bar to trade, in UTC: 2020-01-31 or 2020-01-31T14:00. Earlier bars only warm up indicators.",
    "end": "The last bar, in UTC. It is included, and must lie before the seal.",
    "fee_bps": "The fee for each side of a trade, in basis points (1 bp = 0.01%). Default: the dataset's.",
    "proof_id": "A proof's id, as `arenalab prove` and `arenalab proofs` print it.",
}
_SESSION_ID = "A research session's id, as `arenalab research` and `arenalab session` print it."

_START = {
    "demo": Command(
        None,
        "See one rule judged on three built-in markets.",
        "It works in a scratch folder, so it counts no attempt and spends no opening of yours.",
        ("demo",),
    ),
    "guide": Command(
        "start_here",
        "Show the steps, the ArenaScript syntax and the examples.",
        "With an example's name, it prints that script alone, so that you can save it to a file.",
        ("guide", "guide turtle > rule.arena"),
        positional=("example",),
        option_help={"example": "The name of an example script, such as turtle."},
    ),
}
_DATA = {
    "data list": Command(
        "list_sandbox_datasets",
        "List the datasets, with their training and sealed bars.",
        "A dataset is the bars of one symbol and timeframe. Other commands take its id.",
        ("data list",),
    ),
    "data import": Command(
        "import_data",
        "Import bars from a file, such as a CSV, or from a folder.",
        "The last 30% of a new market is sealed: only a proof can use those bars. Importing a newer file under the "
        "same symbol adds its new bars.",
        ("data import BTCUSDT_4h.csv --symbol BTCUSDT", "data import spy.csv --symbol SPY --timezone America/New_York"),
        positional=("path",),
        option_help={
            "path": 'A file of bars, a folder, or a pattern in quotation marks such as "data/*.csv".',
            "columns": "Which column holds what, by name or number, such as close=Last,volume=7.",
            "fee_bps": "The fee for each side of a trade on this dataset, in basis points (1 bp = 0.01%).",
            "slippage_ticks": "The ticks lost on each market or stop fill on this dataset.",
        },
        also_does=("import_sandbox_dataset",),
    ),
    "data fetch": Command(
        "fetch_sandbox_dataset",
        "Download bars from an exchange or from Yahoo Finance.",
        "The bars are stored and sealed as an import's are. Only this and `arenalab follow` use the internet.",
        ("data fetch binance BTCUSDT 4h --since 2020-01-01",),
        positional=("source", "symbol", "timeframe"),
    ),
    "data set": Command(
        "set_data",
        "Change a dataset's costs or time zone.",
        "Settings that you leave out stay as they are, and so do its bars, seal, attempts and proofs.",
        ("data set BTCUSDT:4h --fee-bps 7.5 --slippage-ticks 2",),
        positional=("dataset",),
        option_help={
            "fee_bps": "The fee for each side of a trade, in basis points (1 bp = 0.01%).",
            "slippage_ticks": "The ticks lost on each market or stop fill.",
            "tick": "The smallest price step.",
            "qty_step": "The smallest quantity step.",
            "timezone": "The market's time zone, such as America/New_York or -05:00.",
        },
    ),
    "data derive": Command(
        "derive_data",
        "Build a longer timeframe from a stored one.",
        "It shares the stored dataset's seal, attempts and costs, and follows its updates. Other commands derive a "
        "missing timeframe by themselves.",
        ("data derive BTCUSDT:1d",),
        positional=("dataset",),
        option_help={"dataset": "The id that the new dataset is to have, such as BTCUSDT:1d."},
    ),
    "data export": Command(
        "export_data",
        "Write a dataset's training bars to a CSV file.",
        "Sealed bars are never written.",
        ("data export DEMO_AAPL:1d apple.csv",),
        positional=("dataset", "path"),
        option_help={"path": "The CSV file to write."},
    ),
    "data remove": Command(
        "remove_data",
        "Take a dataset off the list.",
        "Its market keeps its seal, attempts and proofs, so importing it again does not start afresh.",
        ("data remove BTCUSDT:4h",),
        positional=("dataset",),
    ),
    "data reseal": Command(
        "reseal_data",
        "Move the seal past every bar seen so far.",
        "This takes 250 newer bars. The market then has all its openings again.",
        ("data reseal BTCUSDT:4h",),
        positional=("dataset",),
    ),
    "data part": Command(
        "part_data",
        "Part a dataset from twins that are really other markets.",
        "Both sides keep the seal, attempts and openings that they had together.",
        ("data part BTCUSDT:4h",),
        positional=("dataset",),
        option_help={"along": "Its true twins, which leave with it, with commas between."},
    ),
    "data unseal": Command(
        "unseal_data",
        "Lift a market's seal.",
        "All its bars can then be explored, and no new proof on it can survive.",
        ("data unseal BTCUSDT:4h",),
        positional=("dataset",),
        question="Lift the seal of {dataset} and of its twins? No new proof on them could survive.",
    ),
}
_EXPLORE = {
    "validate": Command(
        "validate_sandbox_strategy",
        "Check a script, and read it back in plain words.",
        "It lists every error at once. It runs nothing, so it counts no attempt.",
        ("validate rule.arena",),
        positional=("script",),
    ),
    "backtest": Command(
        "run_sandbox_backtest",
        "Run a rule on the training bars.",
        "It runs one variant, which counts as one attempt. A backtest describes the past; only a proof judges a rule.",
        ("backtest example:turtle --dataset DEMO_AAPL:1d", "backtest rule.arena --params fast=10,slow=30"),
        positional=("script",),
    ),
    "sweep": Command(
        "run_sandbox_sweep",
        "Run every variant of a rule's params, and rank them.",
        "It uses the training bars. Each new variant counts as an attempt, and more attempts make the judge stricter.",
        ("sweep rule.arena --dataset DEMO_AAPL:1d --top 5",),
        positional=("script",),
        option_help={
            "top": "How many of the best variants to show, up to 1000. Default: 10.",
            "rank_by": "Default: score, by which a proof chooses too. It measures the gain beyond holding the market.",
        },
    ),
    "chart": Command(
        "show_chart",
        "Draw the training bars, with a rule's trades if you like.",
        "It writes a PNG picture, and a page to open in a browser. Drawing a script or a condition counts as an "
        "attempt.",
        ("chart DEMO_AAPL:1d --script rule.arena", 'chart DEMO_AAPL:1d --condition "RSI(14) < 30"'),
        positional=("dataset",),
        option_help={
            "script": f"Draw this rule's indicators and trades. {OPTION_HELP['script']}",
            "start": "The first bar, in UTC: 2020-01-31 or 2020-01-31T14:00. Default: the last 150 bars are drawn.",
        },
    ),
    "pattern": Command(
        "measure_pattern",
        "Measure what the price did after a condition held.",
        "It compares the return after the condition with the return after any bar, on the training bars. It counts as "
        "one attempt.",
        ('pattern "RSI(14) < 30" DEMO_IBM:1d --horizons 1,5,20',),
        positional=("condition", "dataset"),
        option_help={"horizons": "How many bars ahead to measure: up to 8 numbers. Default: 1,5,10,20."},
    ),
    "research": Command(
        "research",
        "Search for a rule automatically, then prove the best one.",
        "The proof at the end can spend one of the market's openings; --keep-open stops before it. If the dataset has "
        "an open research session, the search continues that one.",
        ("research DEMO_IBM:1d --max-attempts 2000", "research BTCUSDT:4h --minutes 60 --keep-open"),
        positional=("dataset",),
        option_help={"goal": "What you hope to find. It is only quoted in the report: set limits with their options."},
        also_does=("start_autoresearch", "run_autoresearch"),
    ),
    "session": Command(
        "get_autoresearch",
        "Show a research session and its best rule.",
        "Without an id, it shows the latest session.",
        ("session",),
        positional=("session_id",),
    ),
    "finish": Command(
        "finish_autoresearch",
        "Close a research session, and prove its best rule.",
        "The proof can spend one of the market's openings. `arenalab session` shows the id.",
        ("finish SESSION_ID",),
        positional=("session_id",),
        option_help={"session_id": _SESSION_ID},
    ),
    "abandon": Command(
        "abandon_autoresearch",
        "Close a research session without a proof.",
        "Its market can then be proved again. No opening is spent, and the session's attempts stay counted.",
        ("abandon SESSION_ID",),
        positional=("session_id",),
        option_help={"session_id": _SESSION_ID},
    ),
}
_JUDGE = {
    "prove": Command(
        "prove_sandbox_script",
        "Judge a rule: survives, mirage or inconclusive.",
        "The judge picks the best variant on the training bars. If that passes the training gates, it is replayed once "
        "on the sealed bars, which spends one of the market's 5 openings. So try --dry-run first. Costs may be raised "
        "but not lowered. The same command again shows the stored proof.",
        ("prove rule.arena --dataset DEMO_AAPL:1d --dry-run", "prove rule.arena --dataset DEMO_AAPL:1d"),
        positional=("script",),
        option_help={
            "dry_run": "Check the training gates only, and spend no opening.",
            "declared_attempts": "How many variants you tried on this market outside arenalab. They stay counted.",
        },
    ),
    "proofs": Command(
        "list_proofs",
        "List the stored proofs.",
        "Every proof is kept, whatever its verdict.",
        ("proofs --verdict survives", "proofs --site my-proofs"),
        option_help={"limit": "How many to show, up to 1000. Default: 20."},
        alternatives=(
            Alternative(
                "site",
                "write_site",
                "directory",
                "Write every proof into this folder as web pages and JSON.",
                "A site holds every proof, so --site takes no filter, order or limit.",
            ),
        ),
    ),
    "proof": Command(
        "get_proof",
        "Show a stored proof again.",
        "It also writes the proof's report again if that file is missing.",
        ("proof PROOF_ID",),
        positional=("proof_id",),
    ),
    "follow": Command(
        "follow_proof",
        "Follow a judged rule on new bars, or update all followed rules.",
        "With a proof's id, it starts that rule's forward test; later proofs on its market are not blind. Alone, "
        "it fetches the newest bars of every followed rule whose data came from `arenalab data fetch`, and prints each "
        "one's position, next orders and status. That suits a daily scheduled task: after a failed download or "
        "recheck, or with stale bars, the exit status is 3. It places no order.",
        ("follow PROOF_ID", "follow"),
        positional=("proof_id",),
        alone="follow_all",
    ),
    "recheck": Command(
        "recheck_proof",
        "Run a judged rule on the bars that arrived after its proof.",
        "Import or fetch newer bars first. It shows the evidence so far, the position and the next orders. It counts "
        "as following the rule, spends no opening and changes no verdict.",
        ("recheck PROOF_ID",),
        positional=("proof_id",),
    ),
}
_TRADINGVIEW = {
    "export": Command(
        "export_sandbox_pine",
        "Write a rule as a Pine script for TradingView.",
        "Give a proof's id to export the judged rule with its own params, dates and costs. Or give --script to export "
        "an unjudged rule on the training bars, which counts as a backtest.",
        ("export PROOF_ID", "export --script rule.arena --dataset DEMO_AAPL:1d"),
        positional=("proof_id",),
        option_help={
            "script": f"Export this rule unjudged, in place of a proof. {OPTION_HELP['script']}",
            "dataset": "With --script, the dataset to run it on. With a proof on several markets, the one to export.",
        },
    ),
    "compare": Command(
        "compare_tradingview_trades",
        "Check TradingView's list of trades against the Lab's.",
        "It compares them trade by trade, and names the likely cause of a difference.",
        ("compare EXPORT_ID trades.csv", "compare trades.csv --script mine.pine --dataset BTCUSDT:4h"),
        positional=("export_id", "path"),
        option_help={
            "export_id": "The id that `arenalab export` printed.",
            "script": f"Your own script, in place of an export. It runs on the training bars. {OPTION_HELP['script']}",
            "trades": "TradingView's List of Trades as text, in place of a file.",
        },
    ),
}
_CLIENTS = {
    "connect": Command(
        "connect",
        "Add arenalab to an AI client, such as Claude Code.",
        "It backs up the client's config file first, and leaves the rest of that file as it is.",
        ("connect claude-code", "connect cursor --print"),
        positional=("client",),
        option_help={"print": "Print the config entry, and change no file."},
        about_mcp=True,
    ),
    "serve": Command(
        None,
        "Start the dashboard, and MCP over HTTP.",
        "Only this PC can reach them. Ctrl+C stops the server.",
        ("serve",),
    ),
    "token": Command(
        "token",
        "Print the secret token for `arenalab serve`.",
        "A client that connects over HTTP must send it. The token is printed alone, for use in scripts.",
        ("token", "token --link"),
        about_mcp=True,
    ),
    "mcp": Command(
        None,
        "Serve MCP on standard input and output.",
        "An AI client starts this command itself, once `arenalab connect` has set it up.",
        ("mcp",),
    ),
}
_MAINTENANCE = {
    "doctor": Command(
        "doctor",
        "Check the installation and the connected AI clients.",
        "It tries the home folder, the engine and the GPU, and makes a real call through each client's config. The "
        "exit status is 1 if a check fails.",
        ("doctor",),
        about_mcp=True,
    ),
    "audit": Command(
        "audit",
        "Check that the ledger and the stored bars are undamaged.",
        "The exit status is 1 if anything was changed or lost.",
        ("audit",),
    ),
    "backup": Command(
        "backup",
        "Copy the home into a new folder, even while the Lab runs.",
        "The copy is a home, and is audited. To restore it, close every program that uses arenalab, move the home "
        "away, and copy this folder into its place.",
        ("backup arenalab-backup",),
        positional=("directory",),
    ),
    "compact": Command(
        "compact",
        "Free disk space in the home.",
        "It keeps all that a proof, an export or the check for twins needs. It is safe to stop at any moment.",
        ("compact",),
    ),
    "calibrate": Command(
        "calibrate",
        "Measure how often the judge is wrong.",
        "It runs real proofs on made-up markets, some with an edge and some without, in a scratch folder.",
        ("calibrate --kind edge --family trend --markets 2",),
    ),
}

# The headings of `arenalab --help`, in order.
GROUPS = {
    "Start here": _START,
    "Market data": _DATA,
    "Write and test a rule": _EXPLORE,
    "Judge a rule": _JUDGE,
    "TradingView": _TRADINGVIEW,
    "AI clients and the dashboard": _CLIENTS,
    "Maintenance": _MAINTENANCE,
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
