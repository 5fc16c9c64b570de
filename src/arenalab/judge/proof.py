"""A proof, step by step: check the request, choose a variant on training bars, open the seal, and judge."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset, label
from arenalab.ir.fingerprint import fingerprint, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.judge import explanations, gates, store
from arenalab.judge.holdout import freeze, open_and_run
from arenalab.judge.models import MarketResult, Proof, ProofMarket, ProofRecord, TrainingResult
from arenalab.judge.report_data import build_report_data
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant, select
from arenalab.judge.thresholds import OPENING_SCORES
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import DatasetsWithCosts, Universe, refuse_unfair
from arenalab.ledger import documents
from arenalab.ledger.audit import ledger_faults
from arenalab.ledger.database import RESTORE, Ledger
from arenalab.ledger.records import Opening, Version

_LONGEST_ORIGIN = 400


@dataclass(frozen=True)
class ProofRequest:
    """Choose one variant of the grid on the markets' training bars, and judge it.

    The rule of a research `session` must pass the loop's validation too.
    """

    listed: DatasetsWithCosts
    grid: Grid
    declared: int = 0
    session: str | None = None


def dry_run(ledger: Ledger, request: ProofRequest, progress: Progress) -> TrainingResult:
    """Choose and count as a proof would, and stop before the seal."""
    universe, key = _checked(ledger, request)
    selection = select(ledger, universe, request.grid, key, request.declared, progress)
    return _training_result(ledger, request, universe, selection, _next_budget(ledger, universe))


def prove(ledger: Ledger, request: ProofRequest, progress: Progress) -> ProofRecord:
    """The stored proof of this request, made now if there is none. A ledger that fails its audit gets no proof."""
    if faults := ledger_faults(ledger):
        raise LabError(Code.HOME_DAMAGED, f"The ledger fails its audit, so no proof can run. {faults[0]}", RESTORE)
    universe, key = _checked(ledger, request)
    proof_id = store.id_of(request.session) if request.session else store.id_of(key, request.declared)
    if stored := store.stored(ledger, proof_id):
        return stored
    selection = select(ledger, universe, request.grid, key, request.declared, progress)
    budget, sealed = _next_budget(ledger, universe), None
    opened: Sequence[Opening | None] = [None] * len(universe.windows)
    if all(gate.passed for gate in gates.training_gates(selection, bool(request.session)).values()):
        progress.check()  # the last moment to cancel: an opening always ends in a stored proof
        opened, sealed = open_and_run(ledger, universe, selection.run, _choice_keys(universe, selection.run))
        budget = gates.Budget(max(row.number for row in opened if row), budget.rechecked)

    proof = _judged(ledger, request, universe, selection, sealed, budget, proof_id)
    legs = [
        ProofMarket(
            dataset=dataset.id,
            frozen=freeze(proof.script_id, run, dataset.version, row.id if row else None),
            seal=dataset.market.seals[-1].id,
            sealed_from=dataset.market.sealed_from,
        )
        for dataset, run, row in zip(universe.datasets, (sealed or selection.run).legs, opened, strict=True)
    ]
    return store.keep(ledger, ProofRecord(proof=proof, legs=legs), build_report_data(selection, sealed))


def _checked(ledger: Ledger, request: ProofRequest) -> tuple[Universe, str]:
    """The request's markets, checked, and a key that is the same for the same variants, bars, seals and costs."""
    refuse_unfair(request.listed)
    for dataset, _ in request.listed:
        dataset.market.refuse_if_researched(ledger)
    universe = Universe.of(ledger, request.listed, DateRange())
    data = sorted((_same_bars(ledger, dataset), dataset.market.sealed_from) for dataset in universe.datasets)
    variants = hashlib.sha256(variant_hashes(request.grid).data).hexdigest()
    return universe, documents.key_of("request", data, universe.context, variants)


def _same_bars(ledger: Ledger, dataset: Dataset) -> int:
    """The first version with these bars stands in for their fingerprint, so that no id depends on a sealed price."""
    return ledger.rows(Version, symbol=dataset.version.symbol, fingerprint=dataset.version.fingerprint)[0].id


def _choice_keys(universe: Universe, run: BacktestResult) -> list[str]:
    """For each market, a key of the chosen variant, that market's bars and costs, and those of all the others."""
    own = []
    for window in universe.windows:
        dataset = window.dataset
        data = (dataset.version.fingerprint, dataset.version.timezone, dataset.market.sealed_from, dataset.builtin)
        own.append(documents.key_of("terms", window.costs.key_parts(), data, *dataset.version.key_parts()))
    return [documents.key_of("choice", fingerprint(run.rule, run.values), each, sorted(own)) for each in own]


def _next_budget(ledger: Ledger, universe: Universe) -> gates.Budget:
    """The budget of the next opening, on the market that has used the most."""
    markets = [dataset.market for dataset in universe.datasets]
    spent = max(market.openings(ledger) for market in markets)
    return gates.Budget(spent + 1, any(market.rechecked(ledger) for market in markets))


def _markets(universe: Universe, run: BacktestResult) -> list[MarketResult]:
    pairs = zip(universe.datasets, run.legs, strict=True)
    return [MarketResult(id=dataset.id, metrics=leg.metrics) for dataset, leg in pairs]


def _data_fingerprint(datasets: list[Dataset]) -> str:
    own = sorted(dataset.version.fingerprint for dataset in datasets)
    return own[0] if len(own) == 1 else hashlib.sha256("".join(own).encode()).hexdigest()


def _training_result(
    ledger: Ledger, request: ProofRequest, universe: Universe, selection: SelectedVariant, budget: gates.Budget
) -> TrainingResult:
    run, fit = selection.run, selection.overfitting
    training = gates.training_gates(selection, bool(request.session))
    return TrainingResult(
        dataset=label([dataset.id for dataset in universe.datasets]),
        markets=_markets(universe, run),
        script_id=documents.keep(ledger, "script", run.rule.text),
        params=dict(run.values),
        variants=request.grid.size,
        attempts=selection.attempts,
        score=run.score,
        deflated_sharpe=selection.deflated_sharpe,
        pbo=fit.pbo if fit else None,
        loss_share=fit.loss_share if fit else None,
        gates=list(training.values()),
        reasons=list(explanations.training_reasons(selection, training, universe.sealed_from is not None)),
        training=run.metrics,
        training_period=run.stage,
        costs=universe.windows[0].costs,
        z_needed=budget.z_needed,
        openings_left=max(len(OPENING_SCORES) + 1 - _next_budget(ledger, universe).opening, 0),
        script_fingerprint=fingerprint(run.rule, run.values),
        data_fingerprint=_data_fingerprint(universe.datasets),
    )


def _judged(
    ledger: Ledger,
    request: ProofRequest,
    universe: Universe,
    selection: SelectedVariant,
    sealed: BacktestResult | None,
    budget: gates.Budget,
    proof_id: str,
) -> Proof:
    chosen = _training_result(ledger, request, universe, selection, budget)
    every = gates.training_gates(selection, bool(request.session)) | gates.sealed_gates(selection.run, sealed, budget)
    verdict, seal = gates.verdict(every), universe.sealed_from
    origin = "; ".join(dict.fromkeys(dataset.version.origin for dataset in universe.datasets))
    proof = Proof(
        **dict(chosen) | {"gates": list(every.values())},
        proof_id=proof_id,
        verdict=verdict,
        name=selection.run.rule.name[:120],
        data_origin=origin if len(origin) <= _LONGEST_ORIGIN else f"{origin[:_LONGEST_ORIGIN]}...",
        sealed_from=None if seal is None else iso(seal),
        synthetic=any(dataset.synthetic for dataset in universe.datasets),
        more_bars=explanations.more_bars(selection, every, sealed, budget) if verdict == "inconclusive" else None,
        home_openings=len(ledger.rows(Opening)),
    )
    if sealed is None:
        return proof.model_copy(update={"reasons": [*proof.reasons, "The seal stayed shut, and no opening was spent."]})
    return proof.model_copy(
        update={
            "reasons": list(explanations.sealed_reasons(selection, sealed, every, budget, verdict)),
            "markets": _markets(universe, sealed),
            "seal_opened": True,
            "sealed_bars_read": sum(len(leg.times) for leg in sealed.legs),
            "sealed": sealed.metrics,
            "sealed_period": sealed.stage,
            "folds": gates.folds(sealed),
            "opening": budget.opening,
            "blind": budget.blind,
        }
    )
