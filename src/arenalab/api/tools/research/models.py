"""The arguments and results of the research tools."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from arenalab.api.arguments import Integer, Number, ShortText, integer_as_text
from arenalab.api.results import Result
from arenalab.core.errors import Note
from arenalab.judge.models import Attempts, Params
from arenalab.ledger.records import State, TradedSide

SessionId = Annotated[ShortText, Field(description="The id that start_autoresearch returned.")]
OptionalSessionId = Annotated[
    ShortText | None, Field(description="A research session's id. Default: the latest session.")
]
Goal = Annotated[
    Annotated[str, Field(max_length=1000)] | None,
    Field(description="What the user hopes to find. It is only shown in the report."),
]
Parent = Annotated[
    ShortText | None,
    BeforeValidator(integer_as_text),
    Field(description="The node_id of the earlier script that this one tries to improve."),
]
Idea = Annotated[
    Annotated[str, Field(max_length=1000)] | None, Field(description="The idea behind the script, shown in the report.")
]
Minutes = Annotated[
    Annotated[Number, Field(gt=0, le=10_080)] | None,
    Field(description="Stop after this many minutes, up to 10080 (a week)."),
]
MaxAttempts = Annotated[
    Annotated[Integer, Field(ge=1, le=10**10)] | None,
    Field(description="Stop after this many new attempts. Default: 20000, unless minutes or patience is given."),
]
Patience = Annotated[
    Annotated[Integer, Field(ge=1, le=10**10)] | None,
    Field(description="Stop after this many attempts with no clear gain. For a night: 5000000."),
]
Seed = Annotated[
    Integer, Field(ge=0, lt=2**63, description="The random seed. The same seed repeats the same search. Default 0.")
]
MaxDrawdown = Annotated[
    Annotated[Number, Field(gt=0)] | None, Field(description="The deepest training drawdown allowed: 0.2 is 20%.")
]
Side = Annotated[TradedSide | None, Field(description="The side that rules may trade. Default both.")]
MinTrades = Annotated[Annotated[Number, Field(gt=0)] | None, Field(description="The fewest trades a year.")]
MaxTrades = Annotated[Annotated[Number, Field(gt=0)] | None, Field(description="The most trades a year.")]
SeenUntil = Annotated[ShortText | None, Field(description="As for a proof. A best rule in Pine needs it.")]
KeepOpen = Annotated[bool, Field(description="Leave the session open instead of proving its best rule.")]


class Best(BaseModel, frozen=True):
    """A session's best rule so far, or a runner-up.

    `score` is its training score less the penalty for complexity, and `validation_score` its score on the last 30% of
    the training bars. `expected_events` estimates its independent trades in the sealed period. `script` has the params'
    values written in. `net_return`, `max_drawdown` and `trades_per_year` are those of the training bars; they are None
    for a rule that version 0.1.0 tried.
    """

    node_id: str
    score: float
    validation_score: float
    expected_events: float
    net_return: float | None
    max_drawdown: float | None
    trades_per_year: float | None
    params: Params
    script: str


class Status(Result, frozen=True):
    """The state of a research session.

    `attempts` is the market's total, and `luck_score` the best score that worthless rules are expected to reach in that
    many. `nodes` counts the rules in its tree, and `improvements` how often the best rule has changed.
    `limits` has those that are set, and `runners_up` the next best kept rules.
    """

    cut_fields = ("runners_up",)
    session_id: str
    state: State
    dataset: str
    goal: str
    fee_bps: float
    slippage_ticks: int
    attempts: int
    session_attempts: int
    nodes: int
    best: Best | None
    improvements: int
    luck_score: float
    sealed_bars_read: int
    runs_until: str | None
    proof_id: str | None
    limits: dict[str, float | str]
    runners_up: list[Best]
    warnings: list[Note]


class Submitted(Result, frozen=True):
    """How a submitted script scored. The scores and `expected_events` are as in `Best`.

    `kept` is true if it can become the session's best rule, and `reason` says why or why not. `duplicate` is true if it
    added no attempt.
    """

    cut_fields = ("warnings",)
    node_id: str
    score: float
    kept: bool
    duplicate: bool
    reason: str
    params: Params
    penalty: float
    validation_score: float
    expected_events: float
    attempts: Attempts
    best: Best | None
    luck_score: float
    warnings: list[Note]
