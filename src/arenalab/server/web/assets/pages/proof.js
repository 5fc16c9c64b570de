// One proof: its verdict and gates, its report, its export, and its forward test.
import { run } from "../lib/api.js";
import { address, h, put } from "../lib/dom.js";
import { colouredPercent, counted, day, fixed, paramsText, percent, share, thousands } from "../lib/format.js";
import { choice, form, submit } from "../lib/forms.js";
import { taskArea } from "../lib/task.js";
import { badge, button, card, confirmed, download, errorNotice, linkButton, newTab, notes, notice, pageHead, table, tabsInAddress } from "../lib/widgets.js";
import { showExport } from "../parts/export.js";
import { gatesTable } from "../parts/judging.js";
import { marketLink, marketsCell } from "../parts/market-facts.js";
import { embeddedReport } from "../parts/report.js";
import { forwardTest } from "../parts/signal.js";

const marketsOf = (proof) => proof.markets?.map((each) => each.id) ?? [proof.dataset];
const results = (metrics) => [colouredPercent(metrics.net_return), fixed(metrics.sharpe), share(metrics.max_drawdown, 1), thousands(metrics.trades)];
const RESULTS = ["#Return", "#Yearly Sharpe", "#Largest drawdown", "#Trades"];

function verdictPanel(proof) {
  const period = (name, metrics, stage) =>
    [[h("b", name), h("small", `${day(stage.start)} to ${day(stage.end)}`)], ...results(metrics), percent(stage.buy_and_hold.net_return)];
  const periods = [period("Training", proof.training, proof.training_period)];
  if (proof.sealed) periods.push(period("Sealed", proof.sealed, proof.sealed_period));
  const origin = proof.scripts_searched ? `the best of ${counted(proof.scripts_searched, "script")} that a research session tried`
    : proof.variants > 1 ? `the best of ${counted(proof.variants, "variant")}` : "the script's only variant";
  return h("div",
    table(["Period", ...RESULTS, "#Buy-and-hold"], periods),
    h("p.soft", `The judged rule is ${origin}, after ${counted(proof.attempts.total, "attempt")} on this market. `, paramsText(proof.params)),
    proof.markets && [h("h3", `Each market, on its ${proof.sealed ? "sealed" : "training"} bars`),
      table(["Market", ...RESULTS], proof.markets.map((each) => [marketLink(each.id), ...results(each.metrics)]))],
    h("h3", "The gates"), gatesTable(proof.gate_rows));
}

function exportPanel(proof) {
  const result = taskArea(), ids = marketsOf(proof), write = (values) => showExport(result, { proof_id: proof.proof_id, ...values });
  const picker = ids.length > 1 && choice("dataset", "Market", ids.map((id) => [id, id]), { onchange: () => box.requestSubmit() });
  const box = form(write, h("div.inline", picker, submit("Write the Pine")));
  new MutationObserver(() => box.querySelector("select")?.toggleAttribute("inert", result.ariaBusy === "true")).observe(result, { attributes: true });
  return h("div", h("p.soft", "The Pine makes the same trades in TradingView, with this proof's params, period and costs.",
    ids.length > 1 && " A chart shows one market, so each has a script of its own."), box, result);
}

function followPanel(proof, isFollowed) {
  const result = taskArea(), test = (operation) => result.start("Testing", async (call) => forwardTest(await call(operation, { proof_id: proof.proof_id })));
  const actions = h("div.row"), offerCheck = () => put(actions, button("Check now", () => test("recheck_proof"), ".primary"), linkButton("All signals", address("signals")));
  async function follow() {
    const shut = !proof.seal_opened && "This proof left the seal shut. The rule's signal hints at the sealed bars, so later proofs on its market will not be blind.";
    if (!await confirmed("Follow this rule?", "Follow", "It spends no opening and places no order. But each rule that you follow raises the evidence that all of them need, for good.", shut)) return;
    await test("follow_proof");
    if (!result.querySelector("[role=alert]")) offerCheck();
  }
  if (isFollowed) offerCheck();
  else put(actions, button("Follow this rule\u2026", follow, ".primary"));
  return h("div", h("p.soft", "A forward test runs the rule, unchanged, on the bars that come after the proof, and gives its position and next orders."), actions, result);
}

function proofView(proof, isFollowed) {
  const report = h("div"), showReport = (label) => label === "Report" && !report.firstChild && put(report, embeddedReport(proof.report_url, "The report", "#verdict, #gates"));
  return [
    pageHead([proof.name || "(no name)", " ", badge(proof.verdict)], [marketsCell(marketsOf(proof)), proof.judged_on && ` \u00b7 judged on ${proof.judged_on}`],
      linkButton("Open in the editor", address("strategy", { entry: proof.proof_id })), download("Trades", proof.trades_url), newTab("Open the report", proof.report_url)),
    notice(`${proof.verdict}.verdict`, h("p", h("b", proof.summary)), h("ul", proof.titled_reasons.map((reason) => h("li", reason))),
      proof.advice && h("p", h("b", "What to do next: "), proof.advice)),
    notes(proof.warnings),
    card(null, tabsInAddress({
      Verdict: verdictPanel(proof), Report: report, TradingView: exportPanel(proof), "Forward test": followPanel(proof, isFollowed),
    }, showReport)),
  ];
}

export function proofPage({ id }) {
  const node = h("div", h("p.soft", "Loading\u2026"));
  const enter = () => Promise.all([run("get_proof", { proof_id: id }), run("list_followed")]).then(
    ([proof, { rules }]) => put(node, proofView(proof, rules.some((rule) => rule.proof_id === id))),
    (error) => put(node, errorNotice(error)));
  return { title: "Proof", node, enter };
}
