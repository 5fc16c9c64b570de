"""The Lab: one short method for each tool. Those that run a rule import the engine on first use, to start fast."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from arenalab.api import arguments as a
from arenalab.api import chart_models, results, score_history
from arenalab.api.context import Context, Target, time_of
from arenalab.api.operation import operation, operations
from arenalab.api.tools import datasets as data
from arenalab.api.tools import guide, sessions, stored_proofs
from arenalab.core import compiler
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.judge import store
from arenalab.ledger.database import Ledger


class Lab:
    """One home folder: `home`, else `ARENALAB_HOME`, else the platform's user data folder.

    It holds nothing open, and threads and processes may share a home. With `reports` off, proofs write no files.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, progress: Progress | None = None, reports: bool = True
    ) -> None:
        self.home = Home.find(home)
        self._progress, self._reports = progress or Progress(), reports

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Run a tool by name, and return the JSON object that MCP sends."""
        if not isinstance(tool, str) or tool not in TOOLS:
            message = f"There is no tool {quoted(tool)}.{did_you_mean(str(tool), TOOLS)}"
            raise LabError(Code.NOT_FOUND, message, "Call start_here to learn the path.")
        if not isinstance(arguments, Mapping | None):
            raise LabError(Code.INVALID_ARGUMENT, "The arguments must be an object.", "Send {} for none.")
        return TOOLS[tool](self, arguments or {}).to_json()

    def warm_up(self) -> None:
        """Compile or load the engine now, instead of in the first call that needs it."""
        compiler.cache_in(self.home.cache)
        from arenalab.judge.startup import load_engine

        load_engine(self._progress)

    def resume_research(self) -> None:
        """Start again every background search that a kill or a reboot has cut short."""
        with self._context() as context:
            sessions.resume(context)

    def research_race(self) -> score_history.ScoreHistory | None:
        """How the best score of the session to watch has grown, against luck's. None if there is no session."""
        with self._context() as context:
            return score_history.watched(context)

    @contextmanager
    def _context(self) -> Iterator[Context]:
        compiler.cache_in(self.home.cache)
        with Ledger.open(self.home) as ledger:
            yield Context(ledger, self._progress, self._reports)

    @operation(reads_only=True)
    def start_here(self, example: a.Example = None) -> results.Guide:
        """Call this first: the path from an idea to a judged Pine script, and the whole syntax of ArenaScript."""
        return guide.start_here(example)

    @operation(reads_only=True)
    def list_sandbox_datasets(self) -> results.Datasets:
        """List the markets, each with its training bars, seal, costs, attempts and openings."""
        with self._context() as context:
            return data.listing(context)

    @operation()
    def import_sandbox_dataset(
        self,
        path: a.Path,
        symbol: a.Symbol,
        timeframe: a.OptionalTimeframe = None,
        timezone: a.Timezone = None,
        date_order: a.DateOrder = None,
        stamp: a.Stamp = "open",
        bad_rows: a.BadRows = "refuse",
    ) -> results.Imported:
        """Import the user's file of bars, and seal the last 30% of a new market. Importing again adds the new bars.
        Do not open the file yourself: that would spoil the seal."""
        options = {"timezone": timezone, "date_order": date_order, "stamp": stamp, "bad_rows": bad_rows}
        with self._context() as context:
            return data.import_file(context, path, symbol, timeframe, options)

    @operation(online=True)
    def fetch_sandbox_dataset(
        self, source: a.Source, symbol: a.Symbol, timeframe: a.Timeframe, since: a.Since = None
    ) -> results.Imported:
        """Download bars from a public source and store them as an import does. No other tool uses the internet."""
        with self._context() as context:
            return data.fetch(context, source, symbol, timeframe, time_of(since, "since"))

    @operation()
    def validate_sandbox_strategy(self, script: a.Script) -> results.Validated:
        """Check a script: every error at once, or the rule in plain words and a script_id. It counts no attempt."""
        with self._context() as context:
            return guide.validate(context, script)

    @operation()
    def run_sandbox_backtest(
        self,
        script: a.Script,
        dataset: a.Dataset = None,
        params: a.Params = None,
        start: a.Start = None,
        end: a.End = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        datasets: a.Datasets = None,
    ) -> results.Backtest:
        """Run one variant on training bars, as one attempt. It describes the past and judges nothing."""
        from arenalab.api.tools import backtests

        target = Target(dataset, datasets, fee_bps, slippage_ticks)
        with self._context() as context:
            return backtests.backtest(context, script, target, params, start, end)

    @operation()
    def run_sandbox_sweep(
        self,
        script: a.Script,
        dataset: a.Dataset = None,
        start: a.Start = None,
        end: a.End = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        top: a.Top = 10,
        rank_by: a.RankBy = "score",
        device: a.Device = "auto",
        datasets: a.Datasets = None,
    ) -> results.Sweep:
        """Run every variant of the script's params on training bars, and rank them. Each variant is an attempt."""
        from arenalab.api.tools import backtests

        target = Target(dataset, datasets, fee_bps, slippage_ticks)
        with self._context() as context:
            return backtests.sweep(context, script, target, start, end, top, rank_by, device)

    @operation()
    def prove_sandbox_script(
        self,
        script: a.Script,
        dataset: a.Dataset = None,
        declared_attempts: a.DeclaredAttempts = 0,
        dry_run: a.DryRun = False,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        datasets: a.Datasets = None,
    ) -> results.Proved | results.DryRun:
        """Judge a script: choose its best variant on training and, if that passes, replay it once on the sealed period.
        The verdict is survives, mirage or inconclusive. It can spend one of the market's 5 openings, so use dry_run
        first. Costs may be raised, never lowered. The same request again returns the stored proof."""
        from arenalab.api.tools import proofs

        target = Target(dataset, datasets, fee_bps, slippage_ticks)
        with self._context() as context:
            return proofs.prove(context, script, target, declared_attempts, dry_run)

    @operation()
    def export_sandbox_pine(
        self,
        proof_id: a.OptionalProofId = None,
        script: a.OptionalScript = None,
        dataset: a.Dataset = None,
        params: a.Params = None,
        start: a.Start = None,
        end: a.End = None,
        first_bar: a.FirstBar = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        script_fingerprint: a.Fingerprint = None,
        data_fingerprint: a.Fingerprint = None,
    ) -> results.Export:
        """Write Pine v6 that gives the same trades in TradingView. Pass proof_id for a judged rule with its own values,
        window and costs (dataset picks one of its markets); or script for an unjudged one on training bars, which
        counts as a backtest."""
        from arenalab.api.tools import exports

        request = exports.ExportRequest(
            proof_id,
            script,
            dataset,
            {"params": params, "end": end, "fee_bps": fee_bps, "slippage_ticks": slippage_ticks},
            {"script_fingerprint": script_fingerprint, "data_fingerprint": data_fingerprint},
        )
        with self._context() as context:
            return exports.export(context, request, start, first_bar)

    @operation(reads_only=True)
    def compare_tradingview_trades(
        self, export_id: a.ExportId, trades: a.Trades = None, path: a.TradesPath = None, utc_offset: a.UtcOffset = None
    ) -> results.Compared:
        """Check TradingView's List of Trades against an export, trade by trade, and name the cause of a difference."""
        from arenalab.api.tools import comparisons

        with self._context() as context:
            return comparisons.compare(context, export_id, trades, path, utc_offset)

    @operation(guard=sessions.guard_start)
    def start_autoresearch(
        self,
        dataset: a.OptionalDatasetId = None,
        goal: a.Goal = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        datasets: a.Datasets = None,
    ) -> sessions.Status:
        """Open a research session on training bars, with its dataset and costs fixed. Submit scripts or let the Lab
        search, then finish for one proof. Until then the market takes no other proof."""
        with self._context() as context:
            return sessions.start(context, Target(dataset, datasets, fee_bps, slippage_ticks), goal)

    @operation(guard=sessions.guard_open)
    def submit_autoresearch_script(
        self, session_id: a.SessionId, script: a.Script, parent: a.Parent = None, note: a.Remark = None
    ) -> sessions.Submitted:
        """Score a script's best variant in a session, and learn whether it is kept. Each new variant is an attempt."""
        from arenalab.api.tools import research

        with self._context() as context:
            return research.submit(context, session_id, script, parent, note)

    @operation(guard=sessions.guard_open)
    def run_autoresearch(
        self, session_id: a.SessionId, minutes: a.Minutes = None, max_attempts: a.MaxAttempts = None, seed: a.Seed = 0
    ) -> sessions.Status:
        """Let the Lab build and mutate rules in the background. It returns at once and outlives this client."""
        with self._context() as context:
            return sessions.run(context, session_id, minutes, max_attempts, seed)

    @operation(reads_only=True, guard=sessions.guard_any)
    def get_autoresearch(self, session_id: a.OptionalSessionId = None) -> sessions.Status:
        """Show a session's state, attempts and best rule."""
        with self._context() as context:
            return sessions.get(context, session_id)

    @operation(guard=sessions.guard_any)
    def finish_autoresearch(self, session_id: a.SessionId) -> results.Proved:
        """Close a session and prove its best rule once, values frozen. It can spend one of the market's openings."""
        from arenalab.api.tools import research

        with self._context() as context:
            return research.finish(context, session_id)

    @operation(guard=sessions.guard_open)
    def abandon_autoresearch(self, session_id: a.SessionId) -> sessions.Status:
        """Close a session with no proof. Nothing is opened, and its attempts stay counted."""
        with self._context() as context:
            return sessions.abandon(context, session_id)

    @operation()
    def measure_pattern(
        self, condition: chart_models.Condition, dataset: a.DatasetId, horizons: chart_models.Horizons = None
    ) -> chart_models.Measured:
        """Measure the return after a condition against the market's baseline, on training bars, as one attempt."""
        from arenalab.api.tools import patterns

        with self._context() as context:
            return patterns.measure(context, condition, dataset, horizons)

    @operation()
    def show_chart(
        self,
        dataset: a.DatasetId,
        start: chart_models.From = None,
        end: a.End = None,
        script: chart_models.Drawn = None,
        params: a.Params = None,
        condition: chart_models.Marked = None,
    ) -> chart_models.Charted:
        """Draw training candles: a PNG for you, and a page for the user. A script or condition is an attempt."""
        from arenalab.api.tools import charts as charting

        with self._context() as context:
            return charting.show(context, dataset, start, end, script, params, condition)

    @operation(reads_only=True)
    def list_proofs(
        self,
        dataset: a.DatasetFilter = None,
        verdict: a.VerdictFilter = None,
        rank_by: a.ProofOrder = "newest",
        limit: a.Limit = 20,
    ) -> results.Proofs:
        """List stored proofs, mirages included."""
        with self._context() as context:
            return stored_proofs.listing(context, dataset, verdict, rank_by, limit)

    @operation(reads_only=True)
    def get_proof(self, proof_id: a.ProofId) -> results.Proved:
        """Show a stored proof with its gates and its report."""
        with self._context() as context:
            return stored_proofs.proved(context, store.find(context.ledger, proof_id))

    @operation()
    def recheck_proof(self, proof_id: a.ProofId) -> results.Recheck:
        """Replay a proof's frozen rule on bars that arrived after it. It spends no opening and changes no verdict."""
        from arenalab.api.tools import proofs

        with self._context() as context:
            return proofs.recheck(context, proof_id)


TOOLS = operations(Lab)
