"""Notes where two figures of a proof would seem to disagree. They follow from the stored proof alone."""

from collections.abc import Iterator

from arenalab.core.errors import Note
from arenalab.core.times import DAY, YEAR, parse_time
from arenalab.judge.models import Proof, TrainingResult

_VISIBLE = 0.015  # a difference between two Sharpe ratios that two decimals are sure to show
_LONGEST_PAUSE = 10  # in days and in bars: the longest gap before a seal that holidays explain


def with_figure_notes(proof: Proof) -> Proof:
    """The proof with these notes added to its warnings, unless they are there already."""
    notes = [*unused_period(proof, proof.sealed_from), *_two_sharpes(proof)]
    return proof.model_copy(update={"warnings": list(dict.fromkeys([*proof.warnings, *notes]))})


def unused_period(result: TrainingResult, latest_seal: str | None) -> Iterator[Note]:
    """A note if the markets of a list are sealed on different dates, so that the bars between go unused."""
    period = result.training_period
    if latest_seal is None or len(result.markets or []) < 2:
        return
    gap = parse_time(latest_seal, "seal") - parse_time(period.end, "end")
    if gap > _LONGEST_PAUSE * max(DAY, YEAR / period.bars_per_year):
        length = f"{gap / YEAR:.1f} years" if gap >= YEAR else f"{gap / DAY:.0f} days"
        yield Note(
            "proof.unused_period",
            f"The {length} from {period.end[:10]} to {latest_seal[:10]} are left out. Training must end at the "
            "earliest seal in the list, and the sealed test must begin at the latest. Markets whose seals lie close "
            "together lose less.",
        )


def _two_sharpes(proof: Proof) -> Iterator[Note]:
    gate = next((gate for gate in proof.gates if gate.name == "beats_buy_and_hold"), None)
    if not (gate and proof.sealed and proof.sealed_period) or gate.value is None or gate.threshold is None:
        return
    own, held = proof.sealed.sharpe, proof.sealed_period.buy_and_hold.sharpe
    if own is None or held is None or max(abs(own - gate.value), abs(held - gate.threshold)) < _VISIBLE:
        return
    how = "counts a bar that touched both the stop and the target as the stop"
    if len(proof.markets or []) > 1:
        how = f"weighs the markets equally at all times, where the account lets its winners grow, and it {how}"
    yield Note(
        "proof.two_sharpes",
        f"The account's sealed Sharpe ratio is {own:.2f} (buy-and-hold: {held:.2f}), and the gate against buy-and-hold "
        f"has {gate.value:.2f} ({gate.threshold:.2f}). The gate {how}.",
    )
