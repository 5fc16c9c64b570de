// The words around a chart: what is under the pointer, and what the marks mean.
import { h } from "../lib/dom.js";
import { counted, minute, plain, thousands } from "../lib/format.js";
import { lineColour, MARKS } from "./drawing.js";

const tinted = (colour, ...text) => h("span", { style: { color: `var(--${colour})` } }, ...text);
const short = (value) => plain(value === null ? null : Number(value.toPrecision(6)));

export function timeText(opened, time) {
  const text = minute(new Date(1000 * time).toISOString());
  return opened.intraday ? `${text} UTC` : text.slice(0, 10);
}

/** The prices, lines and fills of the candle at position `at` in the loaded range. */
export function candleText(opened, range, at) {
  const names = opened.panes.flatMap((pane) => pane.lines), marks = range.marks.find(([candle]) => candle === at)?.[1];
  const fills = Object.entries(range.fills).flatMap(([kind, rows]) => rows.filter(([candle]) => candle === at).map(([, count, price, profit]) => {
    const { colour, sign, one, many } = MARKS[kind], made = ["long", "short"].includes(kind) ? "" : `, ${profit > 0 ? "+" : ""}${profit.toFixed(2)}`;
    return tinted(colour, `${sign} ${count > 1 ? `${thousands(count)} ${many} around ${short(price)}` : `${one} at ${plain(price)}`}${made}`);
  }));
  return [
    h("b", timeText(opened, range.time[at])),
    ["open", "high", "low", "close"].map((name) => h("span", h("span.soft", `${name[0].toUpperCase()} `), plain(range[name][at]))),
    range.lines.flat().map((values, k) => tinted(lineColour(k), `${names[k]} ${short(values[at])}`)),
    fills,
    marks && tinted("mark", range.step > 1 ? `\u25cf the condition holds on ${counted(marks, "bar")}` : "\u25cf the condition holds"),
  ];
}

export const marksKey = (opened) => [
  opened.trades > 0 && ["long", "short", "win", "loss"].map((kind) => h("span", tinted(MARKS[kind].colour, MARKS[kind].sign), ` ${MARKS[kind].one}`)),
  opened.events !== null && h("span", tinted("mark", "\u25cf"), ` the condition holds (${counted(opened.events, "bar")})`),
];

/** How much of the chart is in view, and how coarse its candles are. */
export function viewText(opened, range, view) {
  const inView = Math.max(0, Math.round(Math.min(view.to, opened.bars) - Math.max(view.from, 0)));
  const joined = range.step > 1 ? `, ${thousands(range.step)} in each candle. Zoom in for single bars.` : ".";
  return `${inView < opened.bars ? `${thousands(inView)} of` : "All"} ${counted(opened.bars, "training bar")}${joined}`;
}
