// A stored report inside the page. No script runs in its frame, and the frame is as tall as the report.
import { h } from "../lib/dom.js";

/** `hidden` is a selector for the report's sections that the page shows in its own way. */
export function embeddedReport(url, title, hidden = "#summary, #rule") {
  const frame = h("iframe.report", { title, sandbox: "allow-same-origin", src: `${url}?embedded` });
  frame.addEventListener("load", () => {
    const root = frame.contentDocument?.documentElement;
    if (!root) return;
    root.classList.add("embedded");
    for (const each of root.querySelectorAll(`${hidden}, footer`)) each.hidden = true;
    const fit = () => { frame.style.height = `${Math.ceil(root.getBoundingClientRect().height) + 2}px`; };
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(root);
    fit();
  });
  return url && frame;
}
