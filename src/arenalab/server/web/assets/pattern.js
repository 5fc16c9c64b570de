// The box in which the user measures a pattern.
const EXAMPLES = ["RSI(14) crosses below 30", "close > DONCHIAN_HIGH(20)", "close < BB_LOWER(20, 2)", "dayofweek == 6"];

/** The interval and the mean, around the baseline in the middle. Each row has its own scale. */
function rangeOf(horizon, standsOut) {
  if (horizon.low === null) return h("span.soft", "no test");
  const reach = 1.1 * Math.max(horizon.high - horizon.baseline, horizon.baseline - horizon.low);
  const at = (value) => 50 + 50 * (value - horizon.baseline) / reach;
  const tone = !standsOut || horizon.p_value >= 0.05 ? "" : horizon.mean > horizon.baseline ? ".survives" : ".mirage";
  return h(`div.range${tone}`, h("i.base"),
    h("i", { style: { left: `${at(horizon.low)}%`, right: `${100 - at(horizon.high)}%` } }),
    h("i.mean", { style: { left: `${at(horizon.mean)}%` } }));
}

function showPattern(result) {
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
  fill(byId("pattern-note"), `Measured on ${result.dataset}: ${result.condition}`);
  fill(byId("pattern-result"),
    table(["ahead", "occurrences", "mean return", "after any bar", "95% interval", "against any bar", "p-value"], rows),
    h(`p.notice${result.stands_out ? ".open" : ""}`, result.reading, h("span.soft", result.warnings.map((note) => ` ${note.message}`))));
}

function showPatternError(error, condition) {
  const column = error.problems?.[0].column, from = Math.max(0, column - 60);
  const pointer = column && h("pre", `${[...condition].slice(from, from + 90).join("")}\n${" ".repeat(column - 1 - from)}^`);
  fill(byId("pattern-note"), "A condition with an error does not count as an attempt.");
  fill(byId("pattern-result"), errorNotice(error, pointer));
}

byId("pattern-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = event.target.querySelector("button"), condition = byId("pattern-condition").value;
  const horizons = byId("pattern-horizons").value.split(/[\s,;]+/).filter(Boolean);
  Object.assign(button, { disabled: true, textContent: "Measuring\u2026" });
  try {
    const result = await call("measure_pattern", { condition, dataset: byId("pattern-dataset").value, horizons: horizons.length ? horizons : null });
    showPattern(result);
    frameChart(result.chart_url);
  } catch (error) {
    showPatternError(error, condition);
  }
  Object.assign(button, { disabled: false, textContent: "Measure" });
});

fill(byId("pattern-result"), h("p.row.soft", "For example", EXAMPLES.map((condition) =>
  h("button.code", { type: "button", onclick: () => Object.assign(byId("pattern-condition"), { value: condition }).focus() }, condition))));
