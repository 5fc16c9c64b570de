// How a market is named and summed up wherever it appears.
import { address, h } from "../lib/dom.js";
import { marketsText, thousands } from "../lib/format.js";
import { datasetOf, home } from "../lib/home.js";
import { badge } from "../lib/widgets.js";

export const openingsText = (dataset) => `${thousands(dataset.openings)} of ${home.most_openings}`;
export const madeUp = (ids) => ids.some((id) => datasetOf(id)?.synthetic) && badge("made up", "made-up");
export const marketLink = (id) => (datasetOf(id) ? h("a", { href: address("market", { id }) }, id) : id);
export const marketsCell = (ids) => [ids.length === 1 ? marketLink(ids[0]) : marketsText(ids), " ", madeUp(ids)];
export const optionLabel = (dataset) => dataset.id + (dataset.synthetic ? " (made up)" : dataset.builtin ? " (demo)" : "");

export const marketTags = (dataset) => [
  dataset.synthetic ? madeUp([dataset.id]) : dataset.builtin && badge("demo", "plain"),
  dataset.derived_from && badge("derived", "plain"),
  dataset.closes_only && badge("closes only", "plain"),
];

/** A bar whose two parts are as long as the training period and the sealed one. */
export function sealBar({ training_bars: training, sealed_bars: sealed }) {
  return h("div.seal-bar", { ariaHidden: true }, h("i", { style: { flexGrow: training } }), sealed > 0 && h("i.sealed", { style: { flexGrow: sealed } }));
}
