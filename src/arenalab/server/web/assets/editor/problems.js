// Shows what the check of a script found: errors in place and in a list, or else the rule in plain words.
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button, errorNotice, notes } from "../lib/widgets.js";

const marked = new WeakMap();

/** The Lab counts characters from 1, and the editor counts UTF-16 units from 0. */
function placeOf(session, { line, column }) {
  const row = Math.max(0, Math.min(line, session.getLength()) - 1), text = session.getLine(row);
  const start = Math.min([...text].slice(0, Math.max(0, column - 1)).join("").length, Math.max(0, text.length - 1));
  return { row, start, end: start + (text.slice(start).match(/^[\w.]+/)?.[0].length ?? 1) };
}

export function markProblems({ session }, problems) {
  const { Range } = ace.require("ace/range"), places = problems.map((problem) => ({ ...placeOf(session, problem), text: problem.message }));
  for (const id of marked.get(session) ?? []) session.removeMarker(id);
  marked.set(session, places.map(({ row, start, end }) => session.addMarker(new Range(row, start, row, end), "problem", "text")));
  session.setAnnotations(places.map(({ row, start, text }) => ({ row, column: start, text, type: "error" })));
}

export function problemList(editor, error) {
  if (!error.problems?.length) return errorNotice(error);
  function goTo(problem) {
    const { row, start } = placeOf(editor.session, problem);
    editor.gotoLine(row + 1, start);
    editor.focus();
  }
  return [
    h("p", h("b.loss", `The script has ${counted(error.problems.length, "error")}.`)),
    h("ul.problems", error.problems.map((problem) => h("li", button(`Line ${problem.line}`, () => goTo(problem), ".small"), h("span", problem.message)))),
  ];
}

export const readback = (checked) => [
  h("p", h("b.gain", "The script is valid"), `, with ${counted(checked.variants, "variant")}. It means:`),
  h("p.readback", { tabIndex: 0 }, checked.readback),
  notes(checked.warnings.filter((note) => note.code !== "script.unknown_asset")), // the page always names the market
];
