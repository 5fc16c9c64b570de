// The backtest of one variant: its figures, its trades on the chart, and its tear sheet.
import { chartView } from "../chart/view.js";
import { h } from "../lib/dom.js";
import { colouredPercent, counted, day, fixed, paramsText, percent, share, thousands } from "../lib/format.js";
import { check, choice, form, submit } from "../lib/forms.js";
import { card, download, figures, newTab, notes } from "../lib/widgets.js";
import { madeUp } from "../parts/market-facts.js";
import { embeddedReport } from "../parts/report.js";

export const idsOf = (result) => result.markets?.map((each) => each.id) ?? [result.dataset];
export const withParams = ({ params }) => paramsText(params) && h("b", `With ${paramsText(params)}. `);
export const attemptsText = ({ attempts }) => `${counted(attempts.new, "new attempt")}, ${thousands(attempts.total)} on the market.`;
export const trainingText = (result) =>
  `Training bars from ${day(result.window.start)} to ${day(result.window.end)}. This describes the past, and is no verdict. ${attemptsText(result)}`;

const headline = ({ metrics, score, buy_and_hold: held }) => figures([
  ["Return", colouredPercent(metrics.net_return), `buy-and-hold ${percent(held.net_return)}`],
  ["Yearly Sharpe", fixed(metrics.sharpe), `buy-and-hold ${fixed(held.sharpe)}`],
  ["Largest drawdown", share(metrics.max_drawdown, 1)],
  ["Trades", thousands(metrics.trades), `${share(metrics.win_rate)} won`],
  ["Profit factor", fixed(metrics.profit_factor)],
  ["Training score", fixed(score), "in standard errors"],
]);

/** The element has `run(arguments)`. */
export function backtestPanel(bench) {
  const chart = chartView();

  const run = (parameters) => bench.result.start("Backtesting", async (call) => {
    const result = await call("run_sandbox_backtest", parameters), ids = idsOf(result);
    const { datasets, robustness, ...sameRun } = parameters, draw = (dataset) => chart.show({ ...sameRun, dataset });
    const picker = ids.length > 1 && choice("", "Chart of", ids.map((id) => [id, id]), { onchange: ({ target }) => draw(target.value) });
    bench.result.addEventListener("done", () => draw(ids[0]), { once: true });
    return [
      card([["Backtest on ", result.dataset, " ", madeUp(ids)],
        download("Trades", result.trades_url), download("Equity", result.equity_url), newTab("Tear sheet", result.report_url)],
      h("p.soft", withParams(result), trainingText(result)), headline(result), notes(result.warnings), h("div.inline", picker), chart),
      embeddedReport(result.report_url, "The tear sheet"),
    ];
  });

  const send = ({ robustness }) => run({ ...bench.subject(), ...bench.settings.period(), params: bench.settings.params(), robustness });
  const extra = check("", "Also try higher costs, late orders and nearby params");
  return h("div", { run }, form(() => send({ robustness: extra.control.checked }),
    h("div.settings-place"), extra, h("div.row", submit("Backtest"), h("span.soft", "Ctrl+Enter. A new variant is one attempt."))));
}
