// Draws one loaded range of candles, lines and marks with the chart library, in the page's colours.
import { numberFormat } from "../lib/format.js";

const PANE_SHARE = 0.3; // the height of a lower pane, as a share of the candles'

/** How each kind of mark looks, and what one of them and several are called. */
export const MARKS = {
  long: { shape: "arrowUp", position: "belowBar", colour: "long", sign: "\u25b2", one: "long entry", many: "long entries" },
  short: { shape: "arrowDown", position: "aboveBar", colour: "short", sign: "\u25bc", one: "short entry", many: "short entries" },
  win: { shape: "circle", position: "atPriceMiddle", colour: "gain", sign: "\u25cf", one: "winning exit", many: "winning exits" },
  loss: { shape: "square", position: "atPriceMiddle", colour: "loss", sign: "\u25a0", one: "losing exit", many: "losing exits" },
  open: { shape: "circle", position: "atPriceMiddle", colour: "soft", sign: "\u25cf", one: "trade still open", many: "trades still open" },
};

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const lineColour = (at) => `line-${at % 6 + 1}`;

function markersOf(range) {
  const size = range.step > 1 ? 0.6 : 1, markColour = colour("mark");
  const fills = Object.entries(range.fills).flatMap(([kind, rows]) => {
    const { shape, position } = MARKS[kind], color = colour(MARKS[kind].colour);
    return rows.map(([at, , price]) => ({ time: range.time[at], price, shape, position, color, size: shape.startsWith("arrow") ? size : 0.7 * size }));
  });
  const marks = range.marks.map(([at]) => ({ time: range.time[at], position: "belowBar", shape: "circle", color: markColour, size: 0.6 }));
  return [...fills, ...marks].sort((a, b) => a.time - b.time);
}

/** A chart in `element`, for the result of `open_chart`. It has the library's `chart`, `draw(range)` and `paint()`. */
export function drawing(element, opened) {
  const { createChart, createSeriesMarkers, CandlestickSeries, HistogramSeries, LineSeries } = LightweightCharts;
  const chart = createChart(element, {
    autoSize: true,
    layout: { attributionLogo: false }, // the page's footer has the attribution
    localization: { locale: "en-US", dateFormat: "yyyy-MM-dd" },
    crosshair: { mode: 0 },
    kineticScroll: { touch: false },
    handleScroll: { vertTouchDrag: false },
    timeScale: { timeVisible: opened.intraday, minBarSpacing: 0.3, shiftVisibleRangeOnNewBar: false, lockVisibleTimeRangeOnResize: true },
  });
  const precision = Math.max(0, Math.min(10, Math.ceil(-Math.log10(opened.tick) - 1e-9) + (/[1-9].*[1-9]/.test(opened.tick.toExponential().split("e")[0]) ? 1 : 0)));
  const quiet = { priceLineVisible: false, lastValueVisible: false }, priceFormat = { type: "price", precision, minMove: 10 ** -precision };
  const volume = opened.has_volume && chart.addSeries(HistogramSeries, { ...quiet, priceScaleId: "volume", priceFormat: { type: "volume" } });
  const candles = chart.addSeries(CandlestickSeries, { ...quiet, priceFormat, borderVisible: false });
  const markers = createSeriesMarkers(candles, [], { autoScale: false, zOrder: "top" });
  const anyScale = { type: "custom", minMove: 1e-8, formatter: numberFormat({ maximumSignificantDigits: 4, notation: "compact" }) };
  const lines = opened.panes.map((pane, at) => pane.lines.map(() =>
    chart.addSeries(LineSeries, { ...quiet, lineWidth: 1.5, crosshairMarkerVisible: false, priceFormat: at ? anyScale : priceFormat }, at)));
  let shown = null, prices = [];

  candles.data = () => prices; // the library's markers call this in every frame, and its own version copies every candle
  if (volume) volume.priceScale().applyOptions({ scaleMargins: { top: 0.85, bottom: 0 } });
  candles.priceScale().applyOptions({ scaleMargins: { top: 0.08, bottom: 0.12 } });
  chart.panes().forEach((pane, at) => pane.setStretchFactor(at ? PANE_SHARE : 1));
  opened.panes.forEach((pane, at) => pane.levels.forEach((price) =>
    (lines[at][0] ?? candles).createPriceLine({ price, color: colour("soft"), lineWidth: 1, lineStyle: 2, axisLabelVisible: false })));

  function paint() {
    const grid = { color: colour("grid") }, border = { borderColor: colour("line") }, [up, down] = [colour("candle-up"), colour("candle-down")];
    chart.applyOptions({
      layout: { background: { color: colour("card") }, textColor: colour("soft"), panes: { separatorColor: colour("line") } },
      grid: { vertLines: grid, horzLines: grid }, rightPriceScale: border, timeScale: border,
    });
    candles.applyOptions({ upColor: up, wickUpColor: up, downColor: down, wickDownColor: down });
    if (volume) volume.applyOptions({ color: colour("line") });
    lines.flat().forEach((line, at) => line.applyOptions({ color: colour(lineColour(at)) }));
    if (shown) markers.setMarkers(markersOf(shown));
  }

  function draw(range) {
    const points = (values) => range.time.map((time, at) => (values[at] === null ? { time } : { time, value: values[at] }));
    shown = range;
    markers.setMarkers([]);
    if (volume) volume.setData(points(range.volume));
    range.lines.forEach((pane, at) => pane.forEach((values, k) => lines[at][k].setData(points(values))));
    prices = range.time.map((time, at) => ({ time, open: range.open[at], high: range.high[at], low: range.low[at], close: range.close[at] }));
    candles.setData([...prices, ...range.sealed_time.map((time) => ({ time }))]);
    markers.setMarkers(markersOf(range));
  }

  paint();
  return { chart, draw, paint, setLog: (isLog) => candles.priceScale().applyOptions({ mode: isLog ? 1 : 0 }) };
}
