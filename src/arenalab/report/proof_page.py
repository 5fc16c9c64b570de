"""A proof's report, as one HTML file that opens offline."""

from arenalab.core.notices import DISCLAIMER, EXECUTION_POLICY
from arenalab.ir.rule import Rule
from arenalab.judge.models import Proof, ReportData
from arenalab.languages.arena.readback import read_back
from arenalab.report import svg_layout
from arenalab.report.templating import templates
from arenalab.stats.deflated import best_of_luck

_HEADLINES = {
    "no_edge": "it had no edge even on the training bars",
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


def headline(proof: Proof) -> str:
    """The verdict's meaning, as the end of a sentence."""
    if proof.cause:
        return _HEADLINES[proof.cause]
    if proof.verdict == "survives":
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


def proof_page(proof: Proof, report_data: ReportData, rule: Rule, template: str = "proof.html", **more: object) -> str:
    """The report's HTML, from `proof.html` or from a `template` that extends it and also reads `more`."""
    return (
        templates()
        .get_template(template)
        .render(
            proof=proof,
            headline=headline(proof),
            canvas=svg_layout,
            chart=svg_layout.equity_chart(report_data, proof.sealed_from is not None),
            markets=list(zip(proof.markets or [], report_data.costs, strict=False)),
            heat=report_data.heat,
            heat_map=report_data.heat and svg_layout.heat_map(report_data.heat, proof.params),
            readback=read_back(rule, proof.params).splitlines(),
            script=rule.text.strip(),
            policy=EXECUTION_POLICY,
            disclaimer=DISCLAIMER,
            luck_score=best_of_luck,
            **more,
        )
    )
