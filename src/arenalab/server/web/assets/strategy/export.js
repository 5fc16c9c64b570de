// The export of a script that has no verdict, and the check of the user's own Pine against TradingView's trades.
import { h } from "../lib/dom.js";
import { form, submit } from "../lib/forms.js";
import { taskArea } from "../lib/task.js";
import { button, card } from "../lib/widgets.js";
import { comparePanel } from "../parts/compare.js";
import { showExport } from "../parts/export.js";

/** The element has `refresh()`. */
export function exportPanel(bench) {
  async function write() {
    const { datasets, ...subject } = bench.subject(), area = taskArea();
    await bench.result.start("Exporting", () => card("Export to TradingView", area));
    if (!area.isConnected) return;
    await showExport(area, { ...subject, dataset: bench.picker.ids()[0], ...bench.settings.period(), params: bench.settings.params() });
    bench.result.scrollIntoView();
  }

  function compare() {
    const { script, properties } = bench.subject(), dataset = bench.picker.ids()[0];
    bench.result.start("Opening", () => card(`Your script on ${dataset}`,
      h("p.soft", "Run it in TradingView on the same market, and bring its List of Trades. The Lab runs it on the training bars at the script's own costs, as one attempt."),
      comparePanel({ script, properties, dataset, params: bench.settings.params() })));
  }

  const ownPine = button("Compare my script's trades", compare);
  return h("div", { refresh: () => { ownPine.hidden = !bench.settings.isPine(); } }, form(write,
    h("p", "Write this variant as Pine for the first market's training bars, and check TradingView's trades against it. It counts as a backtest. To export a judged rule, open its proof."),
    h("div.settings-place"), h("div.row", submit("Write the Pine"), ownPine)));
}
