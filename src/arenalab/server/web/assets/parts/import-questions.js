// Turns an import's error into the question that settles it, where there is one.
import { h } from "../lib/dom.js";
import { choice, fields, form, submit } from "../lib/forms.js";
import { button } from "../lib/widgets.js";

const ROLES = ["time", "open", "high", "low", "close", "volume"];

function columnsQuestion(header, answer) {
  const columns = [["", "work it out"], ...header.map((name, at) => [at + 1, `${at + 1}: ${name}`])];
  const pickers = ROLES.map((role) => choice(role, `${role[0].toUpperCase()}${role.slice(1)}`, columns));
  const send = (chosen) => answer({ columns: Object.entries(chosen).map((pair) => pair.join("=")).join(",") });
  return form(send, h("h3", "Which column is which?"), fields(pickers), submit("Import with these columns"));
}

/** `answer` gets the options with which to import again. */
export function questionFor(error, answer) {
  const offer = (label, options) => button(label, () => answer(options), ".primary");
  const asks = (argument) => error.asks_for?.includes(argument);
  const offers = [
    asks("date_order") && [offer("The day is first: 01/02 is 1 February", { date_order: "dmy" }), offer("The month is first: 01/02 is January 2", { date_order: "mdy" })],
    asks("bad_rows") && offer("Drop those bars and import the rest", { bad_rows: "drop" }),
    asks("stamp") && [offer("Each time is when its bar opens", { stamp: "open" }), offer("Each time is when its bar closes", { stamp: "close" })],
    asks("closes_only") && button("Store the closes alone", () => answer({ closes_only: true })),
    Array.isArray(error.symbols) && error.symbols.slice(0, 24).map((symbol) => button(`Import ${symbol}`, () => answer({ symbol }))),
  ];
  return [h("div.row", offers), error.header && asks("columns") && columnsQuestion(error.header, answer)];
}
