"""The arguments of `strategy()` that affect trades, and the broker's settings that follow from them."""

from collections.abc import Mapping

from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.ir.program import BrokerSettings, Sizing
from arenalab.languages.pine import syntax
from arenalab.languages.pine.flat import Const, Missing, Value, is_na, resolved
from arenalab.languages.pine.script import Property, Setting, Span
from arenalab.languages.pine.source import Fault, unsupported

_ORDER = """title shorttitle overlay format precision scale pyramiding calc_on_order_fills calc_on_every_tick
max_bars_back backtest_fill_limits_assumption default_qty_type default_qty_value initial_capital currency slippage
commission_type commission_value process_orders_on_close close_entries_rule margin_long margin_short
explicit_plot_zorder max_lines_count max_labels_count max_boxes_count calc_bars_count risk_free_rate
use_bar_magnifier fill_orders_on_standard_ohlc max_polylines_count dynamic_requests behind_chart"""
_SIZINGS = {"fixed": Sizing.UNITS, "cash": Sizing.CASH, "percent_of_equity": Sizing.PERCENT}
_CHOICES = {
    "default_qty_type": tuple(_SIZINGS),
    "commission_type": ("percent", "cash_per_contract", "cash_per_order"),
    "close_entries_rule": ("FIFO", "ANY"),
}
_NOT_SIMULATED = ("calc_on_order_fills", "use_bar_magnifier", "backtest_fill_limits_assumption")


def defaults(version: int) -> dict[str, Setting]:
    """What each property is if nothing sets it."""
    return {
        "initial_capital": 1_000_000.0 if version >= 5 else 100_000.0,
        "pyramiding": 1,
        **{name: choices[0] for name, choices in _CHOICES.items()},
        "default_qty_value": 1.0,
        "commission_value": 0.0,
        "slippage": 0,
        **dict.fromkeys(("margin_long", "margin_short"), 100.0 if version >= 6 else 0.0),
        "currency": "NONE",
        **dict.fromkeys(("process_orders_on_close", "calc_on_every_tick", *_NOT_SIMULATED[:2]), False),
        "backtest_fill_limits_assumption": 0,
    }


def header_arguments(call: syntax.Call, version: int) -> dict[str, syntax.Node]:
    """The title and the properties that a call of `strategy()` gives."""
    names = [name for name in _ORDER.split() if name != "format" or version >= 4]
    given = dict(zip(names, call.arguments, strict=False)) | call.keywords
    return {name: node for name, node in given.items() if name == "title" or name in defaults(version)}


def header_faults(call: syntax.Call) -> list[Fault]:
    """The arguments of `strategy()` that would be ignored, though they may be meant to change the trades."""
    faults, names = [], [*_ORDER.split(), "linktoseries"]
    for name, node in list(call.keywords.items())[:50]:
        if name not in names:
            message = f"strategy has no argument {quoted(name)}.{did_you_mean(name, names)}"
            faults.append(Fault(Code.TYPE, message, node.start))
        elif name == "calc_bars_count" and not (isinstance(node, syntax.Literal) and node.value == 0):
            faults.append(unsupported(name, node.start, "Take it out, and give the backtest a start."))
    return faults


def read_properties(
    header: Mapping[str, tuple[syntax.Node, Value]], overrides: Mapping[str, Setting], version: int, faults: list[Fault]
) -> dict[str, Property]:
    """The properties in force. A problem with the script's own value is added to `faults`."""
    found = {}
    standard = defaults(version)
    for name in overrides.keys() - standard.keys():
        message = f"There is no property {quoted(name)}.{did_you_mean(name, standard)}"
        raise LabError(Code.INVALID_ARGUMENT, message, f"Use one of {', '.join(standard)}.")
    for name, default in standard.items():
        node, value = header.get(name, (None, None))
        span, setting = Span(node.start, node.end) if node else None, default
        if name in overrides:
            try:
                setting = _checked(name, overrides[name], default)
            except ValueError as error:
                raise LabError(Code.INVALID_ARGUMENT, f"The property {error}", "Give it another value.") from None
            if name in _NOT_SIMULATED and setting:
                raise LabError(Code.UNSUPPORTED, f"The property {name} is not supported.", "Leave it off.")
        elif node and value:
            try:
                setting = _written(name, node, resolved(value), default)
            except Fault as fault:
                faults.append(fault)
        found[name] = Property(setting, span, name in overrides)
    return found


def _written(name: str, node: syntax.Node, value: Value, default: Setting) -> Setting:
    if isinstance(value, Missing):
        raise value.fault
    if not isinstance(value, Const):
        raise Fault(Code.TYPE, f"The argument {name} of strategy() must be a constant.", node.start)
    given = bool(value.value) if isinstance(default, bool) and not isinstance(value.value, str) else value.value
    try:
        setting = default if is_na(value) else _checked(name, given, default)
    except ValueError as error:
        raise Fault(Code.TYPE, f"The argument {error}", node.start) from None
    if name in _NOT_SIMULATED and setting:
        advice = "Turn it off in `properties` to run without it; the trades may then differ from TradingView's."
        raise unsupported(name, node.start, advice)
    return setting


def _checked(name: str, value: Setting, default: Setting) -> Setting:
    """The value in the type of the default. It raises `ValueError` with the end of a sentence."""
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false.")
        return value
    if isinstance(default, str):
        word = str(value).rpartition(".")[2]
        word = word.upper() if default.isupper() else word.lower()
        if word not in _CHOICES[name] if name in _CHOICES else not (word.isalpha() and len(word) <= 8):
            raise ValueError(f"{name} must be one of {', '.join(_CHOICES.get(name, ('NONE', 'USD', 'EUR...')))}.")
        return word
    if isinstance(value, str | bool) or not 0 <= value <= 1e15 or (name == "initial_capital" and value == 0):
        raise ValueError(f"{name} must be a number {'above 0' if name == 'initial_capital' else 'from 0'} up to 1e15.")
    if isinstance(default, int) and value != int(value):
        raise ValueError(f"{name} must be a whole number.")
    return max(1, int(value)) if name == "pyramiding" else type(default)(value)


def broker_settings(properties: Mapping[str, Property], version: int) -> BrokerSettings:
    """All that the broker takes from the properties. The capital and the other costs are given to it apart."""
    value = {name: each.value for name, each in properties.items()}
    return BrokerSettings(
        pyramiding=int(value["pyramiding"]),
        sizing=_SIZINGS[str(value["default_qty_type"])],
        size=float(value["default_qty_value"]),
        fee_per_order=float(value["commission_value"]) if value["commission_type"] == "cash_per_order" else 0.0,
        margin_long=float(value["margin_long"]),
        margin_short=float(value["margin_short"]),
        orders_on_close=bool(value["process_orders_on_close"]),
        closes_any=value["close_entries_rule"] == "ANY",
        nearest_level=version >= 6,
        counts_from_end=version >= 6,
        stops_at_ruin=False,
        warms_up=True,
    )
