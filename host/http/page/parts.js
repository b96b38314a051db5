// The small pieces that views are made of.

/** @import { Child, Content } from "./dom.js" */
/** @import { Labels } from "./api.js" */
/** @import { Context } from "./main.js" */
import { element } from "./dom.js";
import { legible } from "./format.js";
import { currentPlace, linkWith } from "./place.js";

export const MAX_SEARCH_LENGTH = 200;

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
const ICONS = {
  check: "M3 8.5l3.25 3.25L13 4.75",
  question: "M5.5 5.5a2.5 2.5 0 1 1 3.7 2.2C8.4 8.15 8 8.6 8 9.5M8 12.75v.01",
  slash: `${RING}M3.75 12.25l8.5-8.5`,
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  rewind: "M7.5 4l-4 4 4 4M12.5 4l-4 4 4 4",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  up: "M3.5 12.5l9-9M6 3.5h6.5V10",
  down: "M3.5 3.5l9 9M6 12.5h6.5V6",
  level: "M2.5 8h11M10 4.5L13.5 8 10 11.5",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3.25 3.25",
  moon: "M13.5 9.5A5.75 5.75 0 0 1 6.5 2.5a5.75 5.75 0 1 0 7 7",
};

/** @typedef {keyof typeof ICONS} Icon */
/** @typedef {"good" | "plain" | "warn" | "bad"} Tone */

/** @param {Icon} shape */
export function icon(shape) {
  return element("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, element("path", { d: ICONS[shape] }));
}

/**
 * @param {Tone} tone
 * @param {Icon} shape
 * @param {string} text
 */
export function badge(tone, shape, text) {
  return element("span.badge", { class: tone }, icon(shape), text);
}

/**
 * Text that someone else chose.
 * @param {string} text
 */
export function name(text) {
  const title = text.length > 24 && legible(text, 2000);
  return element("bdi.name", { class: text === "" && "blank", title }, legible(text));
}

/**
 * The link that the keys j and k stop at.
 * @param {string} href
 * @param {string} text
 */
export function rowLink(href, text) {
  return element("a.row-link", { href }, name(text));
}

/** @param {Content} content */
export function muted(content) {
  return element("span.muted", {}, content);
}

/**
 * @param {Labels} labels
 * @param {number} [limit]
 */
export function labelList(labels, limit = 30) {
  const all = Object.entries(labels);
  const shown = all
    .slice(0, limit)
    .map(([key, value]) => element("span.label", { key }, muted(name(key)), " ", name(value)));
  return all.length > 0 && element("span.labels", {}, shown, all.length > limit && muted(`+${all.length - limit}`));
}

/**
 * @param {Content} title
 * @param {...Content} beside
 */
export function heading(title, ...beside) {
  return element("div.heading", {}, element("h1", { tabindex: -1 }, title), ...beside);
}

/**
 * @param {string} title
 * @param {Content} aside
 * @param {...Content} content
 */
export function card(title, aside, ...content) {
  const head = element("div.card-head", {}, element("h2", {}, title), aside);
  return element("section.card", { key: title, "aria-label": title }, head, ...content);
}

/** @param {Array<[title: string, value: Content, note: Content]>} figures */
export function tiles(figures) {
  const tile = figures.map(([title, value, note]) =>
    element(
      "div",
      { key: title },
      element("dt", {}, title),
      element("dd.value", {}, value),
      element("dd.note", {}, note),
    ),
  );
  return element("dl.tiles", {}, tile);
}

/**
 * @param {Tone} tone
 * @param {Icon} shape
 * @param {Content} title
 * @param {...Content} detail
 */
export function callout(tone, shape, title, ...detail) {
  const text = element("div", {}, element("strong", {}, title), " ", element("p", {}, ...detail));
  return element("div.callout", { class: tone }, icon(shape), text);
}

/**
 * @param {string} title
 * @param {...Child} detail
 */
export function emptyState(title, ...detail) {
  return element("div.empty", {}, element("strong", {}, title), element("p", {}, detail));
}

/**
 * @param {Context} context
 * @param {string} label
 * @param {string} hint
 */
export function searchBox({ place, retype }, label, hint) {
  const input = element("input", {
    type: "search",
    "aria-label": label,
    placeholder: hint,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    maxlength: MAX_SEARCH_LENGTH,
    value: place.query.get("search") ?? "",
    oninput: (/** @type {{target: HTMLInputElement}} */ { target }) =>
      // The URL may be ahead of what is shown.
      retype(linkWith({ ...place, query: currentPlace().query }, { search: target.value, offset: null })),
  });
  return element("label.search", {}, icon("search"), input, element("kbd", { "aria-hidden": "true" }, "/"));
}

/** @param {number} share Of the whole width, from 0 to 1. */
export function bar(share) {
  return element("span.bar", { "aria-hidden": "true", style: { "--share": share || 0 } });
}
