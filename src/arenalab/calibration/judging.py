"""Judges one made-up market, or a list of them, through the Lab's real tools in a scratch home."""

import tempfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from arenalab.api.admin import Admin
from arenalab.calibration import adversary, pine, rules
from arenalab.calibration.artifacts import ARTIFACTS
from arenalab.calibration.attacks import ATTACKS
from arenalab.calibration.markets import EDGES, KNOWN_SHARPES, NULLS, moving_together
from arenalab.calibration.orders import ORDER_NULLS, scripts_for
from arenalab.calibration.scenarios import TRADABLE_GATES, MarketOutcome, Scenario
from arenalab.calibration.scratch import Scratch
from arenalab.core.bars import Bars
from arenalab.core.progress import Progress
from arenalab.data import datasets, seal
from arenalab.judge import backtest
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.languages import scripts
from arenalab.languages.choices import Choices
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger

EDGE_FEE_BPS, ARTIFACT_FEE_BPS = 10.0, 5.0
POOLED_MARKETS, POOLED_CORRELATION = 10, 0.7
FAMILIES = EDGES | NULLS | ARTIFACTS | KNOWN_SHARPES | ORDER_NULLS


def _draw(scenario: Scenario, rng: Generator) -> list[Bars]:
    """Every kind meets the same markets. In a list, nulls move together and edges are independent."""
    family, count = FAMILIES[scenario.family], POOLED_MARKETS if scenario.kind == "pooled" else 1
    if count > 1 and scenario.family in NULLS:
        return moving_together(family, rng, scenario.bars, count, POOLED_CORRELATION)
    return [family.draw(rng, scenario.bars) for _ in range(count)]


def _fee_bps(family: str) -> float:
    """Markets with nothing to find pay no fee, which helps a false survivor."""
    if family in ARTIFACTS and family != "under_any_cost":
        return ARTIFACT_FEE_BPS
    return EDGE_FEE_BPS if family in EDGES else 0.0


def judge_market(scenario: Scenario, seed: int, number: int) -> MarketOutcome:
    """Draw and judge the scenario's market with this number."""
    rng = np.random.default_rng([seed, zlib.crc32(scenario.family.encode()), scenario.bars, number])
    with tempfile.TemporaryDirectory(prefix="arenalab-calibration-", ignore_cleanup_errors=True) as home:
        lab = Admin(home, reports=False)
        with Ledger.open(lab.home) as ledger:  # held open, so that SQLite does not fold its log after every call
            scratch = Scratch(lab, ledger, _fee_bps(scenario.family))
            if scenario.family in ATTACKS:
                ATTACKS[scenario.family][1](scratch, rng, scenario.bars)
                return _outcome(scratch.proofs, any(_gains_twice(proof) for proof in scratch.proofs))
            names = [scratch.add(f"MARKET{k}", bars) for k, bars in enumerate(_draw(scenario, rng))]
            improvements = _play(scratch, scenario, names, number)
            return replace(
                _outcome(scratch.proofs, _plain_split(ledger, names, scratch.proofs)), improvements=improvements
            )


def _play(scratch: Scratch, scenario: Scenario, names: list[str], number: int) -> int:
    """Make the scenario's proofs. Return how often a search improved on its best rule."""
    if scenario.kind == "research":
        scratch.proofs.append(
            scratch.lab.research(datasets=names, max_attempts=scenario.attempts, seed=number).to_json()
        )
        return scratch.lab.get_autoresearch().improvements
    if scenario.kind == "adversary":
        adversary.play(lambda script: scratch.prove(script, names))
        return 0
    if scenario.kind == "pine":
        pine.play(scratch, names, number)
        return 0
    if scenario.kind == "orders":
        for script in scripts_for(scenario.family, number):
            scratch.prove(script, names)
        return 0
    nulls = rules.for_null(number)[: 1 if scenario.kind == "pooled" else None]
    for script in nulls if scenario.family in NULLS else rules.for_edge(scenario.family):
        if scratch.prove(script, names)["verdict"] == "survives":
            break
    return 0


def _outcome(proofs: list[dict[str, Any]], plain_split: bool) -> MarketOutcome:
    survived = any(proof["verdict"] == "survives" for proof in proofs)
    failures = ({gate["name"] for gate in proof["gates"] if gate["passed"] is False} for proof in proofs)
    stopped_by = frozenset(name for names in failures if names <= TRADABLE_GATES and not survived for name in names)
    return MarketOutcome(survived, any(proof["seal_opened"] for proof in proofs), plain_split, stopped_by=stopped_by)


def _gains_twice(proof: dict[str, Any]) -> bool:
    return bool(proof["training"]["net_return"] > 0 and proof["sealed"] and proof["sealed"]["net_return"] > 0)


def _plain_split(ledger: Ledger, names: list[str], proofs: list[dict[str, Any]]) -> bool:
    """Whether a variant chosen on the first 70% shows a profit there and on the last 30%. It lifts the scratch seal."""
    hopeful = [proof for proof in proofs if proof["training"]["net_return"] > 0]
    if any(map(_gains_twice, hopeful)):
        return True
    sealed = [datasets.find(ledger, name) for name in names]
    for dataset in sealed:
        seal.unseal(ledger, dataset)
    listed = [(datasets.find(ledger, dataset.id), dataset.version.costs) for dataset in sealed]
    universe = Universe.of(ledger, listed, DateRange(sealed[0].market.sealed_from))
    for proof in (each for each in hopeful if not each["sealed"]):
        single = scripts.variant(documents.fetch(ledger, "script", proof["script_id"]), Choices(proof["params"]))
        if backtest.backtest(ledger, universe, single, Progress())[0].metrics.net_return > 0:
            return True
    return False
