"""One script for each form of the released ArenaScript. Only record.py reads this: the tests read the log."""

import re

ENTRY = "close > SMA(10)"
COLUMNS = ("open", "high", "low", "close", "price", "volume", "hl2", "hlc3", "ohlc4", "hour", "minute", "dayofweek")
ARGUMENTS = {"n": "14", "mult": "1.5", "fast": "8", "slow": "21", "signal": "5", "factor": "2.5"}
ARGUMENTS |= {"start": "0.02", "step": "0.03", "most": "0.2"}
CONDITIONS = (
    *(f"close {test} EMA(9)" for test in ("<", "<=", ">", ">=", "crosses above", "crosses below")),
    *(f"dayofweek {test} 3" for test in ("==", "!=")),
    *(f"close {sign} open > close[1] {sign} open[1]" for sign in "+-*/"),
    *(f"{function}(close) > {function}(open)" for function in ("abs", "sqrt", "log")),
    *(f"{function}(close, open) > close[2]" for function in ("min", "max")),
    *(f"regime {test} {name}" for test in ("==", "!=") for name in ("BULL", "BEAR", "NEUTRAL")),
    *(f'close > HTF("{length}", close)' for length in ("1h", "4h", "1d", "24h", "1w", "1M")),
    *(f"{name} > 0" for name in ("MACD", "MACD_SIGNAL", "MACD_HIST")),
    "close > open and RSI(5) < 60",
    "RSI(5) < 60 and open < close",
    "close > open or RSI(5) < 30",
    "close > open or RSI(5) < 30 and hour > 11",
    "(close > open or RSI(5) < 30) and hour > 11",
    "close > open and RSI(5) < 60 and hour > 11",
    "close > open\n    and RSI(5) < 70",
    "not close > open",
    "-MOM(3) > 0",
    "ROC(3) > -0.25",
    "close[0] > close[3]",
    "(close > open)[2]",
    "SMA(5)[1] > SMA(2 * 5 + 1)",
    "EMA(RSI(14), 9) > 50",
    "close > open * (1 + 1 / 1000)",
    'HTF("1d", close > SMA(5))',
    'HTF("1d", close)[1] > HTF("1d", close[2])',
    'HTF("1d", dayofweek) == 3',
)
EXITS = (
    "condition: RSI(5) > 70",
    "condition: RSI(5) > 70\n    condition: close < open",
    *(
        f"{field}: {distance}"
        for field in ("stop_loss", "take_profit", "trailing_stop")
        for distance in ("1%", "40 ticks", "2 * ATR(14)")
    ),
    *(f"stop_loss: 1.5%\n    arm: {arm}" for arm in ("on_fill", "next_bar")),
    "timeout: 7 bars",
    "timeout: 7",
    "timeout: 8\n    arm: next_bar",
    "cooldown: 3 bars",
    "cooldown: 0",
    "signal_exit: off",
    "timeout: 7\n    signal_exit: on_entry_failure",
    "stop_loss: 1%\n    take_profit: 2%\n    trailing_stop: 3 * ATR(5)\n    timeout: 30\n    cooldown: 2",
)
_LONG, _SHORT = f"entry:\n    condition: {ENTRY}\n", "short_entry:\n    condition: close < SMA(30)\n"
BODIES = {
    "long": _LONG,
    "short": _SHORT,
    "both sides": _LONG + _SHORT,
    "shared exit": f"{_LONG}{_SHORT}exit:\n    timeout: 5\n",
    "short exit": f"{_LONG}{_SHORT}exit:\n    timeout: 5\nshort_exit:\n    stop_loss: 1%\n",
    "short size": f"{_SHORT}    size: 25%\n",
    "two entry conditions": f"{_LONG}    condition: volume > volume[1]\n",
    "regime filter": f"{_LONG}{_SHORT}regime_filter:\n    condition: ADX(14) > 20\n",
    "capital": f"capital: 25000\n{_LONG}",
    "root fields": f"asset: HALF\ntimeframe: 30m\ntags: trend, test\npublic: true\ncapital: 10000\n{_LONG}",
    "alert": f"{_LONG}alert:\n    message: hello\n",
    "comments and case": "# one\nENTRY:\n  Condition: CLOSE > sma(12) // two\n",
    "let": "let:\n    up: close > mean\n    mean: SMA(13)\nentry:\n    condition: up\n",
    **{f"size {size}": f"{_LONG}    size: {size}\n" for size in ("100%", "50%", "3 units", "2.5 units")},
    **{
        f"risk with {field}": f"{_LONG}    size: risk 0.5%\nexit:\n    {field}: 2 * ATR(14)\n"
        for field in ("stop_loss", "trailing_stop")
    },
    **{
        f"{name} as a {kind}": body.format(name)
        for name in ("var", "if", "month", "entry_price")
        for kind, body in {
            "let": "let:\n    {0}: WMA(17)\nentry:\n    condition: close > {0}\n",
            "param": "params:\n    {0}: min=18 max=19\nentry:\n    condition: close > WMA({0})\n",
        }.items()
    },
}
GRIDS = {
    "whole numbers": "params:\n    n: min=5 max=20 step=5 default=10\nentry:\n    condition: close > RMA(n)\n",
    "fractions": f"params:\n    x: min=0.5 max=1.5\n{_LONG}exit:\n    stop_loss: x%\n",
    "typed": f"params:\n    x: min=1 max=2 step=0.1 type=float\n{_LONG}exit:\n    take_profit: x * ATR(9)\n",
    "bound by default": "params:\n    n: min=20 max=40 step=10 default=30\nentry:\n    condition: close > HMA(30)\n",
    "arithmetic": "params:\n    n: min=2 max=4\nentry:\n    condition: SMA(n) > SMA(3 * n + 1)[n]\n",
    "every field": (
        'params:\n    a: min=1 max=2\n    b: min=3 max=4\nentry:\n    condition: close > HTF("1d", EMA(b))\n'
        "    size: risk a%\nexit:\n    trailing_stop: b%\n    take_profit: a%\n    timeout: b bars\n    cooldown: a\n"
    ),
}


def script(body, name="Form"):
    return f'strategy "{name}"\n{body}'


def _entering(condition):
    return script(f"entry:\n    condition: {condition}\n")


def _indicator_calls(manual):
    """Each function of the manual's table, with and without a source."""
    for name, listed in re.findall(r"^\| `([A-Z_]+)(?:\((.*?)\))?` \|", manual, re.MULTILINE):
        values = [ARGUMENTS[each] for each in listed.removeprefix("[source,] ").split(", ") if each]
        yield f"{name}({', '.join(values)})" if values else name
        if "source" in listed:
            yield f"{name}({', '.join(['hl2', *values])})"


def single_forms(manual):
    """The scripts by name. `manual` is the text of the release's docs/language.md."""
    series = (*_indicator_calls(manual), *COLUMNS)
    return {
        **{each: _entering(f"{each} > {each}[1]") for each in series},
        **{" ".join(each.split()): _entering(each) for each in CONDITIONS},
        **{f"exit {' '.join(each.split())}": script(f"{_LONG}exit:\n    {each}\n") for each in EXITS},
        **{name: script(body) for name, body in BODIES.items()},
        "version": f'strategy "Form" version 1.2\n{_LONG}',
        "code fence": f"Here it is:\n```arena\n{_entering('close > SMA(15)')}```\n",
    }
