"""`scale` for the general tier, with a limit entry on a dip."""

from benchmarks.sweeps.scale import scaled

CASES = [  # as in `scale`
    (50_000, (4, 10), None, None),
    (500_000, (4, 10), None, 0),
    (5_000_000, (4, 10), 2, 1),
    (50_000, (40, 10), 1, 0),
]
SCRIPT = """strategy "Order scale"
capital: 100000000
params:
    dip: min=101 max={} step=1
    hold: min=2 max={} step=1
entry:
    condition: RSI(2) < 20
    limit: close - dip ticks
    valid: 2 bars
    size: 1 units
exit:
    timeout: hold bars
"""


def report(market, rounds):
    return scaled(market, CASES, lambda dips, holds: SCRIPT.format(100 + dips, 1 + holds), "A limit entry")
