// The export of a script that has no verdict.
import { h } from "../lib/dom.js";
import { form, submit } from "../lib/forms.js";
import { taskArea } from "../lib/task.js";
import { card } from "../lib/widgets.js";
import { showExport } from "../parts/export.js";

export function exportPanel(bench) {
  async function write() {
    const { datasets, ...subject } = bench.subject(), area = taskArea();
    await bench.result.start("Exporting", () => card("Export to TradingView", area));
    if (!area.isConnected) return;
    await showExport(area, { ...subject, dataset: bench.picker.ids()[0], ...bench.settings.period(), params: bench.settings.params() });
    bench.result.scrollIntoView();
  }
  return h("div", form(write,
    h("p", "Write this variant as Pine for the first market's training bars, and check TradingView's trades against it. It counts as a backtest. To export a judged rule, open its proof."),
    h("div.settings-place"), submit("Write the Pine")));
}
