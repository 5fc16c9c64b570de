// The settings that a script's runs share: its params, the period and the costs. They move to the tab that is shown.
import { h } from "../lib/dom.js";
import { fields, number, setValues, text, valuesOf, whole } from "../lib/forms.js";
import { fold } from "../lib/widgets.js";
import { heldFields, rangeFields, variantFields } from "./params.js";

const GRID_TABS = ["Sweep", "Prove"];
const unlessEmpty = (values) => (Object.keys(values).length ? values : undefined);

/** `onProperties` is called when the user has changed Pine's properties, on which the script's check depends. */
export function runSettings(onProperties) {
  const variant = variantFields(), held = heldFields(), ranges = rangeFields(), time = { placeholder: "YYYY-MM-DD" };
  const period = fields(text("start", "From", time), text("end", "To", { ...time, help: "before the seal" }));
  const costs = fields(
    number("fee_bps", "Fee", { min: 0, placeholder: "the market's", help: "bps a side" }),
    whole("slippage_ticks", "Slippage", { min: 0, placeholder: "the market's", help: "ticks a fill" }));
  const overrides = text("properties", "Properties", {
    className: "code", placeholder: "initial_capital=5000, pyramiding=2", help: "These replace arguments of strategy().", onchange: onProperties,
  });
  const others = h("p.soft", "The other inputs keep one value:"), more = fold("Period and costs", period, costs, overrides), node = h("div.run-settings", ranges, others, variant, held, more);
  let isPine = false, tab = null;

  function arrange() {
    const onGrid = GRID_TABS.includes(tab);
    variant.hidden = onGrid && !isPine;
    held.hidden = !onGrid || isPine;
    others.hidden = ranges.hidden = !onGrid || !isPine;
    variant.hide(ranges.hidden ? [] : Object.keys(ranges.values()));
    others.hidden ||= !variant.querySelector(".fields > :not([hidden])");
    overrides.hidden = !isPine;
    period.hidden = tab === "Prove";
    more.firstChild.textContent = `${period.hidden ? "Costs" : "Period and costs"}${isPine ? ", and Pine's properties" : ""}`;
  }

  function properties() {
    const pairs = (isPine ? valuesOf(overrides).properties ?? "" : "").split(",").filter((each) => each.trim());
    return unlessEmpty(Object.fromEntries(pairs.map((each) => each.split("=").map((part) => part.trim())).map(([name, value = ""]) => [name, value])));
  }

  /** ArenaScript has its grid in its text. Pine's is made of the ranges, with the other inputs as in a backtest. */
  function grid() {
    if (!isPine) return { params: unlessEmpty(held.values()) };
    const swept = ranges.values(), fixed = Object.entries(variant.values()).filter(([name]) => !Object.hasOwn(swept, name));
    return { params: unlessEmpty(Object.fromEntries(fixed)), ranges: unlessEmpty(swept) };
  }

  ranges.addEventListener("input", arrange);
  return {
    grid,
    properties,
    isPine: () => isPine,
    params: () => unlessEmpty(variant.values()),
    period: () => valuesOf(period),
    costs: () => valuesOf(costs),
    setParams: variant.set,
    setCommon(values) {
      setValues(more, { ...values, properties: Object.entries(values.properties ?? {}).map((pair) => pair.join("=")).join(", ") });
      more.open = Object.keys(valuesOf(more)).length > 0;
    },
    setGrid(values) {
      held.set(values.params);
      ranges.set(values.ranges);
      arrange();
    },
    setLanguage(language) {
      isPine = language === "pine";
      arrange();
    },

    /** Offer the params of a script that has just been checked. */
    describe({ settings }) {
      variant.describe(settings);
      held.describe(isPine ? [] : settings);
      ranges.describe(settings.filter((each) => each.sweepable));
      arrange();
    },

    moveTo(place, label) {
      tab = label;
      arrange();
      place.append(node);
    },
  };
}
