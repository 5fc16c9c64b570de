// A chart of all a dataset's training bars, with its controls and with the sealed part shaded.
import { request, run } from "../lib/api.js";
import { h, latestOnly, put } from "../lib/dom.js";
import { counted, day } from "../lib/format.js";
import { library } from "../lib/libraries.js";
import { button, errorNotice, notes, notice } from "../lib/widgets.js";
import { drawing } from "./drawing.js";
import { candleText, marksKey, viewText } from "./legend.js";
import { rangeLoader } from "./ranges.js";

const LATEST_BARS = 200;
const darkness = matchMedia("(prefers-color-scheme: dark)");

/** The buttons, and the action of each key. */
function controlsOf(opened, loader, drawn, onError) {
  const move = (by, zoom = 1) => {
    const { from, to } = loader.view(), span = to - from, middle = Math.min((from + to) / 2, opened.bars) + by * span;
    return loader.show(middle - zoom * span / 2, middle + zoom * span / 2);
  };
  const all = () => loader.show(-0.01 * loader.total, 1.01 * loader.total);
  const latest = () => loader.show(opened.bars - LATEST_BARS, opened.bars + (opened.sealed_bars ? 0.2 : 0.02) * LATEST_BARS);
  let visited = null;
  async function goTo(query) {
    const { bar } = await request(`/api/charts/${opened.chart_id}?${new URLSearchParams(query)}`).catch((error) => onError(error) ?? { bar: null });
    const span = Math.min(loader.view().to - loader.view().from, LATEST_BARS);
    if (bar !== null) await loader.show((visited = bar) - span / 2, bar + span / 2);
  }
  function hop(side) {
    const { from, to } = loader.view();
    return goTo({ [side]: visited !== null && from <= visited && visited <= to ? visited : Math.round((from + to) / 2) });
  }
  const small = (label, action, ariaLabel = null) => Object.assign(button(label, action, ".small"), { ariaLabel });
  const log = small("Log", () => drawn.setLog((log.ariaPressed = log.ariaPressed !== "true")));
  const noun = opened.trades ? "trade" : "mark", hasMarks = opened.trades > 0 || opened.events > 0;
  const onchange = ({ target }) => target.value && goTo({ time: target.valueAsNumber / 1000 });
  log.ariaPressed = false;
  return {
    buttons: [
      small("All", all), small("Latest", latest), small("+", () => move(0, 0.5), "Zoom in"), small("\u2212", () => move(0, 2), "Zoom out"), log,
      hasMarks && [small(`\u2039 ${noun}`, () => hop("before"), `Previous ${noun}`), small(`${noun} \u203a`, () => hop("after"), `Next ${noun}`)],
      h("input.small", { type: "date", ariaLabel: "Go to a date", title: "Go to a date", onchange }),
    ],
    keys: {
      ArrowLeft: () => move(-0.25), ArrowRight: () => move(0.25), "+": () => move(0, 0.5), "=": () => move(0, 0.5), "-": () => move(0, 2),
      Home: all, End: latest, PageUp: () => hop("before"), PageDown: () => hop("after"),
    },
    first: hasMarks ? latest : all,
  };
}

/** Draw an opened chart in `node`, and return the function that removes it. */
function mount(node, opened, onError) {
  const canvas = h("div.canvas"), legend = h("div.legend"), caption = h("span.caption"), toolbar = h("div.row");
  const seal = h("div.seal", { hidden: true }, h("div", h("b", "Sealed"), opened.sealed_from && [h("span", counted(opened.sealed_bars, "bar")), h("span", `from ${day(opened.sealed_from)}`)]));
  const frame = h("div.frame", { tabIndex: 0, role: "group", ariaLabel: `Chart of ${opened.dataset}. Arrow keys move it, and plus and minus zoom.` }, canvas, seal);
  frame.style.setProperty("--panes", opened.panes.length - 1);
  put(node, notes(opened.warnings), toolbar, legend, frame, h("div.under-chart", caption, marksKey(opened)));

  const drawn = drawing(canvas, opened), scale = drawn.chart.timeScale();
  let range = null, pointed, described = null;

  /** The legend has the candle under the pointer, or else the last in view. */
  function describe() {
    const wanted = pointed ?? (loader.view().to - range.first) / range.step - 1, at = Math.max(0, Math.min(Math.round(wanted), range.time.length - 1));
    if (at !== described) put(legend, candleText(opened, range, (described = at)));
  }

  function onView(loaded, view) {
    if (loaded !== range) [range, pointed, described] = [loaded, undefined, null];
    const width = scale.width(), left = Math.max(0, (opened.bars - view.from) / (view.to - view.from) * width);
    const right = Math.min(width, (loader.total - view.from) / (view.to - view.from) * width);
    seal.hidden = !opened.sealed_bars || left >= width;
    if (!seal.hidden) Object.assign(seal.style, { left: `${left}px`, width: `${right - left}px`, bottom: `${scale.height()}px` });
    const text = viewText(opened, range, view);
    if (caption.textContent !== text) caption.textContent = text;
    describe();
  }
  const loader = rangeLoader(canvas, drawn, opened, { onView, onError }), { buttons, keys, first } = controlsOf(opened, loader, drawn, onError);
  drawn.chart.subscribeCrosshairMove(({ logical }) => {
    pointed = logical;
    if (range) describe();
  });
  scale.subscribeSizeChange(() => range && onView(range, loader.view()));
  frame.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    pointed = undefined;
    keys[event.key]();
  });
  darkness.addEventListener("change", drawn.paint);
  put(toolbar, buttons);
  first();
  return () => {
    loader.stop();
    darkness.removeEventListener("change", drawn.paint);
    drawn.chart.remove();
  };
}

/** The element has `show(arguments)` for the operation `open_chart`, `outdated(arguments)` and `dispose()`. */
export function chartView() {
  const node = h("div.chart"), startShow = latestOnly();
  let unmount = null;

  function replaceWith(...parts) {
    const isLatest = startShow();
    unmount?.();
    unmount = null;
    put(node, parts);
    return isLatest;
  }

  /** Bars are recorded as seen when they are drawn, so a chart is never drawn again unasked. */
  const outdated = (parameters) => replaceWith(notice("plain", h("p.row", "This chart is out of date.", button("Draw it again", () => show(parameters)))));

  async function show(parameters) {
    const isLatest = replaceWith(h("div.frame.waiting", "Drawing the chart\u2026"));
    const onError = (error) => void (error.code === "request.not_found" ? outdated(parameters) : error.disconnected || replaceWith(errorNotice(error)));
    try {
      const [opened] = await Promise.all([run("open_chart", parameters), library("lightweight-charts.js")]);
      if (!isLatest()) return;
      if (opened.ask_first) put(node, notes(opened.ask_first), button("Show the bars anyway", () => show({ ...parameters, agreed: true })));
      else unmount = mount(node, opened, onError);
    } catch (error) {
      if (isLatest()) put(node, errorNotice(error));
    }
  }

  return Object.assign(node, { show, outdated, dispose: () => replaceWith() });
}
