// The chart that was last asked for, by the AI or from this page. An older one stays until a newer one is asked for.
const startChartRequest = latestOnly();
let lastAsked = null;

function frameChart(url) {
  if (byId("chart-view").firstElementChild.getAttribute("src") !== url) {
    byId("chart-view").replaceChildren(h("iframe", { title: "The chart", sandbox: "allow-scripts", src: url }));
  }
  byId("chart-recent").value = url;
  Object.assign(byId("chart-open"), { href: url, hidden: false });
}

function showCharts(charts) {
  const select = byId("chart-recent"), chosen = select.value;
  fill(select, charts.map((chart) => h("option", { value: chart.url }, chart.title.slice(0, 70))));
  Object.assign(select, { value: chosen, hidden: charts.length < 2 });
  if (!charts.length || charts[0].asked === lastAsked) return;
  lastAsked = charts[0].asked;
  fill(byId("chart-note"), "The latest chart by you or your AI");
  frameChart(charts[0].url);
}

async function chartMarket(dataset) {
  const current = startChartRequest();
  fill(byId("chart-note"), `Drawing ${dataset}\u2026`);
  try {
    const { chart_url: url } = await call("show_chart", { dataset });
    if (current()) frameChart(url);
  } catch (error) {
    if (current()) fill(byId("chart-note"), h("span.loss", error.message));
  }
}

byId("chart-recent").addEventListener("change", ({ target }) => {
  fill(byId("chart-note"), target.selectedIndex ? "An earlier chart" : "The latest chart by you or your AI");
  frameChart(target.value);
});
