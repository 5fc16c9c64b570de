// The research session: its best score so far, against the luck score for as many attempts.
const SCORE_CHART = { width: 320, height: 124, left: 20, top: 6, bottom: 106 };

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function scoreChart(best, luck) {
  const end = luck.at(-1)[0], scores = [...best, ...luck].map(([, score]) => score);
  const low = Math.floor(Math.min(0, ...scores)), high = Math.ceil(Math.max(1, ...scores)), step = Math.ceil((high - low) / 4);
  const x = (attempts) => SCORE_CHART.left + Math.log(Math.max(attempts, 1)) / Math.log(end) * (SCORE_CHART.width - SCORE_CHART.left - 2);
  const y = (score) => SCORE_CHART.bottom - (score - low) / (high - low) * (SCORE_CHART.bottom - SCORE_CHART.top);
  const line = (name, points) => svgElement("polyline", { class: name, points: points.map(([at, score]) => `${x(at)},${y(score)}`).join(" ") });
  const parts = [];
  for (let score = low; score <= high; score += step) {
    parts.push(svgElement("line", { x1: SCORE_CHART.left, x2: SCORE_CHART.width, y1: y(score), y2: y(score) }));
    parts.push(svgElement("text", { x: SCORE_CHART.left - 6, y: y(score) + 3, "text-anchor": "end" }, score));
  }
  for (let attempts = 1; x(attempts) < SCORE_CHART.width - 62; attempts *= 10) {
    parts.push(svgElement("text", { x: x(attempts), y: SCORE_CHART.height - 3, "text-anchor": "middle" }, attempts.toLocaleString("en-US", { notation: "compact" })));
  }
  parts.push(svgElement("text", { x: SCORE_CHART.width, y: SCORE_CHART.height - 3, "text-anchor": "end" }, "attempts"));
  const stairs = best.flatMap(([at, score], k) => [[at, score], [best[k + 1]?.[0] ?? end, score]]);
  const frame = { viewBox: `0 0 ${SCORE_CHART.width} ${SCORE_CHART.height}`, role: "img", "aria-label": "The best score against the luck score" };
  return svgElement("svg", frame, ...parts, line("luck", luck), line("best", stairs));
}

/** Shows the session to watch, and returns it. */
async function loadResearch() {
  const { session, best, luck, report_url: report } = await request("/api/research");
  fill(byId("research-state"), session && badge(session.state));
  if (!session) {
    fill(byId("research-view"), h("p.empty", h("b", "No session yet"), "Ask your AI to start autoresearch, or run ", h("span.code", "arenalab research"), "."));
    return null;
  }
  const until = session.runs_until && `until ${new Date(session.runs_until).toLocaleTimeString([], { timeStyle: "short" })}`;
  const script = byId("research-view").querySelector("pre"), scrolled = script?.scrollTop;
  fill(byId("research-view"),
    h("p.row", h("b", session.dataset), h("span.soft.grow.cut", { title: session.goal }, session.goal), h("span.soft", until)),
    h("dl.figures", figures([
      ["attempts", thousands(session.attempts)],
      ["scripts", thousands(session.nodes)],
      ["best score", fixed(session.best?.score ?? null), "best"],
      ["luck score", fixed(session.luck_score), "luck"],
    ])),
    scoreChart(best, luck),
    session.best && h("pre", session.best.script.replace(/\n\s*\n/g, "\n")),
    session.warnings.map((note) => h("p.notice.inconclusive", note.message)),
    report ? h("a.button", { href: report, target: "_blank" }, "Open the session's report")
      : h("p.soft", `${counted(session.sealed_bars_read, "sealed bar")} read. A training score is not a verdict.`));
  byId("research-view").querySelector("pre")?.scrollTo(0, scrolled);
  return session;
}
