"""What to do after a verdict, in one sentence."""

from arenalab.judge.doubts import gravest
from arenalab.judge.gates import Gates, failed
from arenalab.judge.models import Cause, TrainingResult

AFTER_AN_ERROR = "Fix the error that stopped the script, and prove it on another market: this opening is spent."
_ADVICE: dict[Cause | None, str] = {
    None: "Export it, check its trades in TradingView, and test it forward with follow_proof before you risk money.",
    "no_edge": "Do not trade it: try a different idea rather than other numbers for this one.",
    "luck": "Do not trade it: its training result is what a search of this size finds by chance, so try one idea with "
    "a small grid, on many markets at once.",
    "ruined": "Do not trade it: it wiped out the account, so any new version needs a stop or a smaller size.",
    "collapsed": "Do not trade it, and do not retune it on this market: what worked in training was gone afterwards.",
    "ruled_out": "Drop this idea on this market: the sealed bars show that any edge is too small to be worth trading.",
    "lost": "Do not trade it: the sealed bars gave no sign of an edge, so move on to another idea.",
    "fills": "Do not trade it: test the same idea on shorter bars, which show the order of prices inside these ones.",
    "crowded_market": "Prove it on a market that has had fewer attempts.",
    "too_few_events": "Prove it on many markets together, or on a longer history, so that it makes enough trades.",
    "suspect_data": "Prove it on an instrument that you can trade, or measure this one's spread and state it with "
    "`arenalab data set --spread-bps`.",
    "seen": "Only bars that nobody has seen can settle this, so test it forward with follow_proof.",
    "weak": "Treat it as unproven: more years are unlikely to settle it soon, so try it on many markets together.",
    "promising": "Do not retune it: test it forward with follow_proof, or prove it unchanged on unrelated markets.",
}
_ON_A_LIST: dict[Cause | None, str] = {
    "luck": "Do not trade it: its training result is what a search of this size finds by chance, so try another idea "
    "with a small grid.",
    "too_few_events": "Prove it on a longer history or on shorter bars, so that it makes enough trades.",
    "weak": "Treat it as unproven: more years are unlikely to settle it soon, but a long list of other markets may.",
}


def advice_for(
    cause: Cause | None, gates: Gates, may_open_anyway: bool, capital_needed: float | None, training: TrainingResult
) -> str:
    """The advice for a cause, made specific where the gates and the warnings allow."""
    if cause is None and (doubt := gravest(training.warnings)):
        return doubt.advice
    if cause == "too_few_events" and capital_needed:
        return f"Raise the script's capital well above {capital_needed:,.0f}, and prove it again."
    if cause == "crowded_market" and may_open_anyway:
        return "If you believe in this rule, prove it again with open_anyway=true, which spends an opening."
    if cause == "suspect_data" and "real_fills" not in failed(gates):
        return "Do not trade it at these margins: measure your real costs, and look for a version that trades less."
    if len(training.markets or []) > 1 and cause in _ON_A_LIST:
        return _ON_A_LIST[cause]
    return _ADVICE[cause]
