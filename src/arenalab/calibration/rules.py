"""The scripts that calibration proves. Most have 256 variants; those with one open the seal on noise most often."""


def _script(name: str, params: dict[str, tuple[float, float, float]], body: str) -> str:
    grid = "".join(f"    {key}: min={low} max={high} step={step}\n" for key, (low, high, step) in params.items())
    return f'strategy "{name}"\ncapital: 1000000\nparams:\n{grid}{body}'


def sides(long: str | None, short: str | None, *exits: str) -> str:
    """The entry and exit sections of a script."""
    entries = (f"{name}:\n    condition: {when}\n" for name, when in (("entry", long), ("short_entry", short)) if when)
    return "".join(entries) + "exit:\n" + "".join(f"    {line}\n" for line in exits)


EMA_CROSS = _script(
    "EMA cross",
    {"fast": (1, 8, 1), "slow": (9, 71, 2)},
    sides("EMA(fast) crosses above EMA(slow)", "EMA(fast) crosses below EMA(slow)", "signal_exit: off"),
)
ABOVE_EMA = _script(
    "Close above EMA", {"n": (5, 80, 5), "hold": (1, 16, 1)}, sides("close > EMA(n)", None, "timeout: hold bars")
)
LOW_RSI = _script(
    "RSI below a level",
    {"n": (2, 14, 4), "level": (15, 50, 5), "hold": (1, 8, 1)},
    sides("RSI(n) < level", None, "timeout: hold bars"),
)
BRACKET = _script(
    "Momentum in a bracket",
    {"n": (5, 20, 5), "stop": (0.1, 1.5, 0.2), "target": (0.2, 3, 0.4)},
    sides("MOM(n) > 0", "MOM(n) < 0", "stop_loss: stop * ATR(14)", "take_profit: target * ATR(14)"),
)
TRAIL = _script(
    "Breakout with a trailing stop",
    {"n": (3, 48, 3), "trail": (0.25, 4, 0.25)},
    sides("close > DONCHIAN_HIGH(n)", "close < DONCHIAN_LOW(n)", "trailing_stop: trail * ATR(14)"),
)
SHORT = _script(
    "Short with a stop",
    {"n": (5, 40, 5), "stop": (0.5, 2, 0.5), "hold": (1, 8, 1)},
    sides(None, "close < SMA(n)", "stop_loss: stop%", "timeout: hold bars", "arm: next_bar"),
)
ONE_TREND = _script("One trend rule", {}, sides("close > SMA(20)", "close < SMA(20)", "signal_exit: off"))
ONE_STOP = _script("One tight stop", {}, sides("close > open", None, "stop_loss: 0.3 * ATR(14)", "timeout: 3 bars"))
ONE_TARGET = _script(
    "One small target", {}, sides("RSI(3) < 40", "RSI(3) > 60", "take_profit: 0.2 * ATR(14)", "stop_loss: 4 * ATR(14)")
)
DIP = _script(
    "Buy the dip",
    {"n": (1, 4, 1), "fall": (1, 4.5, 0.5), "hold": (1, 8, 1)},
    sides("ROC(n) < -fall", None, "timeout: hold bars", "signal_exit: off"),
)
WEEKDAY = _script(
    "One day a week", {"day": (1, 7, 1), "hold": (1, 6, 1)}, sides("dayofweek == day", None, "timeout: hold bars")
)
FOLLOW = _script("Follow the last bar", {}, sides("close > close[1]", "close < close[1]"))
FADE = _script("Fade the last bar", {}, sides("close < close[1]", "close > close[1]"))
BUY_A_CRASH = _script("Buy a crash", {}, sides("ROC(1) < -4", None, "timeout: 1 bars"))
MOMENTUM = _script("Follow the last 10 bars", {}, sides("MOM(10) > 0", "MOM(10) < 0"))
_OWN_RULE = {"weekday": WEEKDAY, "dip": DIP, "dip_1.5": DIP, "copied_opens": FOLLOW, "smoothed_index": FOLLOW}
_OWN_RULE |= {"rebound": FADE, "bid_ask_bounce": FADE, "under_any_cost": FADE, "bad_ticks": BUY_A_CRASH}

CLASSIC = (EMA_CROSS, ABOVE_EMA, LOW_RSI)
PROTECTED = (BRACKET, TRAIL, SHORT)
SINGLE = (ONE_TREND, ONE_STOP, ONE_TARGET)


def for_null(number: int) -> list[str]:
    """One script of each kind, such that over 81 markets each combination comes in each of three orders."""
    picked = [kind[number // 3**place % 3] for place, kind in enumerate((CLASSIC, PROTECTED, SINGLE), start=1)]
    return picked[number % 3 :] + picked[: number % 3]


def for_edge(family: str) -> list[str]:
    """The scripts that could find this family's edge, real or apparent."""
    if family.startswith("sharpe"):
        return [MOMENTUM]
    return [_OWN_RULE[family]] if family in _OWN_RULE else list(CLASSIC)
