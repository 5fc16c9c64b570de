// Numbers and times as the page writes them.
import { h } from "./dom.js";

export const DASH = "\u2013";
const missing = (value) => value === null || value === undefined;
/** Making a format costs far more than using it, and the chart writes numbers in every frame. */
export const numberFormat = (options) => new Intl.NumberFormat("en-US", options).format;
const eightDigits = numberFormat({ maximumSignificantDigits: 8 });

export const thousands = numberFormat();
export const counted = (value, noun) => `${thousands(value)} ${noun}${value === 1 ? "" : "s"}`;
export const fixed = (value) => (missing(value) ? DASH : value.toFixed(2).replace("-0.00", "0.00"));
export const plain = (value) => (missing(value) ? DASH : eightDigits(value));
export const share = (value, places = 0) => (missing(value) ? DASH : `${(100 * value).toFixed(places)}%`);
export const chance = (value) => (value < 0.01 ? "under 1%" : value > 0.99 ? "over 99%" : share(value));
export const day = (time) => time.slice(0, 10);
export const minute = (time) => time.slice(0, 16).replace("T", " ");
export const localTime = (time) => minute(new Date(Date.parse(time) - 60_000 * new Date(time).getTimezoneOffset()).toISOString());
export const words = (name) => name.replaceAll("_", " ");
export const paramsText = (params) => Object.entries(params).map(([name, value]) => `${name} = ${value}`).join(", ");
export const marketsText = (ids) => (ids.length > 3 ? `${ids.slice(0, 2).join(", ")} and ${ids.length - 2} more` : ids.join(", "));

export function percent(value, places = 1) {
  if (missing(value)) return DASH;
  const huge = value < 1e9 ? { maximumFractionDigits: 0 } : { notation: "scientific" };
  if (value >= 100) return `${(value + 1).toLocaleString("en-US", huge)}x`;
  return `${value > 0 ? "+" : ""}${(100 * value).toFixed(places)}%`;
}

export const colouredPercent = (value, places) =>
  h(`span.${value > 0 ? "gain" : value < 0 ? "loss" : "soft"}`, percent(value, places));

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${["bytes", "KB", "MB", "GB"][power]}`;
}
