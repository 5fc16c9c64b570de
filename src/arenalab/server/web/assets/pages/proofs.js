// The list of proofs, mirages included.
import { run } from "../lib/api.js";
import { address, fill, h, latestOnly } from "../lib/dom.js";
import { colouredPercent, counted, DASH, fixed, thousands } from "../lib/format.js";
import { choice, fields, valuesOf } from "../lib/forms.js";
import { home } from "../lib/home.js";
import { badge, card, empty, linkButton, pageHead, table } from "../lib/widgets.js";
import { marketsCell, optionLabel } from "../parts/market-facts.js";

const MOST_PROOFS = 1000;

const row = (proof) => [
  h("a", { href: address("proof", { id: proof.proof_id }) }, h("b", proof.name || "(no name)")),
  badge(proof.verdict),
  marketsCell(proof.dataset.split(", ")),
  proof.seal_opened ? fixed(proof.z) : h("span.soft", "not opened"),
  fixed(proof.sharpe),
  colouredPercent(proof.net_return),
  h("span.soft.keep", proof.judged_on ?? DASH),
];

export function proofsPage() {
  const list = h("div"), totals = h("p.totals"), startRequest = latestOnly();
  const filters = h("div.wide", { onchange: refresh }, fields(
    choice("dataset", "Market", [["", "All markets"], ...home.datasets.map((each) => [each.id, optionLabel(each)])]),
    choice("verdict", "Verdict", [["", "All verdicts"], ...Object.keys(home.verdicts).map((word) => [word, word])]),
    choice("rank_by", "Order", [["newest", "Newest first"], ["z", "By sealed score"], ["sharpe", "By Sharpe"], ["net_return", "By return"]])));

  async function refresh() {
    const isLatest = startRequest(), { proofs, total } = await run("list_proofs", { ...valuesOf(filters), limit: MOST_PROOFS });
    const { survives, inconclusive, mirage } = home.verdicts, all = survives + inconclusive + mirage;
    if (!isLatest()) return;
    fill(totals, h("b", `${counted(all, "proof")} in this home: `), `${thousands(survives)} survived, ${thousands(inconclusive)} inconclusive, ${counted(mirage, "mirage")}.`);
    fill(list,
      total ? table(["Rule", "Verdict", "Market", "#Sealed score", "#Sealed Sharpe", "#Sealed return", "Judged"], proofs.map(row))
        : empty(all ? "No proof matches" : "No proof yet", "Every verdict is kept here, mirages included."),
      total > proofs.length && h("p.soft", `These are the first ${thousands(proofs.length)} of ${thousands(total)}. Filter or rank them to see others.`));
  }

  const head = pageHead("Proofs", "A proof replays a rule once on sealed bars. Its verdict is kept for good.",
    linkButton("Prove a strategy", address("strategy", { tab: "Prove" }), ".primary"));
  return { title: "Proofs", node: h("div", head, card(null, totals, filters, list)), refresh };
}
