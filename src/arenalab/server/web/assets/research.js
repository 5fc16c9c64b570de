// The research loop: its best score so far, against the best that luck reaches in as many attempts.
const RACE = { width: 320, height: 124, left: 20, top: 6, bottom: 106 };

function drawn(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function raceChart(best, luck) {
  const end = luck.at(-1)[0], scores = [...best, ...luck].map(([, score]) => score);
  const low = Math.floor(Math.min(0, ...scores)), high = Math.ceil(Math.max(1, ...scores)), step = Math.ceil((high - low) / 4);
  const x = (attempts) => RACE.left + Math.log(Math.max(attempts, 1)) / Math.log(end) * (RACE.width - RACE.left - 2);
  const y = (score) => RACE.bottom - (score - low) / (high - low) * (RACE.bottom - RACE.top);
  const line = (name, points) => drawn("polyline", { class: name, points: points.map(([at, score]) => `${x(at)},${y(score)}`).join(" ") });
  const parts = [];
  for (let score = low; score <= high; score += step) {
    parts.push(drawn("line", { x1: RACE.left, x2: RACE.width, y1: y(score), y2: y(score) }));
    parts.push(drawn("text", { x: RACE.left - 6, y: y(score) + 3, "text-anchor": "end" }, score));
  }
  for (let attempts = 1; x(attempts) < RACE.width - 62; attempts *= 10) {
    parts.push(drawn("text", { x: x(attempts), y: RACE.height - 3, "text-anchor": "middle" }, attempts.toLocaleString("en-US", { notation: "compact" })));
  }
  parts.push(drawn("text", { x: RACE.width, y: RACE.height - 3, "text-anchor": "end" }, "attempts"));
  const stairs = best.flatMap(([at, score], k) => [[at, score], [best[k + 1]?.[0] ?? end, score]]);
  const frame = { viewBox: `0 0 ${RACE.width} ${RACE.height}`, role: "img", "aria-label": "The best score against luck's best" };
  return drawn("svg", frame, ...parts, line("luck", luck), line("best", stairs));
}

/** Shows the session to watch, and returns it. */
async function loadResearch() {
  const { session, best, luck, report_url: report } = await ask("/api/research");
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
      ["attempts", whole(session.attempts)],
      ["scripts", whole(session.nodes)],
      ["best score", fixed(session.best?.score ?? null), "best"],
      ["luck's best", fixed(session.luck_score), "luck"],
    ])),
    raceChart(best, luck),
    session.best && h("pre", session.best.script.replace(/\n\s*\n/g, "\n")),
    session.warnings.map((note) => h("p.notice.inconclusive", note.message)),
    report ? h("a.button", { href: report, target: "_blank" }, "Open the session's report")
      : h("p.soft", `${counted(session.sealed_bars_read, "sealed bar")} read. A training score is no verdict.`));
  byId("research-view").querySelector("pre")?.scrollTo(0, scrolled);
  return session;
}
