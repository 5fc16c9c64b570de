// Draws a branch only when it is opened, a page at a time, so that any number of nodes stays readable.
(() => {
  const PAGE = 12;
  const nodes = JSON.parse(document.getElementById("nodes").textContent).sort((a, b) => a.id - b.id);
  const [branches, find, onlyKept] = ["branches", "find", "only-kept"].map((id) => document.getElementById(id));
  const byId = new Map(nodes.map((node) => [node.id, Object.assign(node, { children: [], below: 0 })]));
  const best = byId.get(Number(branches.dataset.best));
  const roots = [];
  for (const node of nodes) {
    node.kept = node.outcome === "kept";
    node.peak = node.kept ? node.score : node.score - 1e6;
  }
  for (const node of [...nodes].reverse()) {
    const parent = byId.get(node.parent);
    (parent ? parent.children : roots).unshift(node);
    if (parent) Object.assign(parent, { peak: Math.max(parent.peak, node.peak), below: parent.below + node.below + 1 });
  }
  const winning = new Set();
  for (let node = best; node; node = byId.get(node.parent)) winning.add(node);

  const add = (parent, tag, className, textContent) =>
    parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));

  function line(parent, node, follow) {
    const details = add(parent, "details", `node${node.kept ? " kept" : ""}${node === best ? " best" : ""}`, "");
    const summary = add(details, "summary", "", "");
    add(summary, "b", "score", node.score.toFixed(2));
    add(summary, "span", "sides", `${node.sides}: `);
    add(summary, "code", "", node.title);
    const facts = [node === best ? "the judged rule" : node.outcome, node.note, node.below && `${node.below.toLocaleString("en")} ${node.below === 1 ? "script" : "scripts"} below`];
    add(summary, "span", "soft", ` ${facts.filter(Boolean).join(" · ")}`);
    let filled = false;
    const fill = (brief) => {
      if (filled) return;
      filled = true;
      const about = add(details, "details", "script", "");
      add(about, "summary", "soft", `node_${node.id}, written by the ${node.by}; validation score ${node.validation}; ${node.values}`);
      add(about, "pre", "", node.script);
      about.open = !brief;
      list(add(details, "div", "children", ""), node.children, follow, brief ? 3 : PAGE);
    };
    if (follow && winning.has(node)) {
      fill(true);
      details.open = true;
    }
    details.addEventListener("toggle", () => fill(false));
  }

  function list(parent, all, follow, size = PAGE) {
    const rank = (node) => (follow ? (winning.has(node) ? Infinity : node.peak) : node.score);
    const shown = all.filter((node) => !onlyKept.checked || node.kept || node.peak > -1e5).sort((a, b) => rank(b) - rank(a));
    shown.slice(0, size).forEach((node) => line(parent, node, follow));
    if (shown.length <= size) return;
    const more = add(parent, "button", "more", `${(shown.length - size).toLocaleString("en")} more`);
    more.onclick = () => {
      more.remove();
      list(parent, shown.slice(size), follow);
    };
  }

  function draw() {
    const word = find.value.trim().toLowerCase();
    branches.replaceChildren();
    if (word) list(branches, nodes.filter((node) => (node.sides + node.script + node.note).toLowerCase().includes(word)), false);
    else list(branches, roots, true);
  }
  find.oninput = onlyKept.onchange = draw;
  draw();
})();
