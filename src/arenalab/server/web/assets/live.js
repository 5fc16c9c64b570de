// Keeps the page current. The pulse is cheap; the lists are read again only after the ledger has changed.
const PULSE = 1000, WHILE_RUNNING = 15000; // milliseconds. A running loop changes the ledger all the time
const seen = { research: null, lists: null, listedAt: -Infinity, session: null };

async function refresh() {
  const { ledger, charts } = await ask("/api/pulse");
  showCharts(charts);
  const before = seen.session?.state;
  if (ledger !== seen.research || before === "running") [seen.session, seen.research] = [await loadResearch(), ledger];
  const { state, dataset, attempts } = seen.session ?? {}, busy = state === "running" && before === state;
  if (ledger !== seen.lists && !(busy && performance.now() - seen.listedAt < WHILE_RUNNING)) {
    await Promise.all([loadMarkets(), loadProofs()]);
    [seen.lists, seen.listedAt] = [ledger, performance.now()];
  }
  const researched = busy && markets.find((market) => market.id === dataset);
  if (researched) {
    researched.attempts = Math.max(researched.attempts, attempts);
    showMarkets();
  }
}

async function follow() {
  let [className, textContent, pause] = ["survives", "Live", PULSE];
  try {
    if (!document.hidden || seen.lists === null) await refresh();
  } catch (error) {
    [className, textContent, pause] = ["mirage", `${error.message} ${error.hint ?? ""}`, 3 * PULSE];
  }
  if (byId("status").textContent !== textContent) Object.assign(byId("status"), { className, textContent });
  setTimeout(follow, pause);
}

follow();
