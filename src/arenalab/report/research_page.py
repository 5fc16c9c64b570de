"""The report of a research session: its proof, its best score over time, and the tree of scripts that it tried."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenalab.ir.rule import Rule, setting_text
from arenalab.judge.limits import Limits
from arenalab.judge.models import Proof, ReportData
from arenalab.languages.pine import is_pine
from arenalab.languages.scripts import stored_choices
from arenalab.ledger.records import Node, Session
from arenalab.report.proof_page import proof_page, sealed_score
from arenalab.report.svg_layout import BOTTOM, LEFT, RIGHT, TOP, AxisTick
from arenalab.report.templating import params_text
from arenalab.stats.deflated import best_of_luck

MOST_NODES = 20_000
_OUTCOMES = {
    "kept": "kept",
    "few_events": "too few independent trades",
    "no_edge": "no edge",
    "failed_validation": "failed validation",
    "over_limit": "outside the session's limits",
    "no_better": "no better than its parent",
}


@dataclass(frozen=True)
class SessionSummary:
    """What the report shows of a research session. A node is one script with its best variant."""

    session: Session
    best: Node  # the one that was judged
    last: Node  # the last one tried
    improvements: list[Node]  # each node that set a new best score, in order
    nodes: list[Node]  # all of them, or the `MOST_NODES` with the highest scores
    runners_up: Sequence[Mapping[str, Any]] = ()  # the next best kept rules, with their figures and scripts


@dataclass(frozen=True)
class _ScoreChart:
    """The best score so far and the luck score, each as an SVG point list."""

    best: str
    luck: str
    x_ticks: list[AxisTick]
    y_ticks: list[AxisTick]


def _score_chart(summary: SessionSummary) -> _ScoreChart:
    """Lay out both scores against the market's number of attempts, which is on a logarithmic scale."""
    end = max(summary.last.in_market, 10)
    steps = [(node.in_market, node.score) for node in summary.improvements]
    low = min(0, math.floor(min((score for _, score in steps), default=0)))
    high = math.ceil(max(best_of_luck(end), *(score for _, score in steps), 1))

    def x(attempts: float) -> float:
        return LEFT + math.log(max(attempts, 1)) / math.log(end) * (RIGHT - LEFT)

    def y(score: float) -> float:
        return BOTTOM - (score - low) / (high - low) * (BOTTOM - TOP)

    step_ends = [attempts for attempts, _ in steps[1:]] + [summary.last.in_market]
    best = [(at, score) for (since, score), until in zip(steps, step_ends, strict=False) for at in (since, until)]
    luck = [(at, best_of_luck(at)) for at in np.unique(np.geomspace(1, end, 80).round().astype(int)).tolist()]
    best_line, luck_line = (" ".join(f"{x(at):.1f},{y(score):.1f}" for at, score in line) for line in (best, luck))
    return _ScoreChart(
        best_line,
        luck_line,
        [AxisTick(x(10**power), f"{10**power:,}") for power in range(math.ceil(math.log10(end) - 0.1))],
        [AxisTick(y(score), str(score)) for score in range(low, high + 1, math.ceil((high - low) / 8))],
    )


def _sides(script: str) -> str:
    """Which sides a script trades, by the names of its sections. Parsing thousands of scripts would be slow."""
    sections = {name.lower() for name in re.findall(r"^[ \t]*(\w*entry)[ \t]*:", script, re.I | re.M)}
    return " and ".join(sorted({"short" if name.startswith("short") else "long" for name in sections}))


def _tree_row(node: Node) -> dict[str, Any]:
    """A node as `tree.js` reads it. Its title is its first condition, with the chosen values written in."""
    params = stored_choices(node.params).params
    found = re.search(r"^[ \t]*condition[ \t]*:(.{1,200})", node.script, re.I | re.M)
    title = re.sub(
        r"\w+", lambda word: setting_text(params[word[0]]) if word[0] in params else word[0], found[1] if found else ""
    )
    return {
        "id": node.number,
        "parent": node.parent,
        "score": round(node.score, 2),
        "validation": round(node.validation, 2),
        "outcome": _OUTCOMES[node.outcome],
        "by": "AI" if node.step is None else "Lab",
        "sides": _sides(node.script),
        "title": title.strip() or "a Pine strategy" * is_pine(node.script),
        "note": node.note,
        "values": params_text(params),
        "script": node.script[:4000],
    }


def research_page(proof: Proof, report_data: ReportData, rule: Rule, summary: SessionSummary, pine: str) -> str:
    """The report's HTML: the proof's report with the session's sections and the Pine export added."""
    return proof_page(
        proof,
        report_data,
        rule,
        summary.last.number,
        "research.html",
        summary=summary,
        score_chart=_score_chart(summary),
        rows=[_tree_row(node) for node in summary.nodes],
        pine=pine,
        limits=Limits.of(summary.session).in_words(),
        sealed_score=sealed_score(proof),
    )
