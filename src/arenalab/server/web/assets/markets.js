// The markets, each with its seal, attempts and openings.
const OPENINGS = 5;
let markets = [];

function marketRow(market) {
  const chosen = byId("pattern-dataset").value === market.id;
  const kind = market.synthetic ? "made up" : market.builtin ? "demo" : null;
  const pips = Array.from({ length: OPENINGS }, (_, k) => h(k < market.openings ? "i.spent" : "i"));
  return h("button", { type: "button", value: market.id, ariaCurrent: String(chosen) },
    h("span.row", h("b.cut", market.symbol), h("span.soft.grow", market.timeframe), kind && h("span.badge", kind)),
    h("span.seal", { title: `${counted(market.training_bars, "training bar")} from ${day(market.start)}, and ${counted(market.sealed_bars, "sealed bar")} up to ${day(market.end)}` },
      h("i.training", { style: { flex: market.training_bars } }),
      market.sealed_bars > 0 && h("i.sealed", { style: { flex: market.sealed_bars } })),
    h("span.row.soft", h("span.grow", counted(market.training_bars, "bar")),
      market.sealed_from ? `sealed ${day(market.sealed_from)}` : h("span.loss", "no seal")),
    h("span.row.soft", h("span.grow", counted(market.attempts, "attempt")), h("span.pips", pips), `${market.openings}/${OPENINGS} openings`));
}

const showMarkets = () => fill(byId("market-list"), markets.map(marketRow));

async function loadMarkets() {
  markets = (await call("list_sandbox_datasets")).datasets;
  const select = byId("pattern-dataset"), chosen = select.value;
  fill(select, markets.map((market) => h("option", { value: market.id }, market.id)));
  if (markets.some((market) => market.id === chosen)) select.value = chosen;
  showMarkets();
}

byId("pattern-dataset").addEventListener("change", showMarkets);
byId("market-list").addEventListener("click", (event) => {
  const dataset = event.target.closest("button")?.value;
  if (!dataset) return;
  byId("pattern-dataset").value = dataset;
  showMarkets();
  chartMarket(dataset);
});
