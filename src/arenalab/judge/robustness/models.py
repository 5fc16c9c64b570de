"""The results of the robustness checks."""

from pydantic import BaseModel


class Rerun(BaseModel, frozen=True):
    """The net return and the training score of the rule with one thing changed."""

    net_return: float
    score: float


class Neighbour(Rerun, frozen=True):
    """The run with one param moved by one step, to `value`."""

    param: str
    value: int | float


class DrawdownRange(BaseModel, frozen=True):
    """The 5th, 50th and 95th percentile of the largest drawdown when the run's returns are drawn again."""

    low: float
    median: float
    high: float


class Robustness(BaseModel, frozen=True):
    """The four checks, with a sentence on each in `readings`.

    `cost_bps` is the backtest's whole cost a side, and `break_even_bps` about the one at which its profit is gone: None
    if it has no profit. `delayed` places every order one bar late. `drawdown_range` is None for a ruined account.
    """

    readings: list[str]
    cost_bps: float
    break_even_bps: float | None
    delayed: Rerun
    neighbours: list[Neighbour]
    drawdown_range: DrawdownRange | None
