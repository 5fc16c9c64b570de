from contextlib import asynccontextmanager

import anyio
import anyio.to_thread
import pytest

from arenalab import Lab
from arenalab.api.admin import Admin
from tests.support import mcp_servers as servers
from tests.support.markets import bring, market
from tests.support.mcp_servers import HUGE, SMALL, call, collected, endings, ledger_held

pytestmark = pytest.mark.anyio
SWEEP, PROVE = "run_sandbox_sweep", "prove_sandbox_script"


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    """A server on which every sweep and proof soon becomes a job."""
    home = tmp_path_factory.mktemp("jobs") / "home"
    Lab(home).list_sandbox_datasets()
    with servers.serving(home, "--port", "0", ARENALAB_JOB_SECONDS="0.2") as served:
        yield served


async def test_a_long_sweep_goes_on_as_a_job_that_runs_and_counts_once(hasty):
    arguments, before = {"script": SMALL, "top": 3}, len(endings(hasty.home, SWEEP))
    async with hasty.client() as first, hasty.client("legacy") as second:
        with ledger_held(hasty.home):
            running = await call(first, SWEEP, arguments)
            assert running["state"] == "running"
            assert running["next"] == [{"tool": SWEEP, "arguments": arguments}]
            assert running["progress"]["message"] in running["summary"]
            respelled = {"top": "3", "rank_by": "score", "start": None, "script": SMALL}
            assert (await call(second, SWEEP, respelled))["state"] == "running"
        result = await collected(first, SWEEP, arguments)
        assert result["attempts"] == {"new": 8, "total": 8}
        assert await call(second, SWEEP, respelled) == result
        assert endings(hasty.home, SWEEP)[before:] == ["result"]

        Lab(hasty.home).run_sandbox_backtest(SMALL, params={"n": 7})  # the kept result is now out of date
        assert (await collected(first, SWEEP, arguments))["attempts"] == {"new": 0, "total": 9}


async def test_a_proof_of_a_long_script_is_collected_by_its_id_and_opens_once(hasty):
    script = Lab(hasty.home).start_here().example + "# a long remark\n" * 1000
    async with hasty.client() as client:
        Lab(hasty.home).validate_sandbox_strategy(script)
        with ledger_held(hasty.home):
            (again,) = (await call(client, PROVE, {"script": script, "dataset": "PLANTED:1d"}))["next"]
        assert again["arguments"]["script"].startswith("script_")
        proof = await collected(client, again["tool"], again["arguments"])
    assert (proof["verdict"], proof["opening"]) == ("survives", 1)
    assert endings(hasty.home, PROVE) == ["result"]


async def test_a_long_import_is_a_job_too_and_a_result_on_old_terms_is_not_given(hasty, tmp_path):
    owner, tool = Admin(hasty.home), "import_sandbox_dataset"
    arguments = {"path": owner.export_data("DEMO_MSFT:1d", tmp_path / "bars.csv").file, "symbol": "MINE"}
    sweep, before = {"script": SMALL, "dataset": "MINE:1d"}, len(endings(hasty.home, SWEEP))
    async with hasty.client() as client:
        with ledger_held(hasty.home):
            assert (await call(client, tool, arguments))["state"] == "running"
        assert (await collected(client, tool, arguments))["dataset"]["id"] == "MINE:1d"
        assert endings(hasty.home, tool) == ["result"]

        with ledger_held(hasty.home):
            assert (await call(client, SWEEP, sweep))["state"] == "running"
        await anyio.to_thread.run_sync(servers.until, lambda: endings(hasty.home, SWEEP)[before:])
        owner.set_data("MINE:1d", fee_bps=20)
        assert (await collected(client, SWEEP, sweep))["costs"]["fee_bps"] == 20


@pytest.mark.parametrize("changed_while", ["running", "finished"])
async def test_new_costs_are_noticed_among_many_datasets_and_other_changes_are_not(hasty, changed_while):
    owner, symbol = Admin(hasty.home), f"Z&{changed_while.upper()}"
    for seed in range(40 * (changed_while == "running"), 40 * (changed_while == "running") + 20):
        bring(owner, market(bars=300, seed=seed), symbol if seed % 40 == 19 else f"M{seed}")
    sweep = {"script": SMALL.replace("DEMO_IBM", symbol)}
    async with hasty.client() as client:
        before = len(endings(hasty.home, SWEEP))
        with ledger_held(hasty.home):
            assert (await call(client, SWEEP, sweep))["state"] == "running"
        if changed_while == "finished":
            await anyio.to_thread.run_sync(servers.until, lambda: endings(hasty.home, SWEEP)[before:])
            owner.set_data("M0", fee_bps=9)
            assert (await collected(client, SWEEP, sweep))["attempts"]["new"] == 8
        owner.set_data(symbol, fee_bps=20)
        assert (await collected(client, SWEEP, sweep))["costs"]["fee_bps"] == 20


@asynccontextmanager
async def connected(way, home):
    transport, mode = way.split()
    if transport == "stdio":
        async with servers.stdio(home, mode) as client:
            yield client
    else:
        with servers.serving(home, "--port", "0") as served:
            async with served.client(mode) as client:
                yield client


@pytest.mark.parametrize("way", ["stdio legacy", "http legacy", "http auto"])
async def test_progress_rises_and_a_cancellation_stops_the_sweep_uncounted(way, home):
    seen = []
    async with connected(way, home) as client:
        with anyio.CancelScope() as scope:

            async def watch(progress, total, message):
                seen.append(progress)
                if message.startswith("Swept") and len(seen) > 1:
                    scope.cancel()

            await call(client, SWEEP, {"script": HUGE}, progress_callback=watch)
        assert await anyio.to_thread.run_sync(servers.until, lambda: endings(home, SWEEP)) == ["request.cancelled"]
        assert not any(each["attempts"] for each in (await call(client, "list_sandbox_datasets"))["datasets"])
    assert seen == sorted(set(seen))


async def test_cancelling_a_later_call_stops_the_job(home):
    async with servers.stdio(home, ARENALAB_JOB_SECONDS="1") as client:
        assert (await call(client, SWEEP, {"script": HUGE}))["state"] == "running"
        with anyio.CancelScope() as scope:

            async def cancel(progress, total, message):
                scope.cancel()

            while True:
                await call(client, SWEEP, {"script": HUGE}, progress_callback=cancel)
        assert await anyio.to_thread.run_sync(servers.until, lambda: endings(home, SWEEP)) == ["request.cancelled"]


@pytest.mark.parametrize("seconds", ["soon", "-1", "nan"])
def test_a_bad_limit_is_refused_at_the_start(cli, monkeypatch, seconds):
    monkeypatch.setenv("ARENALAB_JOB_SECONDS", seconds)
    error = cli.error("serve", "--port", "0")
    assert error["code"] == "request.invalid_argument"
    assert "ARENALAB_JOB_SECONDS" in error["message"]
