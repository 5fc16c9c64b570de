// The parts of a dry run or a proof: its gates and its forecast.
import { h } from "../lib/dom.js";
import { chance, counted, fixed } from "../lib/format.js";
import { text } from "../lib/forms.js";
import { table } from "../lib/widgets.js";

const outcome = (passed) => (passed === null ? h("span.soft", "not run") : passed ? h("b.gain", "passed") : h("b.loss", "failed"));

export const seenUntil = () =>
  text("seen_until", "Seen until", { placeholder: "YYYY-MM-DD", help: "the last day that its author had seen, or never" });

export const gatesTable = (rows) => table(["Gate", "#Value", "#Needed", "Result"], rows.map((gate) =>
  [[gate.title, h("small", gate.note || (gate.passed ? gate.meaning : `To pass: ${gate.meaning}`))], gate.value, gate.needed, outcome(gate.passed)]));

export function forecastTable({ sealed_years: years, independent_markets: worth, correlation, prospects }) {
  const together = correlation !== null && ` Together these markets are worth ${worth.toFixed(1)} independent ones.`;
  const needed = (value) => (value === null ? "more than any history" : counted(Math.ceil(value), "year"));
  return [
    h("p.soft", `What ${years.toFixed(1)} sealed years can show. It is worked out from the training bars alone, and is approximate.`, together),
    table(["If the rule truly has", "#Yearly Sharpe", "#Chance to survive", "#Sealed years for an 80% chance"],
      prospects.map((each) => [each.assumes, fixed(each.sharpe), h("b", chance(each.chance)), needed(each.years_for_80_percent)])),
  ];
}
