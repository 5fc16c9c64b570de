// Shows the page that the address names, and keeps it current.
// A page is a function that returns { title, node }, and optionally enter(), refresh() and leave().
import { byId, currentAddress, fill, h } from "./lib/dom.js";
import { watchHome } from "./lib/home.js";
import { empty, errorNotice } from "./lib/widgets.js";
import { addDataPage } from "./pages/add-data.js";
import { historyPage } from "./pages/history.js";
import { marketPage } from "./pages/market.js";
import { marketsPage } from "./pages/markets.js";
import { overviewPage } from "./pages/overview.js";
import { proofPage } from "./pages/proof.js";
import { proofsPage } from "./pages/proofs.js";
import { researchPage } from "./pages/research.js";
import { sessionPage } from "./pages/session.js";
import { signalsPage } from "./pages/signals.js";
import { strategyPage } from "./pages/strategy.js";
import { showJobs } from "./parts/job-tray.js";

/** For each first part of an address: its page, and the link in the navigation under which it lies. */
const PAGES = new Map(Object.entries({
  "": [overviewPage, ""],
  markets: [marketsPage, "markets"],
  market: [marketPage, "markets"],
  add: [addDataPage, "markets"],
  strategy: [strategyPage, "strategy"],
  research: [researchPage, "research"],
  session: [sessionPage, "research"],
  proofs: [proofsPage, "proofs"],
  proof: [proofPage, "proofs"],
  signals: [signalsPage, "signals"],
  history: [historyPage, "history"],
}));
const main = document.querySelector("main");
let page = null;

const missingPage = () => ({ title: "Not found", node: empty("There is no such page", "Pick one from the navigation.") });

function show() {
  const [path, query] = currentAddress();
  const [build, section] = PAGES.get(path) ?? [missingPage];
  document.querySelector("dialog[open]")?.close(); // its question was about the page that is left
  page?.leave?.();
  page = build(query);
  main.replaceChildren(page.node);
  document.title = `${page.title} \u00b7 arenalab`;
  for (const link of document.querySelectorAll("#side nav a")) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  scrollTo(0, 0);
  page.enter?.();
  return refresh();
}

async function refresh() {
  const own = page;
  try {
    await own.refresh?.();
  } catch (error) {
    if (!error.code) throw error;
    if (own === page) main.replaceChildren(errorNotice(error));
  }
}

function showConnection(error) {
  const [className, textContent] = error ? ["loss", "Not connected"] : ["gain", "Live"];
  if (byId("status").textContent !== textContent) Object.assign(byId("status"), { className, textContent });
  fill(byId("offline"), error && h("div.notice.bad", h("p", h("b", error.message)), h("p", error.hint)));
}

// A page that cannot reach the server needs no error of its own: the banner says it.
addEventListener("unhandledrejection", (event) => event.reason?.disconnected && event.preventDefault());
addEventListener("hashchange", () => {
  if (!page) return;
  main.focus({ preventScroll: true });
  show();
});
byId("skip").addEventListener("click", () => main.focus());
watchHome({ onChange: () => (page ? refresh() : show()), onPoll: showJobs, onConnection: showConnection });
