// A followed rule's position and next orders, and the evidence of its forward test.
import { h } from "../lib/dom.js";
import { colouredPercent, DASH, day, minute, plain, thousands, words } from "../lib/format.js";
import { badge, download, figures, notes, notice, table } from "../lib/widgets.js";
import { marketsCell } from "./market-facts.js";

function orderText(order) {
  const levels = [order.stop !== null && `stop ${plain(order.stop)}`, order.limit !== null && `limit ${plain(order.limit)}`].filter(Boolean);
  const amount = order.qty === null ? "" : ` ${plain(order.qty)}`, reason = `${words(order.reason)}${order.after_entry ? ", once the entry has filled" : ""}`;
  return h("div", h("b", `${order.action === "buy" ? "Buy" : "Sell"}${amount}`), ` at ${levels.join(", ") || "the open"} `, h("span.soft", `(${reason})`));
}

export const signalsTable = (signals) => [
  table(["Market", "Position", "#Entry", "#Stop", "#Target", "Orders for the next bar", "Last bar (UTC)"], signals.map((each) => [
    marketsCell([each.dataset]),
    [badge(each.position), each.position !== "flat" && ` ${plain(each.qty)}`],
    plain(each.entry_price), plain(each.stop), plain(each.target),
    each.orders.length ? each.orders.map(orderText) : h("span.soft", "none"),
    minute(each.as_of),
  ])),
  h("p.soft", "Quantities are those of the test's account, not of yours. No order is placed."),
];

export const forwardTest = (result) => [
  notice("plain", h("p", badge(result.status), " ", result.reading)),
  figures([
    ["Followed since", day(result.followed_at)],
    ["New bars", thousands(result.fresh_bars)],
    ["Return on them", colouredPercent(result.metrics?.net_return)],
    ["Evidence (e-value)", result.e_value?.toPrecision(3) ?? DASH, `support takes ${thousands(result.supported_at)}`],
  ]),
  notes(result.warnings),
  signalsTable(result.signals ?? [result.signal]),
  download("Download the new trades", result.trades_url),
];
