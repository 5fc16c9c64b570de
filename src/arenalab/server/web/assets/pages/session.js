// One research session: its progress, the buttons that start, stop and end it, and its report.
import { run } from "../lib/api.js";
import { address, fill, h, latestOnly } from "../lib/dom.js";
import { counted, fixed, localTime, thousands, words } from "../lib/format.js";
import { fields, form, number, submit, valuesOf, whole } from "../lib/forms.js";
import { isLive } from "../lib/home.js";
import { taskArea } from "../lib/task.js";
import { badge, button, card, confirmed, empty, figures, fold, linkButton, newTab, notes, pageHead, table } from "../lib/widgets.js";
import { seenUntil } from "../parts/judging.js";
import { marketsCell } from "../parts/market-facts.js";
import { scoreChart } from "../parts/score-chart.js";
import { openingNotes } from "./research.js";

const OUTCOMES = {
  kept: "kept", few_events: "too few trades", no_edge: "no edge", failed_validation: "failed late in training",
  no_better: "no better than its parent", over_limit: "breaks a limit",
};

export function sessionPage({ id }) {
  const head = h("div"), buttons = h("div.row"), progress = h("div"), best = h("div"), tried = h("div"), action = taskArea();
  const startRequest = latestOnly(), inEditor = (node) => address("strategy", { entry: `${id}/${node.node_id}` });
  const seen = fold("Has a submitted script's author seen the sealed bars?", fields(seenUntil()));
  let report = null;

  const act = (label, operation, more) => action.start(label, async (call) => {
    const result = await call(operation, { session_id: id, ...more });
    openingNotes.delete(id);
    if (operation === "finish_autoresearch" && action.isConnected) location.hash = address("proof", { id: result.proof_id });
    await refresh();
  });
  const ask = (label, question, work, ...why) => button(`${label}\u2026`, async () => await confirmed(question, label, ...why) && work());

  async function search(limits) {
    await action.start("Starting", async (call) => {
      const cost = await call("forecast_search", { session_id: id, ...limits });
      if (!action.isConnected || !await confirmed("Start the search?", "Start the search", cost.summary, "It goes on if you close this page or stop the server.")) return;
      await call("run_autoresearch", { session_id: id, ...limits });
      openingNotes.delete(id);
      await refresh();
    });
  }
  const searchForm = form(search, { hidden: true }, fields(
    whole("max_attempts", "Attempts", { min: 1, placeholder: "20000", help: "stop after this many" }),
    number("minutes", "Minutes", { min: 0, max: 10080, help: "or after this long" }),
    whole("patience", "Patience", { min: 1, help: "or after this many attempts with no clear gain; 5000000 for a night" }),
    whole("seed", "Seed", { min: 0, placeholder: "0", help: "the same seed repeats a search" })), submit("Start the search\u2026"));

  const buttonsFor = (session) => [
    session.state === "running" && button("Stop the search", () => act("Stopping", "stop_autoresearch"), ".primary"),
    session.nodes > 0 && session.state !== "abandoned" && !session.proof_id && ask("Finish and prove", "Finish the session?", () => act("Proving", "finish_autoresearch", valuesOf(seen)),
      "This closes the session for good, and proves its best rule once. If that passes the training gates, it spends one of the market's openings."),
    isLive(session) && ask("Abandon", "Abandon the session?", () => act("Closing", "abandon_autoresearch"),
      "This closes the session for good, without a proof. No opening is spent, and its attempts stay counted."),
    session.proof_id && [linkButton("See the verdict", address("proof", { id: session.proof_id }), ".primary"), newTab("Open the morning report", report)],
  ];

  async function refresh() {
    const isLatest = startRequest(), view = await run("show_session", { session_id: id }), { session } = view;
    if (session.proof_id) report ??= (await run("get_proof", { proof_id: session.proof_id })).report_url;
    if (!isLatest()) return;
    const limits = Object.entries(session.limits).map(([name, value]) => ` \u00b7 ${words(name)} ${value}`);
    const opening = (openingNotes.get(id) ?? []).filter((note) => note.code !== "autoresearch.raises_the_bar" && !session.warnings.some((each) => each.code === note.code));
    seen.hidden = !session.nodes || Boolean(session.proof_id);
    searchForm.hidden = session.state !== "open";
    fill(head, pageHead([session.goal || "Research session", " ", badge(session.state)],
      [marketsCell(view.datasets), limits, session.runs_until && ` \u00b7 searching until ${localTime(session.runs_until)}`]), notes([...opening, ...session.warnings]));
    fill(buttons, buttonsFor(session));
    buttons.parentNode.hidden = session.state === "abandoned";
    fill(progress, figures([
      ["Attempts", thousands(session.session_attempts), `${thousands(session.attempts)} on the market`],
      ["Scripts", thousands(session.nodes)],
      ["Best score", fixed(session.best?.score)],
      ["Luck score", h("span.luck", fixed(session.luck_score))],
    ]), scoreChart(view.best, view.luck, Math.max(280, progress.clientWidth)),
    h("p.soft", `${counted(session.sealed_bars_read, "sealed bar")} read. A training score is not a verdict.`));
    fill(best, session.best ? [h("pre", session.best.script.replace(/\n\s*\n/g, "\n")), h("div.row", linkButton("Open in the editor", inEditor(session.best)),
      session.runners_up.map((each) => h("a", { href: inEditor(each) }, `Runner-up, ${fixed(each.score)}`)))]
      : empty("No rule is kept yet", "A rule is kept if it trades often enough, and makes money early and late in training."));
    fill(tried, view.tried.length ? table(["Script", "Idea", "#Score", "Outcome"], view.tried.map((node) => [
      [h("a.keep", { href: inEditor(node) }, node.node_id.replace("node_", "No. ")), " ", node.submitted && badge("submitted", "plain")],
      node.note, fixed(node.score), h(node.outcome === "kept" ? "b.gain" : "span.soft", OUTCOMES[node.outcome]),
    ])) : empty("Nothing tried yet", "Start a search, or submit a script from the editor's Prove tab."));
  }

  const node = h("div", head, card(null, searchForm, buttons, seen, action), h("div.halves", card("Progress", progress), card("The best rule", best)), card("Latest scripts", tried));
  return { title: "Research session", node, refresh };
}
