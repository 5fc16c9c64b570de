"""What only the user may do, from the command line. None of these is a tool, so no AI can reach them through MCP."""

from arenalab.api import arguments
from arenalab.api.context import Target
from arenalab.api.lab import Lab
from arenalab.api.operation import operation
from arenalab.api.results import Result
from arenalab.api.tools import datasets, proofs, research, site
from arenalab.api.tools.audit import Audited, audit_home
from arenalab.data.settings import Settings


class Admin(Lab):
    """The Lab, with the operations that change settings, stored bars and seals."""

    @operation()
    def import_data(
        self,
        path: arguments.FilePath,
        symbol: datasets.Symbol,
        timeframe: datasets.OptionalBarLength = None,
        timezone: datasets.Timezone = None,
        holdout: datasets.Holdout = None,
        date_order: datasets.DateOrder = None,
        stamp: datasets.Stamp = "open",
        bad_rows: datasets.BadRows = "refuse",
        tick: datasets.Tick = None,
        qty_step: datasets.QtyStep = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        replace: datasets.Replace = False,
    ) -> datasets.Imported:
        """Import a file of bars, and seal the last part of a new market. Importing again adds the new bars."""
        options = {"timezone": timezone, "date_order": date_order, "stamp": stamp, "bad_rows": bad_rows}
        chosen = Settings(fee_bps, slippage_ticks, tick, qty_step)
        with self._context() as context:
            return datasets.import_file(context, path, symbol, timeframe, options, chosen, holdout, replace)

    @operation()
    def set_data(
        self,
        dataset: arguments.DatasetId,
        timezone: datasets.Timezone = None,
        tick: datasets.Tick = None,
        qty_step: datasets.QtyStep = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
    ) -> datasets.Imported:
        """Change a dataset's costs, steps or clock. Its bars, seal, count and proofs stay."""
        with self._context() as context:
            return datasets.change_settings(
                context, dataset, Settings(fee_bps, slippage_ticks, tick, qty_step), timezone
            )

    @operation()
    def export_data(self, dataset: arguments.DatasetId, path: arguments.FilePath) -> datasets.Written:
        """Write a dataset's training bars as CSV."""
        with self._context() as context:
            return datasets.write_training(context, dataset, path)

    @operation()
    def remove_data(self, dataset: arguments.DatasetId) -> Result:
        """Take a dataset off the list. Its market keeps its seal, count and proofs."""
        with self._context() as context:
            return datasets.remove(context, dataset)

    @operation()
    def reseal_data(self, dataset: arguments.DatasetId) -> datasets.Imported:
        """Move the seal past every bar seen so far, once 250 newer bars exist. The budget of openings starts again."""
        with self._context() as context:
            return datasets.reseal(context, dataset)

    @operation()
    def unseal_data(self, dataset: arguments.DatasetId) -> datasets.Imported:
        """Lift a market's seal. All its bars can then be explored, and no new proof on it can survive."""
        with self._context() as context:
            return datasets.unseal(context, dataset)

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
    ) -> proofs.Proved | research.Status:
        """Search for a rule in this terminal, then prove the best one. It joins the dataset's open session, if any."""
        with self._context() as context:
            session_id = research.start(context, Target(dataset, datasets, fee_bps, slippage_ticks), goal).session_id
            research.search_here(context, session_id, minutes, max_attempts, seed)
            return research.get(context, session_id) if keep_open else research.finish(context, session_id)

    @operation()
    def write_site(self, directory: site.Directory) -> site.Published:
        """Write every proof, with its script, as static pages and JSON that hold no local path."""
        with self._context() as context:
            return site.write_site(context, directory)

    @operation(reads_only=True)
    def audit(self) -> Audited:
        """Verify the ledger's hash chain and every bar file. The exit status is 1 if one is broken."""
        with self._context() as context:
            return audit_home(context)
