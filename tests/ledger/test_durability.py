"""Nothing is lost: kills, a full disk, many processes, and edits behind the Lab's back."""

import errno
import json
import multiprocessing
import os
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from arenalab.ledger import database
from arenalab.ledger.records import TABLES
from tests.support.markets import (
    FOLLOW,
    as_file,
    backtest,
    bring,
    call_in,
    follow,
    listed,
    market,
    owner,
    prove,
    refused,
)

KILLS = int(os.environ.get("ARENALAB_TEST_KILLS", "8"))


def sql(lab, statement):
    with closing(sqlite3.connect(lab.home.ledger, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_kills_at_random_moments_lose_nothing(lab, tmp_path):
    """A killed visitor is followed by one that makes the same calls again, as a client does."""
    files = [as_file(lab, market(bars=2500, seed=seed)) for seed in range(3 * KILLS + 5)]
    (tmp_path / "files.json").write_text(json.dumps(files), encoding="utf-8")
    rng, shown = random.Random(0), []
    for _ in range(KILLS):
        command = [sys.executable, str(Path(__file__).with_name("visitor.py")), lab.home.root, tmp_path / "files.json"]
        done = max((line["market"] for line in shown), default=0)
        with subprocess.Popen([*command, str(done)], stdout=subprocess.PIPE, text=True) as visitor:
            assert visitor.stdout.readline() == "ready\n"
            shown += [json.loads(visitor.stdout.readline()) for _ in range(rng.randrange(5))]  # however slow it is
            time.sleep(rng.uniform(0, 0.08))
            visitor.kill()
            shown += [json.loads(line) for line in visitor.stdout if line.endswith("\n")]
        assert owner(lab).audit().ok
    assert shown
    listing = lab.call("list_sandbox_datasets")
    if "full_result_file" in listing:
        listing = json.loads(Path(listing["full_result_file"]).read_text(encoding="utf-8"))
    for line in shown:
        dataset = next(each for each in listing["datasets"] if each["symbol"] == f"M{line['market']}")
        assert dataset["sealed_from"] and dataset["attempts"] >= line.get("attempts", {"total": 0})["total"]
        assert "proof_id" not in line or lab.get_proof(line["proof_id"]).verdict == line["verdict"]
    assert sql(lab, "SELECT coalesce(max(number), 1) FROM openings") == [(1,)]
    assert sql(lab, "SELECT coalesce(max(in_symbol), 0) <= 4 FROM attempts") == [(1,)]


def test_a_crash_after_the_opening_resumes_it(lab, monkeypatch):
    bring(lab, market())
    with monkeypatch.context() as patched:
        patched.setattr("arenalab.judge.store.keep", lambda *_: 1 / 0)
        with refused("internal.error"):
            prove(lab, FOLLOW)
    assert listed(lab)["openings"] == 1
    assert (prove(lab, FOLLOW)["opening"], listed(lab)["openings"]) == (1, 1)


def test_eight_processes_share_a_new_home(lab):
    calls = [("import_sandbox_dataset", {"path": as_file(lab, market()), "symbol": f"X{k}"}) for k in range(8)]
    with ProcessPoolExecutor(8, multiprocessing.get_context("spawn")) as pool:

        def together(calls):
            return list(pool.map(partial(call_in, lab.home.root), *zip(*calls, strict=True)))

        together(calls)
        swept = together([("run_sandbox_sweep", {"script": FOLLOW, "dataset": f"X{k}"}) for k in range(8)])
        proofs = together([("prove_sandbox_script", {"script": follow(11 + k % 4), "dataset": "X0"}) for k in range(8)])
    assert sum(result["attempts"]["new"] for result in swept) == 4
    assert proofs[:4] == proofs[4:] and sorted(proof["opening"] for proof in proofs[:4]) == [1, 2, 3, 4]
    assert (listed(lab, "X7:1d")["attempts"], owner(lab).audit().ok) == (8, True)


def test_a_full_ledger_shows_no_result_and_loses_nothing(lab, monkeypatch):
    bring(lab, market())
    connect, pages = sqlite3.connect, sql(lab, "PRAGMA page_count")[0][0]

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA max_page_count = {pages}")
        return connection

    with monkeypatch.context() as patched:
        patched.setattr(sqlite3, "connect", cramped)
        with refused("home.unwritable"):
            lab.run_sandbox_sweep(lab.start_here().example, "X")
    assert (listed(lab)["attempts"], owner(lab).audit().ok) == (0, True)


def test_a_disk_that_fills_during_an_import_or_a_report_leaves_no_half(lab, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = as_file(lab, market(seed=1))
    bring(lab, market())
    before = lab.call("list_sandbox_datasets")
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        with refused("home.unwritable"):
            lab.import_sandbox_dataset(path, "Y")
        assert lab.call("list_sandbox_datasets") == before
        with refused("home.unwritable"):
            prove(lab, FOLLOW)
    assert not list(lab.home.root.rglob("*.partial"))
    assert Path(prove(lab, FOLLOW)["report_file"]).is_file() and listed(lab)["openings"] == 1


@pytest.fixture
def used(lab):
    bring(lab, market())
    prove(lab, FOLLOW)
    return lab


@pytest.mark.parametrize("table", ["attempts", "openings", "proofs", "seals", "chain"])
def test_the_ledger_refuses_edits(used, table):
    for statement in (f"DELETE FROM {table}", f"UPDATE {table} SET id = id + 100"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            sql(used, statement)


@pytest.mark.parametrize(
    "edits",
    [
        ["UPDATE attempts SET in_symbol = 1"],
        ["UPDATE attempts SET hashes = x'00'"],
        ["UPDATE seals SET sealed_from = sealed_from + 86400"],
        ["UPDATE proofs SET body = 'survives'"],
        ["DELETE FROM openings"],
        ["UPDATE datasets SET fee_bps = 0"],
        ["DELETE FROM openings", "DELETE FROM chain WHERE kind = 'openings'"],
        ["DELETE FROM proofs", "DELETE FROM chain WHERE kind = 'proofs'"],
        ["INSERT INTO seals (created, symbol, cause, share) VALUES ('', 'X', 'unseal', 0)"],
        ["DROP TABLE attempts"],
    ],
)
def test_audit_finds_an_edit_and_a_proof_refuses_to_run(used, edits):
    assert owner(used).audit().ok
    for table in (*TABLES, "chain"):
        sql(used, f"DROP TRIGGER {table}_no_update")
        sql(used, f"DROP TRIGGER {table}_no_delete")
    for edit in edits:
        sql(used, edit)
    with refused("home.damaged"):
        owner(used).audit()
    with refused("home.damaged"):
        prove(used, follow(11))


def test_a_changed_bar_file_is_found_and_can_be_mended(used):
    (path,) = used.home.bars.iterdir()
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    for attempt in (owner(used).audit, lambda: prove(used, follow(11)), lambda: backtest(used, FOLLOW)):
        with refused("home.damaged"):
            attempt()
    owner(used).import_data(as_file(used, market()), "X", replace=True)
    assert owner(used).audit().ok and listed(used)["openings"] == 1


def test_a_home_from_a_newer_release_is_refused_untouched(used):
    sql(used, "PRAGMA user_version = 999")
    before = used.home.ledger.read_bytes()
    with refused("home.newer_version"):
        backtest(used, FOLLOW)
    assert used.home.ledger.read_bytes() == before


def test_a_migration_keeps_everything_and_a_failed_one_changes_nothing(used, monkeypatch):
    before, steps = listed(used), database.STEPS
    monkeypatch.setattr(database, "STEPS", (*steps, ("ALTER TABLE proofs ADD COLUMN later TEXT", "NOT SQL")))
    with refused("internal.error"):
        listed(used)
    assert sql(used, "PRAGMA user_version") == [(len(steps),)]
    monkeypatch.setattr(database, "STEPS", (*steps, ("ALTER TABLE proofs ADD COLUMN later TEXT",)))
    assert listed(used) == before and owner(used).audit().ok
    assert (used.home.root / f"ledger.v{len(steps)}.backup").is_file()
