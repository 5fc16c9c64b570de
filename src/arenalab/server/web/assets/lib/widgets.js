// The small pieces of which every page is built.
import { address, currentAddress, h } from "./dom.js";
import { words } from "./format.js";

export const badge = (word, tone = word) => h(`span.badge.${tone}`, words(word));
export const button = (label, onclick, style = "") => h(`button${style}`, { type: "button", onclick }, label);
export const linkButton = (label, href, style = "") => h(`a.button${style}`, { href }, label);
export const newTab = (label, href) => href && h("a.button", { href, target: "_blank" }, label);
export const download = (label, href) => href && h("a.button", { href, download: "" }, label);
export const empty = (title, ...text) => h("div.empty", h("b", title), h("p", ...text));
export const notice = (tone, ...parts) => h(`div.notice.${tone}`, ...parts);
export const notes = (list, tone = "warn") => list.length > 0 && notice(tone, h("ul", list.map((note) => h("li", note.message))));
export const fold = (title, ...parts) => h("details", h("summary", title), ...parts);

export const pageHead = (title, about, ...actions) =>
  h("header.page-head", h("div", h("h1", title), about && h("p.soft", about)), h("div.row", actions));

/** A panel. `title` is its heading, or a list of that and the controls beside it. */
export function card(title, ...parts) {
  const [heading, ...controls] = [title].flat();
  return h("section.card", heading && h("header", h("h2", heading), h("div.row", controls)), ...parts);
}

export function errorNotice(error) {
  if (error instanceof Error) reportError(error);
  return notice("bad", { role: "alert" }, h("p", h("b", error.message)), error.hint && h("p", error.hint));
}

/** Figures from rows of [name, value, a line under it]. */
export const figures = (rows) => h("dl.figures", rows.filter(Boolean).map(([name, value, under]) =>
  h("div", h("dt", name), h("dd", value), under && h("dd.under", under))));

/** A table. A name that starts with # heads a column of numbers. In a narrow window each row becomes a block. */
export function table(names, rows) {
  const styles = names.map((name) => (name.startsWith("#") ? ".number" : "")), labels = names.map((name) => name.replace("#", ""));
  const cell = (content, at) => {
    const node = h(`td${styles[at]}`, h("div", content));
    node.dataset.label = labels[at];
    return node;
  };
  return h("div.table", h("table",
    h("thead", h("tr", labels.map((label, at) => h(`th${styles[at]}`, { scope: "col" }, label)))),
    h("tbody", rows.map((cells) => h("tr", cells.map(cell))))));
}

/** Tabs over `panels`, an object of elements by label. The element has `select(label)`. */
export function tabs(panels, onSelect = () => {}) {
  const labels = Object.keys(panels), buttons = labels.map((label) => h("button", { type: "button", role: "tab", onclick: () => select(label) }, label));
  function select(chosen) {
    labels.forEach((label, at) => {
      Object.assign(buttons[at], { ariaSelected: label === chosen, tabIndex: label === chosen ? 0 : -1 });
      Object.assign(panels[label], { hidden: label !== chosen, role: "tabpanel", ariaLabel: label });
    });
    onSelect(chosen);
  }
  function onkeydown({ key, target }) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key], next = move && buttons.at((buttons.indexOf(target) + move) % buttons.length);
    next?.focus();
    next?.click();
  }
  select(labels[0]);
  return h("div", { select }, h("div.tabs", { role: "tablist", onkeydown }, buttons), Object.values(panels));
}

/** Tabs whose choice is part of the page's address, so that it outlasts a reload and Back. */
export function tabsInAddress(panels, onSelect = () => {}) {
  const [path, { tab, ...query }] = currentAddress(), [first] = Object.keys(panels);
  const node = tabs(panels, (label) => {
    if (panels[label].isConnected) history.replaceState(null, "", address(path, { ...query, tab: label !== first && label }));
    onSelect(label);
  });
  if (Object.hasOwn(panels, tab)) node.select(tab);
  return node;
}

/** A handler for a button that may appear under the pointer, which the second half of a double click must not press. */
export const onSingleClick = (action) => (event) => event.detail < 2 && action();

/** Ask before a step that cannot be undone. It resolves to true on `yes`. Cancel has the focus. */
export function confirmed(title, yes, ...paragraphs) {
  return new Promise((resolve) => {
    const dialog = h("dialog", { ariaLabel: title }, h("h2", title), paragraphs.filter(Boolean).map((text) => h("p", text)),
      h("div.row.end", button("Cancel", onSingleClick(() => dialog.close())), button(yes, onSingleClick(() => dialog.close("yes")), ".primary")));
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}
