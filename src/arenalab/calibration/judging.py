"""Judges one made-up market, or a list of them, through the Lab's real tools in a scratch home."""

import tempfile
import zlib
from typing import Any

import numpy as np

from arenalab.api.admin import Admin
from arenalab.calibration import adversary, rules
from arenalab.calibration.markets import EDGES, NULLS, moving_together
from arenalab.calibration.scenarios import MarketOutcome, Scenario
from arenalab.core.bars import Bars
from arenalab.core.progress import Progress
from arenalab.data import datasets, importing, seal
from arenalab.data.settings import Settings
from arenalab.ir.grid import Grid
from arenalab.judge import backtest
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.languages.arena.parser import parse
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger

EDGE_FEE_BPS, RESEARCH_ATTEMPTS = 10.0, 20_000
POOLED_MARKETS, POOLED_CORRELATION = 10, 0.7


def _draw(scenario: Scenario, seed: int, number: int) -> list[Bars]:
    """Every kind meets the same markets. In a list, nulls move together and edges are independent."""
    rng = np.random.default_rng([seed, zlib.crc32(scenario.family.encode()), scenario.bars, number])
    family, count = (EDGES | NULLS)[scenario.family], POOLED_MARKETS if scenario.kind == "pooled" else 1
    if count > 1 and scenario.family in NULLS:
        return moving_together(family, rng, scenario.bars, count, POOLED_CORRELATION)
    return [family.draw(rng, scenario.bars) for _ in range(count)]


def judge_market(scenario: Scenario, seed: int, number: int) -> MarketOutcome:
    """Draw and judge the scenario's market with this number.

    Null markets pay no fee, which helps a false survivor. Markets with an edge pay 10 bps a side.
    """
    markets = {f"MARKET{k}": bars for k, bars in enumerate(_draw(scenario, seed, number))}
    settings, names = Settings(fee_bps=EDGE_FEE_BPS if scenario.family in EDGES else 0.0, qty_step=1e-6), list(markets)
    with tempfile.TemporaryDirectory(prefix="arenalab-calibration-") as home:
        lab, proofs = Admin(home, reports=False), list[dict[str, Any]]()
        with Ledger.open(lab.home) as ledger:  # held open, so that SQLite does not fold its log after every call
            for name, bars in markets.items():
                importing.store(ledger, importing.NewBars(name, bars, "calibration", chosen=settings))

            def prove(script: str) -> dict[str, Any]:
                proofs.append(lab.call("prove_sandbox_script", {"script": script, "datasets": names}))
                return proofs[-1]

            improvements = 0
            if scenario.kind == "research":
                proofs.append(lab.research(datasets=names, max_attempts=RESEARCH_ATTEMPTS, seed=number).to_json())
                improvements = lab.get_autoresearch().improvements
            elif scenario.kind == "adversary":
                adversary.play(prove)
            else:
                nulls = rules.for_null(number)[: 1 if scenario.kind == "pooled" else None]
                for script in rules.for_edge(scenario.family) if scenario.family in EDGES else nulls:
                    if prove(script)["verdict"] == "survives":
                        break
            survived = any(proof["verdict"] == "survives" for proof in proofs)
            opened = any(proof["seal_opened"] for proof in proofs)
            return MarketOutcome(survived, opened, _plain_split(ledger, names, proofs), improvements)


def _plain_split(ledger: Ledger, names: list[str], proofs: list[dict[str, Any]]) -> bool:
    """Whether a variant chosen on the first 70% shows a profit there and on the last 30%. It lifts the scratch seal."""
    hopeful = [proof for proof in proofs if proof["training"]["net_return"] > 0]
    if any(proof["sealed"] and proof["sealed"]["net_return"] > 0 for proof in hopeful):
        return True
    sealed = [datasets.find(ledger, name) for name in names]
    for dataset in sealed:
        seal.unseal(ledger, dataset)
    listed = [(datasets.find(ledger, dataset.id), dataset.version.costs) for dataset in sealed]
    universe = Universe.of(ledger, listed, DateRange(sealed[0].market.sealed_from))
    for proof in (each for each in hopeful if not each["sealed"]):
        single = Grid.single(parse(documents.fetch(ledger, "script", proof["script_id"])), proof["params"])
        if backtest.backtest(ledger, universe, single, Progress())[0].metrics.net_return > 0:
            return True
    return False
