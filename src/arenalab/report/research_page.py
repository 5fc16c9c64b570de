"""The morning report: a session's proof, with what the loop believed, its tree and its progress against luck."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenalab.core.bars import plain
from arenalab.ir.rule import Rule
from arenalab.judge.models import Proof, ReportData
from arenalab.ledger.records import Node, Session
from arenalab.report.drawing import BOTTOM, LEFT, RIGHT, TOP, Ticks
from arenalab.report.proof_page import proof_page
from arenalab.stats.deflated import best_of_luck

MOST_NODES = 20_000
_OUTCOMES = {
    "kept": "kept",
    "few_events": "too few trades",
    "no_edge": "no edge",
    "failed_validation": "failed validation",
    "no_better": "no better than its parent",
}


@dataclass(frozen=True)
class SessionSummary:
    """`nodes` are all of the session's, or the `MOST_NODES` highest. `last` is the final one."""

    session: Session
    best: Node
    last: Node
    improvements: list[Node]
    nodes: list[Node]


@dataclass(frozen=True)
class _Race:
    best: str
    luck: str
    x_ticks: Ticks
    y_ticks: Ticks


def _race(night: SessionSummary) -> _Race:
    """The best score so far and luck's best, over the market's attempts on a logarithmic scale."""
    end = max(night.last.in_market, 10)
    steps = [(node.in_market, node.score) for node in night.improvements]
    low = min(0, math.floor(min((score for _, score in steps), default=0)))
    high = math.ceil(max(best_of_luck(end), *(score for _, score in steps), 1))

    def x(attempts: float) -> float:
        return LEFT + math.log(max(attempts, 1)) / math.log(end) * (RIGHT - LEFT)

    def y(score: float) -> float:
        return BOTTOM - (score - low) / (high - low) * (BOTTOM - TOP)

    untils = [attempts for attempts, _ in steps[1:]] + [night.last.in_market]
    best = [(at, score) for (since, score), until in zip(steps, untils, strict=False) for at in (since, until)]
    luck = [(at, best_of_luck(at)) for at in np.unique(np.geomspace(1, end, 80).round().astype(int)).tolist()]
    best_line, luck_line = (" ".join(f"{x(at):.1f},{y(score):.1f}" for at, score in line) for line in (best, luck))
    return _Race(
        best_line,
        luck_line,
        [(x(10**power), f"{10**power:,}") for power in range(math.ceil(math.log10(end) - 0.1))],
        [(y(score), str(score)) for score in range(low, high + 1, math.ceil((high - low) / 8))],
    )


def _row(node: Node) -> dict[str, Any]:
    """A node for the page's script. Its title is its first condition, with the chosen values written in."""
    params = json.loads(node.params)
    found = re.search(r"^[ \t]*condition[ \t]*:(.{1,200})", node.script, re.I | re.M)
    title = re.sub(
        r"\w+", lambda word: plain(params[word[0]]) if word[0] in params else word[0], found[1] if found else ""
    )
    return {
        "id": node.number,
        "parent": node.parent,
        "score": round(node.score, 2),
        "validation": round(node.validation, 2),
        "outcome": _OUTCOMES[node.outcome],
        "by": "AI" if node.step is None else "Lab",
        "title": title.strip(),
        "note": node.note,
        "values": ", ".join(f"{name} = {plain(value)}" for name, value in params.items()),
        "script": node.script[:4000],
    }


def research_page(proof: Proof, evidence: ReportData, rule: Rule, night: SessionSummary, pine: str) -> str:
    z = next(gate.value for gate in proof.gates if gate.name == "significance")
    rows = [_row(node) for node in night.nodes]
    return proof_page(proof, evidence, rule, "research.html", night=night, race=_race(night), rows=rows, pine=pine, z=z)
