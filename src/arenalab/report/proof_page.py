"""A proof's report, as one HTML file that opens offline."""

from arenalab.core.notices import EXECUTION_POLICY
from arenalab.ir.rule import Rule
from arenalab.judge.doubts import gravest
from arenalab.judge.models import Proof, ReportData
from arenalab.languages.scripts import in_words
from arenalab.report import svg_layout
from arenalab.report.gate_rows import gate_rows, with_gate_title
from arenalab.report.heat_map import heat_map
from arenalab.report.tear_sheet import Stage, figure_rows
from arenalab.report.templating import templates
from arenalab.stats.deflated import best_of_luck

_HEADLINES = {
    "no_edge": "after costs, it had no edge even on the training bars",
    "luck": "its training result is what so many attempts find by chance",
    "ruined": "it wiped out the account",
    "collapsed": "what worked in training was gone on the sealed bars",
    "ruled_out": "the sealed bars rule out an edge worth trading",
    "lost": "it showed no edge on the sealed bars",
    "fills": "it gains only through the prices assumed inside a bar",
    "crowded_market": "it does not stand out from the many other attempts on this market",
    "too_few_events": "it makes too few trades to be judged",
    "suspect_data": "its profit rests on fills or costs that may not be real",
    "seen": "the sealed bars are no longer a fair test of it",
    "weak": "it gained on the sealed bars, but no more than luck often does",
    "promising": "it did well on the sealed bars, but not well enough to rule out luck",
}
_VERDICT_MEANINGS = {
    "survives": "Survives means that luck is a very unlikely reason for its result. It is no promise for the future.",
    "mirage": "A mirage is a backtest that is no evidence of an edge, however good it may look.",
    "inconclusive": "Inconclusive means that these bars can neither confirm an edge nor rule one out.",
}
_GENERAL_ADVICE = {  # for a proof that was stored without advice of its own
    "survives": "Export it, check its trades in TradingView, and follow it on new bars before you risk real money.",
    "mirage": "Do not trade it: try a different idea rather than other numbers for this one.",
    "inconclusive": "Treat it as unproven: test it forward as new bars arrive, or prove it on many markets together.",
}


def headline(proof: Proof) -> str:
    """The verdict's meaning, as the end of a sentence."""
    if proof.cause == "too_few_events" and any(note.code == "proof.too_little_capital" for note in proof.warnings):
        return "the script's capital is too small to trade this market"
    if proof.cause:
        return _HEADLINES[proof.cause]
    if proof.verdict == "survives":
        if doubt := gravest(proof.warnings):
            return f"it passed every gate, but {doubt.headline}"
        return "it passed every gate, including those on sealed bars that it had never seen"
    if proof.verdict == "inconclusive":
        if proof.seal_opened:
            return "the evidence is too weak to say whether it has an edge"
        return "it cannot be tested on this data, so the sealed period was not opened"
    if proof.seal_opened:
        return "it did not hold up on the sealed bars"
    return "it failed on the training bars, so the sealed period was not opened"


def sealed_score(proof: Proof) -> float | None:
    """The score on the sealed bars, in standard errors. None if the sealed period was not opened."""
    return next(gate.value for gate in proof.gates if gate.name == "significance")


def advice(proof: Proof) -> str:
    """What to do next, in one sentence."""
    return proof.advice or _GENERAL_ADVICE[proof.verdict]


def stages_of(proof: Proof, report_data: ReportData) -> list[Stage]:
    """The training period and, if it was opened, the sealed period."""
    stages = [Stage("Training", report_data.training, proof.training, proof.training_period)]
    if report_data.sealed and proof.sealed and proof.sealed_period:
        stages.append(Stage("Sealed", report_data.sealed, proof.sealed, proof.sealed_period))
    return stages


def proof_page(
    proof: Proof,
    report_data: ReportData,
    rule: Rule,
    scripts_searched: int | None = None,
    template: str = "proof.html",
    **more: object,
) -> str:
    """The report's HTML, from `proof.html` or from a `template` that extends it and also reads `more`.

    `scripts_searched` is how many scripts a research session tried, if the rule is the best of one.
    """
    stages = stages_of(proof, report_data)
    return (
        templates()
        .get_template(template)
        .render(
            proof=proof,
            headline=headline(proof),
            verdict_meaning=_VERDICT_MEANINGS[proof.verdict],
            reasons=[with_gate_title(reason) for reason in proof.reasons],
            advice=advice(proof),
            scripts_searched=scripts_searched,
            gates=gate_rows(proof.gates, proof.pbo, proof.loss_share),
            stages=stages,
            figure_rows=figure_rows(stages),
            chart=svg_layout.equity_chart(stages, proof.sealed_from is not None),
            markets=list(zip(proof.markets or [], report_data.costs, strict=False)),
            heat=report_data.heat and heat_map(report_data.heat, proof.params),
            readback=in_words(rule, proof.params).splitlines(),
            script=rule.text.strip(),
            policy=EXECUTION_POLICY,
            luck_score=best_of_luck,
            **more,
        )
    )
