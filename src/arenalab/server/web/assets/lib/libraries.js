// Loads the editor and the chart library from this server, each when it is first needed.
import { h } from "./dom.js";

const MISSING = { message: "The editor or the chart library did not load.", hint: "Reload the page. If that does not help, install arenalab again." };
const loads = new Map();

export function library(name) {
  if (!loads.has(name)) {
    const url = `/assets/libraries/${name}`;
    const node = name.endsWith(".css") ? h("link", { rel: "stylesheet", href: url }) : h("script", { src: url });
    loads.set(name, new Promise((resolve, reject) => {
      document.head.prepend(Object.assign(node, { onload: resolve, onerror: () => reject(MISSING) }));
    }));
  }
  return loads.get(name);
}
