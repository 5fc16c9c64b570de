// The place on a page in which one piece of work at a time shows its progress, and then its result or its error.
import { cancel, run } from "./api.js";
import { h, put } from "./dom.js";
import { button, errorNotice, notice, onSingleClick } from "./widgets.js";

/** The element that shows each running job, by the job's id. The tray shows those that are not in sight. */
export const shownJobs = new Map();

export function progressBar(label) {
  const bar = h("progress", { ariaLabel: label }), message = h("span.soft"), stop = h("button", { type: "button", hidden: true }, "Cancel");
  function update(job) {
    const { done, total, message: text } = job.progress;
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
    message.textContent = text;
    Object.assign(stop, { hidden: !job.job_id, onclick: onSingleClick(() => { stop.textContent = "Cancelling\u2026"; cancel(job); }) });
  }
  return h("div.progress", { update }, h("div", h("b", `${label}\u2026 `), message, bar), stop);
}

/**
 * The element has `start(label, work)`. `work` gets a `run` that shows its progress, and a function that shows any
 * other progress. It returns what to show. While it runs, another start does nothing, so a double click runs it once.
 */
export function taskArea() {
  const node = h("div.task", { ariaLive: "polite" });

  async function start(label, work) {
    if (node.ariaBusy === "true") return node.scrollIntoView({ block: "nearest" });
    const bar = progressBar(label), jobs = new Set();
    const onProgress = (job) => {
      bar.update(job);
      jobs.add(job.job_id);
      shownJobs.set(job.job_id, bar);
    };
    node.ariaBusy = true;
    put(node, bar);
    bar.scrollIntoView({ block: "nearest" });
    try {
      put(node, await work((operation, parameters) => run(operation, parameters, onProgress), onProgress));
    } catch (error) {
      const again = button("Start again", () => start(label, work));
      put(node, error.code === "request.cancelled" ? notice("plain", h("p.row", error.message, again)) : errorNotice(error));
    }
    node.ariaBusy = false;
    jobs.forEach((id) => shownJobs.delete(id));
    node.dispatchEvent(new Event("done"));
  }

  return Object.assign(node, { start });
}
