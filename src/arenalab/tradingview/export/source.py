"""Assembles the whole Pine Script v6 strategy: its header, settings, functions, signals, orders and checks."""

from arenalab.core.bars import plain
from arenalab.core.notices import DISCLAIMER, EXECUTION_POLICY, counted
from arenalab.core.times import iso
from arenalab.ir.expr import Expr, Op, joined, walk
from arenalab.ir.position import reading_position
from arenalab.ir.rule import Rule
from arenalab.languages.arena.layout import ROOT
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes.tier import tier
from arenalab.tradingview.export.alerts import alert_lines
from arenalab.tradingview.export.checks import check_lines
from arenalab.tradingview.export.costs import commission, in_words
from arenalab.tradingview.export.expressions import ExpressionWriter
from arenalab.tradingview.export.functions import definitions
from arenalab.tradingview.export.general.expressions import ChartWriter
from arenalab.tradingview.export.general.orders import GeneralOrderWriter
from arenalab.tradingview.export.general.refusals import enters_at_close, refusal
from arenalab.tradingview.export.literals import comment, literal, string
from arenalab.tradingview.export.orders import OrderWriter
from arenalab.tradingview.export.own_pine import own_source
from arenalab.tradingview.export.spec import ExportSpec

LIVE_INPUT = "Trade on past the window"
_LONGEST_TITLE = 100
_FAST_HEADING = "Orders. At most one market order is placed at each close, and it fills at the next open."
_GENERAL_HEADING = (
    "Orders. At each close, all are cancelled and those still wanted are placed again. Sizes are in STEPs."
)


def pine_source(spec: ExportSpec) -> str:
    """The text to paste into TradingView's Pine Editor."""
    if isinstance(spec.rule, PineRule):
        return own_source(spec, spec.rule, _header(spec), LIVE_INPUT)
    if error := refusal(spec.rule):
        raise error
    general = tier(spec.rule) == "general"
    writer = ChartWriter(spec) if general else ExpressionWriter(spec)
    _write_params_and_lets(writer)
    _write_entry_signals(writer)
    if general:
        heading, orders = _GENERAL_HEADING, GeneralOrderWriter(writer).lines()
    else:
        _write_exit_signals(writer)
        heading, orders = _FAST_HEADING, OrderWriter(writer).lines()
    body = [[*_constants(spec), *writer.inputs], writer.lines, [comment(heading), *orders]]
    functions = definitions("\n".join(line for block in body for line in block))
    blocks = [["//@version=6", *_header(spec), *_declaration(spec)], functions, *body, check_lines(spec)]
    blocks.append(alert_lines(spec, orders))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _title(rule: Rule) -> str:
    return rule.name[:_LONGEST_TITLE] if any(char.isalnum() for char in rule.name[:_LONGEST_TITLE]) else "arenalab rule"


def _header(spec: ExportSpec) -> list[str]:
    costs = spec.costs
    proof = f" (proof {spec.proof_id})" if spec.proof_id else ""
    proof += f", for {spec.markets} markets traded together and not for this one alone" * (spec.markets > 1)
    lines = (
        f"Rule: {_title(spec.rule)}",
        f"Verdict: {spec.verdict}{proof}" if spec.verdict else "Verdict: none, this rule is unjudged",
        f"Trades on: {spec.symbol} {spec.timeframe}, {iso(spec.start)} to {iso(spec.last)}",
        f"History needed: {counted(spec.bars, 'bar')}, from {iso(spec.first)} to the last bar above",
        f"Costs: {in_words(costs)}",
        *[f"Point value: {plain(costs.point_value)}, which the chart's symbol must have"] * (costs.point_value != 1),
        f"Execution policy: {EXECUTION_POLICY}",
        f"Script fingerprint: {spec.script_fingerprint}",
        f"Data fingerprint: {spec.data_fingerprint}",
        DISCLAIMER,
    )
    return list(map(comment, lines))


def _declaration(spec: ExportSpec) -> list[str]:
    """The `strategy()` call.

    Every setting that affects a fill is given, because TradingView's defaults change. `currency` is left out, because
    it would convert the equity.
    """
    pyramiding = spec.rule.pyramiding if spec.rule.pyramiding > 1 else 0
    on_close = "true" if enters_at_close(spec.rule) else "false"
    return [
        f"strategy({string(_title(spec.rule))}, overlay=true, initial_capital={literal(spec.rule.capital)},",
        f"  {commission(spec.costs)}, slippage={spec.costs.slippage_ticks},",
        f"  default_qty_type=strategy.fixed, default_qty_value=1, pyramiding={pyramiding}, margin_long=0,"
        " margin_short=0,",
        f"  process_orders_on_close={on_close}, calc_on_order_fills=false, calc_on_every_tick=false,"
        " use_bar_magnifier=false)",
    ]


def _constants(spec: ExportSpec) -> list[str]:
    """The export's times (in milliseconds), tick and quantity step, and the time of the current bar.

    Daily bars use `time_tradingday`. Their `time` is the session's open, which may lie on the evening before the date
    that the Lab gives the bar.
    """
    return [
        f"bool tradeOn = input.bool(false, {string(LIVE_INPUT)})",
        f"int FIRST = {spec.first * 1000}  // indicators ignore all bars before this time",
        f"int START = {spec.start * 1000}  // the first bar that may signal an entry",
        f"int LAST = {spec.last * 1000}  // the last bar of the exported run",
        f"float TICK = {literal(spec.costs.tick)}",
        f"float STEP = {literal(spec.costs.qty_step)}",
        f"int barTime = {'time' if spec.timeframe.intraday else 'time_tradingday'}",
        "bool known = barTime >= FIRST",
    ]


def _quote_script(writer: ExpressionWriter, *sections: str) -> None:
    """Add the script's own lines from these sections, as comments."""
    for line in writer.spec.rule.lines:
        if line.section in sections:
            writer.lines.append(comment(f"{line.section or 'strategy'} | {line.key}: {line.text}"))


def _write_params_and_lets(writer: ExpressionWriter) -> None:
    """Declare the params and lets, each under a comment with the script line that defines it."""
    rule = writer.spec.rule
    used = {*walk(rule.expressions(), Op.HTF), *(node for node in walk(rule.expressions()) if node.op is Op.PARAM)}
    later = set(reading_position(rule.lets.values()))  # the order code declares these
    texts = {line.key: line.text for line in rule.lines if line.section in ("params", "let")}
    params = {param.name: Expr(Op.PARAM, name=param.name) for param in rule.params}
    _quote_script(writer, ROOT)
    for section, named in (("params", params), ("let", rule.lets)):
        for name, expr in named.items():
            writer.lines.append(comment(f"{section} | {name}: {texts.get(name, '')}"))
            if expr in used and expr not in later:
                writer.term(expr)


def _write_entry_signals(writer: ExpressionWriter) -> None:
    """Declare each side's entry condition, and quote the lines of the exits."""
    sides = writer.spec.rule.sides
    _quote_script(writer, "regime_filter")
    for name, section in (("long", "entry"), ("short", "short_entry")):
        _quote_script(writer, section)
        if name in sides:
            writer.lines.append(f"bool {name}Signal = {writer.term(sides[name].entry).text}")
    _quote_script(writer, "exit", "short_exit")


def _write_exit_signals(writer: ExpressionWriter) -> None:
    """Declare each side's exit condition, and the values of its exit distances."""
    for name, side in writer.spec.rule.sides.items():
        reasons = [side.exit] if side.exit else []
        if side.signal_exit:
            reasons.append(Expr(Op.NOT, (side.hold,)))
        if reasons:
            writer.lines.append(f"bool {name}Exit = {writer.term(joined(Op.OR, reasons)).text}")
        for amount in side.distances.values():
            writer.term(amount.value)
