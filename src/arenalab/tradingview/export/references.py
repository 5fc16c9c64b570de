"""Pine code for `ON`: a `request.security` call, and the choice of the bar that the Lab would read.

TradingView pairs two symbols' bars by its own sessions. So the call returns the other market's last three values with
their closing times, and the script takes the newest that `core.alignment` allows.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from arenalab.core.alignment import close_of_day
from arenalab.core.errors import Code, LabError
from arenalab.core.times import DAY, Timeframe
from arenalab.ir.rule import Rule
from arenalab.tradingview.export.calendar import local_clock, pine_zone
from arenalab.tradingview.export.literals import IdentifierPool, comment, string
from arenalab.tradingview.export.spec import ExportSpec

_OFFSETS = ("", "[1]", "[2]")
_MOST_REQUESTS = 40  # TradingView's limit on one script


class _Test(NamedTuple):
    """A time of the other market's bar, which must not pass a time of the chart's bar. Both are Pine code."""

    theirs: str
    ours: str


def unpaired(name: str, ours: Timeframe) -> LabError | None:
    """Why Pine cannot pair the bars of a reference with the chart's as the Lab does, or None if it can."""
    theirs = Timeframe.parse(name.rpartition(":")[2])
    if max(ours, theirs).seconds > DAY:
        fault = "TradingView dates weekly and monthly bars in its own way."
        hint = 'Use daily bars for both, as in ON("VIX:1d", HTF("1w", x)).'
    elif theirs < ours and (not ours.intraday or ours.seconds % theirs.seconds):
        fault = f"Pine cannot pick the bar of {name} that a {ours} bar reads."
        hint = f"Read a dataset with {ours} bars."
    else:
        return None
    return LabError(Code.INVALID_ARGUMENT, f'ON("{name}", ...) cannot be exported on {ours} bars. {fault}', hint)


def spec_of_reference(spec: ExportSpec, name: str) -> ExportSpec:
    """The export as the code inside a request sees it. It refuses a reference that Pine cannot pair as the Lab does."""
    other = spec.references[name].bars
    if error := unpaired(name, spec.timeframe):
        raise error
    return replace(
        spec,
        rule=Rule("", None, None),
        timeframe=other.timeframe,
        first=int(other.time[0]),
        timezone=other.timezone,
        day_starts=other.day_starts,
        closes_at=other.closes_at,
    )


class Requests:
    """Writes the requests of one export."""

    def __init__(self, spec: ExportSpec, names: IdentifierPool) -> None:
        self.spec, self._names = spec, names
        self._symbols: dict[str, str] = {}
        self._count = 0

    def write(self, name: str, body: list[str], value: str) -> tuple[list[str], str]:
        """The lines that request `value`, which `body` computes on the dataset `name`, and the code that reads it."""
        self._count += 1
        if self._count > _MOST_REQUESTS:
            message = f"The rule has more than {_MOST_REQUESTS} different ON(...), and TradingView allows no more."
            raise LabError(Code.INVALID_ARGUMENT, message, "Join several into one ON.")
        other, lines = spec_of_reference(self.spec, name), []
        if name not in self._symbols:
            self._symbols[name] = self._names.claim("otherSymbol")
            default, title = string(name.rpartition(":")[0]), string(f"TradingView's symbol for {name}")
            lines.append(f"string {self._symbols[name]} = input.symbol({default}, {title})")
        tests = _tests(self.spec, other)
        results = ["result", *(f"limit{at}" for at in range(len(tests)))]
        local = [
            f"int barTime = {'time' if other.timeframe.intraday else 'time_tradingday'}",
            "bool known = barTime >= since",
            *body,
            f"float result = {value}",
            *(f"int limit{at} = {test.theirs}" for at, test in enumerate(tests)),
            f"[{', '.join(each + offset for each in results for offset in _OFFSETS)}]",
        ]
        function = self._names.claim("onOther")
        received = [[self._names.claim(f"other{each.capitalize()}") for _ in _OFFSETS] for each in results]
        limits = [self._names.claim("ownLimit") for _ in tests]
        header, *local = self._with_own_names([f"{function}(int since) =>", *local])
        lines += [
            comment(f"The last three values on {name}, with their times. The newest that has surely closed is read."),
            header,
            *(f"    {line}" for line in local),
            f"[{', '.join(each for three in received for each in three)}] = request.security({self._symbols[name]},"
            f" {string(_period(other.timeframe))}, {function}({other.first * 1000}))",
            *(f"int {limit} = {test.ours}" for limit, test in zip(limits, tests, strict=True)),
        ]
        choices = (
            f"{' and '.join(f'{times[back]} <= {limit}' for times, limit in zip(received[1:], limits, strict=True))}"
            f" ? {received[0][back]}"
            for back in range(len(_OFFSETS))
        )
        return lines, f"not known ? na : {' : '.join(choices)} : na"

    def _with_own_names(self, lines: list[str]) -> list[str]:
        """A function's lines with its variables renamed, so that none hides one of the chart's."""
        declared = ["since", *re.findall(r"(?m)^(?:bool|int|float) (\w+) =", "\n".join(lines))]
        renamed = {each: self._names.claim(f"{each}_on") for each in declared}
        words = re.compile(r'//.*|"[^"]*"|[\w.]+\(?')
        return [words.sub(lambda found: renamed.get(found[0], found[0]), line) for line in lines]


def _period(timeframe: Timeframe) -> str:
    """A timeframe of a day or less, as Pine names it."""
    if not timeframe.intraday:
        return "1D"
    return f"{timeframe.seconds}S" if timeframe.seconds % 60 else str(timeframe.seconds // 60)


def _tests(own: ExportSpec, other: ExportSpec) -> list[_Test]:
    """What a bar of the other market must meet, as in `alignment.last_closed`."""
    closed = _Test(
        _close(other, close_of_day(other.day_starts, other.closes_at)),
        _close(own, 0 if own.closes_at is None else close_of_day(own.day_starts, own.closes_at)),
    )
    if other.timeframe.intraday or None not in (own.closes_at, other.closes_at):
        return [closed]
    dated = _Test(f"barTime + {DAY * 1000}", local_clock(own))
    return [closed, dated] if own.timeframe.intraday else [dated]


def _close(spec: ExportSpec, after_midnight: int) -> str:
    """When the current bar closes, in milliseconds since 1970. A daily bar does so this many seconds into its date."""
    if spec.timeframe.intraday:
        length = str(spec.timeframe.seconds * 1000)
        if spec.closes_at is not None:  # the remainder's left side is above 0 for any time after 1970
            to_close = f"{DAY * 1000} - ({local_clock(spec)} + {(DAY - spec.closes_at) * 1000}) % {DAY * 1000}"
            length = f"math.min({length}, {to_close})"
        return f"barTime + {length}"
    parts = (
        f'{part}(barTime + {after_midnight * 1000}, "UTC")'
        for part in ("year", "month", "dayofmonth", "hour", "minute")
    )
    return f"timestamp({pine_zone(spec.timezone)}, {', '.join(parts)}, 0)"
