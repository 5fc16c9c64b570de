// Writes a rule as Pine, with the steps in TradingView and the comparison of its trades.
import { request } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { check } from "../lib/forms.js";
import { button, download, fold, notes, notice } from "../lib/widgets.js";
import { comparePanel } from "./compare.js";

/** The same market's export on fewer bars. `next` may also hold the export of a pooled proof's next market. */
const shorterOf = (result) => result.next.find((call) => call.tool === "export_sandbox_pine" && call.arguments.first_bar)?.arguments;

/** Export in the task area `area`. `whole` is given while the shorter export is shown: the arguments to go back to. */
export function showExport(area, parameters, whole = null) {
  return area.start("Writing the Pine", async (run) => {
    const result = await run("export_sandbox_pine", parameters), shorter = shorterOf(result), copied = h("span", { role: "status" });
    const pine = await request(result.pine_url, {}, (response) => response.text()); // a page may copy only at the moment of a click
    const copy = () => navigator.clipboard.writeText(pine).then(
      () => put(copied, h("span.gain", "Copied")),
      () => put(copied, h("span.loss", "The browser refused to copy. Use Download.")));
    async function onchange() {
      await (whole ? showExport(area, whole) : showExport(area, shorter, parameters));
      area.querySelector("[name=shorter]")?.focus();
    }
    return h("div.export",
      notice(result.judged ? "info" : "warn", h("p", h("b", result.summary))),
      h("div.row", button("Copy the Pine", copy, ".primary"), download("Download", result.pine_url),
        (whole || shorter) && check("shorter", "Fit a free plan's history", { checked: Boolean(whole), onchange }), copied),
      fold("Show the Pine", h("pre", { tabIndex: 0 }, pine)),
      notes(result.warnings),
      h("h3", "In TradingView"), h("ol.steps", result.steps.map((step) => h("li", step))),
      comparePanel({ export_id: result.export_id }));
  });
}
