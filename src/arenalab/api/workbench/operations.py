"""The `Workbench` class, with one method for each operation that only the dashboard calls."""

from typing import Annotated

from pydantic import Field

from arenalab.api import arguments
from arenalab.api.admin import Admin
from arenalab.api.context import DatasetRequest, choices_of, optional_time
from arenalab.api.operation import operation
from arenalab.api.results import Result
from arenalab.api.tools import charts, patterns, proofs, research
from arenalab.api.workbench import chart_views, editing, history_list, overview
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.training_window import DateRange

Offset = Annotated[arguments.Integer, Field(ge=0, le=10**9, description="How many of the newest entries to skip.")]
EntryId = Annotated[arguments.ShortText, Field(description="The id of a run, a proof or a research session.")]
Kind = Annotated[history_list.Kind | None, Field(description="List only the entries of this kind.")]
Agreed = Annotated[bool, Field(description="Show the bars even if that shortens a related market's sealed period.")]


class Workbench(Admin):
    """An `Admin` with the dashboard's own operations. Those that only read write nothing to the ledger."""

    @operation(reads_only=True)
    def describe_home(self) -> overview.Overview:
        """The datasets, the totals of the proofs, and the research sessions."""
        with self._context() as context:
            return overview.overview(context)

    @operation(reads_only=True)
    def history(
        self,
        dataset: arguments.OptionalDatasetId = None,
        kind: Kind = None,
        offset: Offset = 0,
        limit: proofs.Limit = 50,
    ) -> history_list.History:
        """Runs, research sessions and proofs, newest first: all of them, or those on one dataset's market."""
        with self._context() as context:
            return history_list.listing(context, dataset, kind, offset, limit)

    @operation(reads_only=True)
    def open_entry(self, entry_id: EntryId) -> history_list.Opened:
        """An entry of the history, with its script. Nothing is run."""
        with self._context() as context:
            return history_list.opened(context, entry_id)

    @operation(reads_only=True)
    def show_session(self, session_id: research.SessionId) -> overview.SessionView:
        """A research session, with its best score over time and its latest scripts."""
        with self._context() as context:
            return overview.session_view(context, session_id)

    @operation(reads_only=True)
    def list_followed(self) -> overview.FollowedList:
        """The followed rules, without running them."""
        with self._context() as context:
            return overview.followed(context)

    @operation(reads_only=True)
    def describe_languages(self) -> editing.Languages:
        """The examples, the syntax, and the words that the editor completes."""
        return editing.languages()

    @operation(reads_only=True)
    def check_script(self, script: arguments.Script, properties: arguments.Properties = None) -> editing.Checked:
        """Validate a script without storing it."""
        with self._context() as context:
            return editing.check(context, script, choices_of(None, properties))

    @operation()
    def open_chart(
        self,
        dataset: arguments.DatasetId,
        script: charts.DrawnScript = None,
        params: arguments.Params = None,
        properties: arguments.Properties = None,
        start: arguments.Start = None,
        end: arguments.End = None,
        fee_bps: arguments.FeeBps = None,
        slippage_ticks: arguments.SlippageTicks = None,
        condition: charts.MarkedCondition = None,
        horizons: patterns.Horizons = None,
        agreed: Agreed = False,
    ) -> chart_views.OpenedChart | chart_views.AskFirst:
        """Record a view of all the training bars, and keep it ready to be read by range. It counts as a chart."""
        request = DatasetRequest(dataset, None, fee_bps, slippage_ticks)
        with self._context() as context:
            variant = None if script is None else context.variant(script, choices_of(params, properties, None, fee_bps))
            pattern = Pattern.parse(condition, horizons) if condition else None
            dates = DateRange(optional_time(start, "start"), optional_time(end, "end"))
            return chart_views.open_chart(context, request, variant, pattern, dates, agreed)

    @operation(reads_only=True)
    def forecast_search(
        self,
        session_id: research.SessionId,
        minutes: research.Minutes = None,
        max_attempts: research.MaxAttempts = None,
        seed: research.Seed = 0,
        patience: research.Patience = None,
    ) -> Result:
        """Say what a search with these limits would cost the session's markets."""
        with self._context() as context:
            request = research.SearchRequest(minutes, max_attempts, patience=patience)
            notes = research.search_notes(context, session_id, request)
            return Result(summary=" ".join(note.message for note in notes), next=[])

    @operation()
    def stop_autoresearch(self, session_id: research.SessionId) -> research.Status:
        """Stop a session's search, and leave the session open."""
        with self._context() as context:
            return research.stop(context, session_id)
