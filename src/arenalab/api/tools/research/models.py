"""The arguments and results of the research tools."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from arenalab.api.arguments import Integer, Number, ShortText, integer_as_text
from arenalab.api.results import Result
from arenalab.core.errors import Note
from arenalab.judge.models import Attempts, Params
from arenalab.ledger.records import State

SessionId = Annotated[ShortText, Field(description="The id that start_autoresearch returned.")]
OptionalSessionId = Annotated[ShortText | None, Field(description="Default: the latest session.")]
Goal = Annotated[
    Annotated[str, Field(max_length=1000)] | None, Field(description="What the user hopes for, for the report.")
]
Parent = Annotated[
    ShortText | None, BeforeValidator(integer_as_text), Field(description="The node_id that this script changes.")
]
Remark = Annotated[Annotated[str, Field(max_length=1000)] | None, Field(description="The idea, for the report.")]
Minutes = Annotated[
    Annotated[Number, Field(gt=0, le=10_080)] | None, Field(description="Stop after this long, up to 10080.")
]
MaxAttempts = Annotated[
    Annotated[Integer, Field(ge=1, le=10**10)] | None,
    Field(description="Stop after this many new attempts. Default 20000 if minutes is left out too."),
]
Seed = Annotated[Integer, Field(ge=0, lt=2**63, description="The same seed repeats the search. Default 0.")]
KeepOpen = Annotated[bool, Field(description="Leave the session open instead of proving its best rule.")]


class Best(BaseModel, frozen=True):
    """`script` has the values written in. `score` is after the penalty for complexity."""

    node_id: str
    score: float
    validation_score: float
    expected_events: float
    params: Params
    script: str


class Status(Result, frozen=True):
    """`attempts` is the market's total. `luck_score` is the best score that worthless rules reach in that many."""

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
    warnings: list[Note]


class Submitted(Result, frozen=True):
    bulk = ("warnings",)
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
