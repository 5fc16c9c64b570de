"""A kill at any step of upgrading or compacting the released home loses nothing."""

import itertools
import os
import shutil
import sqlite3
from pathlib import Path

from arenalab.api.admin import Admin
from arenalab.core.home import Home
from arenalab.data import bar_store, files
from arenalab.ledger import histories
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version
from tests.support.markets import bring, market, part


def snapshots(home, folder, monkeypatch):
    """Copy the home before each change to a file and at every few SQL statements: what a kill there would leave."""
    taken, statements, connect = [], itertools.count(), sqlite3.connect

    def take():
        copy = folder / str(len(taken))
        taken.append(copy)
        shutil.copytree(
            home, copy, ignore=shutil.ignore_patterns("*.lock", "*-shm", "reports", "trades", "cache", "charts")
        )

    def before(function):
        return lambda *arguments, **options: take() or function(*arguments, **options)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(
            lambda text: (
                (text == "COMMIT" or (text.startswith(("CREATE", "ALTER")) and next(statements) % 16 == 0)) and take()
            )
        )
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, before(getattr(os, name)))
    return taken


def contents(home):
    """What must outlast a kill. Reading the bars checks them against their fingerprints."""
    assert Admin(home).audit().ok
    with Ledger.open(Home(home)) as ledger:
        needed = histories.replayed_versions(ledger) | {
            each.id for each in histories.newest_versions(ledger) if each.change != "remove"
        }
        bars = {each.id: files.read(ledger.home, each).fingerprint for each in ledger.rows(Version, id=needed)}
    return bars, Admin(home).list_proofs(limit=1000).proofs


def test_a_kill_during_the_upgrade_loses_nothing(released, reopened, tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        taken = snapshots(Path(reopened.home), tmp_path / "killed", patched)
        with Ledger.open(Home(Path(reopened.home))):
            pass
    expected = contents(reopened.home)
    assert len(taken) > 3 and len(expected[1]) == len(released.rows("SELECT id FROM proofs"))
    for copy in taken:
        assert contents(copy) == expected


def test_an_old_homes_copies_are_freed_and_a_kill_while_freeing_loses_nothing(reopened, tmp_path, monkeypatch):
    admin, whole = Admin(reopened.home), market(bars=3000, seed=77)
    with monkeypatch.context() as patched:
        patched.setattr(bar_store, "write_update", lambda *_: None)  # as the release stored an update
        for stop in (2700, 2800):
            bring(admin, part(whole, stop=stop), "GROWN")
    bring(admin, whole, "GROWN")
    bring(admin, market(bars=500, seed=78), "UNUSED")
    admin.remove_data("UNUSED")
    expected = contents(reopened.home)
    with monkeypatch.context() as patched:
        taken = snapshots(admin.home.root, tmp_path / "killed", patched)
        result = admin.compact()
    assert result.bytes_before - result.bytes_after > 48 * (2700 + 500) and not list(admin.home.root.glob("*.backup"))
    names = sorted(path.name for path in admin.home.bars.iterdir())
    assert len(taken) > 10 and contents(reopened.home) == expected
    for number, copy in enumerate(taken):
        assert contents(copy) == expected
        if number % 4 == 0:
            Admin(copy).compact()
            assert sorted(path.name for path in (copy / "bars").iterdir()) == names
