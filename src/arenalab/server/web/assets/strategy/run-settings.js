// The settings that a script's runs share: its params, the period and the costs. They move to the tab that is shown.
import { h, put } from "../lib/dom.js";
import { plain } from "../lib/format.js";
import { fields, number, setValues, text, valuesOf, whole } from "../lib/forms.js";
import { fold } from "../lib/widgets.js";

const paramField = ({ name, low, high, default: value, whole: isWhole }) =>
  (isWhole ? whole : number)(name, name, { placeholder: value, help: `${plain(low)} to ${plain(high)}` });

export function runSettings() {
  const params = fields(), time = { placeholder: "YYYY-MM-DD" };
  const period = fields(text("start", "From", time), text("end", "To", { ...time, help: "before the seal" }));
  const costs = fields(
    number("fee_bps", "Fee", { min: 0, placeholder: "the market's", help: "bps a side" }),
    whole("slippage_ticks", "Slippage", { min: 0, placeholder: "the market's", help: "ticks a fill" }));
  const more = fold("Period and costs", period, costs), node = h("div", params, more);
  let described = null;

  return {
    params: () => valuesOf(params),
    period: () => valuesOf(period),
    grid: () => ({}),
    common: () => valuesOf(costs),
    setParams: (values) => setValues(params, values),

    /** Offer the params of a script that has just been checked. Values that were typed stay. */
    describe({ settings }) {
      if (JSON.stringify(settings) === described) return;
      const typed = valuesOf(params);
      described = JSON.stringify(settings);
      put(params, settings.map(paramField));
      setValues(params, typed);
    },

    set(values) {
      setValues(params, values.params);
      setValues(more, values);
      more.open = Object.keys(valuesOf(more)).length > 0;
    },

    moveTo(place, tab) {
      params.hidden = tab === "Sweep" || tab === "Prove";
      period.hidden = tab === "Prove";
      more.firstChild.textContent = period.hidden ? "Costs" : "Period and costs";
      place.append(node);
    },
  };
}
