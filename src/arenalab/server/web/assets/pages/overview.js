// The first page: how to begin, what is running, and what you and your AI did last. It draws no bars of its own.
import { run } from "../lib/api.js";
import { address, fill, h, put } from "../lib/dom.js";
import { thousands } from "../lib/format.js";
import { options } from "../lib/forms.js";
import { home, isLive } from "../lib/home.js";
import { card, figures, linkButton, pageHead } from "../lib/widgets.js";
import { historyList } from "../parts/history-list.js";
import { sessionsTable } from "./research.js";

function firstSteps(hasData, hasRuns) {
  const step = (done, title, text, action) => h(`li${done ? ".done" : ""}`, h("h3", title, done && h("span.gain", " \u2713 done")), h("p.soft", text), action);
  return card("How to begin", h("ol.begin",
    step(hasData, "Add a market", "Drop in a file of bars, or download one. Its newest 30% is sealed. Or skip this, and use a built-in market.",
      linkButton("Add data", address("add"), hasData ? "" : ".primary")),
    step(hasRuns, "Write a strategy and backtest it", "Start from an example, write ArenaScript, or paste Pine. Every variant that you try is counted.",
      linkButton("Open the editor", address("strategy"), hasData && !hasRuns ? ".primary" : "")),
    step(false, "Prove it on the sealed bars", "The judge replays it once on bars that nobody has seen, and says whether it survives or is a mirage.",
      linkButton("Prove a strategy", address("strategy", { tab: "Prove" }), hasData && hasRuns ? ".primary" : ""))),
  h("p.soft", "Your AI can do all of this too, and its work appears here. To connect it, run ", h("code", "arenalab connect"), " in a terminal."));
}

/** The charts that were drawn by a tool. The newest is shown as soon as it is there. */
function chartsCard() {
  const frame = h("div"), show = (url) => put(frame, h("iframe.tool-chart", { title: "The chart", sandbox: "allow-scripts", src: url }));
  const select = h("select", { ariaLabel: "Recent charts", onchange: () => show(select.value) }), node = card(["Latest chart or pattern", select], frame);
  let newest = null;
  node.refresh = () => {
    node.hidden = !home.charts.length;
    if (node.hidden || home.charts[0].asked === newest) return;
    newest = home.charts[0].asked;
    put(select, options(home.charts.map((chart) => [chart.url, chart.title.slice(0, 60)])));
    show(select.value);
  };
  return node;
}

export function overviewPage() {
  const top = h("div.stack"), history = historyList(8, { paged: false }), charts = chartsCard();
  async function refresh() {
    const own = home.datasets.filter((each) => !each.builtin).length, { survives, inconclusive, mirage } = home.verdicts;
    const proofs = survives + inconclusive + mirage, live = home.sessions.filter(isLive);
    const hasRuns = !proofs && (await run("history", { limit: 1 })).total > 0;
    fill(top,
      proofs ? card(null, figures([
        ["Your datasets", h("a", { href: address(own ? "markets" : "add") }, thousands(own))],
        ["Proofs", h("a", { href: address("proofs") }, thousands(proofs))],
        ["Survived", h("span.gain", thousands(survives))],
        ["Inconclusive", h("span.luck", thousands(inconclusive))],
        ["Mirages", h("span.loss", thousands(mirage))],
      ])) : firstSteps(own > 0, hasRuns),
      live.length > 0 && card("Open research sessions", sessionsTable(live)));
    charts.refresh();
    await history.refresh();
  }
  const actions = [linkButton("Add data", address("add")), linkButton("Write a strategy", address("strategy"), ".primary")];
  const node = h("div", pageHead("Overview", "Find out whether a trading rule has an edge, or only a good backtest.", actions),
    top, card(["Latest work, yours and your AI's", linkButton("All history", address("history"))], history), charts);
  return { title: "Overview", node, refresh };
}
