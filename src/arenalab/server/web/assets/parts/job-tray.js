// Work that goes on out of sight, on another page or from before a reload, with its progress and a way to cancel it.
// When it ends, its result or its error stays until it is dismissed.
import { request } from "../lib/api.js";
import { address, byId, h } from "../lib/dom.js";
import { progressBar, shownJobs } from "../lib/task.js";
import { button, linkButton, notice } from "../lib/widgets.js";

const LABELS = {
  run_sandbox_backtest: "Backtesting",
  run_sandbox_sweep: "Sweeping",
  prove_sandbox_script: "Proving",
  finish_autoresearch: "Proving",
  submit_autoresearch_script: "Submitting",
  import_sandbox_dataset: "Importing",
  import_data: "Importing",
  fetch_sandbox_dataset: "Downloading",
  follow_all: "Checking the signals",
};
const bars = new Map();
let before = new Set();

function placeOf(result) {
  if (result.proof_id) return linkButton("See the proof", address("proof", { id: result.proof_id }));
  return result.attempts && linkButton("See the history", address("history"));
}

async function showEnd(id, bar) {
  const end = await request(`/api/jobs/${id}`).then((result) => ({ result }), (error) => ({ error }));
  if (end.error?.code === "request.cancelled") return bar.remove();
  const { result, error } = end, dismiss = () => ended.remove(), link = result && placeOf(result);
  const ended = notice(error ? "bad" : "info", { role: "status" },
    h("p", h("b", error?.message ?? result.summary)), error && h("p", error.hint), h("div.row", link, button("Dismiss", dismiss)));
  if (link) link.onclick = dismiss;
  bar.replaceWith(ended);
}

/** A job appears at its second poll, by when the page that started it has had time to show it. */
export function showJobs(jobs) {
  const hidden = jobs.filter((job) => job.operation in LABELS && before.has(job.job_id) && !shownJobs.get(job.job_id)?.offsetParent);
  before = new Set(jobs.map((job) => job.job_id));
  for (const [id, bar] of bars) {
    if (hidden.some((job) => job.job_id === id)) continue;
    bars.delete(id);
    if (before.has(id)) bar.remove(); // it is in sight again
    else showEnd(id, bar);
  }
  for (const job of hidden) {
    if (!bars.has(job.job_id)) bars.set(job.job_id, byId("jobs").appendChild(progressBar(LABELS[job.operation])));
    bars.get(job.job_id).update(job);
  }
}
