"""The Dask back end on a real local cluster, whose workers are processes of their own."""

import os
import pickle
import random
import socket

import numpy as np
import pytest

from arenalab import Lab
from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.engine.fast.tiling import gathered
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from tests.support.order_rules import order_rule
from tests.support.random_rules import TICK, random_bars, random_rule, random_series_case
from tests.support.searches import searched_tree

SCRIPT = """strategy "Cross"
params:
    fast: min=5 max=24 step=1
    slow: min=30 max=120 step=10
    stop: min=2 max=8 step=3
entry:
    condition: SMA(fast) crosses above SMA(slow)
exit:
    trailing_stop: stop%
"""
SWEEP = {"script": SCRIPT, "dataset": "DEMO_IBM:1d"}


def loopback():
    return {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def local_cluster(require):
    require("distributed")
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback()) as made,
        Client(made, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(require, monkeypatch):
    """The back end's module, set to make many small tasks."""
    require("distributed")
    from arenalab.engine.backends import cluster

    monkeypatch.setattr(cluster, "_BOX_VARIANTS", 20)
    return cluster


@pytest.fixture
def client(local_cluster, cluster, monkeypatch):
    local_cluster.wait_for_workers(2, timeout=120)
    monkeypatch.setenv(cluster.SETTING, local_cluster.scheduler.address)
    return local_cluster


def refusal(lab):
    with pytest.raises(LabError) as caught:
        lab.run_sandbox_sweep(**SWEEP, device="dask")
    assert caught.value.code is Code.DEVICE_UNAVAILABLE
    assert all(dataset.attempts == 0 for dataset in lab.list_sandbox_datasets().datasets)
    return caught.value.message


def test_random_grids_give_the_sums_of_the_cpu_to_the_last_bit(client):
    for seed in range(12):
        rng = random.Random(seed)
        rule = parse(random_rule(rng, "1h") if seed % 3 else order_rule(rng))
        engine, grid = Engine(rule, random_bars(rng, 600), 30, Costs(5, 1, TICK, 0.0001)), Grid.whole(rule)
        found = gathered(grid, engine.sweep(grid, rng.choice((None, 1)), "dask"))
        np.testing.assert_array_equal(found, gathered(grid, engine.sweep(grid)), rule.text)


def test_the_series_forms_and_their_references_reach_the_workers(client):
    for seed in range(8):
        script, bars = random_series_case(random.Random(seed), 300)
        engine, grid = Engine(parse(script), bars, 30, Costs(5, 1, TICK, 0.0001)), Grid.whole(parse(script))
        found = gathered(grid, engine.sweep(grid, None, "dask"))
        np.testing.assert_array_equal(found, gathered(grid, engine.sweep(grid)), script)


def test_only_training_bars_leave_and_auto_sends_nothing(client, cluster, lab, monkeypatch):
    sent, submit = [], cluster.distributed.Client.submit

    def watched(self, function, *arguments, **options):
        sent.extend(each for each in arguments if isinstance(each, bytes))
        return submit(self, function, *arguments, **options)

    monkeypatch.setattr(cluster.distributed.Client, "submit", watched)
    assert (lab.run_sandbox_sweep(**SWEEP).device, sent) == ("cpu", [])
    lab.run_sandbox_sweep(**SWEEP, device="dask")
    (dataset,) = (each for each in lab.list_sandbox_datasets().datasets if each.id == SWEEP["dataset"])
    (payload,) = sent
    assert len(pickle.loads(payload)[1]) == dataset.training_bars
    assert len(payload) < 48 * (dataset.training_bars + dataset.sealed_bars // 10)  # so no more hide behind a view


def test_a_worker_killed_in_mid_sweep_loses_nothing(client, lab, tmp_path):
    import psutil

    killed = []

    def kill_the_holders_of_the_bars(done, total, message):
        if message.startswith("Swept") and not killed:
            (holders,) = (held for key, held in client.who_has().items() if key.startswith("arenalab-bars"))
            for pid in client.run(os.getpid, workers=list(holders)).values():
                psutil.Process(pid).kill()
                killed.append(done / total)

    found = Lab(tmp_path / "other", progress=Progress(kill_the_holders_of_the_bars)).call(
        "run_sandbox_sweep", {**SWEEP, "device": "dask"}
    )
    expected = lab.call("run_sandbox_sweep", {**SWEEP, "device": "cpu"})
    assert 0 < killed[0] < 0.1
    assert (found["device"], found["attempts"]) == ("dask", {"new": 600, "total": 600})
    assert found | {name: expected[name] for name in ("device", "seconds", "report_file")} == expected


def test_a_cancelled_sweep_counts_nothing(client, tmp_path):
    progress = Progress(lambda done, total, message: progress.cancelled.set() if message.startswith("Swept") else None)
    with pytest.raises(LabError) as caught:
        Lab(tmp_path, progress=progress).run_sandbox_sweep(**SWEEP, device="dask")
    assert caught.value.code is Code.CANCELLED
    assert Lab(tmp_path).run_sandbox_sweep(**SWEEP, device="dask").attempts.new == 600


def test_workers_of_another_version_are_refused(client, cluster, lab, monkeypatch):
    monkeypatch.setattr(cluster, "_VERSION", "0.0.1")
    assert "and this is 0.0.1" in refusal(lab)
    with pytest.raises(RuntimeError, match=r"and this is 0\.0\.1"):  # one that joins later checks for itself
        client.submit(cluster._checked_call, "0.0.1", cluster.sweep_box, b"", (), 1).result()


def test_no_setting_no_scheduler_and_no_worker(cluster, lab, monkeypatch):
    monkeypatch.delenv(cluster.SETTING, raising=False)
    assert cluster.SETTING in refusal(lab)

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound, so nothing else has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        monkeypatch.setenv(cluster.SETTING, f"tcp://127.0.0.1:{ours.getsockname()[1]}")
        assert "connect" in refusal(lab)

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 60)
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0)
    with cluster.distributed.LocalCluster(n_workers=0, **loopback()) as empty:
        monkeypatch.setenv(cluster.SETTING, empty.scheduler_address)
        assert "no worker" in refusal(lab)


def test_a_search_on_the_cluster_is_the_search_on_this_pc(client, tmp_path, early_generations):
    assert searched_tree(tmp_path / "cluster", device="dask") == searched_tree(tmp_path / "here")


def test_a_search_on_a_missing_cluster_is_refused_before_it_starts(cluster, lab, monkeypatch):
    monkeypatch.delenv(cluster.SETTING, raising=False)
    key = lab.start_autoresearch("DEMO_IBM:1d").session_id
    with pytest.raises(LabError, match="No scheduler is named"):
        lab.run_autoresearch(key, device="dask")
    assert lab.get_autoresearch(key).state == "open"
