// Builds elements. Text enters the page as text nodes only, so nothing that a user or an AI wrote is markup.
export const byId = (id) => document.getElementById(id);

/** An element from "tag.class.class". An object among the parts sets properties; the other parts become children. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split("."), node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const part of parts.flat(Infinity).filter((each) => each || each === 0)) {
    if (part instanceof Node || typeof part !== "object") {
      node.append(part);
    } else {
      const { style, ...properties } = part;
      Object.assign(node, properties);
      Object.assign(node.style, style);
    }
  }
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Replace an element's children. */
export const put = (node, ...children) => node.replaceChildren(...h("div", ...children).childNodes);

/** As `put`, for what a live update redraws: it keeps the focus, and a selection too if nothing has changed. */
export function fill(node, ...children) {
  const fresh = h("div", ...children), focused = node.contains(document.activeElement) && document.activeElement;
  if (fresh.innerHTML === node.innerHTML) return;
  node.replaceChildren(...fresh.childNodes);
  const isSame = (each) => (each.href ?? each.textContent) === (focused.href ?? focused.textContent);
  if (focused) [...node.querySelectorAll("a, button")].find(isSame)?.focus({ preventScroll: true });
}

/** The address of a page, such as `#/market?id=BTCUSDT%3A4h`. */
export function address(page, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${page}${text && "?"}${text}`;
}

/** The path and the query of the address that is shown. */
export function currentAddress() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return [path, Object.fromEntries(new URLSearchParams(query))];
}

/** Call the result as a request starts. It gives a test of whether that request is still the latest. */
export function latestOnly() {
  let turn = 0;
  return () => {
    const own = ++turn;
    return () => own === turn;
  };
}
