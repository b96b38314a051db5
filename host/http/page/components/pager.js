// Splits long lists into pages, with links to the previous and the next page.

/** @import { Page } from "../api.js" */
/** @import { Route } from "../route.js" */
/** @import { Content } from "../virtual-dom.js" */
import { count } from "../format.js";
import { linkWithQuery, pageOffset } from "../route.js";
import { element } from "../virtual-dom.js";

/** The page size of the lists of groups, topics and alerts. */
export const LIST_PAGE_SIZE = 50;
/** The page size of the tables inside other views. */
const DETAIL_PAGE_SIZE = 20;

/**
 * @param {Route} route
 * @param {Page} page
 * @param {string} [parameter] The query parameter that holds the index of the page's first row.
 */
export function pager(route, { total, offset, limit }, parameter = "offset") {
  if (total <= limit && offset === 0) return null;
  // A disabled button stays a link, so that it keeps the focus on reaching the first or the last page.
  /** @type {(text: string, target: number) => Content} */
  const button = (text, target) => {
    const href = linkWithQuery(route, { [parameter]: target });
    return element("a.button", { key: text, href, "aria-disabled": target === offset && "true" }, text);
  };
  const lastPageOffset = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  const range = offset < total ? `${count(offset + 1)}–${count(Math.min(total, offset + limit))}` : "None";
  return element(
    "div.pager",
    { key: parameter, "data-parameter": parameter },
    element("span.muted", {}, `${range} of ${count(total)}`),
    button("Previous", Math.min(lastPageOffset, Math.max(0, offset - limit))),
    button("Next", offset + limit < total ? offset + limit : offset),
  );
}

/**
 * Returns the current page of a list that was fetched whole.
 * @template Row
 * @param {Route} route
 * @param {Row[]} allRows
 * @param {string} parameter The query parameter that holds the index of the page's first row.
 * @param {number} [limit]
 */
export function paginate(route, allRows, parameter, limit = DETAIL_PAGE_SIZE) {
  const requestedOffset = pageOffset(route, parameter);
  const offset = requestedOffset < allRows.length ? requestedOffset : 0;
  return {
    rows: allRows.slice(offset, offset + limit),
    pager: pager(route, { total: allRows.length, offset, limit }, parameter),
  };
}
