// Keeps the page current. Polling for changes is cheap; the lists are read again only after the ledger has changed.
const POLL_MS = 1000, LIST_REFRESH_MS = 15000; // a running session changes the ledger all the time, so its lists wait longer
const seen = { research: null, lists: null, listedAt: -Infinity, session: null };

async function refresh() {
  const { ledger, charts } = await request("/api/pulse");
  showCharts(charts);
  const before = seen.session?.state;
  if (ledger !== seen.research || before === "running") [seen.session, seen.research] = [await loadResearch(), ledger];
  const { state, dataset, attempts } = seen.session ?? {}, busy = state === "running" && before === state;
  if (ledger !== seen.lists && !(busy && performance.now() - seen.listedAt < LIST_REFRESH_MS)) {
    await Promise.all([loadMarkets(), loadProofs()]);
    [seen.lists, seen.listedAt] = [ledger, performance.now()];
  }
  const researched = busy && markets.find((market) => market.id === dataset);
  if (researched) {
    researched.attempts = Math.max(researched.attempts, attempts);
    showMarkets();
  }
}

async function poll() {
  let [className, textContent, pause] = ["survives", "Live", POLL_MS];
  try {
    if (!document.hidden || seen.lists === null) await refresh();
  } catch (error) {
    [className, textContent, pause] = ["mirage", `${error.message} ${error.hint ?? ""}`, 3 * POLL_MS];
  }
  if (byId("status").textContent !== textContent) Object.assign(byId("status"), { className, textContent });
  setTimeout(poll, pause);
}

poll();
