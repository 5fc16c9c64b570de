// The script editor, with its examples. It checks the text as it is typed, and keeps it in the browser between visits.
import { run } from "../lib/api.js";
import { h, latestOnly, put } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { options } from "../lib/forms.js";
import { library } from "../lib/libraries.js";
import { button, card, errorNotice, fold } from "../lib/widgets.js";
import { earlierScripts, saveDraft, savedDraft } from "./drafts.js";
import { completer, languageOf, modeOf } from "./modes.js";
import { markProblems, problemList, readback } from "./problems.js";

const PAUSE_MS = 350, MOST_FILE_BYTES = 1 << 20;
const NAMES = { arena: "ArenaScript", pine: "Pine" };

async function loadAce(element) {
  await Promise.all([library("ace.js"), library("ace.css")]);
  ace.config.set("useStrictCSP", true);
  await Promise.all([library("ext-language_tools.js"), library("ext-searchbox.js")]);
  const editor = ace.edit(element, {
    useWorker: false, showPrintMargin: false, tabSize: 4, useSoftTabs: true, wrap: true, showFoldWidgets: false, fontSize: 13.5,
    enableKeyboardAccessibility: true, textInputAriaLabel: "The script", enableMobileMenu: false,
  });
  editor.setTheme({ cssClass: "ace-lab", cssText: "" });
  editor.commands.removeCommands(["showSettingsMenu", "openCommandPalette", "openCommandPallete", "gotoline", "goToNextError", "goToPreviousError"]);
  return editor;
}

/** Notepad and PowerShell may save a script as UTF-16. */
async function textOf(file) {
  const content = new Uint8Array(await file.arrayBuffer());
  return new TextDecoder({ "255,254": "utf-16le", "254,255": "utf-16be" }[content.slice(0, 2)]).decode(content);
}

/**
 * The element has `start()`, `text()`, `check()` and `replace(text)`. `onChecked` gets the check of each valid text,
 * and whether the user changed that text here. `properties` gives those with which Pine is checked. `onReplaced` is called
 * when the whole text gives way to another.
 */
export function scriptEditor({ onChecked, onLanguage, onReplaced, onRun, properties }) {
  const surface = h("div.editor"), found = h("div.checked", { role: "status" }), label = h("span.badge.plain"), syntax = h("pre", { tabIndex: 0 });
  const examples = h("select", { ariaLabel: "Examples" }), file = h("input", { type: "file", hidden: true, ariaLabel: "A script's file" });
  const startCheck = latestOnly(), earlier = earlierScripts((text) => replace(text));
  let own = ""; // the text, if the user wrote or changed it and so may have it nowhere else
  let editor = null, started = null, known = null, language = null, timer = null;

  async function check(isTyped) {
    clearTimeout(timer);
    const isLatest = startCheck(), script = editor.getValue();
    const checked = await run("check_script", { script, properties: properties() }).catch((error) => ({ error }));
    if (!isLatest() || script !== editor.getValue()) return;
    markProblems(editor, checked.error?.problems ?? []);
    put(found, checked.error ? problemList(editor, checked.error) : readback(checked));
    if (!checked.error) onChecked(checked, isTyped);
  }

  function onEdit() {
    const text = editor.getValue();
    if (language !== languageOf(text)) {
      language = languageOf(text);
      editor.session.setMode(modeOf(language, known.words[language] ?? []));
      label.textContent = NAMES[language];
      onLanguage(language);
    }
    if (!text) { // a paste over the whole text passes through this too
      if (own.trim().length > 1 && own !== known.sample) earlier.keep(own);
      examples.value = "";
      onReplaced();
    }
    saveDraft(own = text);
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE_MS, true);
  }

  /** Ctrl+Z brings the earlier text back. */
  function replace(text, isTyped = false) {
    editor.session.getUndoManager().startNewGroup();
    editor.setValue(text, -1);
    own = "";
    return check(isTyped);
  }

  async function setUp() {
    [editor, known] = await Promise.all([loadAce(surface), run("describe_languages")]);
    const fromText = ace.require("ace/ext/language_tools").textCompleter;
    editor.setOptions({ enableBasicAutocompletion: [completer(() => known.words[language] ?? []), fromText] });
    editor.setOptions({ enableLiveAutocompletion: editor.completers, liveAutocompletionThreshold: 2 });
    // Ace narrows its list on a timer. On a busy page Enter can come first, and would then replace too few letters.
    editor.commands.on("afterExec", () => editor.completer?.completions && editor.completer.updateCompletions(true));
    editor.commands.addCommand({ name: "run", bindKey: { win: "Ctrl-Enter", mac: "Cmd-Enter|Ctrl-Enter" }, exec: onRun });
    editor.session.setValue(savedDraft() || known.sample);
    editor.on("change", onEdit);
    onEdit();
    syntax.textContent = known.syntax;
    put(examples, options([["", "Examples\u2026"], ...known.examples.map((each, at) => [at, `${words(each.name)}: ${each.about}`])]));
    await check(false);
  }

  examples.addEventListener("change", () => {
    const chosen = examples.value;
    if (chosen) replace(known.examples[chosen].script);
    examples.value = chosen; // so that the arrow keys go on from it
  });
  file.addEventListener("change", async () => {
    const [chosen] = file.files, text = chosen.size <= MOST_FILE_BYTES && await textOf(chosen);
    const refuse = (why) => put(found, errorNotice({ message: `${chosen.name} ${why}.`, hint: "Choose a text file with ArenaScript or Pine." }));
    if (text === false) refuse("is too large to be a script");
    else if (text.includes("\0")) refuse("is not a text file");
    else replace(text, true);
    file.value = "";
  });

  function save() {
    const href = URL.createObjectURL(new Blob([editor.getValue()], { type: "text/plain" }));
    h("a", { href, download: `strategy.${language}` }).click();
    URL.revokeObjectURL(href);
  }

  return h("div", { text: () => editor.getValue(), replace, check, start: () => (started ??= setUp()).then(() => editor.resize()) },
    card([["Script ", label], examples, earlier, button("Open", () => file.click()), button("Save", save), file], surface,
      h("p.keys", "Ctrl+Space completes \u00b7 Ctrl+Z undoes, an example too \u00b7 Esc and then Tab leaves the editor"),
      found, fold("The syntax of ArenaScript", syntax)));
}
