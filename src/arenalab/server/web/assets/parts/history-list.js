// A list of runs, research sessions and proofs, each with a link that opens it.
import { run } from "../lib/api.js";
import { address, fill, h, latestOnly } from "../lib/dom.js";
import { colouredPercent, counted, fixed, localTime, paramsText, thousands } from "../lib/format.js";
import { badge, button, empty, table } from "../lib/widgets.js";
import { marketsCell } from "./market-facts.js";

export const KINDS = {
  backtest: "Backtest", sweep: "Sweep", dry_run: "Dry run", proof: "Proof", session: "Research",
  pattern: "Pattern", chart: "Chart", export: "Export", comparison: "Comparison",
};

function addressOf({ id, kind, datasets, has_script: hasScript }) {
  if (kind === "proof" || kind === "session") return address(kind, { id });
  return hasScript ? address("strategy", { entry: id }) : address("market", { id: datasets[0], entry: id });
}

function row(entry) {
  const tried = entry.kind === "session" ? counted(entry.variants, "attempt") : entry.variants > 1 && `best of ${thousands(entry.variants)}`;
  return [
    [h("a", { href: addressOf(entry) }, h("b", entry.name || "(no name)")), h("small", [tried, paramsText(entry.params)].filter(Boolean).join(": "))],
    [KINDS[entry.kind], " ", entry.outcome && badge(entry.outcome)],
    marketsCell(entry.datasets),
    fixed(entry.score),
    colouredPercent(entry.net_return),
    localTime(entry.at).split(" ").map((part) => [h("span.soft.keep", part), " "]),
  ];
}

/** The element has `refresh()`, and `filter(arguments)` for the operation `history`. */
export function historyList(limit, { paged = true, ...firstFilter } = {}) {
  const node = h("div.history"), startRequest = latestOnly();
  let offset = 0, chosen = firstFilter;

  async function refresh() {
    const isLatest = startRequest(), { entries, total } = await run("history", { ...chosen, offset, limit });
    if (!isLatest()) return;
    const turn = (label, by) => button(label, () => { offset += by; refresh(); });
    fill(node,
      total ? table(["What", "Kind", "Market", "#Training score", "#Training return", "Your time"], entries.map(row))
        : empty("Nothing here yet", "Every backtest, sweep, research session and proof is listed, whether you or your AI ran it."),
      paged && total > limit && h("div.row.end",
        h("span.soft", `${thousands(offset + 1)} to ${thousands(offset + entries.length)} of ${thousands(total)}`),
        offset > 0 && turn("Newer", -limit), offset + limit < total && turn("Older", limit)));
  }

  function filter(values) {
    [chosen, offset] = [values, 0];
    return refresh();
  }

  return Object.assign(node, { refresh, filter });
}
