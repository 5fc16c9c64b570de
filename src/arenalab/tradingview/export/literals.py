"""Turns names, numbers and free text into valid Pine identifiers, literals and comments."""

import re
import unicodedata
from collections.abc import Iterable

from arenalab.core.bars import plain
from arenalab.tradingview.export.functions import FUNCTIONS

_KEYWORDS = """
    _ and array as bool break by catch class const continue do ellipse else enum export false float for if import in
    int is map matrix method not once or polygon range return series simple string struct switch text throw to true
    try type var varip while
"""
_BUILT_IN = """
    adjustment alert alertcondition ask backadjustment bar_index barcolor barmerge barstate bgcolor bid box chart
    close color currency dayofmonth dayofweek display dividends earnings extend fill fixnan font footprint format
    high hl2 hlc3 hlcc4 hline hour indicator input label last_bar_index last_bar_time library line linefill location
    log low math max_bars_back minute month na nz ohlc4 open order plot plotarrow plotbar plotcandle plotchar
    plotshape polyline position request runtime scale second session settlement_as_close shape size splits str
    strategy syminfo ta table ticker time time_close time_tradingday timeframe timenow timestamp volume volume_row
    weekofyear xloc year yloc
"""
_USED_BY_EXPORT = """
    FIRST START LAST TICK STEP tradeOn barTime known o h l c v longSignal shortSignal longExit shortExit held ruined
    finished want amount quantity quietUntil closedCount entering leaving staying side entryBar anchor best stopBy
    targetBy trailBy stopAt targetAt trailAt netEquity unitsClosed tradesCharged tradeNumber
    labReaches labMix labA labB labX labClosed labCount labSum labIndex labNote labFault labMatch labLevels
"""
_LONGEST_NAME = 60
LARGEST_INT = 2**31  # larger numbers are written as floats, so that no product of ints overflows


class IdentifierPool:
    """Hands out identifiers that clash with no Pine name, no name in the export's own code, and no earlier one."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {*_KEYWORDS.split(), *_BUILT_IN.split(), *_USED_BY_EXPORT.split(), *FUNCTIONS, *reserved}
        self._last_suffix: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        """Reserve and return `wanted`, reduced to ASCII and given a numeric suffix if it is taken."""
        stem = re.sub(r"\W", "", unicodedata.normalize("NFKD", wanted), flags=re.ASCII)[:_LONGEST_NAME]
        name = stem = stem if re.match(r"_?[A-Za-z]", stem) else f"x{stem}"
        while name in self._taken:
            self._last_suffix[stem] = self._last_suffix.get(stem, 0) + 1
            name = f"{stem}_{self._last_suffix[stem]}"
        self._taken.add(name)
        return name


def literal(value: float) -> str:
    """A finite number as Pine text. Only a small whole number is written without a point, which makes it an int."""
    text = plain(value)
    if len(text) > 24:
        return repr(float(value))
    return text if "." in text or abs(value) < LARGEST_INT else f"{text}.0"


def _one_line(text: str) -> str:
    """The text with printable characters only, and without `@`, which would begin a compiler annotation."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).replace("@", "(at)").split())


def comment(text: str) -> str:
    """A one-line Pine comment. No character of `text` can end it early."""
    return f"// {_one_line(text)}"


def string(text: str) -> str:
    """A Pine string literal. No character of `text` can end it early."""
    return '"' + _one_line(text).replace("\\", "/").replace('"', "'") + '"'
