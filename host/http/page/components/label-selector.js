// Narrows a list to the rows with certain labels. The selector is the URL's `labels` parameter, so it can be bookmarked.

/** @import { Labels } from "../api.js" */
/** @import { Route } from "../route.js" */
import { printable } from "../format.js";
import { currentRoute, linkWithQuery } from "../route.js";
import { element } from "../virtual-dom.js";
import { labelList } from "./widgets.js";

/** @param {Route} route */
export function labelSelector(route) {
  // A selector is invalid while it is being typed, so it applies only on Enter, or when the field loses the focus.
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => {
    const { query } = currentRoute();
    location.assign(linkWithQuery({ ...route, query }, { labels: target.value.trim(), offset: null }));
  };
  const input = element("input", {
    type: "text",
    "aria-label": "Labels",
    placeholder: "Labels, as in team=payments",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    value: route.query.get("labels") ?? "",
    onchange,
  });
  return element("label.search.selector", {}, input);
}

/**
 * A click on a label adds it to the selector. The Tab key skips these links, since the selector can be typed too.
 * @param {Route} route
 * @param {Labels} labels
 * @param {number} limit
 */
export function selectableLabels(route, labels, limit) {
  const selector = route.query.get("labels");
  return labelList(labels, limit, (key, value) => {
    const term = `${key}=${value.replaceAll(",", "\\,")}`;
    const isSelected = `,${selector},`.includes(`,${term},`);
    const terms = isSelected ? [selector] : [selector, term];
    const href = linkWithQuery(route, { labels: terms.filter(Boolean).join(","), offset: null });
    return { href, tabindex: -1, title: `Show only ${printable(term)}` };
  });
}
