// Fields for a script's params or Pine inputs, and for the ranges over which Pine inputs are swept.
import { h, put } from "../lib/dom.js";
import { counted, plain } from "../lib/format.js";
import { check, choice, fields, number, text, whole } from "../lib/forms.js";
import { fold } from "../lib/widgets.js";

const MOST_IN_SIGHT = 8;
const limitsText = ({ low, high }) => (low !== null && high !== null ? `${plain(low)} to ${plain(high)}` : null);
const numberField = (setting) => (setting.kind === "whole" ? whole : number);

/** One setting's `node`, with `read()`, which gives undefined if the script's own value holds, and `write(value)`. */
function control(setting) {
  const { name, title, kind, options, default: own } = setting, help = [title !== name && name, limitsText(setting)].filter(Boolean).join(", ");
  const made = (node, read, write) => {
    const input = node.querySelector("input, select");
    return { setting, node, read: () => read(input), write: (value) => write(input, value) };
  };
  const changed = (value) => (value === own ? undefined : value);
  if (kind === "switch") {
    return made(check("", title), (input) => changed(input.checked), (input, value = own) => { input.checked = String(value) === "true"; });
  }
  if (options.length) {
    return made(choice("", title, options.map((each) => [each, String(each)]), { help }),
      (input) => changed(options[input.selectedIndex]), (input, value = own) => { input.value = value; });
  }
  if (kind === "time") {
    return made(text("", title, { type: "datetime-local", step: "any", help: "UTC" }),
      (input) => (input.value ? changed(input.valueAsNumber) : undefined), (input, value = own) => { input.valueAsNumber = Number(value); });
  }
  return made((kind === "text" ? text : numberField(setting))("", title, { placeholder: own, help }),
    (input) => (input.value === "" ? undefined : kind === "text" ? input.value : input.valueAsNumber),
    (input, value = "") => { input.value = value; });
}

/** One input's range. It is undefined while its fields are empty. */
function rangeControl(setting) {
  const hints = { min: setting.low, max: setting.high, step: setting.step ?? (setting.kind === "whole" ? 1 : null) };
  const parts = Object.entries({ min: "from", max: "to", step: "step" }).map(([key, label]) =>
    [key, h("input", { type: "number", step: "any", placeholder: hints[key] ?? label, ariaLabel: `${setting.title} ${label}` })]);
  return {
    setting,
    node: h("div.range-row", h("span", setting.title), parts.map(([, input]) => input)),
    read() {
      const given = parts.filter(([, input]) => input.value !== "").map(([key, input]) => [key, input.valueAsNumber]);
      return given.length ? Object.fromEntries(given) : undefined;
    },
    write: (range = {}) => parts.forEach(([key, input]) => { input.value = range[key] ?? ""; }),
  };
}

/** The element has `describe(settings)`, `values()`, `set(values)` and `hide(names)`. Typed values outlast a new description. */
function controlList(controlOf, layOut) {
  const node = h("div");
  let controls = [], described = null;
  const values = () => Object.fromEntries(controls.map((each) => [each.setting.name, each.read()]).filter(([, value]) => value !== undefined));

  function set(given = {}) {
    for (const { setting, write } of controls) write(Object.entries(given).find(([key]) => key === setting.name || key === setting.title)?.[1]);
    for (const each of controls) if (each.read() !== undefined) each.node.closest("details")?.setAttribute("open", "");
  }

  function describe(settings) {
    if (JSON.stringify(settings) === described) return;
    const typed = values();
    described = JSON.stringify(settings);
    controls = settings.map(controlOf);
    put(node, controls.length > 0 && layOut(controls));
    set(typed);
  }

  const hide = (names) => controls.forEach((each) => { each.node.hidden = names.includes(each.setting.name); });
  return Object.assign(node, { describe, values, set, hide });
}

const nodesOf = (controls) => controls.map((each) => each.node);

/** The values of one variant. Inputs that change no order, and those beyond the first few, are folded away. */
export const variantFields = () => controlList(control, (controls) => {
  const first = controls.filter((each) => !each.setting.idle).slice(0, MOST_IN_SIGHT), rest = controls.filter((each) => !first.includes(each));
  return [fields(nodesOf(first)), rest.length > 0 && fold(counted(rest.length, "more setting"), fields(nodesOf(rest)))];
});

export const heldFields = () => controlList(control, (controls) => fold("Hold a param at one value", fields(nodesOf(controls))));

export const rangeFields = () => controlList(rangeControl, (controls) => h("div.ranges",
  h("div.range-row.soft", h("b", "Inputs to vary"), h("span", "from"), h("span", "to"), h("span", "step")), nodesOf(controls)));
