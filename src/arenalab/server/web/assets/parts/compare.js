// Compares TradingView's List of Trades, pasted or as a file, with the Lab's trades.
import { upload } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { DASH, minute, words } from "../lib/format.js";
import { area, fields, form, submit, text } from "../lib/forms.js";
import { taskArea } from "../lib/task.js";
import { notes, notice, table } from "../lib/widgets.js";

function compared(result) {
  const rows = result.differences.map((each) => [minute(each.time), words(each.field), each.lab ?? DASH, each.tradingview ?? DASH]);
  return [
    notice(result.match ? "good" : "bad", h("p", h("b", result.summary)), h("p", result.diagnosis)),
    notes(result.warnings),
    rows.length > 0 && table(["Entry (UTC)", "Differs in", "#The Lab", "#TradingView"], rows),
  ];
}

/** `subject` holds the arguments that name the Lab's run. Of the text and the file, the one given last is used. */
export function comparePanel(subject) {
  const result = taskArea(), chooser = text("", "Or its file", { type: "file" }), file = chooser.querySelector("input");
  const compare = ({ trades, ...rest }) => result.start("Comparing", async (run, onProgress) => {
    if (!trades && !file.files.length) throw { message: "There are no trades to compare yet.", hint: "Paste the List of Trades, or choose its file." };
    const list = trades ? { trades: box.elements.trades.value } : { upload: await upload([...file.files], onProgress) };
    return compared(await run("compare_tradingview_trades", { ...subject, ...rest, ...list }));
  });
  const box = form(compare,
    area("trades", "The List of Trades", { rows: 5, className: "code", oninput: () => { file.value = ""; }, placeholder: "Paste it here, as CSV or as copied from the page." }),
    h("div.wide", fields(chooser, text("utc_offset", "The chart's time zone", { placeholder: "worked out from the trades" }))),
    submit("Compare"));
  file.addEventListener("change", () => { box.elements.trades.value = ""; });
  return h("div.compare", h("h3", "Check TradingView's trades"), box, result);
}
