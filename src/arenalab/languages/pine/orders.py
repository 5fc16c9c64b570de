"""Reads the calls that place orders and set risk rules."""

from arenalab.ir.program import Oca
from arenalab.languages.pine import flat
from arenalab.languages.pine.context import Context, Site
from arenalab.languages.pine.flat import UNDEFINED, Const, Value, constant, is_na, is_true
from arenalab.languages.pine.value_types import BOOL, INT, NA, STRING, fits

_ENTRY = "id direction qty? limit? stop? oca_name? oca_type? comment? when? alert_message? disable_alert?"
_EXIT = (
    "id from_entry? qty? qty_percent? profit? limit? loss? stop? trail_price? trail_points? trail_offset? oca_name? "
    "comment? when? comment_profit? comment_loss? comment_trailing? alert_message? alert_profit? alert_loss? "
    "alert_trailing? disable_alert?"
)
ORDERS = {
    "strategy.entry": _ENTRY,
    "strategy.order": _ENTRY,
    "strategy.exit": _EXIT,
    "strategy.close": "id when? comment? qty? qty_percent? alert_message? immediately? disable_alert?",
    "strategy.close_all": "when? comment? alert_message? immediately? disable_alert?",
    "strategy.cancel": "id when?",
    "strategy.cancel_all": "when?",
    "strategy.risk.allow_entry_in": "value",
    "strategy.risk.max_position_size": "contracts",
    "strategy.risk.max_drawdown": "value type alert_message?",
    "strategy.risk.max_intraday_loss": "value type alert_message?",
    "strategy.risk.max_intraday_filled_orders": "count alert_message?",
    "strategy.risk.max_cons_loss_days": "count alert_message?",
}
"""The parameters of each. Version 5 dropped `when` from its place, so a string that is found there comes after it."""
NAMES = ("id", "entry", "group", "comment")
"""The arguments of `flat.Order` that are strings."""
_RENAMED = {
    "from_entry": "entry",
    "qty_percent": "percent",
    "oca_name": "group",
    "contracts": "value",
    "count": "value",
}
_WORDS = {
    "oca_type": {"cancel": int(Oca.CANCEL), "reduce": int(Oca.REDUCE)},
    "type": {"percent_of_equity": 1},
    "value": {"long": 1, "short": -1},
}


def place_order(cx: Context, site: Site, when_text: str) -> None:
    """Write the order, with its arguments as `program.Order` names them."""
    given = site.bind(_parameters(site, cx.version))
    condition = cx.truth(given.pop("when", flat.TRUE))
    args: dict[str, Value] = {}
    for name, value in given.items():
        if name == "id" and site.name == "strategy.close":
            name = "entry"
        if not name.startswith(("alert", "disable", "comment_")):
            args |= _argument(cx, site, _RENAMED.get(name, name), value)
    conditions = (*cx.conditions, when_text) if when_text else tuple(cx.conditions)
    order = flat.Order(site.at, site.node.end, site.name, args, conditions, any("comment_" in name for name in given))
    if not isinstance(condition, Const):
        cx.block.append(flat.If(site.at, condition, [order], []))
    elif is_true(condition):
        cx.block.append(order)


def _parameters(site: Site, version: int) -> str:
    if "long" in site.keywords:
        site.keywords["direction"] = site.keywords.pop("long")
    names = ORDERS[site.name].split()
    place = names.index("when?") if "when?" in names else len(site.arguments)
    if place < len(site.arguments):
        found = site.arguments[place]
        if found.type is STRING or "when" in site.keywords or (version >= 5 and found.type is NA):
            names.append(names.pop(place))
    return " ".join(names)


def _argument(cx: Context, site: Site, name: str, value: Value) -> dict[str, Value]:
    if name in NAMES:
        if not fits(value.type, STRING) and name != "comment":
            raise site.wrong(f"needs a string as its {name}, but is given a {value.type.name}")
        blank = is_na(value) or (isinstance(value, Const) and value.value == "")
        if name in ("entry", "group") and site.name != "strategy.close":
            if blank:
                return {}
            value = cx.held(value)
            value = cx.op("choose", STRING, cx.op("equals", BOOL, value, constant("")), UNDEFINED, value)
        return {name: constant("") if blank else value}
    if name == "direction":
        return {name: cx.op("choose", INT, cx.truth(value), constant(1), constant(-1))}
    if name == "immediately":
        return {"at_close": cx.truth(value)}
    if name in _WORDS and (name != "value" or site.name.endswith("allow_entry_in")):
        word, number = cx.held(cx.converted(value, STRING)), constant(0)
        result: Value = number
        for text, meaning in _WORDS[name].items():
            result = cx.op("choose", INT, cx.op("equals", BOOL, word, constant(text)), constant(meaning), result)
        return {name.removesuffix("_type"): result}
    return {} if is_na(value) else {name: cx.number(value)}
