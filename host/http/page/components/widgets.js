// Small elements that every view uses: badges, headings, cards, tiles and notices.

/** @import { Labels } from "../api.js" */
/** @import { Child, Content, Props } from "../virtual-dom.js" */
/** @import { IconName } from "./icons.js" */
import { printable } from "../format.js";
import { element } from "../virtual-dom.js";
import { icon } from "./icons.js";

/** @typedef {"good" | "plain" | "warn" | "bad"} Tone The CSS class that gives an element its colour. */

/**
 * @param {Tone} tone
 * @param {IconName} iconName
 * @param {string} text
 */
export function badge(tone, iconName, text) {
  return element("span.badge", { class: tone }, icon(iconName), text);
}

/**
 * Shows a name from Kafka or a plugin, which can have any length and contain any character.
 * @param {string} text
 */
export function name(text) {
  const tooltip = text.length > 24 && printable(text, 2000);
  return element("bdi.name", { class: text === "" && "blank", title: tooltip }, printable(text));
}

/**
 * A row's main link, which the keys j and k move the focus to.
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
 * @param {(key: string, value: string) => Props} [linkProps] Makes each label a link.
 */
export function labelList(labels, limit = 30, linkProps = undefined) {
  const entries = Object.entries(labels);
  if (entries.length === 0) return null;
  const items = entries.slice(0, limit).map(([key, value]) => {
    const props = { key, ...linkProps?.(key, value) };
    return element(linkProps ? "a.label" : "span.label", props, muted(name(key)), " ", name(value));
  });
  if (entries.length > limit) items.push(muted(`+${entries.length - limit}`));
  return element("span.labels", {}, items);
}

/**
 * @param {Content} title
 * @param {...Content} besideTitle
 */
export function heading(title, ...besideTitle) {
  return element("div.heading", {}, element("h1", { tabindex: -1 }, title), ...besideTitle);
}

/**
 * @param {string} title
 * @param {Content} besideTitle
 * @param {...Content} content
 */
export function card(title, besideTitle, ...content) {
  const header = element("div.card-head", {}, element("h2", {}, title), besideTitle);
  return element("section.card", { key: title, "aria-label": title }, header, ...content);
}

/** @param {Array<[title: string, value: Content, note: Content]>} entries */
export function tiles(entries) {
  const items = entries.map(([title, value, note]) =>
    element(
      "div",
      { key: title },
      element("dt", {}, title),
      element("dd.value", {}, value),
      element("dd.note", {}, note),
    ),
  );
  return element("dl.tiles", {}, items);
}

/**
 * @param {Tone} tone
 * @param {IconName} iconName
 * @param {Content} title
 * @param {...Content} detail
 */
export function callout(tone, iconName, title, ...detail) {
  const text = element("div", {}, element("strong", {}, title), " ", element("p", {}, ...detail));
  return element("div.callout", { class: tone }, icon(iconName), text);
}

/**
 * @param {string} title
 * @param {...Child} detail
 */
export function emptyState(title, ...detail) {
  return element("div.empty", {}, element("strong", {}, title), element("p", {}, detail));
}
