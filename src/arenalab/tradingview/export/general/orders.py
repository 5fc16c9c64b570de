"""Writes the steps of one close for a general-tier rule, in the order that docs/execution.md gives.

The script keeps the waiting orders in its own variables. At every close it cancels all orders, and places again those
that are still wanted. Pine does not show a fill at the close until the next bar, so the script also keeps `side`,
`heldSteps` and `entryPrice` up to date by itself. Quantities are in whole quantity steps until an order is placed.
"""

from collections.abc import Callable, Iterator

from arenalab.ir.expr import column
from arenalab.tradingview.export.costs import equity, equity_lines
from arenalab.tradingview.export.expressions import ExpressionWriter
from arenalab.tradingview.export.general.entries import EntryCode
from arenalab.tradingview.export.general.exits import ExitCode
from arenalab.tradingview.export.general.refusals import enters_at_close, exits_at_levels
from arenalab.tradingview.export.general.rivals import rival_lines
from arenalab.tradingview.export.general.sides import block
from arenalab.tradingview.export.literals import comment


class GeneralOrderWriter:
    """Writes the order code that runs at each close. It reads `longSignal` and `shortSignal`."""

    def __init__(self, writer: ExpressionWriter) -> None:
        self.writer, self.spec, self.rule = writer, writer.spec, writer.spec.rule
        self.entries = [EntryCode(writer, name) for name in self.rule.sides]
        self.exits = [ExitCode(writer, name) for name in self.rule.sides]
        self.others: list[EntryCode | None] = [*self.entries[::-1]] if len(self.entries) == 2 else [None]
        self.at_close = enters_at_close(self.rule)
        self.priced = any(each.side.priced for each in self.entries)
        self.cools = any(each.side.cooldown for each in self.entries)

    def lines(self) -> list[str]:
        """The order code, line by line."""
        steps = {
            "The position, and whether entries are barred.": self._position(),
            "The orders that this bar's signals ask for.": self._signals(),
            "Whether to leave, at this close or at the next open.": self._leaving(),
            "Signals become orders.": self._entering(),
            "The orders for the next bar.": self._orders(),
        }
        return [line for title, lines in steps.items() for line in (comment(title), *lines)]

    def _position(self) -> Iterator[str]:
        costs, limit = self.spec.costs, self.rule.max_entries_per_day
        yield "int side = strategy.position_size > 0 ? 1 : strategy.position_size < 0 ? -1 : 0"
        yield "float heldSteps = math.round(math.abs(strategy.position_size) / STEP)"
        yield "float entryPrice = strategy.position_avg_price"
        yield "var int openedBar = 0"
        yield from block("side != 0 and side != side[1]", ["openedBar := bar_index"])
        yield from equity_lines(costs)
        yield "var bool ruined = false"
        yield f"ruined := ruined or {equity(costs)} <= 0"
        yield f"bool finished = barTime {'>' if self.at_close else '>='} LAST and not tradeOn"
        bars = ["barTime < START", "finished", "ruined"]
        finds_fills = self.priced or (limit and not self.at_close)
        if finds_fills or self.cools:
            yield "int closedCount = strategy.closedtrades"
        if finds_fills:
            yield "int openCount = strategy.opentrades"
            newest = (
                f"({kind}Count > 0 and strategy.{kind}trades.entry_bar_index({kind}Count - 1) == bar_index)"
                for kind in ("open", "closed")
            )
            yield f"bool filled = {' or '.join(newest)}"
        if limit:
            date = self.writer.term(column("date")).text
            yield "var int entriesToday = 0"
            yield from block(f"{date} > {date}[1]", ["entriesToday := 0"])
            yield from block("filled", ["entriesToday += 1"] * (not self.at_close))
            bars.append(f"entriesToday >= {limit}")
        if self.cools:
            last = "strategy.closedtrades.{}(closedCount - 1)".format
            yield "var int quietUntil = 0"
            yield "if side == 0 and closedCount > closedCount[1]"
            yield f"    quietUntil := {last('exit_bar_index')} + {self._cooldown(last('size'))}"
            yield "else if side * side[1] < 0"
            yield f"    quietUntil := bar_index + {self._cooldown('side[1]')}"
            bars.append("bar_index < quietUntil")
        yield f"bool barred = {' or '.join(bars)}"

    def _cooldown(self, sign: str) -> str:
        """Pine code for the cooldown of the side whose sign `sign` has."""
        counts = (self.writer.integer(each.side.cooldown) if each.side.cooldown else "0" for each in self.entries)
        long, *short = dict.fromkeys(counts)
        return f"({sign} > 0 ? {long} : {short[0]})" if short else long

    def _signals(self) -> Iterator[str]:
        for entry, exits, other in zip(self.entries, self.exits, self.others, strict=True):
            yield from entry.state()
            yield from exits.state()
            yield from entry.signal([f"not {other.name}Signal"] if other and not self.priced else [])

    def _while_held(self, reasons: Callable[[EntryCode], list[str]]) -> list[str]:
        """For each side that has any reasons, Pine code that says that it is held and that one of them holds."""
        given = ((each.held, reasons(each)) for each in self.entries)
        return [
            f"({held} and {own[0] if len(own) == 1 else '(' + ' or '.join(own) + ')'})" for held, own in given if own
        ]

    def _reasons_now(self, entry: EntryCode) -> list[str]:
        side = entry.side
        return [f"{entry.name}Late"] * bool(side.flat_at) + [f"{entry.name}Exit"] * side.exit_at_close

    def _reasons_at_open(self, entry: EntryCode) -> list[str]:
        side = entry.side
        reasons = [f"{entry.name}Exit"] if (side.exit or side.signal_exit) and not side.exit_at_close else []
        return reasons + ([self._timed_out(entry)] if side.timeout else [])

    def _timed_out(self, entry: EntryCode) -> str:
        assert entry.side.timeout
        return f"bar_index + 1 - openedBar >= {self.writer.integer(entry.side.timeout)}"

    def _leaving(self) -> Iterator[str]:
        for entry in self.entries:
            yield from entry.exit_condition()
        reversals = [
            f"({entry.held} and {other.name}Going)"
            for entry, other in zip(self.entries, self.others, strict=True)
            if other and not other.side.priced
        ]
        unless_reversing = " and not reversing" * bool(reversals)
        if reversals:
            yield f"bool reversing = {' or '.join(reversals)}"
        now = ["finished"] * self.at_close + self._while_held(self._reasons_now)
        if now:
            may_close = f"side != 0 and not ruined{unless_reversing * self.at_close}"
            yield f"bool closingNow = {may_close} and ({' or '.join(now)})"
            unless_reversing += " and not closingNow"
        later = ["ruined", *["finished"] * (not self.at_close), *self._while_held(self._reasons_at_open)]
        yield f"bool leaving = side != 0{unless_reversing} and ({' or '.join(later)})"
        yield f"bool staying = side != 0{unless_reversing} and not leaving"
        if self.rule.pyramiding > 1:
            for each in self.entries:
                ends = "(closingNow or leaving)" if now else "leaving"
                yield from block(f"{each.held} and {ends}", [f"{each.name}Going := false", f"{each.name}Steps := 0"])
        yield "strategy.cancel_all()"
        if self.at_close:
            closing = 'strategy.close_all(comment=finished ? "end" : "out")'
        else:
            closing = 'strategy.close_all(comment="out", immediately=true)'
            yield from block("leaving", ['strategy.close_all(comment=finished ? "end" : "out")'])
        if now:
            yield from block("closingNow", [closing, *self._start_cooldown(), "side := 0"])

    def _start_cooldown(self) -> list[str]:
        return [f"quietUntil := bar_index + {self._cooldown('side')}"] if self.cools else []

    def _entering(self) -> Iterator[str]:
        for entry, exits in zip(self.entries, self.exits, strict=True):
            yield from block(f"{entry.name}Going", self._take_signal(entry, exits))
        for entry, other in zip(self.entries, self.others, strict=True):
            if other and other.side.priced and not entry.side.priced:  # it fills first, which cancels the other
                yield from block(f"{entry.name}Going", [f"{other.name}Steps := 0"])

    def _take_signal(self, entry: EntryCode, exits: ExitCode) -> Iterator[str]:
        name, adds = entry.name, self.rule.pyramiding > 1 and not entry.side.priced
        yield from entry.take_signal()
        opening = list(exits.take_signal(entry.price))
        adding = [f"heldSteps += {name}Steps", *[f"{name}Entered += {name}Steps"] * bool(exits.parts)]
        if self.at_close:
            slip = f" {entry.plus} {self.spec.costs.slippage_ticks}" if self.spec.costs.slippage_ticks else ""
            yield f"float fillPrice = (math.round(close / TICK){slip}) * TICK"
            yield from ["entriesToday += 1"] * bool(self.rule.max_entries_per_day)
            mean = f"(entryPrice * heldSteps + fillPrice * {name}Steps) / (heldSteps + {name}Steps)"
            adding.insert(0, f"entryPrice := {mean}")
            opening += block("side != 0", self._start_cooldown()) if len(self.entries) == 2 else []
            opening += [f"side := {entry.sign}", f"heldSteps := {name}Steps", "entryPrice := fillPrice"]
            opening += ["openedBar := bar_index"]
            opening += [f"leaving := {self._timed_out(entry) if entry.side.timeout else 'false'}"]
            opening += ["staying := not leaving"]
        if adds:
            yield from block(entry.held, adding)
        yield from block(entry.not_held, opening) if self.rule.pyramiding > 1 else opening

    def _orders(self) -> Iterator[str]:
        """A held position's group comes before the entries, so that it fills first. An exit comes after its entry."""
        for exits in self.exits:
            yield from exits.levels()
        if self.rule.long and self.rule.short and self.rule.long.priced and self.rule.short.priced:
            yield from rival_lines(self.rule.long, self.rule.short)
        groups = [line for exits in self.exits for line in exits.place_group()]
        entries = [
            line
            for entry, other in zip(self.entries, self.others, strict=True)
            for line in entry.place(other, bool(other and exits_at_levels(other.side)))
        ]
        yield from [*entries, *groups] if self.at_close else [*groups, *entries]
        for exits in self.exits:
            yield from exits.place_exits()
        if self.at_close:
            yield comment("A market order would fill at this close. A trailing stop that is already on, and has no")
            yield comment("distance, fills at the next open.")
            yield "if leaving"
            yield (
                '    strategy.exit("out", side > 0 ? "L" : "S", trail_price=side > 0 ? TICK : 1000 * close,'
                " trail_offset=0)"
            )
