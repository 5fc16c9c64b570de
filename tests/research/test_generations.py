"""A search in generations counts exactly, repeats from its seed, and loses no rule that a replay would keep."""

import pickle
import sys
from pathlib import Path

import psutil
import pytest

from arenalab.core.errors import Interrupted, LabError
from arenalab.core.progress import Progress
from arenalab.ir.fingerprint import shape_of
from arenalab.ir.grid import Grid
from arenalab.judge.generations import Generations
from arenalab.judge.research import NodeScorer
from arenalab.judge.runs import workers
from arenalab.judge.runs.sweep import GridSweep
from arenalab.languages.arena.parser import parse
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Batch
from tests.support.markets import bring, listed, market, owner, refused, script
from tests.support.searches import ATTEMPTS, searched_tree, small_lab, tree_of

pytestmark = pytest.mark.usefixtures("early_generations")


def test_every_variant_that_ran_is_counted_once(tmp_path, monkeypatch):
    ran, grids, sweep = set(), [], GridSweep.run

    def watched(universe, grid, *arguments):
        result = sweep(universe, grid, *arguments)
        ran.update(result.hashes.tolist())
        grids.append(grid)
        return result

    monkeypatch.setattr(GridSweep, "run", watched)
    lab = small_lab(tmp_path)
    status = owner(lab).research("X", max_attempts=ATTEMPTS, keep_open=True)
    with Ledger.open(lab.home) as ledger:
        batches = ledger.rows(Batch)
    late = sum(batch.count for batch in batches if batch.context != batches[0].context)
    assert len(ran) + late == status.attempts == status.session_attempts == ATTEMPTS
    compact = [batch for batch in batches if batch.formula]
    assert sum(len(batch.formula) for batch in compact) < 2 * sum(batch.count for batch in compact)
    assert status.nodes < len(batches) and owner(lab).audit().ok
    for grid in sorted(grids, key=lambda each: each.size)[-3:]:  # a user's sweep finds them counted
        assert lab.run_sandbox_sweep(grid.rule.text, "X").attempts.new == 0
    assert lab.finish_autoresearch(status.session_id).attempts.total == ATTEMPTS


def test_worker_processes_and_a_crash_change_nothing(tmp_path, monkeypatch):
    expected = searched_tree(tmp_path / "one")
    monkeypatch.setenv("ARENALAB_THREADS", "2")
    commit, killed = Generations.commit, []

    def after_a_kill(self, step):
        counted = commit(self, step)
        if not killed:
            killed.extend(each for each in psutil.Process().children() if workers.__name__ in each.cmdline())
            killed[0].kill()
        return counted

    with monkeypatch.context() as patch:
        patch.setattr(Generations, "commit", after_a_kill)
        assert searched_tree(tmp_path / "two") == expected and killed
    assert not [each for each in psutil.Process().children() if "arenalab.judge.runs.workers" in each.cmdline()]

    monkeypatch.setenv("ARENALAB_THREADS", "1")
    lab, store = small_lab(tmp_path / "crashed"), NodeScorer.store

    def failing(self, candidate, step, also_counted=0):
        if step > 20:
            raise OSError("the disk is full")
        return store(self, candidate, step, also_counted)

    with monkeypatch.context() as patch, pytest.raises(LabError):
        patch.setattr(NodeScorer, "store", failing)
        owner(lab).research("X", max_attempts=ATTEMPTS, seed=3, keep_open=True)
    done = tree_of(lab)[-1][-1]
    assert listed(lab)["attempts"] == done
    owner(lab).research("X", max_attempts=ATTEMPTS - done, seed=3, keep_open=True)
    assert tree_of(lab) == expected


@pytest.mark.parametrize("limits", [{}, {"max_drawdown": 0.15}])
def test_no_grid_that_would_lead_goes_without_a_replay(tmp_path, monkeypatch, limits):
    leaders, checked = Generations._leaders, []

    def compared(self, swept):
        found = list(leaders(self, swept))
        for each in swept:
            whole = self.scorer.score(Grid.whole(parse(each.script)), each.entry.parent, "", own=True)
            if whole.outcome == "kept" and whole.score > each.entry.to_beat + 1e-9:
                known = self.scorer.knows(Grid.single(whole.best.run.rule, whole.best.run.values))
                checked.append(known or any(one.score == pytest.approx(whole.score) for one in found))
        return found

    monkeypatch.setattr(Generations, "_leaders", compared)
    searched_tree(tmp_path, **limits)
    assert checked and all(checked)


def test_workers_are_sent_no_sealed_bar(tmp_path):
    lab = small_lab(tmp_path)
    key = lab.start_autoresearch("X").session_id
    with Ledger.open(lab.home) as ledger:
        scorer = NodeScorer(ledger, tree.session(ledger, key), Progress())
        with Generations.on("cpu", scorer) as generations:
            sent = pickle.dumps(generations.screen)
    times, trained = market(bars=1500).time, len(scorer.universe.windows[0].bars)
    assert times[trained - 2 : trained].tobytes() in sent and times[-2:].tobytes() not in sent
    assert len(sent) < 12 * 8 * trained


def test_a_generation_varies_a_rule_that_reads_another_market(tmp_path):
    lab = small_lab(tmp_path)
    bring(lab, market("random_walk", 1500), "OTHER")
    key = lab.start_autoresearch("X").session_id
    other = 'ON("OTHER:1d", RSI(5)) > 1'
    own = script(f"close > EMA(9) and {other}", f"close < EMA(9) and {other}", "signal_exit: on_entry_failure")
    assert lab.submit_autoresearch_script(key, own).kept
    status = owner(lab).research("X", max_attempts=ATTEMPTS, keep_open=True)
    assert status.attempts == status.session_attempts == ATTEMPTS + 1 and not status.warnings
    with Ledger.open(lab.home) as ledger:
        assert len({batch.context for batch in ledger.rows(Batch) if batch.formula}) == 2


def test_patience_stops_a_search_that_no_longer_improves(tmp_path, monkeypatch):
    monkeypatch.setattr("arenalab.research.background.DEFAULT_ATTEMPTS", 100)  # which patience alone lifts
    lab = small_lab(tmp_path)
    status = owner(lab).research("X", patience=3000, keep_open=True)
    (note,) = status.warnings
    assert note.code == "autoresearch.stopped_early" and "has not risen" in note.message
    scores = [(score, done) for *_, score, done, _ in tree_of(lab) if score <= status.best.score]
    first_near_best = min(done for score, done in scores if score > status.best.score - 0.2)
    assert status.state == "open" and status.attempts - first_near_best >= 3000
    assert note.message in Path(lab.finish_autoresearch(status.session_id).report_file).read_text(encoding="utf-8")


def test_a_night_without_patience_is_advised_to_have_some(tmp_path):
    lab = small_lab(tmp_path)
    key = lab.start_autoresearch("X").session_id
    assert "autoresearch.no_patience" in [note.code for note in lab.run_autoresearch(key, minutes=480).warnings]
    assert "autoresearch.no_patience" not in [n.code for n in lab.run_autoresearch(key, 480, patience=9).warnings]
    lab.abandon_autoresearch(key)


def test_a_generation_sweeps_few_variants_that_were_counted_before(tmp_path, monkeypatch):
    count, counts = Generations._count, []

    def watched(self, swept):
        counts.append((count(self, swept), swept.entry.rule.variants))
        return counts[-1][0]

    monkeypatch.setattr(Generations, "_count", watched)
    searched_tree(tmp_path)
    new, swept = map(sum, zip(*counts, strict=True))
    assert new > 0.75 * swept > 0


def test_generations_leave_a_shape_that_has_had_its_grids(tmp_path, monkeypatch):
    monkeypatch.setattr("arenalab.research.loop._MOST_GRIDS", 1)
    monkeypatch.setattr("arenalab.research.loop._MOST_RETUNES", 1)
    add, before = Generations.add, []

    def watched(self, entry):
        before.append(self.screen.universe.grids_tried(self.scorer.ledger, shape_of(entry.rule)))
        add(self, entry)

    monkeypatch.setattr(Generations, "add", watched)
    assert searched_tree(tmp_path)[-1][-1] == ATTEMPTS and set(before) == {0}


def test_a_worker_that_keeps_dying_stops_the_search_with_its_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENALAB_THREADS", "2")
    monkeypatch.setattr(workers, "module_command", lambda name: [sys.executable, "-c", ""])
    lab = small_lab(tmp_path)
    with refused("sweep.device_unavailable"):
        owner(lab).research("X", max_attempts=ATTEMPTS, keep_open=True)
    status = lab.get_autoresearch()
    assert status.state == "open" and status.attempts > 0 and "memory" in status.warnings[0].message


def test_ctrl_c_says_how_many_attempts_are_left(tmp_path, monkeypatch):
    def interrupt(self, step):
        raise KeyboardInterrupt

    monkeypatch.setattr(Generations, "commit", interrupt)
    lab = small_lab(tmp_path)
    with pytest.raises(Interrupted) as stopped:
        owner(lab).research("X", max_attempts=ATTEMPTS, keep_open=True)
    assert f"--max-attempts {ATTEMPTS - lab.get_autoresearch().attempts} " in stopped.value.error.hint
