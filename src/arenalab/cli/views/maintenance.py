"""Views of the commands that set arenalab up and check it: token, connect, doctor, backup and others."""

import sys
from collections.abc import Sequence

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields

_CHECK_SECTIONS = {"failed": ("FAILED", "bold red"), "ok": ("Working", "bold green"), "absent": ("Optional", "bold")}
_KINDS = {
    "null": "Nothing to find: a rule should not survive",
    "adversary": "Nothing to find, and rules built from earlier sealed results",
    "edge": "A planted edge: a rule should survive",
    "research": "The automatic search, on markets with and without an edge",
    "pooled": "Lists of markets judged together, with and without an edge",
}


def token(output: Output, result: Fields) -> None:
    """The token or the link stands alone on standard output."""
    print(result["url" if output.arguments.get("link") else "token"])
    if output.arguments.get("regenerate") and sys.stderr.isatty():
        Output(output.command, stderr=True).paragraph(result["summary"])


def connected(output: Output, result: Fields) -> None:
    """With --print, the config entry stands alone on standard output."""
    if output.arguments.get("print"):
        print(result["text"].rstrip())
        output = Output(output.command, stderr=True)
        output.verbatim(result["summary"])
    else:
        output.headline(result["summary"])
        output.links({"Config": result["file"], "Backup": result["backup"]})
    output.bullets("Notes", (note["message"] for note in result["notes"]))


def doctor(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    checks(output, result["checks"])


def checks(output: Output, listed: Sequence[Fields]) -> None:
    """The doctor's checks with what to do about each, the failed ones first."""
    for status, (heading, style) in _CHECK_SECTIONS.items():
        lines = (f"{each['name']}: {each['message']} {each['fix']}" for each in listed if each["status"] == status)
        output.bullets(heading, lines, style)


def calibration(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    if rows := result["forward_rows"]:
        headings = ["Family", "Markets", "Ever\nsupported", "Graduated from\nthe seal", "Graduated from\nfollowing"]
        output.table(headings, ([name, *(f"{n:,}" for n in counts)] for name, *counts in map(dict.values, rows)))
        output.facts({"Run": f"seed {result['seed']}, {result['seconds']:,.1f} seconds"})
        return
    for kind in dict.fromkeys(row["kind"] for row in result["rows"]):
        rows = [row for row in result["rows"] if row["kind"] == kind]
        counts = {"seal_opened": "Seal\nopened", "plain_split": "Plain\nsplit"}
        if rows[0]["believed"] is not None:
            counts["believed"] = "Rule\nimproved"
        output.headline(_KINDS.get(kind, formats.label(kind)))
        output.table(
            ["Family", "Bars", "Survived", "Rate (95%\ninterval)", *counts.values()],
            (
                [
                    row["family"],
                    f"{row['bars']:,}",
                    f"{row['survives']:,} of {row['markets']:,}",
                    f"{row['low']:.2%} to {row['high']:.2%}",
                    *(f"{row[name]:,}" for name in counts),
                ]
                for row in rows
            ),
        )
    searched = any(row["believed"] is not None for row in result["rows"])
    output.facts(
        {
            "Seal opened": "markets on which a rule passed the training gates",
            "Plain split": "markets on which a rule gained on both the first 70% and the last 30% of the bars, which "
            "is all that a simple test asks",
            "Rule improved": "searches that kept a rule and later found a better one" if searched else None,
            "Run": f"seed {result['seed']}, {result['seconds']:,.1f} seconds",
        }
    )


def backup(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    output.links({"Backup": result["directory"]})
    if result["warnings"]:
        output.paragraph("Keep your older backups, since this copy cannot restore what is damaged in it.")
        return
    output.paragraph(
        "To restore it, close every program that uses arenalab, move the home away, and copy this folder into "
        "its place."
    )


def compacted(output: Output, result: Fields) -> None:
    output.headline(result["summary"])


def site(output: Output, result: Fields) -> None:
    output.headline(f"Wrote {formats.counted(result['proofs'], 'proof')} as web pages and JSON. Nothing was uploaded.")
