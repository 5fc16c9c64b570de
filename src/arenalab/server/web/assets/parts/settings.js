// A dataset's costs, instrument and seal. Only the user may change them.
import { address, h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { fields, form, number, setValues, submit, text, whole } from "../lib/forms.js";
import { datasetOf, home, readHome } from "../lib/home.js";
import { taskArea } from "../lib/task.js";
import { button, confirmed, notes, notice } from "../lib/widgets.js";
import { marketLink } from "./market-facts.js";

const CLEARABLE = ["day_starts", "closes_at"];
const changed = (result) => [notice("good", h("p", result.summary)), notes(result.notes ?? [], "plain")];

function settingsForm(id) {
  const result = taskArea(), cost = { min: 0, required: true };
  let shown = datasetOf(id);
  const save = (values) => result.start("Saving", async (run) => {
    const emptied = CLEARABLE.filter((name) => shown[name] && !values[name]).map((name) => [name, "none"]);
    const edits = Object.fromEntries([...Object.entries(values).filter(([name, value]) => value !== shown[name]), ...emptied]);
    const saved = await run("set_data", { dataset: id, ...edits });
    setValues(box, shown = saved.dataset);
    return changed(saved);
  });
  const box = form(save,
    h("h3", "Costs"), h("p.soft", "A basis point (bp) is 0.01%. Every backtest and proof pays these, your AI's too."),
    fields(
      number("fee_bps", "Fee", { ...cost, help: "bps a side" }),
      number("fee_per_unit", "Fee per unit", { ...cost, help: "money a share or contract" }),
      whole("slippage_ticks", "Slippage", { ...cost, help: "ticks a fill" }),
      number("slippage_bps", "Slippage in bps", { ...cost, help: "bps a fill" }),
      number("spread_bps", "Spread", { ...cost, help: "bps; each fill pays half" }),
      number("long_carry_bps", "Holding a long", { ...cost, help: "bps a year" }),
      number("short_carry_bps", "Holding a short", { ...cost, help: "bps a year" })),
    h("h3", "Instrument"),
    fields(
      number("tick", "Tick", { ...cost, help: "the smallest price step" }),
      number("qty_step", "Quantity step", { ...cost, help: "the smallest amount traded" }),
      number("point_value", "Point value", { ...cost, help: "money a unit for a rise of 1" }),
      text("timezone", "Time zone", { required: true, help: "such as America/New_York" }),
      text("day_starts", "The day starts at", { placeholder: "midnight", help: "such as 17:00" }),
      text("closes_at", "A daily bar closes at", { placeholder: "unknown", help: "such as 16:00" })),
    submit("Save"));
  setValues(box, shown);
  return [box, result];
}

function sealActions(dataset) {
  const result = taskArea(), twins = home.twins[dataset.id];
  const action = (label, operation, meaning) => h("div.action", h("p", meaning), button(`${label}\u2026`, async () => {
    if (!await confirmed(`${label}: ${dataset.id}`, label, meaning, "This cannot be undone.")) return;
    result.start("Changing", async (run) => {
      const done = await run(operation, { dataset: dataset.id });
      await readHome();
      if (operation === "remove_data" && result.isConnected) location.hash = address("markets");
      return changed(done);
    });
  }));
  return [
    h("h3", "Seal"),
    action("Move the seal", "reseal_data", "Move the seal past every bar seen so far. That gives a fresh set of openings, and needs 250 newer bars."),
    dataset.sealed_from && action("Remove the seal", "unseal_data",
      `Make the bars from ${day(dataset.sealed_from)} on training bars. No new proof on this market can then survive.`),
    twins.length > 0 && action("Part from its twins", "part_data",
      `Stop treating ${dataset.symbol} and ${twins.join(", ")} as one market. Both keep the seal, attempts and openings.`),
    action("Remove the dataset", "remove_data", "Take it off the list. Its market keeps its seal, attempts and proofs."),
    result,
  ];
}

export function settingsPanel(dataset) {
  if (!home.is_user) {
    return h("div", notice("warn", h("p", h("b", "Only you may change costs, instruments and seals.")),
      h("p", "This browser signed in with an older link. Run ", h("code", "arenalab token --link"), " in a terminal, and open that link.")));
  }
  if (dataset.builtin) return h("div", notice("plain", h("p", "A built-in market's costs and seal are fixed. Add your own data to set them.")));
  const derived = dataset.derived_from && notice("plain", h("p", "Its bars and costs come from ", marketLink(dataset.derived_from), ". Change them there."));
  return h("div", h("p.soft", "Only you can change these. No AI client is given the key."), derived || settingsForm(dataset.id), sealActions(dataset));
}
