// The research sessions, and the form that opens one.
import { address, fill, h } from "../lib/dom.js";
import { choice, fields, form, number, submit, text, whole } from "../lib/forms.js";
import { home, readHome } from "../lib/home.js";
import { taskArea } from "../lib/task.js";
import { badge, card, empty, fold, pageHead, table } from "../lib/widgets.js";
import { marketsCell } from "../parts/market-facts.js";
import { marketPicker } from "../parts/market-picker.js";

/** What the opening of each session warned of, by its id, for its own page to show. */
export const openingNotes = new Map();

export const sessionsTable = (sessions) => table(["Session", "Market", "State"], sessions.map((each) => [
  h("a", { href: address("session", { id: each.session_id }) }, h("b", each.goal || "Research session")),
  marketsCell(each.datasets),
  badge(each.state),
]));

export function researchPage({ dataset }) {
  const list = h("div"), result = taskArea(), picker = marketPicker();
  const open = ({ drawdown, ...values }) => result.start("Opening", async (run) => {
    const session = await run("start_autoresearch", { ...values, ...picker.argument(), max_drawdown: drawdown && drawdown / 100 });
    openingNotes.set(session.session_id, session.warnings);
    await readHome();
    location.hash = address("session", { id: session.session_id });
  });
  const box = form(open,
    text("goal", "Goal", { maxLength: 1000, placeholder: "optional", help: "A note for the report. It does not steer the search." }),
    fold("Limits and costs", fields(
      choice("side", "Side", [["", "long and short"], ["long", "long only"], ["short", "short only"]]),
      number("drawdown", "Largest drawdown", { min: 0.1, max: 100, help: "% on training bars" }),
      number("min_trades_per_year", "Fewest trades a year", { min: 0 }),
      number("max_trades_per_year", "Most trades a year", { min: 0 }),
      number("fee_bps", "Fee", { min: 0, placeholder: "the market's", help: "bps a side" }),
      whole("slippage_ticks", "Slippage", { min: 0, placeholder: "the market's", help: "ticks a fill" }))),
    h("p.soft", "While a session is open, its market allows no other proof. Opening one runs nothing yet."),
    submit("Open a session"));
  picker.choose([dataset]);
  function refresh() {
    picker.refresh();
    fill(list, home.sessions.length ? sessionsTable(home.sessions) : empty("No session yet", "Yours and your AI's are listed here, each with its report."));
  }
  const about = "The Lab tries thousands of rules on the training bars, and the best one gets a single proof.";
  const node = h("div", pageHead("Research", about), h("div.halves", card("New session", picker, box, result), card("Sessions", list)));
  return { title: "Research", node, refresh };
}
