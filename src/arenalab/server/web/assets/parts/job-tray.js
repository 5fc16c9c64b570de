// Work that goes on out of sight, on another page or from before a reload, with its progress and a way to cancel it.
import { byId } from "../lib/dom.js";
import { progressBar, shownJobs } from "../lib/task.js";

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

/** A job appears at its second poll, by when the page that started it has had time to show it. */
export function showJobs(jobs) {
  const hidden = jobs.filter((job) => job.operation in LABELS && before.has(job.job_id) && !shownJobs.get(job.job_id)?.offsetParent);
  before = new Set(jobs.map((job) => job.job_id));
  for (const [id, bar] of bars) {
    if (!hidden.some((job) => job.job_id === id) && bars.delete(id)) bar.remove();
  }
  for (const job of hidden) {
    if (!bars.has(job.job_id)) bars.set(job.job_id, byId("jobs").appendChild(progressBar(LABELS[job.operation])));
    bars.get(job.job_id).update(job);
  }
}
