// The followed rules, and today's signal of each.
import { run } from "../lib/api.js";
import { address, fill, h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { taskArea } from "../lib/task.js";
import { badge, button, card, empty, notes, notice, pageHead, table } from "../lib/widgets.js";
import { marketsCell } from "../parts/market-facts.js";
import { signalsTable } from "../parts/signal.js";

const link = (rule) => h("a", { href: address("proof", { id: rule.proof_id }) }, h("b", rule.name || "(no name)"));

const checked = (result) => [
  notice(result.ok ? "good" : "warn", h("p", h("b", result.summary))),
  notes(result.warnings),
  result.rules.map((rule) => card(
    [link(rule), rule.e_value !== null && h("span.soft", `e-value ${rule.e_value.toPrecision(3)}`), rule.stale && badge("stale bars", "mirage"), rule.status && badge(rule.status)],
    notes(rule.warnings), rule.signals.length > 0 && signalsTable(rule.signals))),
];

export function signalsPage() {
  const list = h("div"), today = taskArea();
  const check = button("Check today's signals", () => today.start("Checking", async (call) => checked(await call("follow_all"))), ".primary");
  async function refresh() {
    const { rules } = await run("list_followed");
    check.hidden = !rules.length;
    fill(list, rules.length
      ? table(["Rule", "Market", "Verdict", "Followed since"], rules.map((rule) => [link(rule), marketsCell(rule.dataset.split(", ")), badge(rule.verdict), day(rule.followed_at)]))
      : empty("You follow no rule yet", "Open one of the ", h("a", { href: address("proofs") }, "proofs"), ", and start its forward test."));
  }
  const about = "A check downloads the new bars of markets that came from a source, and gives each rule's position and next orders. Import newer files yourself.";
  return { title: "Signals", node: h("div", pageHead("Signals", about, check), today, card("Followed rules", list)), refresh };
}
