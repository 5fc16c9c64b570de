// What the page knows about the home. A cheap poll notices changes, and only then is anything read again.
import { request, run } from "./api.js";

const POLL_MS = 1000;
const REST = 4; // after a refresh, the page rests this many times as long, so that it never slows a search

/** The fields of /api/state and of the operation `describe_home`. */
export const home = {};
export const datasetOf = (id) => home.datasets.find((each) => each.id === id);
export const isLive = (session) => ["open", "running"].includes(session.state);
export const readHome = async () => Object.assign(home, await run("describe_home"));

export function watchHome({ onChange, onPoll, onConnection }) {
  let seen = null;

  async function poll() {
    const began = performance.now();
    try {
      if (!document.hidden || seen === null) {
        Object.assign(home, await request("/api/state"));
        onPoll(home.jobs);
        const stamp = `${home.ledger} ${home.charts[0]?.asked}`;
        if (stamp !== seen || home.sessions.some((each) => each.state === "running")) { // a search can die in silence
          await readHome();
          await onChange();
          seen = stamp;
        }
        onConnection(null);
      }
    } catch (error) {
      if (error instanceof Error) reportError(error);
      onConnection(error);
    }
    setTimeout(poll, Math.max(POLL_MS, Math.min(REST * (performance.now() - began), 10 * POLL_MS)));
  }

  poll();
}
