// Chooses the market that a rule runs on, and any others to run it on as well.
import { fill, h, put } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { check, choice, options, valuesOf } from "../lib/forms.js";
import { datasetOf, home } from "../lib/home.js";
import { button } from "../lib/widgets.js";
import { openingsText, optionLabel } from "./market-facts.js";

/** The element has `ids()`, `choose(ids)`, `refresh()`, and `argument()` for a call. */
export function marketPicker(onChange = () => {}) {
  const first = choice("", "Market", [], { required: true }), select = first.querySelector("select");
  const facts = h("small"), others = h("div.checks"), summary = h("summary");
  const tradable = () => home.datasets.filter((each) => !each.closes_only);
  const ids = () => [...new Set([select.value, ...Object.keys(valuesOf(others))])];
  let listed = null;

  function describe() {
    const dataset = datasetOf(select.value), more = ids().length - 1;
    fill(facts, dataset && `${counted(dataset.attempts, "attempt")} so far \u00b7 ${openingsText(dataset)} openings used`);
    fill(summary, more ? `Together with ${counted(more, "other market")}` : "Run on several markets together");
  }

  function choose([id, ...rest]) {
    listed = tradable().map((each) => each.id).join(" ");
    put(select, options(tradable().map((each) => [each.id, optionLabel(each)])));
    if (id && !tradable().some((each) => each.id === id)) select.append(...options([[id, `${id} (not in this home)`]]));
    if (id) select.value = id;
    put(others, tradable().map((each) => check(each.id, optionLabel(each), { checked: rest.includes(each.id) })));
    describe();
  }

  const changed = () => { describe(); onChange(ids()); };
  const tick = (wanted) => { choose([select.value, ...tradable().filter(wanted).map((each) => each.id)]); changed(); };
  const isLikeFirst = (each) => ["builtin", "synthetic", "timeframe"].every((key) => each[key] === datasetOf(select.value)?.[key]);
  first.append(facts);
  choose([]);
  return h("div.picker", first,
    h("details", summary, h("p.soft", "Each market gets an equal share of the capital. More markets give a proof more evidence."),
      others, h("div.row", button("All like the first", () => tick(isLikeFirst)), button("None", () => tick(() => false)))),
    {
      ids,
      choose,
      onchange: changed,
      refresh: () => (listed === tradable().map((each) => each.id).join(" ") ? describe() : choose(ids())),
      argument: () => (ids().length > 1 ? { datasets: ids() } : { dataset: select.value }),
    });
}
