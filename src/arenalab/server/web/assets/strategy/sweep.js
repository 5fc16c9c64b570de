// The sweep of a script's whole grid: its best variants and its heat map.
import { h, put } from "../lib/dom.js";
import { colouredPercent, counted, fixed, paramsText, share, thousands } from "../lib/format.js";
import { choice, fields, form, submit, valuesOf } from "../lib/forms.js";
import { button, card, figures, newTab, notes, table } from "../lib/widgets.js";
import { madeUp } from "../parts/market-facts.js";
import { embeddedReport } from "../parts/report.js";
import { idsOf, trainingText } from "./backtest.js";

/** The element has `describe(checked)`, which says how large the grid is. */
export function sweepPanel(bench) {
  const size = h("p"), own = fields(
    choice("rank_by", "Rank by", [["score", "training score"], ["sharpe", "Sharpe ratio"], ["net_return", "return"]]),
    choice("device", "Run on", [["auto", "the fastest"], ["cpu", "the CPU"], ["cuda", "an NVIDIA GPU"], ["dask", "a Dask cluster"]]));

  function swept(result, sameRun) {
    function backtest(params) {
      bench.select("Backtest");
      bench.settings.setParams(params);
      bench.backtest({ ...sameRun, params });
    }
    const differs = (name) => result.top.length === 1 || result.top.some((each) => each.params[name] !== result.top[0].params[name]);
    const varying = (params) => Object.fromEntries(Object.entries(params).filter(([name]) => !bench.settings.isPine() || differs(name)));
    const row = ({ params, score, metrics }) => [
      h("b", paramsText(varying(params)) || "the only variant"), fixed(score), colouredPercent(metrics.net_return), fixed(metrics.sharpe),
      share(metrics.max_drawdown, 1), thousands(metrics.trades), button("Backtest", () => backtest(params), ".small"),
    ];
    return [
      card([["Sweep on ", result.dataset, " ", madeUp(idsOf(result))], newTab("Open in a tab", result.report_url)],
        h("p.soft", trainingText(result)),
        figures([
          ["Variants", thousands(result.variants), `in ${result.seconds.toFixed(1)} s`],
          ["Best variant's score", fixed(result.top[0].score)],
          ["Luck score", h("span.luck", fixed(result.luck_score)), "what worthless rules would reach"],
          ["Buy-and-hold", colouredPercent(result.buy_and_hold.net_return)],
        ]),
        notes(result.warnings),
        table(["Best variants", "#Score", "#Return", "#Yearly Sharpe", "#Largest drawdown", "#Trades", ""], result.top.map(row))),
      embeddedReport(result.report_url, "The heat map"),
    ];
  }

  function sweep() {
    const sameRun = { ...bench.subject(), ...bench.settings.period() };
    bench.result.start("Sweeping", async (run) => swept(await run("run_sandbox_sweep", { ...sameRun, ...bench.settings.grid(), ...valuesOf(own) }), sameRun));
  }

  const describe = ({ variants, language }) => put(size,
    language === "pine" ? "Give a range to each input that should vary" : ["The grid has ", h("b", counted(variants, "variant"))],
    ". Each new variant is an attempt for good, and more attempts make a proof harder.");
  return h("div", { describe }, form(sweep, size, h("div.settings-place"), own, submit("Sweep")));
}
