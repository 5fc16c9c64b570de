// Keeps the editor's text in the browser, and the user's earlier texts that another one has replaced.
import { h, put } from "../lib/dom.js";
import { localTime } from "../lib/format.js";
import { options } from "../lib/forms.js";

const MOST_EARLIER = 20, MOST_CHARACTERS = 1 << 20; // for the text, and again for all earlier ones: a browser keeps 5 MB
const nameOf = (text) => /^\s*strategy\b[^"'\n]*["']([^"'\n]{1,60})/m.exec(text)?.[1] ?? text.trim().slice(0, 30);
const earlier = () => JSON.parse(localStorage.getItem("earlier") ?? "[]");

export const savedDraft = () => localStorage.getItem("script");
export const saveDraft = (text) => text.length < MOST_CHARACTERS && localStorage.setItem("script", text);

/** A list that gives `onChosen` an earlier text. It has `keep(text)`, and is hidden while it is empty. */
export function earlierScripts(onChosen) {
  const node = h("select", { ariaLabel: "Earlier scripts" });
  let listed = [];

  function list() {
    listed = earlier();
    node.hidden = !listed.length;
    put(node, options([["", "Earlier\u2026"], ...listed.map(({ text, at }, k) => [k, `${nameOf(text)}, until ${localTime(at)}`])]));
  }

  function keep(text) {
    let room = MOST_CHARACTERS;
    if (text.length > room || earlier().some((each) => each.text === text)) return;
    const kept = [{ text, at: new Date().toISOString() }, ...earlier()].filter((each) => (room -= each.text.length) >= 0);
    localStorage.setItem("earlier", JSON.stringify(kept.slice(0, MOST_EARLIER)));
    list();
  }

  node.addEventListener("change", () => node.value && onChosen(listed[node.value].text));
  list();
  return Object.assign(node, { keep });
}
