// The editor, beside the forms that backtest, sweep, prove and export its script. It keeps its state between visits.
import { scriptEditor } from "../editor/editor.js";
import { run } from "../lib/api.js";
import { address, h, put } from "../lib/dom.js";
import { localTime, paramsText } from "../lib/format.js";
import { datasetOf } from "../lib/home.js";
import { taskArea } from "../lib/task.js";
import { card, errorNotice, linkButton, newTab, notice, pageHead, tabs } from "../lib/widgets.js";
import { KINDS } from "../parts/history-list.js";
import { marketPicker } from "../parts/market-picker.js";
import { embeddedReport } from "../parts/report.js";
import { backtestPanel } from "../strategy/backtest.js";
import { exportPanel } from "../strategy/export.js";
import { provePanel } from "../strategy/prove.js";
import { runSettings } from "../strategy/run-settings.js";
import { sweepPanel } from "../strategy/sweep.js";

const TAB_OF_KIND = { sweep: "Sweep", dry_run: "Prove", export: "Export", comparison: "Export" };
let workbench = null;

function storedEntry({ entry, summary, report_url: report }) {
  const isRun = !["proof", "session"].includes(entry.kind), hasSheet = ["backtest", "sweep"].includes(entry.kind);
  return card([`${KINDS[entry.kind]} of ${localTime(entry.at)}`, isRun ? newTab("Open in a tab", report) : linkButton("See it", address(entry.kind, { id: entry.id }))],
    notice("info", h("p", h("b", summary)), h("p", paramsText(entry.params)),
      h("p", "Its script and settings are above, and nothing was run. Repeating a run unchanged counts no new attempt.")),
    hasSheet && embeddedReport(report, "The stored report"));
}

function build() {
  const result = taskArea(), picker = marketPicker(onMarkets), settings = runSettings(() => editor.check());
  let named = null; // the dataset that the script names: the picker follows when that changes
  const editor = scriptEditor({
    onRun: () => Object.values(panels).find((panel) => !panel.hidden).querySelector("form").requestSubmit(),
    properties: settings.properties,
    onReplaced: () => panels.Prove.set({}),
    onLanguage(language) {
      settings.setLanguage(language);
      panels.Prove.refresh();
      panels.Export.refresh();
    },
    onChecked(checked, isTyped) {
      if (isTyped && checked.dataset && checked.dataset !== named) choose([checked.dataset]);
      named = checked.dataset;
      settings.describe(checked);
      panels.Sweep.describe(checked);
    },
  });
  const bench = {
    result,
    picker,
    settings,
    /** The script, its markets and its costs, as the arguments that every run takes. */
    subject: () => ({ script: editor.text(), properties: settings.properties(), ...picker.argument(), ...settings.costs() }),
    script: () => ({ script: editor.text(), properties: settings.properties(), ...settings.grid() }),
    select: (label) => switcher.select(label),
    backtest: (parameters) => panels.Backtest.run(parameters),
  };
  const panels = { Backtest: backtestPanel(bench), Sweep: sweepPanel(bench), Prove: provePanel(bench), Export: exportPanel(bench) };
  const switcher = tabs(panels, (label) => settings.moveTo(panels[label].querySelector(".settings-place"), label));
  result.addEventListener("done", () => result.scrollIntoView({ block: result.offsetHeight > 300 ? "start" : "nearest" }));

  function onMarkets(ids) {
    if (localStorage.getItem("markets") !== ids.join(" ")) panels.Prove.set({});
    localStorage.setItem("markets", ids.join(" "));
    panels.Prove.refresh();
  }

  function choose(ids) {
    picker.choose(ids);
    onMarkets(ids);
  }

  async function openEntry(id) {
    const opened = await run("open_entry", { entry_id: id }), asked = opened.arguments ?? {};
    settings.setCommon(asked);
    await editor.replace(opened.script);
    choose(opened.entry.datasets);
    settings.setParams({ ...asked.params, ...opened.entry.params });
    settings.setGrid(["sweep", "dry_run"].includes(opened.entry.kind) ? asked : {});
    panels.Prove.set(asked);
    switcher.select(TAB_OF_KIND[opened.entry.kind] ?? "Backtest");
    if (result.ariaBusy !== "true") put(result, storedEntry(opened));
  }

  async function enter({ dataset, entry, tab }) {
    history.replaceState(null, "", address("strategy")); // a reload must not replace what was typed since
    if (Object.hasOwn(panels, tab)) switcher.select(tab);
    if (dataset) choose([dataset]);
    try {
      await editor.start();
      if (entry) await openEntry(entry);
    } catch (error) {
      put(result, errorNotice(error));
    }
  }

  picker.choose((localStorage.getItem("markets") ?? "").split(" ").filter(datasetOf));
  localStorage.setItem("markets", picker.ids().join(" "));
  const node = h("div", pageHead("Strategy", "Write ArenaScript or paste Pine. A backtest describes the past; only a proof gives a verdict."),
    h("div.bench", editor, card(null, picker, switcher)), result);
  return { node, enter, refresh: () => { picker.refresh(); panels.Prove.refresh(); } };
}

export function strategyPage(query) {
  workbench ??= build();
  return { ...workbench, title: "Strategy", enter: () => workbench.enter(query) };
}
