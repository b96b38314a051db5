// A search box that keeps its text in the URL's `search` parameter.

/** @import { Route } from "../route.js" */
import { currentRoute, linkWithQuery } from "../route.js";
import { element } from "../virtual-dom.js";
import { icon } from "./icons.js";

const MAX_SEARCH_LENGTH = 200;

/**
 * @param {{route: Route, onSearch: (link: string) => void}} context
 * @param {string} label
 * @param {string} placeholder
 */
export function searchBox({ route, onSearch }, label, placeholder) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => {
    // The URL's query may have changed since this box was rendered.
    const { query } = currentRoute();
    onSearch(linkWithQuery({ ...route, query }, { search: target.value, offset: null }));
  };
  const input = element("input", {
    type: "search",
    "aria-label": label,
    placeholder,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    maxlength: MAX_SEARCH_LENGTH,
    value: route.query.get("search") ?? "",
    oninput,
  });
  return element("label.search", {}, icon("search"), input, element("kbd", { "aria-hidden": "true" }, "/"));
}
