// A research session's best score so far, against the luck score for as many attempts.
import { h, svg } from "../lib/dom.js";

const HEIGHT = 200, LEFT = 24, TOP = 8, BOTTOM = 178;

/** `best` and `luck` are lists of [attempts, score]. `width` is in pixels. */
export function scoreChart(best, luck, width) {
  const end = luck.at(-1)[0], scores = [...best, ...luck].map(([, score]) => score);
  const low = Math.floor(Math.min(0, ...scores)), high = Math.ceil(Math.max(1, ...scores)), step = Math.ceil((high - low) / 5);
  const x = (attempts) => LEFT + Math.log(Math.max(attempts, 1)) / Math.log(end) * (width - LEFT - 2);
  const y = (score) => BOTTOM - (score - low) / (high - low) * (BOTTOM - TOP);
  const line = (name, points) => svg("polyline", { class: name, points: points.map(([at, score]) => `${x(at)},${y(score)}`).join(" ") });
  const label = (text, left, top, anchor) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  const parts = [label("attempts", width, HEIGHT - 4, "end")];
  for (let score = low; score <= high; score += step) {
    parts.push(svg("line", { x1: LEFT, x2: width, y1: y(score), y2: y(score) }), label(score, LEFT - 8, y(score) + 4, "end"));
  }
  for (let attempts = 1; x(attempts) < width - 80; attempts *= 10) {
    parts.push(label(attempts.toLocaleString("en-US", { notation: "compact" }), x(attempts), HEIGHT - 4, "middle"));
  }
  const stairs = best.flatMap(([at, score], k) => [[at, score], [best[k + 1]?.[0] ?? end, score]]);
  const frame = { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "The best score against the luck score" };
  return h("div.score-chart", svg("svg", frame, ...parts, line("luck", luck), line("best", stairs)),
    h("p.soft", h("i.key.best"), "The best training score ", h("i.key.luck"), "What luck alone would reach"));
}
