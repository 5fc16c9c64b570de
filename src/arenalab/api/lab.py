"""The `Lab` class, with one method for each tool. The handlers that do the work are in `arenalab.api.tools`.

A tool's docstring is its description in the tool list and in docs/tools.md.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from arenalab.api import arguments, history, score_history
from arenalab.api.context import Context, DatasetRequest, choices_of, optional_time
from arenalab.api.operation import operation, operations
from arenalab.api.tools import (
    backtests,
    charts,
    comparisons,
    datasets,
    exports,
    folder_imports,
    forward,
    guide,
    patterns,
    proofs,
    research,
)
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.judge.limits import Limits
from arenalab.ledger.database import Ledger


class Lab:
    """All the tools, working on one home folder.

    The home is `home` if given, else `ARENALAB_HOME`, else the platform's default. A Lab keeps no file
    open between calls, and threads and processes may share a home. With `reports=False`, proofs write no files,
    and backtests and sweeps no report or equity file.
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
            raise LabError(Code.NOT_FOUND, message, f"The tools are: {', '.join(TOOLS)}.")
        if not isinstance(arguments, Mapping | None):
            raise LabError(Code.INVALID_ARGUMENT, "The arguments must be an object.", "Send {} if there are none.")
        return TOOLS[tool](self, arguments or {}).to_json()

    def warm_up(self) -> None:
        """Compile or load the engine in advance, so that the first backtest does not wait for it."""
        # A tool call on another thread may be importing the engine too. Python does not make it wait for a package
        # that is half imported, so it could enter numba by a submodule and deadlock. Finishing numba first avoids that.
        import numba  # noqa: F401

        from arenalab.judge.startup import load_whole_engine

        load_whole_engine(self._progress)

    def resume_research(self) -> None:
        """Restart every background search that was cut short by a killed process or a reboot."""
        with self._context() as context:
            research.resume(context)

    def research_race(self) -> score_history.ScoreHistory | None:
        """The current research session's best score over time, beside what luck reaches. None without a session."""
        with self._context() as context:
            return score_history.current_history(context)

    @contextmanager
    def _context(self) -> Iterator[Context]:
        with Ledger.open(self.home) as ledger:
            yield Context(ledger, self._progress, self._reports)

    @operation(reads_only=True)
    def start_here(self, example: guide.Example = None) -> guide.Guide:
        """Call this first. It gives the steps from an idea to a judged Pine script, and which language to write."""
        return guide.start_here(example)

    @operation(reads_only=True)
    def list_sandbox_datasets(self) -> datasets.Datasets:
        """List the datasets, each with its training bars, seal, costs, attempts and openings."""
        with self._context() as context:
            return datasets.list_datasets(context)

    @operation()
    def import_sandbox_dataset(
        self,
        path: datasets.FileOrFolder,
        symbol: datasets.FileSymbol = None,
        timeframe: datasets.OptionalBarLength = None,
        timezone: datasets.Timezone = None,
        date_order: datasets.DateOrder = None,
        stamp: datasets.Stamp = None,
        bad_rows: datasets.BadRows = "refuse",
        encoding: arguments.Encoding = None,
        columns: datasets.Columns = None,
        closes_only: datasets.ClosesOnly = False,
    ) -> datasets.Imported | folder_imports.ImportedFolder:
        """Import the user's file of bars. On a new market the last 30% is sealed. Importing again adds the new bars. Do
        not open the file yourself, because seeing the sealed bars would spoil the proof.
        """
        options = datasets.FileOptions(timeframe, timezone, date_order, stamp, bad_rows, encoding, columns, closes_only)
        with self._context() as context:
            return folder_imports.import_path(context, path, symbol, options)

    @operation(online=True, repeatable=False)
    def fetch_sandbox_dataset(
        self,
        source: datasets.Source,
        symbol: datasets.Symbol,
        timeframe: datasets.BarLength,
        since: datasets.Since = None,
    ) -> datasets.Imported:
        """Download bars from a public source and store them as an import does. No other tool uses the internet."""
        with self._context() as context:
            return datasets.fetch(context, source, symbol, timeframe, optional_time(since, "since"))

    @operation()
    def validate_sandbox_strategy(
        self, script: arguments.Script, params: arguments.Params = None, properties: arguments.Properties = None
    ) -> guide.Validated:
        """Check a script. It returns all its errors at once, or else the rule in plain words and a script_id. It does
        not count as an attempt.
        """
        with self._context() as context:
            return guide.validate(context, script, choices_of(params, properties))

    @operation(record=history.record)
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
        robustness: backtests.WithRobustness = False,
        picture: arguments.Picture = False,
        properties: arguments.Properties = None,
    ) -> backtests.Backtest:
        """Run one variant of a rule on training bars, which counts as one attempt. The result describes the past and is
        not a verdict.
        """
        request = DatasetRequest(dataset, datasets, fee_bps, slippage_ticks)
        choices = choices_of(params, properties, fee_bps=fee_bps)
        with self._context() as context:
            return backtests.run_backtest(context, script, request, choices, start, end, robustness, picture)

    @operation(record=history.record)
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
        picture: arguments.Picture = False,
        ranges: arguments.Ranges = None,
        params: arguments.Params = None,
        properties: arguments.Properties = None,
    ) -> backtests.Sweep:
        """Run every variant in the script's grid on training bars, and rank them. Each one counts as an attempt."""
        request = DatasetRequest(dataset, datasets, fee_bps, slippage_ticks)
        choices = choices_of(params, properties, ranges, fee_bps)
        with self._context() as context:
            return backtests.run_sweep(context, script, request, choices, start, end, top, rank_by, device, picture)

    @operation(repeatable=False, record=history.record)
    def prove_sandbox_script(
        self,
        script: arguments.Script,
        dataset: arguments.DatasetOrAsset = None,
        declared_attempts: proofs.DeclaredAttempts = 0,
        dry_run: proofs.IsDryRun = False,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        datasets: arguments.DatasetList = None,
        seen_until: proofs.SeenUntil = None,
        open_anyway: proofs.OpenAnyway = False,
        ranges: arguments.Ranges = None,
        params: arguments.Params = None,
        properties: arguments.Properties = None,
    ) -> proofs.Proved | proofs.DryRun:
        """Judge a script. The judge chooses its best variant on training bars and, if that passes the training gates,
        replays it once on the sealed period. The verdict is survives, mirage or inconclusive. A proof can spend one of
        the market's 5 openings, so use dry_run first. Costs may be raised but not lowered. Repeating a request returns
        the stored proof.
        """
        request = DatasetRequest(dataset, datasets, fee_bps, slippage_ticks)
        choices = choices_of(params, properties, ranges, fee_bps)
        with self._context() as context:
            return proofs.prove(context, script, request, choices, declared_attempts, dry_run, seen_until, open_anyway)

    @operation(record=history.record)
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
        properties: arguments.Properties = None,
    ) -> exports.Export:
        """Write a Pine script that makes the same trades in TradingView. Give proof_id to export a judged rule with
        the proof's params, period and costs; dataset then picks one of its markets. Or give script to export an
        unjudged rule on training bars, which counts as a backtest.
        """
        request = exports.ExportRequest(
            proof_id=proof_id,
            script=script,
            dataset=dataset,
            params=params,
            start=start,
            end=end,
            first_bar=first_bar,
            fee_bps=fee_bps,
            slippage_ticks=slippage_ticks,
            script_fingerprint=script_fingerprint,
            data_fingerprint=data_fingerprint,
            properties=properties,
        )
        with self._context() as context:
            return exports.export(context, request)

    @operation(record=history.record)
    def compare_tradingview_trades(
        self,
        export_id: comparisons.ExportId = None,
        trades: comparisons.Trades = None,
        path: comparisons.TradesPath = None,
        utc_offset: comparisons.UtcOffset = None,
        encoding: arguments.Encoding = None,
        script: comparisons.OwnScript = None,
        dataset: arguments.OptionalDatasetId = None,
        params: arguments.Params = None,
        properties: arguments.Properties = None,
        first_bar: exports.FirstBar = None,
    ) -> comparisons.Compared:
        """Compare TradingView's List of Trades with an export or a script, and explain any difference."""
        subject = comparisons.Subject(export_id, script, dataset, choices_of(params, properties), first_bar)
        with self._context() as context:
            return comparisons.compare(context, subject, trades, path, utc_offset, encoding)

    @operation(precheck=research.check_start)
    def start_autoresearch(
        self,
        dataset: arguments.OptionalDatasetId = None,
        goal: research.Goal = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        datasets: arguments.DatasetList = None,
        max_drawdown: research.MaxDrawdown = None,
        side: research.Side = None,
        min_trades_per_year: research.MinTrades = None,
        max_trades_per_year: research.MaxTrades = None,
    ) -> research.Status:
        """Open a research session on training bars, with fixed data, costs and limits. Submit scripts or let the Lab
        search, then finish the session to get one proof. While it is open, the market allows no other proof.
        """
        limits = Limits(max_drawdown, side, min_trades_per_year, max_trades_per_year)
        with self._context() as context:
            return research.start(context, DatasetRequest(dataset, datasets, fee_bps, slippage_ticks), goal, limits)

    @operation(precheck=research.check_session_open)
    def submit_autoresearch_script(
        self,
        session_id: research.SessionId,
        script: arguments.Script,
        parent: research.Parent = None,
        note: research.Idea = None,
        ranges: arguments.Ranges = None,
        params: arguments.Params = None,
        properties: arguments.Properties = None,
    ) -> research.Submitted:
        """Score a script's best variant in a research session, and say whether the session keeps it. Each new variant
        counts as an attempt.
        """
        with self._context() as context:
            return research.submit(context, session_id, script, choices_of(params, properties, ranges), parent, note)

    @operation(precheck=research.check_session_open, repeatable=False)
    def run_autoresearch(
        self,
        session_id: research.SessionId,
        minutes: research.Minutes = None,
        max_attempts: research.MaxAttempts = None,
        seed: research.Seed = 0,
        device: backtests.Device = "auto",
        patience: research.Patience = None,
    ) -> research.Status:
        """Let the Lab build and vary rules in the background. The call returns at once, and the search goes on even if
        this client closes.
        """
        with self._context() as context:
            return research.run(
                context, session_id, research.SearchRequest(minutes, max_attempts, seed, device, patience)
            )

    @operation(reads_only=True, precheck=research.check_fixed_settings)
    def get_autoresearch(self, session_id: research.OptionalSessionId = None) -> research.Status:
        """Show a research session's state, attempts and best rule."""
        with self._context() as context:
            return research.get(context, session_id)

    @operation(precheck=research.check_fixed_settings, repeatable=False)
    def finish_autoresearch(
        self, session_id: research.SessionId, seen_until: research.SeenUntil = None
    ) -> proofs.Proved:
        """Close a research session and prove its best rule once, with its params fixed. This can spend one of the
        market's openings.
        """
        with self._context() as context:
            return research.finish(context, session_id, seen_until)

    @operation(precheck=research.check_session_open, repeatable=False)
    def abandon_autoresearch(self, session_id: research.SessionId) -> research.Status:
        """Close a research session without a proof. No opening is spent, and its attempts stay counted."""
        with self._context() as context:
            return research.abandon(context, session_id)

    @operation(record=history.record)
    def measure_pattern(
        self, condition: patterns.Condition, dataset: arguments.DatasetId, horizons: patterns.Horizons = None
    ) -> patterns.Measured:
        """Compare the return after a condition holds with the return after any bar, on training bars. It counts as one
        attempt.
        """
        with self._context() as context:
            return patterns.measure(context, condition, dataset, horizons)

    @operation(record=history.record)
    def show_chart(
        self,
        dataset: arguments.DatasetId,
        start: charts.ChartStart = None,
        end: arguments.End = None,
        script: charts.DrawnScript = None,
        params: arguments.Params = None,
        condition: charts.MarkedCondition = None,
        properties: arguments.Properties = None,
    ) -> charts.Charted:
        """Draw training bars as candles, in a PNG picture and in an interactive page for the user. Drawing a script or
        a condition counts as an attempt.
        """
        with self._context() as context:
            return charts.show(context, dataset, start, end, script, choices_of(params, properties), condition)

    @operation(reads_only=True)
    def list_proofs(
        self,
        dataset: proofs.DatasetFilter = None,
        verdict: proofs.VerdictFilter = None,
        rank_by: proofs.ProofOrder = "newest",
        limit: proofs.Limit = 20,
    ) -> proofs.Proofs:
        """List the stored proofs, whatever their verdict."""
        with self._context() as context:
            return proofs.list_proofs(context, dataset, verdict, rank_by, limit)

    @operation(reads_only=True)
    def get_proof(self, proof_id: proofs.ProofId, picture: arguments.Picture = False) -> proofs.Proved:
        """Show a stored proof, with its gates and the path of its report."""
        with self._context() as context:
            result = research.proof_with_report(context, proof_id)
            return proofs.with_picture(context, result) if picture else result

    @operation(repeatable=False)
    def follow_proof(self, proof_id: proofs.ProofId) -> forward.Recheck:
        """Start a proof's forward test, even if its seal stayed shut. It spends no opening, but later proofs on the
        market are not blind, and each rule followed raises the bar for all.
        """
        with self._context() as context:
            return forward.follow(context, proof_id)

    @operation(repeatable=False)
    def recheck_proof(self, proof_id: proofs.ProofId) -> forward.Recheck:
        """Follow a proof's rule on newer bars, as often as you like. It gives the status, the position and the next
        orders. The verdict stays.
        """
        with self._context() as context:
            return forward.recheck(context, proof_id)


TOOLS = operations(Lab)
