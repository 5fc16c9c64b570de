"""The Lab: one short method for each tool. Those that run a rule import the engine on first use, to start fast."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from arenalab.api import arguments, score_history
from arenalab.api.context import Context, Target, time_of
from arenalab.api.operation import operation, operations
from arenalab.api.tools import (
    backtests,
    charts,
    comparisons,
    datasets,
    exports,
    guide,
    patterns,
    proofs,
    research,
)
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
            research.resume(context)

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
    def start_here(self, example: guide.Example = None) -> guide.Guide:
        """Call this first: the path from an idea to a judged Pine script, and the whole syntax of ArenaScript."""
        return guide.start_here(example)

    @operation(reads_only=True)
    def list_sandbox_datasets(self) -> datasets.Datasets:
        """List the markets, each with its training bars, seal, costs, attempts and openings."""
        with self._context() as context:
            return datasets.listing(context)

    @operation()
    def import_sandbox_dataset(
        self,
        path: arguments.FilePath,
        symbol: datasets.Symbol,
        timeframe: datasets.OptionalBarLength = None,
        timezone: datasets.Timezone = None,
        date_order: datasets.DateOrder = None,
        stamp: datasets.Stamp = "open",
        bad_rows: datasets.BadRows = "refuse",
    ) -> datasets.Imported:
        """Import the user's file of bars, and seal the last 30% of a new market. Importing again adds the new bars.
        Do not open the file yourself: that would spoil the seal."""
        options = {"timezone": timezone, "date_order": date_order, "stamp": stamp, "bad_rows": bad_rows}
        with self._context() as context:
            return datasets.import_file(context, path, symbol, timeframe, options)

    @operation(online=True)
    def fetch_sandbox_dataset(
        self,
        source: datasets.Source,
        symbol: datasets.Symbol,
        timeframe: datasets.BarLength,
        since: datasets.Since = None,
    ) -> datasets.Imported:
        """Download bars from a public source and store them as an import does. No other tool uses the internet."""
        with self._context() as context:
            return datasets.fetch(context, source, symbol, timeframe, time_of(since, "since"))

    @operation()
    def validate_sandbox_strategy(self, script: arguments.Script) -> guide.Validated:
        """Check a script: every error at once, or the rule in plain words and a script_id. It counts no attempt."""
        with self._context() as context:
            return guide.validate(context, script)

    @operation()
    def run_sandbox_backtest(
        self,
        script: arguments.Script,
        dataset: arguments.DatasetOrAsset = None,
        params: arguments.Params = None,
        start: arguments.Start = None,
        end: arguments.End = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        datasets: arguments.DatasetList = None,
    ) -> backtests.Backtest:
        """Run one variant on training bars, as one attempt. It describes the past and judges nothing."""
        target = Target(dataset, datasets, fee_bps, slippage_ticks)
        with self._context() as context:
            return backtests.run_backtest(context, script, target, params, start, end)

    @operation()
    def run_sandbox_sweep(
        self,
        script: arguments.Script,
        dataset: arguments.DatasetOrAsset = None,
        start: arguments.Start = None,
        end: arguments.End = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        top: backtests.Top = 10,
        rank_by: backtests.RankBy = "score",
        device: backtests.Device = "auto",
        datasets: arguments.DatasetList = None,
    ) -> backtests.Sweep:
        """Run every variant of the script's params on training bars, and rank them. Each variant is an attempt."""
        target = Target(dataset, datasets, fee_bps, slippage_ticks)
        with self._context() as context:
            return backtests.run_sweep(context, script, target, start, end, top, rank_by, device)

    @operation()
    def prove_sandbox_script(
        self,
        script: arguments.Script,
        dataset: arguments.DatasetOrAsset = None,
        declared_attempts: proofs.DeclaredAttempts = 0,
        dry_run: proofs.IsDryRun = False,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        datasets: arguments.DatasetList = None,
    ) -> proofs.Proved | proofs.DryRun:
        """Judge a script: choose its best variant on training and, if that passes, replay it once on the sealed period.
        The verdict is survives, mirage or inconclusive. It can spend one of the market's 5 openings, so use dry_run
        first. Costs may be raised, never lowered. The same request again returns the stored proof."""
        target = Target(dataset, datasets, fee_bps, slippage_ticks)
        with self._context() as context:
            return proofs.prove(context, script, target, declared_attempts, dry_run)

    @operation()
    def export_sandbox_pine(
        self,
        proof_id: exports.OptionalProofId = None,
        script: exports.OptionalScript = None,
        dataset: arguments.DatasetOrAsset = None,
        params: arguments.Params = None,
        start: arguments.Start = None,
        end: arguments.End = None,
        first_bar: exports.FirstBar = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        script_fingerprint: exports.Fingerprint = None,
        data_fingerprint: exports.Fingerprint = None,
    ) -> exports.Export:
        """Write Pine v6 that gives the same trades in TradingView. Pass proof_id for a judged rule with its own values,
        window and costs (dataset picks one of its markets); or script for an unjudged one on training bars, which
        counts as a backtest."""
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
        self,
        export_id: comparisons.ExportId,
        trades: comparisons.Trades = None,
        path: comparisons.TradesPath = None,
        utc_offset: comparisons.UtcOffset = None,
    ) -> comparisons.Compared:
        """Check TradingView's List of Trades against an export, trade by trade, and name the cause of a difference."""
        with self._context() as context:
            return comparisons.compare(context, export_id, trades, path, utc_offset)

    @operation(guard=research.guard_start)
    def start_autoresearch(
        self,
        dataset: arguments.OptionalDatasetId = None,
        goal: research.Goal = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        datasets: arguments.DatasetList = None,
    ) -> research.Status:
        """Open a research session on training bars, with its dataset and costs fixed. Submit scripts or let the Lab
        search, then finish for one proof. Until then the market takes no other proof."""
        with self._context() as context:
            return research.start(context, Target(dataset, datasets, fee_bps, slippage_ticks), goal)

    @operation(guard=research.guard_open)
    def submit_autoresearch_script(
        self,
        session_id: research.SessionId,
        script: arguments.Script,
        parent: research.Parent = None,
        note: research.Remark = None,
    ) -> research.Submitted:
        """Score a script's best variant in a session, and learn whether it is kept. Each new variant is an attempt."""
        with self._context() as context:
            return research.submit(context, session_id, script, parent, note)

    @operation(guard=research.guard_open)
    def run_autoresearch(
        self,
        session_id: research.SessionId,
        minutes: research.Minutes = None,
        max_attempts: research.MaxAttempts = None,
        seed: research.Seed = 0,
    ) -> research.Status:
        """Let the Lab build and mutate rules in the background. It returns at once and outlives this client."""
        with self._context() as context:
            return research.run(context, session_id, minutes, max_attempts, seed)

    @operation(reads_only=True, guard=research.guard_any)
    def get_autoresearch(self, session_id: research.OptionalSessionId = None) -> research.Status:
        """Show a session's state, attempts and best rule."""
        with self._context() as context:
            return research.get(context, session_id)

    @operation(guard=research.guard_any)
    def finish_autoresearch(self, session_id: research.SessionId) -> proofs.Proved:
        """Close a session and prove its best rule once, values frozen. It can spend one of the market's openings."""
        with self._context() as context:
            return research.finish(context, session_id)

    @operation(guard=research.guard_open)
    def abandon_autoresearch(self, session_id: research.SessionId) -> research.Status:
        """Close a session with no proof. Nothing is opened, and its attempts stay counted."""
        with self._context() as context:
            return research.abandon(context, session_id)

    @operation()
    def measure_pattern(
        self, condition: patterns.Condition, dataset: arguments.DatasetId, horizons: patterns.Horizons = None
    ) -> patterns.Measured:
        """Measure the return after a condition against the market's baseline, on training bars, as one attempt."""
        with self._context() as context:
            return patterns.measure(context, condition, dataset, horizons)

    @operation()
    def show_chart(
        self,
        dataset: arguments.DatasetId,
        start: charts.From = None,
        end: arguments.End = None,
        script: charts.Drawn = None,
        params: arguments.Params = None,
        condition: charts.Marked = None,
    ) -> charts.Charted:
        """Draw training candles: a PNG for you, and a page for the user. A script or condition is an attempt."""
        with self._context() as context:
            return charts.show(context, dataset, start, end, script, params, condition)

    @operation(reads_only=True)
    def list_proofs(
        self,
        dataset: proofs.DatasetFilter = None,
        verdict: proofs.VerdictFilter = None,
        rank_by: proofs.ProofOrder = "newest",
        limit: proofs.Limit = 20,
    ) -> proofs.Proofs:
        """List stored proofs, mirages included."""
        with self._context() as context:
            return proofs.listing(context, dataset, verdict, rank_by, limit)

    @operation(reads_only=True)
    def get_proof(self, proof_id: proofs.ProofId) -> proofs.Proved:
        """Show a stored proof with its gates and its report."""
        with self._context() as context:
            return proofs.proved(context, store.find(context.ledger, proof_id))

    @operation()
    def recheck_proof(self, proof_id: proofs.ProofId) -> proofs.Recheck:
        """Replay a proof's frozen rule on bars that arrived after it. It spends no opening and changes no verdict."""
        with self._context() as context:
            return proofs.recheck(context, proof_id)


TOOLS = operations(Lab)
