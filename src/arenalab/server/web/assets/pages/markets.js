// The list of datasets, each with its seal, attempts and openings.
import { address, fill, h } from "../lib/dom.js";
import { day, plain, thousands } from "../lib/format.js";
import { home } from "../lib/home.js";
import { card, empty, linkButton, pageHead, table } from "../lib/widgets.js";
import { marketLink, marketTags, openingsText, sealBar } from "../parts/market-facts.js";

const row = (dataset) => [
  [h("b", marketLink(dataset.id)), " ", marketTags(dataset)],
  [sealBar(dataset), h("small", `${day(dataset.start)} to ${day(dataset.end)}, `, dataset.sealed_from ? `sealed from ${day(dataset.sealed_from)}` : "no seal")],
  thousands(dataset.training_bars),
  thousands(dataset.sealed_bars),
  `${plain(dataset.fee_bps)} bps`,
  thousands(dataset.attempts),
  openingsText(dataset),
];
const list = (datasets) => table(["Dataset", "History", "#Training bars", "#Sealed bars", "#Fee", "#Attempts", "#Openings used"], datasets.map(row));

export function marketsPage() {
  const own = h("div"), builtIn = h("div");
  function refresh() {
    const imported = home.datasets.filter((each) => !each.builtin);
    fill(own, imported.length ? list(imported)
      : empty("You have added no data yet", h("a", { href: address("add") }, "Drop in a file or download bars"), ", or practise on a built-in market."));
    fill(builtIn, list(home.datasets.filter((each) => each.builtin)));
  }
  const about = "Every variant tried on a market is an attempt, and makes a proof harder. Every use of its sealed bars is an opening.";
  return {
    title: "Markets",
    refresh,
    node: h("div", pageHead("Markets", about, linkButton("Add data", address("add"), ".primary")), card("Your markets", own), card("Built in, for practice", builtIn)),
  };
}
