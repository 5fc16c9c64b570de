"""Looking at a session changes nothing, and only a background search resumes."""

import pytest

from arenalab.api.admin import Admin
from arenalab.core.progress import Progress
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.research import background
from arenalab.server.toolsets import FullToolset
from tests.support.markets import codes, refused


@pytest.fixture
def spawned(monkeypatch):
    started = []
    monkeypatch.setattr(background, "_spawn", lambda home, key: started.append(key))
    return started


def dead_search(lab, foreground, minutes=None):
    """A session as a killed process leaves it."""
    key = lab.start_autoresearch("NOISE:1d").session_id
    with Ledger.open(lab.home) as ledger:
        background.begin(ledger, key, background.SearchRequest(minutes, 500_000), foreground)
    return key


def stored(lab):
    with Ledger.open(lab.home) as ledger:
        return list(ledger.sql.iterdump())


@pytest.mark.parametrize(("foreground", "minutes"), [(True, None), (False, None), (False, 1e-9)])
def test_looking_at_a_dead_search_changes_nothing(lab, spawned, foreground, minutes):
    key, before = dead_search(lab, foreground, minutes), stored(lab)
    for shown in (lab.call("get_autoresearch"), FullToolset(lab.home).call("get_autoresearch", {}, Progress())):
        assert (shown["session_id"], shown["state"], shown["runs_until"]) == (key, "open", None)
        assert "autoresearch.stopped_early" in codes(shown["warnings"])
    assert (stored(lab), spawned) == (before, [])


@pytest.mark.parametrize("foreground", [True, False])
def test_a_server_resumes_only_a_background_search(lab, spawned, foreground):
    key = dead_search(lab, foreground)
    lab.resume_research()
    lab.resume_research()
    assert spawned == ([] if foreground else [key])
    assert lab.get_autoresearch(key).state == ("open" if foreground else "running")


def test_a_new_search_does_not_inherit_the_limits_of_a_closed_terminal(lab, spawned):
    key = dead_search(lab, foreground=True)
    assert lab.run_autoresearch(key, max_attempts=7).state == "running"
    with Ledger.open(lab.home) as ledger:
        run = tree.session(ledger, key)
    assert (run.attempt_limit, run.foreground, spawned) == (7, None, [key])


def test_a_search_in_a_terminal_that_is_stopped_from_elsewhere_proves_nothing(lab):
    def stop(done, total, message):
        if "attempts" in message:
            with Ledger.open(lab.home) as ledger:
                (run,) = tree.live_sessions(ledger)
                assert run.foreground and lab.get_autoresearch().state == "running"
                background.end(ledger, run)

    with refused("request.cancelled"):
        Admin(lab.home.root, progress=Progress(stop)).research("NOISE:1d", minutes=60)
    assert (lab.get_autoresearch().state, lab.list_proofs().total) == ("open", 0)
