// Measures what followed a condition on one market, and marks it on that market's chart.
import { h } from "../lib/dom.js";
import { colouredPercent, counted, DASH, percent, thousands } from "../lib/format.js";
import { form, setValues, submit, text } from "../lib/forms.js";
import { taskArea } from "../lib/task.js";
import { button, errorNotice, notes, notice, table } from "../lib/widgets.js";

const EXAMPLES = ["RSI(14) crosses below 30", "close > DONCHIAN_HIGH(20)", "close < BB_LOWER(20, 2)", "dayofweek == 6"];

/** The interval and the mean, around the baseline in the middle. Each row has its own scale. */
function rangeOf(horizon, standsOut) {
  if (horizon.low === null) return h("span.soft", "no test");
  const reach = 1.1 * Math.max(horizon.high - horizon.baseline, horizon.baseline - horizon.low);
  const at = (value) => 50 + 50 * (value - horizon.baseline) / reach;
  const tone = !standsOut || horizon.p_value >= 0.05 ? "" : horizon.mean > horizon.baseline ? ".gain" : ".loss";
  return h(`div.range${tone}`, h("i.base"),
    h("i", { style: { left: `${at(horizon.low)}%`, right: `${100 - at(horizon.high)}%` } }),
    h("i.mean", { style: { left: `${at(horizon.mean)}%` } }));
}

function measured(result) {
  const places = result.horizons.some(({ low, high }) => low !== null && high - low < 0.001) ? 3 : 2;
  const rows = result.horizons.map((each) => [
    counted(each.bars, "bar"),
    thousands(each.events),
    colouredPercent(each.mean, places),
    percent(each.baseline, places),
    each.low === null ? DASH : `${percent(each.low, places)} to ${percent(each.high, places)}`,
    rangeOf(each, result.stands_out),
    each.p_value === null ? DASH : each.p_value < 0.001 ? "< 0.001" : each.p_value.toFixed(3),
  ]);
  return [
    h("h3", "After ", h("code", result.condition), ` on ${result.dataset}`),
    notice(result.stands_out ? "info" : "plain", h("p", result.reading)),
    table(["Ahead", "#Occurrences", "#Mean return", "#After any bar", "#95% interval", "Against any bar", "#p-value"], rows),
    notes(result.warnings),
  ];
}

function refused(error, condition) {
  const column = error.problems[0].column, from = Math.max(0, column - 20);
  const pointer = h("pre", `${[...condition].slice(from, from + 36).join("")}\n${" ".repeat(column - 1 - from)}^`);
  return [errorNotice(error), pointer, h("p.soft", "A condition with an error does not count as an attempt.")];
}

/** The element has `offer(arguments)`, which fills the form and runs nothing. */
export function patternPanel(dataset, chart) {
  const result = taskArea();
  const measure = ({ condition, horizons }) => result.start("Measuring", async (run) => {
    try {
      const found = await run("measure_pattern", { condition, dataset, horizons: horizons?.split(/[\s,;]+/).filter(Boolean) });
      chart.show({ dataset, condition, horizons: found.horizons.map((each) => each.bars) });
      return measured(found);
    } catch (error) {
      if (!error.problems) throw error;
      return refused(error, condition);
    }
  });
  const box = form(measure, h("div.inline",
    text("condition", "After this condition", { required: true, maxLength: 4000, className: "code", placeholder: EXAMPLES[0] }),
    text("horizons", "Bars ahead", { value: "1, 5, 10, 20", className: "code" }), submit("Measure")));
  const example = (condition) => button(condition, () => Object.assign(box.elements.condition, { value: condition }).focus(), ".chip");
  return h("div",
    h("p.soft", "See what the market did after a condition held, before you build a rule on it. Each new pattern counts as an attempt."),
    box, h("p.row", EXAMPLES.map(example)), result,
    { offer: ({ condition, horizons = [1, 5, 10, 20] }) => setValues(box, { condition, horizons: horizons.join(", ") }) });
}
