"""The Pine functions that an export defines for itself, where a built-in would not give the Lab's numbers.

They read only their arguments. Like the Lab's indicators, each starts on the first bar where its arguments are
defined, whereas `ta.sar` and `ta.supertrend` start on the chart's first bar. Pine's operators treat numbers within
1e-10 of each other as equal, so a comparison that has to be exact goes through `math.sign`.

A function with a `turn` argument is called on every bar, but updates its state only when `turn` is true. That is how
it runs on a higher timeframe. Calling a built-in under an `if` would not work, because some built-ins count the chart's
bars and others count their own calls.
"""

import re

_CHART_FUNCTIONS = (
    "ifDefined(float oldest, float x) => na(oldest) ? na : x",
    "divide(float a, float b) => b == 0 ? na : a / b",
    "squareRoot(float x) => x >= 0 ? math.sqrt(math.max(x, 0.0)) : na",
    "logarithm(float x) => x > 0 ? math.log(x) : na",
    "roundAway(float ticks, int way) => way > 0 ? math.ceil(ticks - 0.0001) : math.floor(ticks + 0.0001)",
    "tighter(float a, float b, int way) => na(a) ? b : na(b) ? a : way > 0 ? math.max(a, b) : math.min(a, b)",
    "beyondStop(float goal, float guard, int way, float gap) => way * (guard - goal) >= 0 ? guard + way * gap : goal",
    """\
runningSum(bool turn, float x) =>
    var float total = na
    if turn
        total := nz(total) + x
    total""",
    """\
dailySum(bool turn, float x, float day) =>
    var float total = na
    var float dayBefore = na
    if turn
        total := day == dayBefore ? total + x : x
        dayBefore := day
    total""",
    """\
weekdaysLeft(int y, int m, int d, int weekday) =>  // the Mondays to Fridays of the month after day d
    bool leap = y % 4 == 0 and (y % 100 != 0 or y % 400 == 0)
    int days = m == 2 ? (leap ? 29 : 28) : m == 4 or m == 6 or m == 9 or m == 11 ? 30 : 31
    int today = (weekday + 5) % 7 + 1
    int last = today + days - d
    math.floor(last / 7.0) * 5 + math.min(last % 7, 5) - math.min(today, 5)""",
    """\
barsSince(bool turn, float flag) =>
    var float count = na
    if turn
        count := flag > 0 ? 0.0 : count + 1
    count""",
    """\
extremeSince(bool turn, float flag, float x, int way) =>
    var float best = na
    if turn
        best := flag > 0 ? x : na(best) ? na : way > 0 ? math.max(best, x) : math.min(best, x)
    best""",
    """\
deviation(float x, int n) =>  // as ta.stdev, without its rounding errors when prices barely move
    float total = 0.0
    float squares = 0.0
    for i = 0 to n - 1
        float gap = x[i] - x
        total += gap
        squares += gap * gap
    na(total) ? na : math.sqrt(math.max(squares - total * total / n, 0.0) / n)""",
    """\
trendBand(bool turn, float middle, float width, float last, int asSign) =>  // as ta.supertrend
    var float lower = na
    var float upper = na
    var float before = na
    var bool rising = false
    if turn
        bool started = not na(lower)
        lower := not started or math.sign(before - lower) < 0 ? middle - width : math.max(middle - width, lower)
        upper := not started or math.sign(before - upper) > 0 ? middle + width : math.min(middle + width, upper)
        rising := started and (rising ? math.sign(last - lower) >= 0 : math.sign(last - upper) > 0)
        before := last
    na(lower) ? na : asSign == 1 ? (rising ? 1.0 : -1.0) : rising ? lower : upper""",
    """\
stopAndReverse(bool turn, float top, float bottom, float last, float start, float step, float most) =>  // as ta.sar
    var float level = na
    var float peak = na
    var float speed = na
    var bool rising = false
    var float before = na
    var float topBefore = na
    var float bottomBefore = na
    var float roof = na
    var float ground = na
    if turn
        if na(level) and not na(before)
            rising := math.sign(last - before) > 0
            level := rising ? ground : roof
            peak := rising ? top : bottom
            speed := start
        level := level + speed * (peak - level)
        if math.sign(rising ? level - bottom : top - level) > 0
            level := rising ? math.max(top, peak) : math.min(bottom, peak)
            peak := rising ? bottom : top
            rising := not rising
            speed := start
        else if math.sign(rising ? top - peak : peak - bottom) > 0
            peak := rising ? top : bottom
            speed := math.min(speed + step, most)
        level := rising ? math.min(level, ground) : math.max(level, roof)
        roof := math.max(top, nz(topBefore, top))
        ground := math.min(bottom, nz(bottomBefore, bottom))
        topBefore := top
        bottomBefore := bottom
        before := last
    level""",
)
_HIGHER_TIMEFRAME_FUNCTIONS = (
    """\
htfBar(bool turn, float x, string part) =>  // one value of the last closed higher-timeframe bar
    var float closed = na
    var float building = na
    if turn
        closed := building
    if turn or na(building) or part == "last"
        building := x
    else if part != "first"
        building := part == "sum" ? building + x : part == "max" ? math.max(building, x) : math.min(building, x)
    closed""",
    """\
htfWindow(bool turn, float x, int n) =>  // x on the last n higher-timeframe bars, oldest first
    var values = array.new_float(n)
    if turn
        array.push(values, x)
        array.shift(values)
    values""",
    "htfBack(bool turn, float x, int n) => array.get(htfWindow(turn, x, n + 1), 0)",
    """\
htfSum(bool turn, float x, int n) =>
    values = htfWindow(turn, x, n)
    na(array.get(values, 0)) ? na : array.sum(values)""",
    """\
htfSmooth(bool turn, float x, int n, float share) =>
    var float level = na
    float total = htfSum(turn, x, n)
    if turn
        level := na(level) ? total / n : level + share * (x - level)
    level""",
    """\
htfExtreme(bool turn, float x, int n, int way) =>
    values = htfWindow(turn, x, n)
    na(array.get(values, 0)) ? na : way > 0 ? array.max(values) : array.min(values)""",
    """\
htfMedian(bool turn, float x, int n) =>
    values = htfWindow(turn, x, n)
    na(array.get(values, 0)) ? na : array.median(values)""",
    """\
htfWma(bool turn, float x, int n) =>
    values = htfWindow(turn, x, n)
    float total = 0.0
    for i = 0 to n - 1
        total += (i + 1) * (array.get(values, i) - x)
    x + 2 * total / n / (n + 1)""",
    """\
htfStdev(bool turn, float x, int n) =>
    values = htfWindow(turn, x, n)
    float total = 0.0
    float squares = 0.0
    for i = 0 to n - 1
        float gap = array.get(values, i) - x
        total += gap
        squares += gap * gap
    na(total) ? na : math.sqrt(math.max(squares - total * total / n, 0.0) / n)""",
    """\
htfDev(bool turn, float x, int n) =>
    values = htfWindow(turn, x, n)
    float mean = 0.0
    float total = 0.0
    for i = 0 to n - 1
        mean += array.get(values, i) - x
    for k = 0 to n - 1
        total += math.abs(array.get(values, k) - x - mean / n)
    total / n""",
    """\
htfRank(bool turn, float x, int n) =>
    values = htfWindow(turn, x, n + 1)
    float below = 0.0
    for i = 0 to n - 1
        below += array.get(values, i) <= x ? 1 : 0
    na(array.get(values, 0)) ? na : 100 * below / n""",
    """\
htfRsi(bool turn, float x, int n) =>
    float move = x - htfBack(turn, x, 1)
    float up = htfSmooth(turn, math.max(move, 0.0), n, 1.0 / n)
    float down = htfSmooth(turn, math.max(-move, 0.0), n, 1.0 / n)
    na(up) ? na : down == 0 ? 100.0 : up == 0 ? 0.0 : 100 * up / (up + down)""",
    """\
lastPivot(bool turn, float x, int before, int after, int way) =>  // as ta.pivothigh or ta.pivotlow, held
    var float found = na
    values = htfWindow(turn, x, before + after + 1)
    if turn and not na(array.get(values, 0))
        float peak = array.get(values, before)
        bool stands = true
        for i = 0 to before + after
            float side = way * math.sign(peak - array.get(values, i))
            stands := stands and (i > before ? side > 0 : side >= 0)
        found := stands ? peak : found
    found""",
    """\
correlate(bool turn, float a, float b, int n) =>  // as ta.correlation, without its rounding errors
    valuesA = htfWindow(turn, a, n)
    valuesB = htfWindow(turn, b, n)
    float sumA = 0.0
    float sumB = 0.0
    float squaresA = 0.0
    float squaresB = 0.0
    float products = 0.0
    for i = 0 to n - 1
        float gapA = array.get(valuesA, i) - a
        float gapB = array.get(valuesB, i) - b
        sumA += gapA
        sumB += gapB
        squaresA += gapA * gapA
        squaresB += gapB * gapB
        products += gapA * gapB
    float together = products - sumA * sumB / n
    float spreads = (squaresA - sumA * sumA / n) * (squaresB - sumB * sumB / n)
    na(together) ? na : together / n == 0 ? 0.0 : together / math.sqrt(spreads)""",
)
FUNCTIONS = {source.partition("(")[0]: source for source in (*_CHART_FUNCTIONS, *_HIGHER_TIMEFRAME_FUNCTIONS)}


def definitions(code: str) -> list[str]:
    """The Pine definitions of the functions that `code` calls, each placed after the functions that it depends on."""
    needed: list[str] = []
    for name, source in reversed(FUNCTIONS.items()):
        if re.search(rf"\b{name}\(", re.sub(r"//.*", "", "\n".join([code, *needed]))):
            needed.insert(0, source)
    return needed
