// Adds bars to the home: from files, from a public source, or from a stored dataset.
import { upload } from "../lib/api.js";
import { address, h, put } from "../lib/dom.js";
import { bytes, counted, thousands } from "../lib/format.js";
import { check, choice, date, fields, form, number, setValues, submit, text } from "../lib/forms.js";
import { home, readHome } from "../lib/home.js";
import { taskArea } from "../lib/task.js";
import { card, errorNotice, fold, linkButton, notes, notice, pageHead, tabsInAddress } from "../lib/widgets.js";
import { dropZone } from "../parts/dropped-files.js";
import { questionFor } from "../parts/import-questions.js";
import { marketLink } from "../parts/market-facts.js";

const storedOne = (result) => [
  notice("good", h("p", h("b", result.summary))),
  h("div.row", linkButton("Write a strategy for it", address("strategy", { dataset: result.dataset.id }), ".primary"),
    linkButton("See its chart and costs", address("market", { id: result.dataset.id }))),
  h("h3", "Notes"), notes(result.notes, "plain"),
];

const storedSeveral = (result) => [
  notice(result.failed.length ? "warn" : "good", h("p", h("b", result.summary))),
  result.datasets.map((each) => h("div.stored",
    h("p", marketLink(each.id), ` has ${counted(each.training_bars, "training bar")} and ${thousands(each.sealed_bars)} sealed, from ${counted(each.files, "file")}.`),
    fold(counted(each.notes.length, "note"), notes(each.notes, "plain")))),
];

const fileOptions = () => fold("How to read the files", fields(
  text("timeframe", "Timeframe", { placeholder: "read from the file", help: "such as 15m, 4h or 1d" }),
  choice("date_order", "Date order", [["", "work it out"], ["dmy", "day first"], ["mdy", "month first"]]),
  choice("stamp", "A row's time", [["", "work it out"], ["open", "when its bar opens"], ["close", "when its bar closes"]]),
  choice("bad_rows", "Impossible bars", [["", "refuse the file"], ["drop", "drop them"]]),
  text("encoding", "Encoding", { placeholder: "detected", help: "such as cp1251" }),
  text("columns", "Columns", { placeholder: "detected", help: "such as time=1,close=Last" }),
  home.is_user && number("holdout", "Share to seal", { min: 0, max: 0.9, placeholder: "0.3", help: "of a new market's bars" })),
check("closes_only", "Closes only: a series that rules can read but not trade"),
home.is_user && check("replace", "Replace the stored bars. The seal, attempts and proofs stay"));

function filesPanel() {
  const result = taskArea(), chosen = h("p.chosen", { role: "status" });
  let files = [];

  function choose(list) {
    const size = list.reduce((sum, file) => sum + file.size, 0), tooMuch = size > home.upload_bytes || list.length > home.upload_files;
    const names = list.slice(0, 3).map((file) => file.name).join(", ") + (list.length > 3 ? ` and ${thousands(list.length - 3)} more` : "");
    files = tooMuch ? [] : list;
    box.hidden = !files.length;
    put(chosen, h("b", names || "There are no files in that."), list.length > 0 && ` (${bytes(size)})`,
      tooMuch && h("span.loss", " That is over the limit. Send fewer at a time, or pack a large file as zip or gz."));
  }

  /** A refused file's error and question. The answer imports that file alone, as another may need another answer. */
  function refusal(error, own, values, area) {
    if (error.asks_for?.length) box.querySelector("details").open = true;
    return [errorNotice(error), questionFor(error, (answer) => {
      if (area === result) setValues(box, { ...values, ...answer });
      importInto(area, own, { ...values, ...answer });
    })];
  }

  const refusals = (failed, sent, values) => failed.map((each) => {
    const area = taskArea(), own = sent.filter((file) => file.name === each.file);
    put(area, refusal({ ...each, message: `${each.file}: ${each.message}` }, own, values, area));
    return area;
  });

  const importInto = (area, sent, values) => area.start("Importing", async (run, onProgress) => {
    const operation = "holdout" in values || values.replace ? "import_data" : "import_sandbox_dataset";
    let stored;
    try {
      stored = await run(operation, { ...values, upload: await upload(sent, onProgress) });
    } catch (error) {
      if (!error.code?.startsWith("data.")) throw error;
      if (error.failed?.length > 1) return [notice("warn", h("p", h("b", "No file was imported."), error.failed.length < sent.length && ` These are the errors of the first ${error.failed.length}.`)), refusals(error.failed, sent, values)];
      return refusal(error, sent, values, area);
    }
    await readHome();
    const failed = stored.failed ?? [];
    choose(files.filter((file) => !sent.includes(file) || failed.some((each) => each.file === file.name)));
    if (!files.length) put(chosen);
    return stored.dataset ? storedOne(stored) : [storedSeveral(stored), refusals(failed, sent, values)];
  });

  const box = form((values) => importInto(result, files, values), { hidden: true },
    h("div.wide", fields(
      text("symbol", "Symbol", { placeholder: "from each file's name", help: "A symbol that is already here gains the new bars." }),
      text("timezone", "Time zone", { placeholder: "UTC", help: "Of times without a zone, such as America/New_York." }))),
    fileOptions(), submit("Import"));
  const about = `CSV, JSON, Excel, parquet or zip, from most vendors. Up to ${bytes(home.upload_bytes)} in ${counted(home.upload_files, "file")} at a time. They stay on this PC.`;
  return h("div", dropZone(about, (list) => { choose(list); box.reset(); put(result); }), chosen, box, result);
}

/** A form whose values `call` turns into an operation and its arguments. */
function sourcePanel(label, call, ...parts) {
  const result = taskArea();
  const send = (values) => result.start(label, async (run) => {
    const stored = await run(...call(values));
    await readHome();
    return storedOne(stored);
  });
  return h("div", form(send, ...parts), result);
}

const timeframe = (value) => text("timeframe", "Timeframe", { required: true, value, help: "such as 15m, 4h, 1d or 1w" });

const downloadPanel = () => sourcePanel("Downloading", (values) => ["fetch_sandbox_dataset", values],
  h("p.soft", "This is the only step that uses the internet. Downloading a symbol again adds its new bars."),
  fields(
    text("source", "Source", { required: true, value: "binance", help: "binance, yfinance for shares, or an exchange such as bybit" }),
    text("symbol", "Symbol", { required: true, placeholder: "BTCUSDT" }), timeframe("4h"),
    date("since", "From", { help: "Empty for a long history." })),
  submit("Download"));

const derivePanel = () => sourcePanel("Building", (values) => ["derive_data", { dataset: `${values.symbol}:${values.timeframe}` }],
  h("p.soft", "Build longer bars from those of a symbol that is already here. They share its seal and attempts."),
  fields(choice("symbol", "Symbol", [...new Set(home.datasets.map((each) => each.symbol))].map((each) => [each, each])), timeframe("1w")),
  submit("Build"));

export const addDataPage = () => ({
  title: "Add data",
  node: h("div",
    pageHead("Add data", "The newest 30% of a new market is sealed. Neither you nor your AI sees it here until a proof."),
    card(null, tabsInAddress({ "From files": filesPanel(), Download: downloadPanel(), "A longer timeframe": derivePanel() }))),
});
