"""A proof, step by step: check the request, choose a variant on training bars, open the seal, and judge."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset, label
from arenalab.ir.fingerprint import fingerprint, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.judge import explanations, gates, proof_warnings, references, store
from arenalab.judge.advice import AFTER_AN_ERROR, advice_for
from arenalab.judge.budget import Budget, budget_for
from arenalab.judge.figures import full_metrics
from arenalab.judge.forecast import forecast_for
from arenalab.judge.holdout import freeze, open_and_run
from arenalab.judge.models import MarketResult, Proof, ProofMarket, ProofRecord, TrainingResult
from arenalab.judge.pine import future, sealed_runs
from arenalab.judge.report_data import build_report_data, thinned
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant, select
from arenalab.judge.runs.stress import stress
from arenalab.judge.sealed_window import SealedWindow
from arenalab.judge.seen_rules import latest_declaration
from arenalab.judge.thresholds import JUDGE_VERSION, OPENING_SCORES
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import DatasetsWithCosts, Universe, refuse_unfair
from arenalab.judge.verdict import Facts, cause_of, verdict_of
from arenalab.ledger import documents
from arenalab.ledger.audit import quick_faults
from arenalab.ledger.database import RESTORE, Ledger
from arenalab.ledger.records import Opening, Version
from arenalab.stats.power import sharpe_interval

_LONGEST_ORIGIN = 400


@dataclass(frozen=True)
class ProofRequest:
    """Choose one variant of the grid on the markets' training bars, and judge it.

    The rule of a research `session` must pass the search's validation too. The rule's author has seen the bars up to
    `seen_until`, in seconds since 1970. `open_anyway` opens the seal even if the count of attempts would keep it shut.
    """

    listed: DatasetsWithCosts
    grid: Grid
    declared: int = 0
    session: str | None = None
    seen_until: int | None = None
    open_anyway: bool = False


class DryRunResult(NamedTuple):
    """The training half of a proof, and whether the same request would open the seal, or could with `open_anyway`."""

    training: TrainingResult
    would_open: bool
    may_open_anyway: bool


@dataclass(frozen=True)
class _Choice:
    """A request once its variant is chosen and counted."""

    request: ProofRequest
    universe: Universe
    window: SealedWindow
    selection: SelectedVariant

    @classmethod
    def make(cls, ledger: Ledger, request: ProofRequest, universe: Universe, key: str, progress: Progress) -> "_Choice":
        """Choose the variant. If an earlier proof declared later bars seen for much the same rule, that date holds."""

        def chosen_for(window: SealedWindow) -> SelectedVariant:
            return select(ledger, universe, request.grid, window.bars, key, request.declared, request.session, progress)

        window = SealedWindow.of(ledger, universe, request.seen_until)
        selection = chosen_for(window)
        counted, symbols = selection.attempts, [dataset.version.symbol for dataset in universe.datasets]
        while window.start is not None:  # fewer sealed bars can lead to another variant, which is looked up in turn
            run, after = selection.run, window.cut_at or window.start
            found = latest_declaration(ledger, symbols, fingerprint(run.rule, run.values), partial(thinned, run), after)
            if not found:
                break
            window = replace(SealedWindow.of(ledger, universe, found.until), declared_in=found.proof_id)
            selection = replace(chosen_for(window), attempts=counted)
        future.refuse_seen(selection.run, progress)
        return cls(request, universe, window, selection)

    @cached_property
    def gates(self) -> gates.Gates:
        return gates.training_gates(self.selection, bool(self.request.session))

    @property
    def may_open_anyway(self) -> bool:
        return gates.may_open_anyway(self.selection, self.gates)

    @property
    def opens_anyway(self) -> bool:
        return self.request.open_anyway and self.may_open_anyway

    @property
    def opens(self) -> bool:
        return self.opens_anyway or not gates.failed(self.gates)


def dry_run(ledger: Ledger, request: ProofRequest, progress: Progress) -> DryRunResult:
    """Choose and count as a proof would, and stop before the seal."""
    choice = _Choice.make(ledger, request, *_checked(ledger, request), progress)
    budget = budget_for(ledger, choice.universe, choice.window, choice.selection.run)
    return DryRunResult(_training_result(ledger, choice, budget), choice.opens, choice.may_open_anyway)


def prove(ledger: Ledger, request: ProofRequest, progress: Progress) -> ProofRecord:
    """The stored proof of this request, made now if there is none. A ledger that fails its audit gets no proof."""
    if faults := quick_faults(ledger):
        raise LabError(Code.HOME_DAMAGED, f"The ledger fails its audit, so no proof can run. {faults[0]}", RESTORE)
    universe, key = _checked(ledger, request)
    plain_id, forced_id = _proof_ids(request, universe, key)
    plain = store.stored(ledger, plain_id)
    if plain and (plain.proof.seal_opened or not request.open_anyway):
        return plain
    if request.open_anyway and (forced := store.stored(ledger, forced_id)):
        return forced

    choice = _Choice.make(ledger, request, universe, key, progress)
    run, start = choice.selection.run, choice.window.start
    opened: list[Opening] = []
    sealed = None
    if choice.opens and start is not None:
        progress.check()  # the last moment to cancel: an opening always ends in a stored proof
        opened, sealed = open_and_run(ledger, universe, run, _choice_keys(universe, run, choice.window), start)
    budget = sealed_runs.checked(budget_for(ledger, universe, choice.window, run, opened), sealed)
    proof_id = forced_id if choice.opens_anyway or (plain and opened) else plain_id
    proof = _judged(ledger, choice, sealed, budget, proof_id)
    legs = [
        ProofMarket(
            dataset=dataset.id,
            frozen=freeze(proof.script_id, leg, dataset.version, opened[at].id if opened else None),
            seal=dataset.market.seals[-1].id,
            sealed_from=dataset.market.sealed_from,
        )
        for at, (dataset, leg) in enumerate(zip(universe.datasets, (sealed or run).legs, strict=True))
    ]
    record = ProofRecord(proof=proof, legs=legs, cut_at=choice.window.cut_at)
    return store.keep(ledger, record, build_report_data(choice.selection, sealed))


def _proof_ids(request: ProofRequest, universe: Universe, key: str) -> tuple[str, str]:
    """The id of this request's proof, and its id if only `open_anyway` opens the seal."""
    parts: list[object] = [request.session] if request.session else [key, request.declared]
    if (
        not request.session
        and request.seen_until is not None
        and request.seen_until > (universe.sealed_from or request.seen_until)
    ):
        parts.append(["seen_until", request.seen_until])
    return store.id_of(*parts), store.id_of(*parts, "open_anyway")


def _checked(ledger: Ledger, request: ProofRequest) -> tuple[Universe, str]:
    """The request's markets, checked, and a key that is the same for the same variants, bars, seals and costs."""
    refuse_unfair(request.listed)
    for dataset, _ in request.listed:
        dataset.market.refuse_if_researched(ledger)
    universe = references.for_rules(ledger, Universe.of(ledger, request.listed, DateRange()), request.grid.rule)
    references.refuse_unprovable(ledger, universe)
    future.refuse_written(request.grid.rule, [window.bars for window in universe.windows])
    read = [*universe.datasets, *references.of_universe(ledger, universe)]
    data = sorted((_same_bars(ledger, dataset), dataset.market.sealed_from) for dataset in read)
    variants = hashlib.sha256(variant_hashes(request.grid).data).hexdigest()
    return universe, documents.key_of("request", data, universe.context, variants)


def _same_bars(ledger: Ledger, dataset: Dataset) -> int:
    """The first version with these bars stands in for their fingerprint, so that no id depends on a sealed price."""
    return ledger.rows(Version, symbol=dataset.version.symbol, fingerprint=dataset.version.fingerprint)[0].id


def _choice_keys(universe: Universe, run: BacktestResult, sealed: SealedWindow) -> list[str]:
    """For each market, a key of the chosen variant, that market's bars and costs, and those of all the others."""
    own = []
    for window in universe.windows:
        dataset = window.dataset
        data = (dataset.version.fingerprint, dataset.version.timezone, dataset.market.sealed_from, dataset.builtin)
        own.append(documents.key_of("terms", window.costs.key_parts(), data, *dataset.version.key_parts()))
    cut = [] if sealed.cut_at is None else [sealed.cut_at]
    return [documents.key_of("choice", fingerprint(run.rule, run.values), each, sorted(own), *cut) for each in own]


def _markets(universe: Universe, run: BacktestResult) -> list[MarketResult]:
    pairs = zip(universe.datasets, run.legs, strict=True)
    return [MarketResult(id=dataset.id, metrics=leg.metrics) for dataset, leg in pairs]


def _data_fingerprint(datasets: list[Dataset]) -> str:
    own = sorted(dataset.version.fingerprint for dataset in datasets)
    return own[0] if len(own) == 1 else hashlib.sha256("".join(own).encode()).hexdigest()


def _training_result(ledger: Ledger, choice: _Choice, budget: Budget) -> TrainingResult:
    universe, selection, window = choice.universe, choice.selection, choice.window
    run, fit = selection.run, selection.overfitting
    forecast = forecast_for(run, window.bars, budget)
    spent = max(
        dataset.market.openings(ledger) for dataset in (*universe.datasets, *references.sealed(ledger, universe))
    )
    return TrainingResult(
        dataset=label([dataset.id for dataset in universe.datasets]),
        markets=_markets(universe, run),
        script_id=documents.keep(ledger, "script", run.rule.text),
        params=run.rule.named(run.values),
        properties=run.rule.properties or None,
        variants=choice.request.grid.size,
        attempts=selection.attempts,
        score=run.score,
        deflated_sharpe=selection.deflated_sharpe,
        pbo=fit.pbo if fit else None,
        loss_share=fit.loss_share if fit else None,
        gates=list(choice.gates.values()),
        reasons=list(explanations.training_reasons(selection, choice.gates, universe.sealed_from is not None)),
        training=full_metrics(run),
        training_period=run.stage,
        costs=universe.windows[0].costs,
        z_needed=budget.z_needed,
        openings_left=max(len(OPENING_SCORES) - spent, 0),
        script_fingerprint=fingerprint(run.rule, run.values),
        data_fingerprint=_data_fingerprint(universe.datasets),
        forecast=forecast,
        seen_until=None if window.seen_until is None else iso(window.seen_until - 1),
        warnings=list(proof_warnings.before_opening(ledger, universe, selection, window, budget, forecast)),
    )


def _judged(ledger: Ledger, choice: _Choice, sealed: BacktestResult | None, budget: Budget, proof_id: str) -> Proof:
    """Apply the gates, and put the verdict and all that it rests on into a proof."""
    universe, selection, trained = choice.universe, choice.selection, choice.selection.run
    training, tests = _training_result(ledger, choice, budget), sealed and stress(sealed)
    every = dict(choice.gates)
    if sealed and tests:
        every |= gates.after_opening_anyway(selection, sealed) if choice.opens_anyway else {}
        every |= gates.sealed_gates(sealed, tests, budget)
    else:
        every |= gates.gates_not_run(trained.rule, budget)
    facts = Facts(
        (sealed or trained).ruined, gates.own_search_passes(selection), trained.years, sealed.years if sealed else None
    )
    cause = cause_of(every, facts)
    verdict, seal = verdict_of(cause), universe.sealed_from
    origin = "; ".join(dict.fromkeys(dataset.version.origin for dataset in universe.datasets))
    proof = Proof(
        **dict(training) | {"gates": list(every.values())},
        proof_id=proof_id,
        verdict=verdict,
        cause=cause,
        advice=advice_for(cause, every, choice.may_open_anyway and not sealed, selection.capital_needed, training),
        name=trained.rule.name[:120],
        data_origin=origin if len(origin) <= _LONGEST_ORIGIN else f"{origin[:_LONGEST_ORIGIN]}...",
        sealed_from=None if seal is None else iso(seal),
        synthetic=any(dataset.synthetic for dataset in universe.datasets),
        more_bars=explanations.more_bars(selection, every, sealed, budget) if verdict == "inconclusive" else None,
        home_openings=ledger.count(Opening),
        judge_version=JUDGE_VERSION,
    )
    if not (sealed and tests):
        return proof.model_copy(update={"reasons": [*proof.reasons, "The seal stayed shut, and no opening was spent."]})
    score, ids = every["significance"].value or 0.0, [dataset.id for dataset in universe.datasets]
    settled = ("proof.cannot_survive", "proof.low_chance" if verdict == "survives" else "")  # the reasons say it
    standing = (note for note in proof.warnings if note.code not in settled)
    doubts = proof_warnings.about_a_survivor(sealed, tests, ids) if cause is None and not proof.synthetic else ()
    return proof.model_copy(
        update={
            "reasons": list(explanations.sealed_reasons(selection, sealed, tests, every, budget, cause, ids)),
            "warnings": list(dict.fromkeys([*standing, *doubts, *proof_warnings.after_opening(universe, sealed)])),
            "advice": AFTER_AN_ERROR if sealed_runs.error_of(sealed) else proof.advice,
            "markets": _markets(universe, sealed),
            "seal_opened": True,
            "opened_anyway": choice.opens_anyway,
            "sealed_bars_read": sum(len(leg.times) for leg in sealed.legs),
            "sealed": full_metrics(sealed),
            "sealed_period": sealed.stage,
            "folds": gates.folds(sealed),
            "opening": budget.opening,
            "blind": budget.blind,
            "hedged_sharpe": score / sealed.years**0.5,
            "sharpe_interval": sharpe_interval(score, sealed.years),
            "break_even_bps": tests.break_even_bps,
        }
    )
