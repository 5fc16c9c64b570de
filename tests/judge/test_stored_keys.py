"""What is stored stays right when the code around it grows."""

from dataclasses import dataclass, fields, replace

import pytest

from arenalab.core.bars import Costs
from arenalab.languages import scripts
from arenalab.ledger import proofs
from tests.support.markets import FOLLOW, bring, follow, listed, market, prove, refused

COSTS = Costs(5, 1, 0.01, 1.0)


def test_a_new_cost_changes_the_keys_only_when_it_is_set():
    @dataclass(frozen=True)
    class Later(Costs):
        added_later: float = 1.0

    assert Later(5, 1, 0.01, 1.0).key_parts() == COSTS.key_parts() == [5.0, 1.0, 0.01, 1.0]
    assert Later(5, 1, 0.01, 1.0, added_later=50.0).key_parts() == [5.0, 1.0, 0.01, 1.0, ["added_later", 50.0]]


@pytest.mark.parametrize("name", [each.name for each in fields(Costs)])
def test_every_cost_enters_the_keys(name):
    assert replace(COSTS, **{name: 7}).key_parts() != COSTS.key_parts()


def test_a_stored_script_that_parses_differently_is_not_replayed(lab, monkeypatch):
    bring(lab, market())
    proof_id = prove(lab, follow(12))["proof_id"]
    parse = scripts.parse
    monkeypatch.setattr(scripts, "parse", lambda text: parse(text.replace("EMA", "SMA")))
    with refused("export.fingerprint_mismatch"):
        lab.export_sandbox_pine(proof_id)


def test_a_dry_run_audits_nothing_and_a_list_reads_no_trades(lab, monkeypatch):
    bring(lab, market())
    prove(lab, FOLLOW)
    monkeypatch.setattr("arenalab.judge.proof.quick_faults", lambda ledger: 1 / 0)
    monkeypatch.setattr(proofs, "report_data", lambda *_: 1 / 0)
    assert prove(lab, follow(12), dry_run=True)["dry_run"]
    assert lab.list_proofs().total == 1


def test_the_search_counts_every_run_that_it_selects_on(lab, monkeypatch):
    from arenalab.judge import research
    from tests.support.markets import owner

    late_runs, grids = [], []
    run_markets, best_variant = research.run_markets, research.best_variant
    monkeypatch.setattr(research, "run_markets", lambda *given: late_runs.append(1) or run_markets(*given))

    def sweep(universe, grid, *rest, **named):
        grids.append(grid.size)
        return best_variant(universe, grid, *rest, **named)

    monkeypatch.setattr(research, "best_variant", sweep)
    bring(lab, market())
    status = owner(lab).research("X", max_attempts=400, keep_open=True)
    assert late_runs and status.session_attempts == listed(lab)["attempts"] == 400
    assert sum(grids) + len(late_runs) == 400
