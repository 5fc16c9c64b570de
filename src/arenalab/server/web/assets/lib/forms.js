// Forms whose controls are named after an operation's arguments. An empty control leaves its argument out.
import { h } from "./dom.js";

let count = 0;

function labelled(label, control, help) {
  control.id = `field-${++count}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return h("div.field", h("label", { htmlFor: control.id }, label), control, help && h("small", { id: `${control.id}-help` }, help));
}

export const text = (name, label, { help, ...more } = {}) =>
  labelled(label, h("input", { name, autocomplete: "off", spellcheck: false, ...more }), help);
export const number = (name, label, more = {}) => text(name, label, { type: "number", step: "any", ...more });
export const whole = (name, label, more = {}) => number(name, label, { step: 1, ...more });
export const date = (name, label, more = {}) => text(name, label, { type: "date", ...more });
export const area = (name, label, more = {}) => labelled(label, h("textarea", { name, spellcheck: false, ...more }));
export const check = (name, label, more = {}) => h("label.check", h("input", { name, type: "checkbox", ...more }), label);
export const options = (pairs) => pairs.map(([value, label]) => h("option", { value }, label));
export const fields = (...parts) => h("div.fields", ...parts);
export const submit = (label) => h("button.primary", { type: "submit" }, label);

/** A list to choose from. `choices` are pairs of a value and its label. */
export const choice = (name, label, choices, { help, ...more } = {}) => labelled(label, h("select", options(choices), { name, ...more }), help);

/** The values of the named controls inside `node`. */
export function valuesOf(node) {
  const given = [...node.querySelectorAll("[name]")].filter((each) => each.name && (each.type === "checkbox" ? each.checked : each.value.trim()));
  const read = { checkbox: () => true, number: (each) => each.valueAsNumber };
  return Object.fromEntries(given.map((each) => [each.name, read[each.type]?.(each) ?? each.value.trim()]));
}

/** Set every named control inside `node`. One that `values` lacks is emptied. */
export function setValues(node, values) {
  for (const each of node.querySelectorAll("[name]")) {
    const value = Object.hasOwn(values, each.name) ? values[each.name] : null;
    if (each.type === "checkbox") each.checked = Boolean(value);
    else each.value = value ?? (each.options?.[0].value ?? "");
  }
}

/** A form that calls `onSubmit` with its values. It opens a folded section that holds a wrong value. */
export function form(onSubmit, ...parts) {
  const node = h("form", ...parts);
  node.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit(valuesOf(node));
  });
  return node;
}
