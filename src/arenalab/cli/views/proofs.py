"""Views of the judge's results: proofs, dry runs, the list of proofs and research sessions."""

from rich.text import Text

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats, tables
from arenalab.cli.views.formats import Fields
from arenalab.cli.views.gates import show_gates
from arenalab.core.units import Unit
from arenalab.report.gate_rows import with_gate_title

VERDICT_STYLES = {"survives": "bold green", "mirage": "bold red", "inconclusive": "bold yellow"}


def proof(output: Output, result: Fields) -> None:
    output.paragraph(f"{result['verdict'].upper()}\n{result['summary']}", VERDICT_STYLES[result["verdict"]])
    reasons(output, result)
    if result["advice"]:
        output.paragraph(f"What to do: {result['advice']}")
    _evidence(output, result)
    if "readback" in result:
        output.paragraph(f"The rule in words:\n{result['readback']}", reword=False)


def dry_run(output: Output, result: Fields) -> None:
    if result["would_open"]:
        outlook = (
            f"{'the training gates pass' if not result['may_open_anyway'] else '--open-anyway applies'}. The same "
            f"command without --dry-run would spend one opening, and would need a sealed score of {result['z_needed']}."
        )
    elif result["may_open_anyway"]:
        outlook = "the number of attempts would leave the seal shut, unless you add --open-anyway."
    else:
        outlook = "the rule fails on the training bars, so a proof would leave the seal shut."
    output.headline(f"Dry run on {result['dataset']}: {outlook} Nothing was opened.")
    reasons(output, result)
    _evidence(output, result)
    forecast = result["forecast"]
    rows = [
        [
            each["assumes"].capitalize(),
            formats.number(each["sharpe"], Unit.RATIO),
            f"{each['chance']:.0%}",
            _years(each["years_for_80_percent"]),
        ]
        for each in forecast["prospects"]
    ]
    output.paragraph(f"What {forecast['sealed_years']:.2g} sealed years can show, roughly:")
    output.table(["If the rule has", "Hedged\nSharpe", "Chance to\nsurvive", "Sealed years\nfor 80%"], rows)


def _years(years: float | None) -> str:
    return "-" if not years else "over 100" if years > 100 else f"{years:.1f}"


def _evidence(output: Output, result: Fields) -> None:
    """What a verdict rests on: the figures of each period, the gates and the settings."""
    training, sealed = result["training_period"], result.get("sealed_period")
    columns = {"Training:\nrule": result["training"], "Training:\nbuy-and-hold": training["buy_and_hold"]}
    if sealed:
        columns |= {"Sealed:\nrule": result["sealed"], "Sealed:\nbuy-and-hold": sealed["buy_and_hold"]}
    tables.side_by_side(output, columns)
    tables.markets(output, result, "Sealed, by market" if sealed else "Training, by market")
    show_gates(output, result)
    chosen = formats.params(result["params"])
    if result["variants"] > 1:
        chosen += f" (chosen from {result['variants']:,} variants on the training bars)"
    searched = result.get("scripts_searched")
    used = f"this proof used opening {result['opening']}" if result.get("opening") else "none used here"
    output.facts(
        {
            "Rule": result.get("name"),
            "Judged": result.get("judged_on"),
            "Search": f"the best of {formats.counted(searched, 'script')} that a research session tried"
            if searched
            else None,
            "Params": chosen,
            "Training": formats.period(training),
            "Sealed": formats.period(sealed) if sealed else None,
            "Data": "made up, so the verdict says nothing about a real market" if result.get("synthetic") else None,
            "Costs": formats.costs(result["costs"]),
            "Break-even": f"about {cost:.3g} bps a side, on the sealed bars"
            if (cost := result.get("break_even_bps"))
            else None,
            "Hedged Sharpe": _hedged_sharpe(result),
            "Attempts": formats.attempts(result["attempts"]),
            "Openings": f"{used}; {result['openings_left']} left",
        }
    )


def _hedged_sharpe(result: Fields) -> str | None:
    if not result.get("sharpe_interval"):
        return None
    low, high = result["sharpe_interval"]
    return f"{result['hedged_sharpe']:.2f} on the sealed bars (90% interval: about {low:.2f} to {high:.2f})"


def reasons(output: Output, result: Fields) -> None:
    output.bullets("Why", map(with_gate_title, result["reasons"]))


def listing(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    rows = [
        [
            f"{each['proof_id']}\n  {each['name'][:24]}",
            each["dataset"],
            Text.assemble((each["verdict"], VERDICT_STYLES[each["verdict"]]), f"\n{each['judged_on']}"),
            formats.number(each["z"], Unit.RATIO),
            formats.number(each["sharpe"], Unit.RATIO),
            formats.number(each["net_return"], Unit.RETURN),
        ]
        for each in result["proofs"]
    ]
    if rows:
        headings = ["Proof and rule", "Dataset", "Verdict", "Sealed\nscore", "Sealed\nSharpe", "Sealed\nreturn"]
        output.table(headings, rows, text_columns=3)
    if len(rows) < result["total"]:
        output.paragraph(f"These are the first {len(rows):,} of {result['total']:,}. Use --limit to see more.")
