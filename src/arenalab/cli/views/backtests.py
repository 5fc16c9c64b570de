"""Views of what is done on the training bars: validation, backtests, sweeps, charts and patterns."""

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats, tables
from arenalab.cli.views.formats import Fields
from arenalab.core.units import Unit
from arenalab.ir.rule import setting_text
from arenalab.judge.sheet import Peak
from arenalab.report.heat_map import peak_reading
from arenalab.stats.events import Horizon


def validated(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    output.paragraph(result["readback"], reword=False)
    output.facts({"Warm-up": f"{formats.counted(result['warmup_bars'], 'bar')} before the rule can trade"})
    if result["tier"] == "general":
        output.paragraph(f"It runs on the general tier. {result['tier_reason']}", reword=False)


def backtest(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    more_rows = [
        ["Independent trades", formats.number(result["events"], Unit.COUNT)],
        ["Training score", formats.number(result["score"], Unit.RATIO)],
    ]
    tables.side_by_side(output, {"Rule": result["metrics"], "Buy-and-hold": result["buy_and_hold"]}, more_rows)
    tables.markets(output, result)
    output.bullets("Robustness", result["robustness"]["readings"] if "robustness" in result else [])
    still_open = "a trade is still open; it counts in the return" if result["open_trade"] else None
    output.facts({"Params": formats.params(result["params"]), **_run_facts(result), "At the end": still_open})


def sweep(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    ranks = [str(rank) for rank in range(1, len(result["top"]) + 1)]
    names = list(result["top"][0]["params"]) if ranks else []
    values = [[setting_text(each["params"][name]) for name in names] for each in result["top"]]
    figures = [
        [formats.number(each["score"], Unit.RATIO), *tables.brief_cells(each["metrics"])] for each in result["top"]
    ]
    headings, held = ["Score", *tables.BRIEF_HEADINGS], ["", *tables.brief_cells(result["buy_and_hold"])]
    rows = [[rank, *own, *cells] for rank, own, cells in zip(ranks, values, figures, strict=True)]
    rows.append(["Buy-and-hold", *("" for _ in names), *held])
    if output.fits(["Rank", *names, *headings], rows):
        output.table(["Rank", *names, *headings], rows)
    else:
        output.table(["Rank", *headings], ([row[0], *row[1 + len(names) :]] for row in rows))
        output.bullets("Params, by rank", (formats.params(each["params"]) for each in result["top"]), numbered=True)
    tables.markets(output, result, "Best variant on")
    luck = f"worthless rules reach a score of about {result['luck_score']:.2f} in that many attempts"
    ranking = f"{formats.counted(result['variants'], 'variant')}, ranked by {result['rank_by'].replace('_', ' ')}"
    ran = f"{ranking}, in {result['seconds']:.2f} seconds on {result['device']}"
    output.facts({"Sweep": ran, **_run_facts(result), "Luck": luck})
    if (peak := result["peak"]) and peak["shape"] == "plateau":  # a lone peak is among the warnings
        output.paragraph(peak_reading(Peak(**peak), result["rank_by"]))


def _run_facts(result: Fields) -> dict[str, str]:
    return {
        "Period": formats.period(result["window"]),
        "Costs": formats.costs(result["costs"]),
        "Properties": formats.params({name: value for name, value in result.get("properties", {}).items() if value}),
        "Attempts": formats.attempts(result["attempts"]),
    }


def chart(output: Output, result: Fields) -> None:
    output.headline(f"Drew training bars of {result['dataset']}, as a picture and as a web page.")
    if result["metrics"]:
        whole = [formats.period(result["window"]), *tables.brief_cells(result["metrics"])]
        output.table(["Backtest", *tables.BRIEF_HEADINGS], [whole])
    merged = result["bars_per_candle"]
    output.facts(
        {
            "Drawn": formats.period(result["shown"]) + (f", {merged:,} to a candle" if merged > 1 else ""),
            "Lines": ", ".join(result["lines"]),
            "Params": formats.params(result["params"]),
            "Marked": f"the condition held on {result['events']:,} bars" if output.arguments.get("condition") else None,
            "Attempts": formats.attempts(result["attempts"]),
        }
    )


def pattern(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    horizons = result["horizons"]
    for first in range(0, len(horizons), 4):  # four columns fit a narrow terminal
        headings, *rows = tables.figure_rows(Horizon, horizons[first : first + 4])
        output.table(headings, rows)
    output.paragraph(result["reading"])
    output.facts(
        {
            "Condition": result["condition"],
            "Period": formats.period(result["window"]),
            "Attempts": formats.attempts(result["attempts"]),
        }
    )
