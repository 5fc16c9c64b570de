"""A proof as one HTML file that opens offline."""

from arenalab.core.notices import DISCLAIMER, EXECUTION_POLICY
from arenalab.ir.rule import Rule
from arenalab.judge.models import Proof, ReportData
from arenalab.languages.arena.readback import read_back
from arenalab.report import drawing
from arenalab.report.pages import templates
from arenalab.stats.deflated import best_of_luck


def headline(proof: Proof) -> str:
    """The verdict's meaning, as the end of a sentence."""
    if proof.verdict == "survives":
        return "it passed every gate on bars that it had never seen"
    if proof.verdict == "inconclusive":
        return (
            "the evidence does not settle it"
            if proof.seal_opened
            else "it cannot be tested here, so no seal was opened"
        )
    return (
        "it did not hold on the sealed bars" if proof.seal_opened else "it fails on training, so the seal stayed shut"
    )


def proof_page(proof: Proof, evidence: ReportData, rule: Rule, template: str = "proof.html", **more: object) -> str:
    """The page, from `proof.html` or from a template that extends it and reads `more`."""
    return (
        templates()
        .get_template(template)
        .render(
            proof=proof,
            headline=headline(proof),
            canvas=drawing,
            chart=drawing.equity_chart(evidence, proof.sealed_from is not None),
            markets=list(zip(proof.markets or [], evidence.costs, strict=False)),
            heat=evidence.heat,
            heat_map=evidence.heat and drawing.heat_map(evidence.heat, proof.params),
            words=read_back(rule, proof.params).splitlines(),
            script=rule.text.strip(),
            policy=EXECUTION_POLICY,
            disclaimer=DISCLAIMER,
            luck=best_of_luck,
            **more,
        )
    )
