// The proofs, and one proof with its Pine and the check of TradingView's trades.
const MOST_PROOFS = 1000;
const startListRequest = latestOnly(), startProofRequest = latestOnly();
let exported = null, shorter = null, fullExport = null;

function proofRow(proof) {
  const sealed = proof.seal_opened
    ? h("span", `score ${fixed(proof.z)} \u00b7 Sharpe ${fixed(proof.sharpe)} \u00b7 `, colouredPercent(proof.net_return))
    : "sealed period not opened";
  return h("button", { type: "button", value: proof.proof_id },
    h("span.row", h("b.grow.cut", proof.name || "(no name)"), badge(proof.verdict)),
    h("span.row.soft", h("span.grow.cut", proof.dataset), sealed));
}

async function loadProofs() {
  const current = startListRequest(), verdict = byId("proof-verdict").value || null;
  const { proofs, total } = await call("list_proofs", { verdict, rank_by: byId("proof-order").value, limit: MOST_PROOFS });
  if (!current()) return;
  fill(byId("proof-list"), proofs.map(proofRow),
    !total && h("p.empty", h("b", verdict ? "None with this verdict" : "No proof yet"), "Every verdict is kept here, mirages included."),
    total > proofs.length && h("p.empty", `These are the first ${thousands(proofs.length)} of ${thousands(total)} proofs. Filter or rank them to see others.`));
  if (verdict) return;
  const verdicts = (word) => thousands(proofs.filter((proof) => proof.verdict === word).length);
  fill(byId("totals"), figures([
    [total === 1 ? "proof" : "proofs", thousands(total)],
    ...(total > proofs.length ? [] : [["survived", verdicts("survives"), "gain"], ["inconclusive", verdicts("inconclusive"), "luck"], [verdicts("mirage") === "1" ? "mirage" : "mirages", verdicts("mirage"), "loss"]]),
  ]));
}

function showProof(proof) {
  const origin = proof.scripts_searched ? `The judged rule is the best of ${counted(proof.scripts_searched, "script")} that a research session tried`
    : proof.variants > 1 ? `The judged variant was chosen from ${counted(proof.variants, "variant")}` : "The script's only variant was judged";
  const outcome = (passed) => passed === null ? h("span.soft", "not run") : passed ? h("span.gain", "passed") : h("span.loss", "failed");
  const period = (name, metrics, stage) => [name, colouredPercent(metrics.net_return), percent(stage.buy_and_hold.net_return),
    fixed(metrics.sharpe), percent(-metrics.max_drawdown), thousands(metrics.trades)];
  const periods = [period("Training", proof.training, proof.training_period)];
  if (proof.sealed) periods.push(period("Sealed", proof.sealed, proof.sealed_period));
  fill(byId("proof-title"), badge(proof.verdict), h("span.cut", proof.name), h("span.soft", proof.dataset));
  Object.assign(byId("proof-report"), { href: proof.report_url, hidden: false });
  fill(byId("proof-view"),
    h(`div.notice.${proof.verdict}`, h("p", h("b", proof.summary)), proof.titled_reasons.map((reason) => h("p", reason)),
      proof.advice && h("p", h("b", "What to do next: "), proof.advice), proof.warnings.map((each) => h("p.soft", each.message))),
    table(["period", "return", "buy-and-hold", "yearly Sharpe", "max drawdown", "trades"], periods),
    table(["gate", "value", "needed", "result"], proof.gate_rows.map((gate) =>
      [h("span", { title: gate.note || gate.meaning }, gate.title), gate.value, gate.needed, outcome(gate.passed)])),
    h("p.soft", `Judged on ${proof.judged_on}. ${origin}, after ${counted(proof.attempts.total, "attempt")} on this market.`,
      proof.synthetic && " This market's prices are made up."));
}

function setExport(result, note = "") {
  exported = result;
  byId("pine-copy").disabled = byId("compare-run").disabled = byId("pine-file").hidden = !result;
  fill(byId("pine-note"), note);
  fill(byId("compare-result"));
  fill(byId("pine-steps"), result && h("ol", [...result.steps, ...result.warnings.map((each) => each.message)].map((step) => h("li", step))));
  if (result) byId("pine-file").href = result.pine_url;
}

/** The Pine is fetched ahead, since a browser lets a page copy only at the moment of a click. */
async function loadExport(parameters, current) {
  setExport(null, "Writing the Pine\u2026");
  try {
    const result = await call("export_sandbox_pine", parameters);
    const pine = await request(result.pine_url, {}, (response) => response.text());
    if (!current()) return;
    setExport({ ...result, pine });
    shorter ??= result.next.find((each) => each.tool === "export_sandbox_pine")?.arguments;
    byId("pine-short").hidden = !shorter;
  } catch (error) {
    if (!current()) return;
    setExport(null);
    fill(byId("pine-steps"), errorNotice(error));
  }
}

async function openProof(id) {
  const current = startProofRequest();
  [shorter, fullExport] = [null, { proof_id: id }];
  setExport(null);
  fill(byId("proof-title"), "Loading\u2026");
  fill(byId("proof-view"));
  byId("proof-report").hidden = byId("pine-short").hidden = true;
  byId("pine-short").control.checked = false;
  byId("compare-form").reset();
  byId("proof").showModal();
  try {
    const proof = await call("get_proof", { proof_id: id });
    if (!current()) return;
    showProof(proof);
    await loadExport(fullExport, current);
  } catch (error) {
    if (current()) fill(byId("proof-view"), errorNotice(error));
  }
}

function showComparison(result) {
  const rows = result.differences.map((each) =>
    [each.time.slice(0, 16).replace("T", " "), each.field.replace("_", " "), each.lab ?? DASH, each.tradingview ?? DASH]);
  fill(byId("compare-result"),
    h(`div.notice.${result.match ? "survives" : "mirage"}`, h("p", h("b", result.summary)), h("p", result.diagnosis)),
    rows.length > 0 && table(["entry (UTC)", "differs in", "the Lab", "TradingView"], rows));
}

byId("proof-list").addEventListener("click", (event) => {
  const id = event.target.closest("button")?.value;
  if (id) openProof(id);
});
for (const id of ["proof-verdict", "proof-order"]) {
  byId(id).addEventListener("change", () => loadProofs().catch((error) => fill(byId("proof-list"), errorNotice(error))));
}
byId("proof-close").addEventListener("click", () => byId("proof").close());
byId("pine-short").addEventListener("change", ({ target }) => loadExport(target.checked ? shorter : fullExport, startProofRequest()));
byId("pine-copy").addEventListener("click", () => navigator.clipboard.writeText(exported.pine).then(
  () => fill(byId("pine-note"), h("span.gain", "Copied")),
  () => fill(byId("pine-note"), h("span.loss", "The browser refused to copy. Use Download."))));
byId("compare-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const compared = exported, trades = byId("compare-trades").value, zone = byId("compare-zone").value.trim();
  fill(byId("compare-result"), h("p.soft", "Comparing\u2026"));
  try {
    const result = await call("compare_tradingview_trades", { export_id: compared.export_id, trades, utc_offset: zone || null });
    if (compared === exported) showComparison(result);
  } catch (error) {
    if (compared === exported) fill(byId("compare-result"), errorNotice(error));
  }
});
