// One dataset: its chart, patterns, history and settings.
import { chartView } from "../chart/view.js";
import { run } from "../lib/api.js";
import { address, fill, h } from "../lib/dom.js";
import { counted, day, plain, thousands } from "../lib/format.js";
import { datasetOf, home } from "../lib/home.js";
import { card, empty, figures, linkButton, pageHead, tabsInAddress } from "../lib/widgets.js";
import { historyList } from "../parts/history-list.js";
import { marketTags, openingsText } from "../parts/market-facts.js";
import { patternPanel } from "../parts/pattern.js";
import { settingsPanel } from "../parts/settings.js";

const facts = (dataset) => figures([
  ["Training bars", thousands(dataset.training_bars), `from ${day(dataset.start)}`],
  ["Sealed bars", thousands(dataset.sealed_bars), dataset.sealed_from ? `from ${day(dataset.sealed_from)}` : "no seal"],
  ["Attempts", thousands(dataset.attempts), "each makes a proof harder"],
  ["Openings used", openingsText(dataset), "of the sealed bars"],
  ["Fee", `${plain(dataset.fee_bps)} bps`, `and ${counted(dataset.slippage_ticks, "tick")} of slippage`],
]);

/** `entry` is a pattern from the history, which is offered again and not run. */
export function marketPage({ id, entry }) {
  const dataset = datasetOf(id);
  if (!dataset) return { title: "Not found", node: empty("This home has no such dataset", h("a", { href: address("markets") }, "See the markets")) };
  const chart = chartView(), summary = h("div"), history = historyList(20, { dataset: id }), pattern = patternPanel(id, chart);
  const panels = tabsInAddress({ History: h("div", history), "Measure a pattern": pattern, Settings: settingsPanel(dataset) });
  const about = [
    dataset.synthetic && "Its prices are made up, so a result here says nothing about any real market. ",
    home.twins[id].length > 0 && `It is the same market as ${home.twins[id].join(", ")}, and shares their seal, attempts and openings.`,
  ];
  const barsOf = (each) => `${each.fingerprint} ${each.sealed_from}`;
  let drawn = barsOf(dataset);

  async function enter() {
    chart.show({ dataset: id });
    if (!entry) return;
    panels.select("Measure a pattern");
    await run("open_entry", { entry_id: entry }).then((opened) => pattern.offer(opened.arguments), () => panels.select("History"));
  }

  function refresh() {
    const now = datasetOf(id);
    if (!now) return null;
    fill(summary, facts(now));
    if (drawn !== barsOf(now)) chart.outdated({ dataset: id });
    drawn = barsOf(now);
    return history.refresh();
  }

  const actions = !dataset.closes_only && [
    linkButton("Research it", address("research", { dataset: id })),
    linkButton("Write a strategy", address("strategy", { dataset: id }), ".primary"),
  ];
  const node = h("div", pageHead([id, " ", marketTags(dataset)], about, actions), card(null, summary, chart), card(null, panels));
  return { title: id, node, enter, refresh, leave: chart.dispose };
}
