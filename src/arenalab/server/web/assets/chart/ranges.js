// Keeps the chart's view in bars, and loads the candles around it from the server, as fine as the screen can show.
import { request } from "../lib/api.js";
import { latestOnly } from "../lib/dom.js";

const PIXELS_A_CANDLE = 1.5, MARGIN = 2; // MARGIN: how many views are loaded on each side of the visible one
const FEWEST_BARS = 10, PAUSE_MS = 60;
const nextFrame = () => new Promise(requestAnimationFrame);

/** `onView` gets the loaded range and the view, { from, to } in bars, whenever either changes. */
export function rangeLoader(element, { chart, draw }, opened, { onView, onError }) {
  const scale = chart.timeScale(), total = opened.bars + opened.sealed_bars, startLoad = latestOnly(), stopped = new AbortController();
  let range = null, view = null, timer = null, placing = 0, released = null;
  let width = element.clientWidth; // reading it in each frame of a drag would lay the page out again
  const resizes = new ResizeObserver(() => { width = element.clientWidth; });
  resizes.observe(element);

  const stepFor = ({ from, to }) => {
    const room = Math.min(1500, Math.max(200, width / PIXELS_A_CANDLE));
    return 2 ** Math.max(0, Math.ceil(Math.log2(Math.min(to - from, total) / room)));
  };
  const end = () => range.first + (range.time.length + range.sealed_time.length) * range.step;
  const covers = ({ from, to }, spare) =>
    range?.step === stepFor(view) && range.first <= Math.max(0, from - spare) && end() >= Math.min(total, to + spare);

  /** The library reports views of its own while it takes new data, so those are ignored until it has drawn. */
  async function place(fresh) {
    placing++;
    if (fresh) draw(range = fresh);
    const logical = (bar) => (bar - range.first) / range.step;
    scale.setVisibleLogicalRange({ from: logical(view.from), to: Math.max(logical(view.to) - 1, logical(view.from) + 1) });
    await nextFrame();
    placing--;
    if (!stopped.signal.aborted) onView(range, view);
  }

  async function load() {
    const isLatest = startLoad(), span = Math.min(view.to - view.from, total), step = stepFor(view);
    const query = { first: Math.floor(Math.max(0, view.from - MARGIN * span)), end: Math.ceil(Math.min(total, view.to + MARGIN * span)), step };
    try {
      const fresh = await request(`/api/charts/${opened.chart_id}?${new URLSearchParams(query)}`);
      await released; // new data in the middle of a drag would make the chart jump
      if (isLatest() && !stopped.signal.aborted) await place(fresh);
      if (isLatest()) loadIfNeeded();
    } catch (error) {
      if (isLatest() && !stopped.signal.aborted) onError(error);
    }
  }

  function loadIfNeeded() {
    clearTimeout(timer);
    if (!stopped.signal.aborted && !covers(view, Math.min(view.to - view.from, total) / 2)) timer = setTimeout(load, PAUSE_MS);
  }

  /** Show the bars from `from` to `to`. Some training bars always stay in view. */
  async function show(from, to) {
    const span = Math.min(Math.max(to - from, FEWEST_BARS), 1.02 * total + 2), first = Math.min(Math.max(from, -0.01 * span), opened.bars - 0.1 * span);
    view = { from: first, to: first + span };
    if (!covers(view, 0)) return load();
    await place();
    loadIfNeeded();
  }

  scale.subscribeVisibleLogicalRangeChange((logical) => {
    if (!logical || !range || placing || !width) return;
    view = { from: range.first + logical.from * range.step, to: range.first + (logical.to + 1) * range.step };
    onView(range, view);
    loadIfNeeded();
  });
  element.addEventListener("pointerdown", () => {
    released = new Promise((resolve) => ["pointerup", "pointercancel"].forEach((name) => addEventListener(name, resolve, { once: true })));
  }, { capture: true, signal: stopped.signal });

  return { show, total, view: () => view, stop: () => { stopped.abort(); resizes.disconnect(); } };
}
