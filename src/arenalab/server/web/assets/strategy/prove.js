// The way to a proof: a dry run with its forecast, a confirmation, and only then an opening.
import { address, fill, h } from "../lib/dom.js";
import { chance, counted, fixed } from "../lib/format.js";
import { fields, form, setValues, submit, valuesOf, whole } from "../lib/forms.js";
import { datasetOf, home, isLive, readHome } from "../lib/home.js";
import { button, card, confirmed, figures, linkButton, notes, notice } from "../lib/widgets.js";
import { forecastTable, gatesTable, seenUntil } from "../parts/judging.js";
import { madeUp } from "../parts/market-facts.js";
import { attemptsText, idsOf, withParams } from "./backtest.js";

function dryRun(bench, result, request) {
  const chances = result.forecast?.prospects.map((each) => `${chance(each.chance)} with ${each.assumes}`).join("; ");
  const spending = [
    `This spends an opening on ${result.dataset}, which has ${counted(result.openings_left, "opening")} left. Each is stricter than the last, and none can be taken back.`,
    `The rule needs a sealed score of ${fixed(result.z_needed)}.${chances ? ` Its chance to survive is ${chances}.` : ""}`,
  ];
  /** It proves the script as it was checked, whatever the editor holds by now. */
  const prove = (label, question, why, more = {}, style = "") => button(`${label}\u2026`, async () => {
    if (!await confirmed(question, label, ...why)) return;
    bench.result.start("Proving", async (run) => {
      const proof = await run("prove_sandbox_script", { ...request, ...more }), page = address("proof", { id: proof.proof_id });
      await readHome();
      if (bench.result.isConnected) location.hash = page;
      return notice(proof.verdict, h("p.row", h("b", proof.summary), linkButton("See the proof", page)));
    });
  }, style);
  const outlook = result.would_open ? "The rule passes the training gates. A proof would open the seal."
    : "The rule fails on the training bars, so a proof would leave the seal shut.";
  return card([["Dry run on ", result.dataset, " ", madeUp(idsOf(result))]],
    notice(result.would_open ? "good" : "warn", h("p", h("b", outlook)), h("ul", result.titled_reasons.map((reason) => h("li", reason)))),
    h("p.soft", withParams(result), `No opening was spent. ${attemptsText(result)}`),
    figures([["Training score", fixed(result.score)], ["Sealed score needed", fixed(result.z_needed)], ["Openings left", result.openings_left]]),
    notes(result.warnings),
    result.forecast && [h("h3", "The forecast"), forecastTable(result.forecast)],
    h("div.row",
      result.would_open ? prove("Open the seal and prove", "Spend an opening?", spending, {}, ".primary")
        : prove("Record the verdict", "Record the verdict?", ["The proof is kept for good. It spends no opening as long as the rule fails a training gate."]),
      !result.would_open && result.may_open_anyway && prove("Open the seal anyway", "Spend an opening?", spending, { open_anyway: true })),
    h("h3", "The training gates"), gatesTable(result.gate_rows.filter((gate) => gate.on_training)));
}

/** While a research session is open on the market, a script can enter that session instead. */
function sessionOffer(bench, session) {
  const page = address("session", { id: session.session_id });
  const send = () => bench.result.start("Submitting", async (run) => {
    const result = await run("submit_autoresearch_script", { session_id: session.session_id, ...bench.script() });
    return card(["Submitted", linkButton("See the session", page)],
      notice(result.kept ? "good" : "warn", h("p", h("b", result.summary)), h("p", result.reason)), notes(result.warnings));
  });
  return notice("info", h("p", "A ", h("a", { href: page }, "research session"), " is open on this market, so it allows no other proof. This script can compete in it."),
    button("Submit to the session", send));
}

/**
 * The element has `refresh()`, and `set(arguments)`. Variants tried elsewhere are never set, as they would count again.
 * Its answers hold for one script on one market, so they are emptied when either is exchanged.
 */
export function provePanel(bench) {
  const session = h("div"), own = fields(
    whole("declared_attempts", "Variants tried elsewhere", { min: 0, placeholder: "0", help: "counted as attempts, for good" }),
    seenUntil());
  const aboutPine = h("p.soft", "A Pine strategy has usually been watched on the whole chart, so say until when: the day it was published or last tuned. Only later bars can test it.");

  function check() {
    const request = { ...bench.subject(), ...bench.settings.grid(), ...valuesOf(own) };
    bench.result.start("Checking the training gates", async (run) => dryRun(bench, await run("prove_sandbox_script", { ...request, dry_run: true }), request));
  }

  function refresh() {
    const symbols = bench.picker.ids().flatMap((id) => [datasetOf(id)?.symbol, ...home.twins[id] ?? []]);
    const open = home.sessions.find((each) => isLive(each) && each.datasets.some((id) => symbols.includes(datasetOf(id)?.symbol)));
    aboutPine.hidden = !(own.querySelector("[name=seen_until]").required = bench.settings.isPine());
    fill(session, open && h("div", { title: open.session_id }, sessionOffer(bench, open)));
  }

  return h("div", { refresh, set: ({ seen_until }) => setValues(own, { seen_until }) }, session, form(check,
    h("p", "The judge picks the grid's best variant, and replays it once on the sealed bars. First it shows you the chances."),
    aboutPine, own, h("div.settings-place"), h("div.row", submit("See the forecast"), h("span.soft", "This counts the grid's variants as attempts, and spends no opening."))));
}
