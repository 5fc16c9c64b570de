// Everything that was run in this home, by market and by kind.
import { address, fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { choice, fields, setValues, valuesOf } from "../lib/forms.js";
import { datasetOf, home } from "../lib/home.js";
import { card, pageHead } from "../lib/widgets.js";
import { historyList, KINDS } from "../parts/history-list.js";
import { openingsText, optionLabel } from "../parts/market-facts.js";

export function historyPage(query) {
  const filters = h("div.wide", fields(
    choice("dataset", "Market", [["", "All markets"], ...home.datasets.map((each) => [each.id, optionLabel(each)])]),
    choice("kind", "Kind", [["", "Everything"], ...Object.entries(KINDS)])));
  setValues(filters, query);
  const list = historyList(50, valuesOf(filters)), facts = h("p.soft");

  function describe() {
    const dataset = datasetOf(valuesOf(filters).dataset);
    fill(facts, dataset && `${dataset.symbol} has had ${counted(dataset.attempts, "attempt")} and ${openingsText(dataset)} openings, over all its timeframes.`);
  }

  filters.addEventListener("change", () => {
    history.replaceState(null, "", address("history", valuesOf(filters)));
    describe();
    list.filter(valuesOf(filters));
  });
  const node = h("div", pageHead("History", "All that you and your AI have run, in the dashboard or anywhere else."), card(null, filters, facts, list));
  return { title: "History", node, refresh: () => { describe(); return list.refresh(); } };
}
