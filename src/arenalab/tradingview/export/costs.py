"""How a dataset's costs are written in Pine, so that TradingView's equity, and with it every size, is the Lab's.

TradingView has one commission: either a percentage or an amount for each contract. The fee, the slippage in bps and
half the spread make up the percentage. With a fee for each unit as well, the script takes that off its own equity.
"""

from decimal import Decimal

from arenalab.core.bars import Costs, plain
from arenalab.core.notices import counted
from arenalab.tradingview.export.literals import literal


def charged_bps(costs: Costs) -> float:
    """`Costs.charged_bps`, added up in decimal so that it is written without rounding noise."""
    fee, slippage, spread = (Decimal(plain(each)) for each in (costs.fee_bps, costs.slippage_bps, costs.spread_bps))
    return float(fee + slippage + spread / 2)


def unit_fee_in_script(costs: Costs) -> bool:
    """Whether the script, and not TradingView's commission, charges the fee for each unit."""
    return bool(costs.fee_per_unit and costs.charged_bps)


def commission(costs: Costs) -> str:
    """The commission arguments of `strategy()`."""
    if costs.fee_per_unit and not unit_fee_in_script(costs):
        kind, value = "cash_per_contract", costs.fee_per_unit
    else:
        kind, value = "percent", float(Decimal(plain(charged_bps(costs))) / 100)
    return f"commission_type=strategy.commission.{kind}, commission_value={literal(value)}"


def equity(costs: Costs) -> str:
    """Pine code for the equity that sizes orders. `equity_lines` must come before it."""
    return "netEquity" if unit_fee_in_script(costs) else "strategy.equity"


def equity_lines(costs: Costs) -> list[str]:
    """The top-level lines that `equity` needs, if any."""
    if not unit_fee_in_script(costs):
        return []
    return [
        "var float unitsClosed = 0",
        "var int tradesCharged = 0",
        "if strategy.closedtrades > tradesCharged",
        "    for tradeNumber = tradesCharged to strategy.closedtrades - 1",
        "        unitsClosed := unitsClosed + math.abs(strategy.closedtrades.size(tradeNumber))",
        "    tradesCharged := strategy.closedtrades",
        "float netEquity = strategy.equity"
        f" - {literal(costs.fee_per_unit)} * (2 * unitsClosed + math.abs(strategy.position_size))",
    ]


def in_money(costs: Costs, points: str) -> str:
    """Pine code for what a price, or a move in price, is worth on one unit. `points` must bind as a product does."""
    return points if costs.point_value == 1 else f"{points} * {literal(costs.point_value)}"


def cost_of_unit(costs: Costs, price: str) -> str:
    """Pine code, fit to divide by, for the money that one unit at `price` takes, its entry's fees included."""
    text = in_money(costs, price)
    if costs.charged_bps:
        text += f" * (1 + {literal(charged_bps(costs))} / 10000.0)"
    if costs.fee_per_unit:
        text += f" + {literal(costs.fee_per_unit)}"
    return price if text == price else f"({text})"


def in_words(costs: Costs) -> str:
    """The commission and slippage that the export sets, such as `a fee of 5 bps a side, and 0 ticks of slippage`."""
    fee = f"{plain(charged_bps(costs))} bps a side"
    if costs.slippage_bps or costs.spread_bps:
        fee += " (with the slippage in bps and half the spread)"
    if unit_fee_in_script(costs):
        fee += f", {plain(costs.fee_per_unit)} a unit that the script takes off its equity but not off the profits"
    elif costs.fee_per_unit:
        fee = f"{plain(costs.fee_per_unit)} a unit on each side"
    return f"a fee of {fee}, and {counted(costs.slippage_ticks, 'tick')} of slippage"
