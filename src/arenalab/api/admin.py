"""The operations that only the user may run. None of them is a tool, so an AI cannot reach them through MCP."""

from arenalab.api import arguments, instrument
from arenalab.api.context import DatasetRequest
from arenalab.api.lab import Lab
from arenalab.api.operation import operation
from arenalab.api.results import Result
from arenalab.api.tools import backtests, daily_follow, datasets, folder_imports, proofs, research, site, upkeep
from arenalab.api.tools.audit import Audited, audit_home
from arenalab.data.settings import Settings
from arenalab.judge.limits import Limits


class Admin(Lab):
    """A `Lab` with the further operations of the command line, which can change settings, stored bars and seals."""

    @operation()
    def import_data(
        self,
        path: datasets.FileOrFolder,
        symbol: datasets.FileSymbol = None,
        timeframe: datasets.OptionalBarLength = None,
        timezone: datasets.Timezone = None,
        holdout: datasets.Holdout = None,
        date_order: datasets.DateOrder = None,
        stamp: datasets.Stamp = None,
        bad_rows: datasets.BadRows = "refuse",
        tick: datasets.Tick = None,
        qty_step: datasets.QtyStep = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        replace: datasets.Replace = False,
        encoding: arguments.Encoding = None,
        point_value: instrument.PointValue = None,
        fee_per_unit: instrument.FeePerUnit = None,
        slippage_bps: instrument.SlippageBps = None,
        spread_bps: instrument.SpreadBps = None,
        long_carry_bps: instrument.LongCarryBps = None,
        short_carry_bps: instrument.ShortCarryBps = None,
        day_starts: instrument.DayStarts = None,
        closes_at: instrument.ClosesAt = None,
        columns: datasets.Columns = None,
        closes_only: datasets.ClosesOnly = False,
    ) -> datasets.Imported | folder_imports.ImportedFolder:
        """Import a file of bars. On a new market the last part is sealed. Importing again adds the new bars."""
        options = datasets.FileOptions(timeframe, timezone, date_order, stamp, bad_rows, encoding, columns, closes_only)
        settings = Settings(
            fee_bps, slippage_ticks, tick, qty_step, point_value, fee_per_unit, slippage_bps, spread_bps,
            long_carry_bps, short_carry_bps, day_starts, closes_at
        )  # fmt: skip
        with self._context() as context:
            return folder_imports.import_path(context, path, symbol, options, settings, holdout, replace)

    @operation()
    def set_data(
        self,
        dataset: arguments.DatasetId,
        timezone: datasets.Timezone = None,
        tick: datasets.Tick = None,
        qty_step: datasets.QtyStep = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        point_value: instrument.PointValue = None,
        fee_per_unit: instrument.FeePerUnit = None,
        slippage_bps: instrument.SlippageBps = None,
        spread_bps: instrument.SpreadBps = None,
        long_carry_bps: instrument.LongCarryBps = None,
        short_carry_bps: instrument.ShortCarryBps = None,
        day_starts: instrument.DayStarts = None,
        closes_at: instrument.ClosesAt = None,
    ) -> datasets.Imported:
        """Change a dataset's costs or time zone. Its bars, seal, attempts and proofs stay as they are."""
        settings = Settings(
            fee_bps, slippage_ticks, tick, qty_step, point_value, fee_per_unit, slippage_bps, spread_bps,
            long_carry_bps, short_carry_bps, day_starts, closes_at
        )  # fmt: skip
        with self._context() as context:
            return datasets.change_settings(context, dataset, settings, timezone)

    @operation()
    def derive_data(self, dataset: arguments.DatasetId) -> datasets.Imported:
        """Build a longer timeframe from a stored one of the same symbol. Any tool does so when it is given that id."""
        with self._context() as context:
            return datasets.derive(context, dataset)

    @operation()
    def export_data(self, dataset: arguments.DatasetId, path: arguments.FilePath) -> datasets.Written:
        """Write a dataset's training bars to a CSV file."""
        with self._context() as context:
            return datasets.write_training(context, dataset, path)

    @operation()
    def remove_data(self, dataset: arguments.DatasetId) -> Result:
        """Remove a dataset from the list. Its market keeps its seal, attempts and proofs."""
        with self._context() as context:
            return datasets.remove(context, dataset)

    @operation()
    def reseal_data(self, dataset: arguments.DatasetId) -> datasets.Imported:
        """Move the seal past every bar seen so far, which gives the market a fresh set of openings. It needs 250 newer
        bars.
        """
        with self._context() as context:
            return datasets.reseal(context, dataset)

    @operation()
    def unseal_data(self, dataset: arguments.DatasetId) -> datasets.Imported:
        """Remove a market's seal. All its bars become training bars, and no new proof on it can survive."""
        with self._context() as context:
            return datasets.unseal(context, dataset)

    @operation()
    def part_data(self, dataset: arguments.DatasetId, along: arguments.DatasetList = None) -> Result:
        """Part a dataset's symbol from its twins, with the datasets in `along`. Both sides keep the seal, the attempts
        and the openings that they had together.
        """
        with self._context() as context:
            return datasets.part(context, [dataset, *(along or [])])

    @operation()
    def research(
        self,
        dataset: arguments.OptionalDatasetId = None,
        minutes: research.Minutes = None,
        max_attempts: research.MaxAttempts = None,
        seed: research.Seed = 0,
        goal: research.Goal = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        keep_open: research.KeepOpen = False,
        datasets: arguments.DatasetList = None,
        max_drawdown: research.MaxDrawdown = None,
        side: research.Side = None,
        min_trades_per_year: research.MinTrades = None,
        max_trades_per_year: research.MaxTrades = None,
        device: backtests.Device = "auto",
        patience: research.Patience = None,
    ) -> proofs.Proved | research.Status:
        """Search for a rule in this terminal, then prove the best one. If the dataset has an open research session, the
        search continues it.
        """
        limits = Limits(max_drawdown, side, min_trades_per_year, max_trades_per_year)
        request = research.SearchRequest(minutes, max_attempts, seed, device, patience)
        research.check_device(device)
        with self._context() as context:
            opened = research.start(context, DatasetRequest(dataset, datasets, fee_bps, slippage_ticks), goal, limits)
            session_id = opened.session_id
            costs = research.search_notes(context, session_id, request)
            for note in (*(each for each in opened.warnings if each.code != costs[0].code), *costs):
                context.progress.notify(note)
            with research.explaining_interruption(context, session_id):
                research.search_here(context, session_id, request)
                return research.get(context, session_id) if keep_open else research.finish(context, session_id)

    @operation(online=True, repeatable=False)
    def follow_all(self) -> daily_follow.Followed:
        """Update the fetched bars of every followed rule, and give each one's position, next orders and status."""
        with self._context() as context:
            return daily_follow.follow_all(context)

    @operation()
    def write_site(self, directory: site.Directory) -> site.Published:
        """Write every proof and its script as static web pages and JSON files, without any path of this PC."""
        with self._context() as context:
            return site.write_site(context, directory)

    @operation()
    def backup(self, directory: upkeep.BackupFolder) -> upkeep.BackedUp:
        """Copy the ledger, the bars and the proofs into a new folder, and audit the copy. The Lab may be running."""
        with self._context() as context:
            return upkeep.back_up(context, directory)

    @operation()
    def compact(self) -> upkeep.Compacted:
        """Free the room of everything that no proof, export or twin check needs."""
        with self._context() as context:
            return upkeep.compact(context)

    @operation(reads_only=True)
    def audit(self) -> Audited:
        """Check that the ledger and the files of bars and proofs are intact. The exit status is 1 if not."""
        with self._context() as context:
            return audit_home(context)
