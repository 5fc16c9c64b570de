"""A ledger stays small and quick to check, is never silently started again, and can be backed up while in use."""

import sqlite3
import threading
from contextlib import closing

import pytest

from arenalab import Lab
from arenalab.ledger import audit
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import RecheckView
from tests.support.markets import FOLLOW, backtest, bring, follow, listed, market, owner, part, prove, refused, trades


def sql(lab, *statements):
    with closing(sqlite3.connect(lab.home.ledger, isolation_level=None)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


@pytest.fixture
def used(lab):
    bring(lab, market())
    prove(lab, FOLLOW)
    return lab


@pytest.fixture
def old(used):
    """A home with more rows than a quick audit checks again."""
    with Ledger.open(used.home) as ledger, ledger.transaction():
        for until in range(1000):
            ledger.append(RecheckView(symbol="OTHER", until=until))
    assert quick(used) == []
    return used


def quick(lab):
    with Ledger.open(lab.home) as ledger:
        return audit.quick_faults(ledger)


@pytest.mark.parametrize("left", [None, 0, 1, 100, 4096, "a new database"])
def test_an_emptied_ledger_is_refused_and_left_as_it_is(used, left):
    content = used.home.ledger.read_bytes()
    used.home.ledger.unlink()
    if isinstance(left, int):
        used.home.ledger.write_bytes(content[:left])
    elif left:
        sql(used, "VACUUM")
    before = left is None or used.home.ledger.read_bytes()
    for attempt in (owner(used).audit, used.list_sandbox_datasets, owner(used).compact, lambda: bring(used, market())):
        with refused("home.damaged"):
            attempt()
    assert before == (not used.home.ledger.exists() or used.home.ledger.read_bytes())


def test_a_proofs_trades_are_in_a_file_that_the_audit_checks(used):
    ((key, size),) = sql(used, "SELECT key, length(body) + length(evidence) FROM proofs")
    assert size < 10_000 and len(trades(used.call("get_proof", {"proof_id": key}))) > 50
    (path,) = used.home.proofs.iterdir()
    path.write_bytes(path.read_bytes()[:-20])
    for attempt in (owner(used).audit, lambda: used.get_proof(key)):
        with refused("home.damaged"):
            attempt()
    assert prove(used, follow(11))["verdict"] and used.list_proofs().total == 2


def test_a_proof_checks_a_bounded_number_of_rows(old, monkeypatch):
    checked, digest = [], audit.chain_digest
    monkeypatch.setattr(audit, "chain_digest", lambda *link: checked.append(link) or digest(*link))
    prove(old, follow(11))
    assert 0 < len(checked) < 250


@pytest.mark.parametrize(
    "edits",
    [
        ["DROP TRIGGER looks_no_update", "UPDATE looks SET until = 0 WHERE id = 900"],
        ["DROP TRIGGER looks_no_delete", "DELETE FROM looks WHERE id = 900"],
        ["INSERT INTO looks VALUES (-1, '', 'X', 0)"],
        ["INSERT INTO proof_markets (proof) VALUES (7)"],
        ["REPLACE INTO openings SELECT NULL, created, 'Y', choice, number, version, since, until FROM openings"],
    ],
)
def test_an_edit_of_an_old_row_stops_the_very_next_proof(old, edits):
    for edit in edits[:-1]:
        sql(old, edit)
        assert quick(old) == []
    sql(
        old,
        edits[-1].replace(
            "INTO openings", "INTO openings (id, created, symbol, choice, number, version, since, until)"
        ),
    )
    for _ in range(2):
        with refused("home.damaged"):
            prove(old, follow(11))


def test_a_row_cannot_be_overwritten(used):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(used, "REPLACE INTO seals SELECT * FROM seals")


def test_damaged_bytes_in_an_old_row_are_found_in_turn(old):
    content = old.home.ledger.read_bytes()
    old.home.ledger.write_bytes(content.replace(b"ZOTHER\x03\x84", b"ZOTHER\x03\x85"))  # until, from 900 to 901
    assert old.home.ledger.read_bytes() != content
    assert any(quick(old) for _ in range(6))


def test_a_backup_taken_while_the_lab_works_is_a_whole_home(used, tmp_path):
    whole, stop, admin = market(seed=1), threading.Event(), owner(used)

    def work():
        for count in range(3000, 4000):
            bring(used, part(whole, stop=count), "Y")
            backtest(used, follow(count % 50 + 2), "Y")
            admin.compact()
            if stop.is_set():
                return

    (worker := threading.Thread(target=work)).start()
    try:
        copies = [admin.backup(tmp_path / "backups" / str(number)) for number in range(8)]
    finally:
        stop.set()
        worker.join()
    proof = used.list_proofs().proofs[0].proof_id
    for copy in copies:
        restored = Lab(copy.directory)
        assert copy.warnings == [] and owner(restored).audit().ok and listed(restored)["openings"] == 1
    assert restored.export_sandbox_pine(proof).pine == used.export_sandbox_pine(proof).pine
    assert len(list((tmp_path / "backups").iterdir())) == 8


def test_a_backup_overwrites_nothing_and_says_when_it_is_damaged(cli, home, tmp_path):
    cli("data", "list")
    assert "passes the audit" in cli("backup", tmp_path / "first").out
    for folder in (tmp_path / "first", home / "inside", tmp_path / "first" / "ledger.sqlite"):
        assert cli.error("backup", folder)["code"] == "request.invalid_argument"
    next((home / "bars").iterdir()).unlink()
    assert [note["code"] for note in cli.json("backup", tmp_path / "second")["warnings"]] == ["home.damaged"]
    assert "Freed" in cli("compact").out


def test_the_list_of_proofs_agrees_with_the_proofs_themselves(used):
    bring(used, market(seed=1), "M&M.NS")
    for n, dataset in ((11, "X"), (12, "M&M.NS"), (2, "NOISE")):
        prove(used, follow(n), dataset)
    used.prove_sandbox_script(follow(13), datasets=["X", "M&M.NS"])
    everything = used.list_proofs().proofs
    assert [line.proof_id for line in everything] == [
        key for (key,) in sql(used, "SELECT key FROM proofs ORDER BY -id")
    ]
    for order in ("z", "sharpe", "net_return"):
        ranked = sorted(everything, key=lambda line: 1e9 if getattr(line, order) is None else -getattr(line, order))
        assert used.list_proofs(rank_by=order).proofs == ranked
    for name in ("m&m.ns", "M&M.NS:1D"):
        found = used.list_proofs(dataset=name, limit=1)
        assert (found.total, found.proofs) == (2, everything[:1])
    for verdict in ("survives", "mirage", "inconclusive"):
        assert used.list_proofs(verdict=verdict).proofs == [line for line in everything if line.verdict == verdict]
