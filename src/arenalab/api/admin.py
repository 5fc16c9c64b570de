"""What only the user may do, from the command line. None of these is a tool, so no AI can reach them through MCP."""

from arenalab.api import arguments as a
from arenalab.api import results
from arenalab.api.context import Target
from arenalab.api.lab import Lab
from arenalab.api.operation import operation
from arenalab.api.tools import datasets as data
from arenalab.api.tools import sessions, site
from arenalab.core.errors import Code, LabError
from arenalab.core.times import zone_name
from arenalab.data import datasets, importing, seal
from arenalab.data.settings import Settings
from arenalab.ledger.audit import ledger_faults
from arenalab.ledger.database import RESTORE


class Admin(Lab):
    """The Lab, with the operations that change settings, stored bars and seals."""

    @operation()
    def import_data(
        self,
        path: a.Path,
        symbol: a.Symbol,
        timeframe: a.OptionalTimeframe = None,
        timezone: a.Timezone = None,
        holdout: a.Holdout = None,
        date_order: a.DateOrder = None,
        stamp: a.Stamp = "open",
        bad_rows: a.BadRows = "refuse",
        tick: a.Tick = None,
        qty_step: a.QtyStep = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        replace: a.Replace = False,
    ) -> results.Imported:
        """Import a file of bars, and seal the last part of a new market. Importing again adds the new bars."""
        options = {"timezone": timezone, "date_order": date_order, "stamp": stamp, "bad_rows": bad_rows}
        chosen = Settings(fee_bps, slippage_ticks, tick, qty_step)
        with self._context() as context:
            return data.import_file(context, path, symbol, timeframe, options, chosen, holdout, replace)

    @operation()
    def set_data(
        self,
        dataset: a.DatasetId,
        timezone: a.Timezone = None,
        tick: a.Tick = None,
        qty_step: a.QtyStep = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
    ) -> results.Imported:
        """Change a dataset's costs, steps or clock. Its bars, seal, count and proofs stay."""
        chosen, zone = Settings(fee_bps, slippage_ticks, tick, qty_step), timezone and zone_name(timezone)
        with self._context() as context:
            changed = importing.change_settings(context.ledger, datasets.find(context.ledger, dataset), chosen, zone)
            return data.described(context, changed, "has these settings")

    @operation()
    def export_data(self, dataset: a.DatasetId, path: a.Path) -> results.Written:
        """Write a dataset's training bars as CSV."""
        with self._context() as context:
            return data.write_training(context, dataset, path)

    @operation()
    def remove_data(self, dataset: a.DatasetId) -> results.Result:
        """Take a dataset off the list. Its market keeps its seal, count and proofs."""
        with self._context() as context:
            found = datasets.find(context.ledger, dataset)
            importing.remove(context.ledger, found)
        return results.Result(summary=f"{found.id} is removed; its market keeps its seal, count and proofs.", next=[])

    @operation()
    def reseal_data(self, dataset: a.DatasetId) -> results.Imported:
        """Move the seal past every bar seen so far, once 250 newer bars exist. The budget of openings starts again."""
        with self._context() as context:
            seal.reseal(context.ledger, datasets.find(context.ledger, dataset))
            return data.described(context, datasets.find(context.ledger, dataset), "is sealed past every bar seen")

    @operation()
    def unseal_data(self, dataset: a.DatasetId) -> results.Imported:
        """Lift a market's seal. All its bars can then be explored, and no new proof on it can survive."""
        with self._context() as context:
            seal.unseal(context.ledger, datasets.find(context.ledger, dataset))
            return data.described(context, datasets.find(context.ledger, dataset), "is unsealed")

    @operation()
    def research(
        self,
        dataset: a.OptionalDatasetId = None,
        minutes: a.Minutes = None,
        max_attempts: a.MaxAttempts = None,
        seed: a.Seed = 0,
        goal: a.Goal = None,
        fee_bps: a.FeeBps = None,
        slippage_ticks: a.SlippageTicks = None,
        keep_open: a.KeepOpen = False,
        datasets: a.Datasets = None,
    ) -> results.Proved | sessions.Status:
        """Search for a rule in this terminal, then prove the best one. It joins the dataset's open session, if any."""
        from arenalab.api.tools import research as researching

        with self._context() as context:
            session_id = sessions.start(context, Target(dataset, datasets, fee_bps, slippage_ticks), goal).session_id
            researching.search_here(context, session_id, minutes, max_attempts, seed)
            return sessions.get(context, session_id) if keep_open else researching.finish(context, session_id)

    @operation()
    def write_site(self, directory: site.Directory) -> site.Published:
        """Write every proof, with its script, as static pages and JSON that hold no local path."""
        with self._context() as context:
            return site.write_site(context, directory)

    @operation(reads_only=True)
    def audit(self) -> results.Audited:
        """Verify the ledger's hash chain and every bar file. The exit status is 1 if one is broken."""
        with self._context() as context:
            faults = ledger_faults(context.ledger)
            faults = faults or datasets.file_faults(context.ledger)
        if faults:
            raise LabError(Code.HOME_DAMAGED, f"The home fails its audit. {faults[0]}", RESTORE, faults=faults[:20])
        return results.Audited(summary="The ledger and every bar file are whole.", ok=True, next=[])
