"use strict";
// Draws the page's candles on a canvas. Only the candles in view are visited, and each pane's scale follows them.
const chart = JSON.parse(document.getElementById("chart").textContent);
const { panes } = chart, theme = getComputedStyle(document.documentElement);
const colours = new Proxy({}, { get: (_, name) => theme.getPropertyValue(`--${name}`) }); // as the system's theme has them
const count = chart.time.length, marked = new Set(chart.marks);
const trades = chart.trades.map(([side, entry, entryPrice, exit, exitPrice, pnl, reason]) =>
  ({ side, entry, entryPrice, exit, exitPrice, pnl, reason }));
const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d");
const LEFT = 12, AXIS = 76, DATES = 24, FEWEST = Math.min(count, 12);
const view = { from: 0, size: count, log: false, pointer: null, grip: null };
const legends = panes.map(() => canvas.parentNode.appendChild(Object.assign(document.createElement("div"), { className: "legend" })));
let width = 0, height = 0;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const pitch = () => (width - LEFT - AXIS) / view.size;
const x = (index) => LEFT + (index + 0.5 - view.from) * pitch();
const indexAt = (left) => view.from + (left - LEFT) / pitch();
const date = (index) => new Date(chart.time[index] * 1000).toISOString().slice(0, chart.intraday ? 16 : 10).replace("T", " ");
const number = (value, digits = 7) => value === null ? "\u2013" :
  value.toLocaleString("en-US", { maximumSignificantDigits: digits, notation: Math.abs(value) >= 1e7 ? "compact" : "standard" });

function stroke(colour, points, dash = [], thickness = 1) {
  pen.beginPath();
  let lifted = true;
  for (const point of points) {
    if (point) pen[lifted ? "moveTo" : "lineTo"](...point);
    lifted = !point;
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: thickness });
  pen.setLineDash(dash);
  pen.stroke();
}

function write(text, left, top, align, boxed) {
  if (boxed) {
    const room = pen.measureText(text).width + 10;
    pen.fillStyle = colours.label;
    pen.fillRect(align === "left" ? left - 5 : left - room / 2, top - 9, room, 18);
  }
  Object.assign(pen, { fillStyle: boxed ? colours.ink : colours.soft, textAlign: align });
  pen.fillText(text, left, top);
}

function extent(rows, visible, within = [-Infinity, Infinity]) {
  let low = Infinity, high = -Infinity;
  for (const row of rows) for (const index of visible) {
    const value = row[index];
    if (value !== null && value >= within[0] && value <= within[1]) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

// A pane's scale. A line may widen the price pane by half of the candles' own range, and no more.
function scaleOf(pane, visible, top, bottom) {
  const rows = pane.lines.map((line) => line.values), price = pane === panes[0], log = price && view.log;
  let [low, high] = extent(price ? [chart.low, chart.high] : rows, visible);
  const reach = (high - low) / 2;
  const more = price ? extent(rows, visible, [Math.max(low - reach, low / 2), high + reach]) : [Math.min(...pane.levels), Math.max(...pane.levels)];
  [low, high] = [Math.min(low, more[0]), Math.max(high, more[1])];
  if (low > high) [low, high] = [0, 1];
  const [to, back] = log ? [Math.log, Math.exp] : [Number, Number];
  const room = to(high) - to(low) || Math.abs(to(high)) / 100 || 1;
  const floor = to(low) - room * (price ? 0.14 : 0.08), ceiling = to(high) + room * (price ? 0.12 : 0.3);
  return {
    top, bottom, log,
    y: (value) => bottom - (to(log ? Math.max(value, 1e-300) : value) - floor) / (ceiling - floor) * (bottom - top),
    value: (at) => back(floor + (bottom - at) / (bottom - top) * (ceiling - floor)),
  };
}

function ticksOf(scale) {
  const wanted = Math.max(3, (scale.bottom - scale.top) / 48), low = scale.value(scale.bottom), high = scale.value(scale.top);
  if (scale.log && high > 2 * low) {
    return [...new Set(Array.from({ length: wanted }, (_, k) => +(low * (high / low) ** ((k + 0.5) / wanted)).toPrecision(2)))];
  }
  const rough = (high - low) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 2.5, 5, 10].find((digit) => digit * power >= 0.8 * rough) * power, first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step + 0);
}

function shape(colour, left, top, corners, size) {
  pen.beginPath();
  if (corners) corners.forEach(([across, down]) => pen.lineTo(left + across * size, top + down * size));
  else pen.arc(left, top, size * 0.65, 0, 2 * Math.PI);
  pen.closePath();
  pen.setLineDash([]);
  Object.assign(pen, { fillStyle: colour, strokeStyle: colours.back, lineWidth: 2 });
  pen.stroke();
  pen.fill();
}

function drawCandles({ y, top, bottom }, visible) {
  const body = pitch() < 3.5 ? 1 : Math.max(3, Math.floor(pitch() * 0.75) - 1 | 1), most = chart.volume && extent([chart.volume], visible)[1];
  for (const index of visible) {
    const middle = Math.floor(x(index)), left = middle - (body - 1) / 2, [open, close] = [y(chart.open[index]), y(chart.close[index])];
    if (marked.has(index)) {
      Object.assign(pen, { fillStyle: colours.mark, globalAlpha: 0.1 });
      pen.fillRect(x(index - 0.5), top, pitch(), bottom - top);
    }
    Object.assign(pen, { fillStyle: chart.close[index] >= chart.open[index] ? colours.up : colours.down, globalAlpha: 0.22 });
    if (most) pen.fillRect(left, bottom, body, -0.13 * (bottom - top) * chart.volume[index] / most);
    pen.globalAlpha = 1;
    pen.fillRect(middle, y(chart.high[index]), 1, y(chart.low[index]) - y(chart.high[index]));
    pen.fillRect(left, Math.min(open, close), body, Math.max(1, Math.abs(open - close)));
  }
}

function drawEvents({ y }, visible) {
  const size = clamp(pitch() * 1.5, 3, 6.5), first = visible[0], last = visible.at(-1);
  for (const index of visible.filter((each) => marked.has(each))) {
    shape(colours.mark, x(index), y(chart.low[index]) + 11, [[0, -1], [1, 0], [0, 1], [-1, 0]], size * 0.7);
  }
  const seen = trades.filter((trade) => trade.exit >= first && trade.entry <= last);
  for (const trade of seen) {
    const [left, top] = [x(trade.exit), y(trade.exitPrice)];
    if (trade.entry >= 0) stroke(colours.ink, [[x(trade.entry), y(trade.entryPrice)], [left, top]], [2, 3]);
    if (trade.reason === "open") continue;
    if (trade.pnl > 0) shape(colours.ink, left, top, null, size);
    else for (const turn of [0.7, -0.7]) stroke(colours.ink, [[left - size * 0.7, top - size * turn], [left + size * 0.7, top + size * turn]], [], 2);
  }
  for (const trade of seen.filter((each) => each.entry >= 0)) {
    const up = trade.side === "long" ? 1 : -1;
    shape(colours[trade.side], x(trade.entry), y(trade.entryPrice), [[0, -up], [1, 0.8 * up], [-1, 0.8 * up]], size);
  }
}

function priceWords(index) {
  const colour = chart.close[index] >= chart.open[index] ? colours.up : colours.down;
  const prices = ["open", "high", "low", "close"].map((name) => `${name[0].toUpperCase()} ${number(chart[name][index], 10)}`);
  return [[date(index), colours.soft], ...prices.map((text) => [text, colour])];
}

function eventWords(index) {
  const words = marked.has(index) ? [["\u25c6 condition holds", colours.mark]] : [];
  for (const trade of trades.filter((each) => each.entry <= index && index <= each.exit).slice(-2)) {
    const end = trade.reason === "open" ? "still open" : `to ${number(trade.exitPrice, 10)} by ${trade.reason.replace("_", " ")}`;
    words.push([`${trade.side} from ${number(trade.entryPrice, 10)} ${end}: ${trade.pnl > 0 ? "+" : ""}${trade.pnl.toFixed(2)}`, colours[trade.side]]);
  }
  return words;
}

function drawLegend(row, index, top) {
  const lines = panes[row].lines.map((line) => [`${line.name} ${number(line.values[index], row ? 5 : 7)}`, colours[line.colour]]);
  const words = row ? lines : [...priceWords(index), ...lines, ...eventWords(index)];
  legends[row].style.top = `${top + 3}px`;
  legends[row].replaceChildren(...words.map(([text, colour]) => {
    const word = Object.assign(document.createElement("span"), { textContent: text });
    word.style.color = colour;
    return word;
  }));
}

function draw() {
  if (width <= LEFT + AXIS || height <= DATES) return;
  const first = Math.max(0, Math.floor(view.from)), right = width - AXIS, foot = height - DATES;
  const visible = Array.from({ length: Math.min(count, Math.ceil(view.from + view.size)) - first }, (_, k) => first + k);
  const chosen = view.pointer ? clamp(Math.floor(indexAt(view.pointer.x)), first, visible.at(-1)) : visible.at(-1);
  const every = Math.ceil((chart.intraday ? 170 : 130) / pitch()), dated = visible.filter((index) => index % every === 0);
  const share = foot / (3 + panes.length);
  pen.clearRect(0, 0, width, height);
  Object.assign(pen, { font: `11px ${getComputedStyle(canvas).fontFamily}`, textBaseline: "middle", lineJoin: "round" });
  for (const index of dated) {
    stroke(colours.grid, [[Math.floor(x(index)) + 0.5, 0], [Math.floor(x(index)) + 0.5, foot]]);
    if (x(index) > 50 && !(view.pointer && Math.abs(x(index) - x(chosen)) < (chart.intraday ? 105 : 72))) write(date(index), x(index), foot + 13, "center");
  }
  panes.forEach((pane, row) => {
    const scale = scaleOf(pane, visible, row ? (3 + row) * share : 0, (4 + row) * share);
    const across = (at) => [[LEFT, Math.floor(at) + 0.5], [right, Math.floor(at) + 0.5]];
    for (const tick of ticksOf(scale).filter((each) => scale.y(each) > scale.top + 7 && scale.y(each) < scale.bottom - 7)) {
      stroke(colours.grid, across(scale.y(tick)));
      write(number(tick), right + 8, scale.y(tick), "left");
    }
    stroke(colours.edge, across(scale.bottom));
    pen.save();
    pen.beginPath();
    pen.rect(LEFT, scale.top, right - LEFT, scale.bottom - scale.top);
    pen.clip();
    if (!row) drawCandles(scale, visible);
    for (const level of pane.levels) stroke(colours.soft, across(scale.y(level)), [4, 4]);
    for (const { colour, values } of pane.lines) {
      stroke(colours[colour], visible.map((index) => values[index] !== null && [x(index), scale.y(values[index])]), [], 1.4);
    }
    if (!row) drawEvents(scale, visible);
    pen.restore();
    if (view.pointer && view.pointer.y >= scale.top && view.pointer.y < scale.bottom) {
      stroke(colours.soft, across(view.pointer.y), [2, 3]);
      write(number(scale.value(view.pointer.y), 6), right + 8, view.pointer.y, "left", true);
    }
    drawLegend(row, chosen, scale.top);
  });
  if (view.pointer) {
    stroke(colours.soft, [[Math.floor(x(chosen)) + 0.5, 0], [Math.floor(x(chosen)) + 0.5, foot]], [2, 3]);
    write(date(chosen), Math.max(x(chosen), 56), foot + 13, "center", true);
  }
}

function show(from, size) {
  view.size = clamp(size, FEWEST, count + 1);
  view.from = clamp(from, 0, count + 1 - view.size);
  draw();
}

function zoom(factor, around) {
  const size = clamp(view.size * factor, FEWEST, count + 1);
  show(around - (around - view.from) * size / view.size, size);
}

function setLog(on) {
  view.log = on;
  document.getElementById("log").setAttribute("aria-pressed", on);
}

function showLast(size) {
  setLog(Math.max(...chart.high.slice(-size)) > 4 * Math.min(...chart.low.slice(-size)));
  show(count - size, size + 1);
}

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view.from + event.deltaX / pitch(), view.size);
  else zoom(Math.exp(clamp(event.deltaY * (event.deltaMode ? 30 : 1), -200, 200) / 600), indexAt(event.offsetX));
}, { passive: false });
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  view.grip = indexAt(event.offsetX);
});
canvas.addEventListener("pointermove", (event) => {
  view.pointer = { x: event.offsetX, y: event.offsetY };
  show(view.grip === null ? view.from : view.from + view.grip - indexAt(event.offsetX), view.size);
});
canvas.addEventListener("lostpointercapture", () => { view.grip = null; });
canvas.addEventListener("pointerleave", () => { view.pointer = null; draw(); });
canvas.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -0.1, ArrowRight: 0.1 }[event.key], factor = { "+": 0.8, "=": 0.8, "-": 1.25 }[event.key];
  if (step) show(view.from + step * view.size, view.size);
  if (factor) zoom(factor, view.from + view.size);
});
document.getElementById("log").addEventListener("click", () => { setLog(!view.log); draw(); });
document.getElementById("all").addEventListener("click", () => showLast(count));
document.getElementById("reset").addEventListener("click", () => showLast(chart.shown));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());
document.body.classList.toggle("framed", window.parent !== window);
new ResizeObserver(() => {
  ({ clientWidth: width, clientHeight: height } = canvas);
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  draw();
}).observe(canvas);
showLast(chart.shown);
