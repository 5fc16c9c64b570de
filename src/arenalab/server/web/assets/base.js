"use strict";
// What every panel shares. Text enters the page as text nodes only, so nothing that a user or an AI wrote is markup.
const byId = (id) => document.getElementById(id);
const DASH = "\u2013";

/** An element from "tag.class.class". An object among the parts sets properties; the other parts become children. */
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split("."), node = document.createElement(tag);
  node.className = classes.join(" ");
  for (const part of parts.flat().filter((each) => each !== null && each !== undefined && each !== false)) {
    if (part instanceof Node || typeof part !== "object") {
      node.append(part);
    } else {
      const { style, ...properties } = part;
      Object.assign(node, properties);
      Object.assign(node.style, style);
    }
  }
  return node;
}

/** Replace an element's children, unless they would look the same: a refresh keeps the focus and any selection. */
function fill(node, ...children) {
  const fresh = h("div", ...children), focused = [...node.children].indexOf(document.activeElement);
  if (fresh.innerHTML === node.innerHTML) return;
  node.replaceChildren(...fresh.childNodes);
  node.children[focused]?.focus({ preventScroll: true });
}

const thousands = (value) => value.toLocaleString("en-US");
const counted = (value, noun) => `${thousands(value)} ${noun}${value === 1 ? "" : "s"}`;
const fixed = (value) => value === null ? DASH : value.toFixed(2);
const day = (time) => time.slice(0, 10);
const badge = (word) => h(`span.badge.${word}`, word);
const figures = (rows) => rows.map(([name, value, tone = ""]) => h("div", h("dt", name), h("dd", { className: tone }, value)));
const table = (names, rows) =>
  h("table", h("tr", names.map((name) => h("th", name))), rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))));

function percent(value, places = 1) {
  if (value === null) return DASH;
  if (value >= 100) return `${(value + 1).toLocaleString("en-US", value < 1e9 ? { maximumFractionDigits: 0 } : { notation: "scientific" })}x`;
  return `${value > 0 ? "+" : ""}${(100 * value).toFixed(places)}%`;
}

const colouredPercent = (value, places) => h(`span.${value > 0 ? "gain" : value < 0 ? "loss" : "soft"}`, percent(value, places));

/** The server's answer. It throws an error with the Lab's `code`, `message` and `hint`. */
async function request(address, options, read = (response) => response.json()) {
  const unreachable = () => { throw { message: "The server does not answer.", hint: "Start it again with arenalab serve." }; };
  const response = await fetch(address, options).catch(unreachable);
  if (response.status === 401) throw { message: "This page is signed out.", hint: "Open the link that arenalab serve prints." };
  const body = await (response.ok ? read(response) : response.json()).catch(unreachable);
  if (body.error) throw body.error;
  return body;
}

const call = (tool, parameters = {}) =>
  request(`/api/call/${tool}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(parameters) });
const errorNotice = (error, ...more) => h("div.notice.mirage", { role: "alert" }, h("p", error.message), ...more, h("p.soft", error.hint));

/** Call the result as a request starts. It gives a test of whether that request is still the latest, so that a slow answer never replaces a later one. */
function latestOnly() {
  let turn = 0;
  return () => {
    const own = ++turn;
    return () => own === turn;
  };
}
