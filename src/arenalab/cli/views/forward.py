"""Views of forward tests: one followed rule, and all of them."""

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats, tables
from arenalab.cli.views.formats import Fields
from arenalab.core.bars import plain
from arenalab.core.units import Unit


def recheck(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    if result["metrics"]:
        score = ["Score on the new bars", formats.number(result["z"], Unit.RATIO)]
        tables.side_by_side(output, {"Rule": result["metrics"], "Buy-and-hold": result["buy_and_hold"]}, [score])
        output.facts(
            {
                "Period": formats.period(result["window"]),
                "Dated after the proof": formats.counted(result["bars_after_proof"], "bar"),
                "For support": _e_value(result["e_value"], result["supported_at"]),
                "For graduation": _e_value(result["graduation_e_value"], result["graduates_at"]),
            }
        )
    output.paragraph(result["reading"])
    for signal in result["signals"] or [result["signal"]]:
        _signal(output, signal)


def followed(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    for rule in result["rules"]:
        evidence = "" if rule["e_value"] is None else f", with an e-value of {rule['e_value']:.3g}"
        status = f"{rule['status'] or 'not rechecked'}{evidence}{', STALE' * rule['stale']}"
        output.paragraph(
            f"{rule['name']} ({rule['proof_id']}, verdict {rule['verdict']}): {status}", "bold", reword=False
        )
        for signal in rule["signals"]:
            _signal(output, signal)
        output.bullets("", (f"{note['message']} [{note['code']}]" for note in rule["warnings"]))


def _e_value(value: float | None, needed: int) -> str | None:
    return None if value is None else f"an e-value of {value:.3g}, of the {needed:,} needed"


def _signal(output: Output, signal: Fields) -> None:
    held = signal["position"]
    if signal["qty"]:
        held += f" {plain(signal['qty'])}{_share(signal)}, entered at {plain(signal['entry_price'])}"
    orders = [_order(order) for order in signal["orders"]] or ["No order for the next bar."]
    output.bullets(f"{signal['dataset']}, after the bar of {formats.time(signal['as_of'])}: {held}", orders, "")


def _share(sized: Fields) -> str:
    return f" ({100 * sized['share']:.6g}% of the account)" if sized["share"] else ""


def _order(order: Fields) -> str:
    levels = " and ".join(f"a {name} of {plain(order[name])}" for name in ("stop", "limit") if order[name])
    words = [order["action"], *([plain(order["qty"]) + _share(order)] if order["qty"] else [])]
    words.append(f"with {levels}" if levels else "at the next open")
    when = "Once the entry has filled, " if order["after_entry"] else ""
    return f"{(when + ' '.join(words)).capitalize()} ({order['reason'].replace('_', ' ')})."
