// Tables, with links that sort and page them.

/** @import { Content } from "./dom.js" */
/** @import { Page } from "./api.js" */
/** @import { Place } from "./place.js" */
import { element } from "./dom.js";
import { count } from "./format.js";
import { linkWith, offsetIn } from "./place.js";

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Content, kind?: "number" | "wide", sort?: string}} Column
 */
/** @typedef {{place: Place, sort: string, order: string}} Sorting */

export const LIST_ROWS = 50;
export const DETAIL_ROWS = 20;

/** @param {string} sort */
function usualOrder(sort) {
  return sort === "name" ? "asc" : "desc";
}

/**
 * @param {Place} place
 * @param {string} usualSort
 * @returns {Sorting}
 */
export function sortingIn(place, usualSort) {
  const sort = place.query.get("sort") || usualSort;
  return { place, sort, order: place.query.get("order") || usualOrder(sort) };
}

/**
 * @param {Column<never>} column
 * @param {Sorting | undefined} sorting
 */
function columnHead({ title, kind, sort }, sorting) {
  const props = { key: title, scope: "col", class: kind };
  if (!sort || !sorting) return element("th", props, title);
  const isSorted = sort === sorting.sort;
  const opposite = sorting.order === "asc" ? "desc" : "asc";
  const order = isSorted && opposite !== usualOrder(sort) ? opposite : null;
  const link = element("a", { href: linkWith(sorting.place, { sort, order, offset: null }) }, title);
  return element("th.sortable", { ...props, "aria-sort": isSorted && `${sorting.order}ending` }, link);
}

/**
 * The first column names the row.
 * @template Row
 * @param {{columns: Array<Column<Row>>, rows: Row[], key: (row: Row) => string | number, sorting?: Sorting,
 *   rowClass?: (row: Row) => string | false}} table
 */
export function table({ columns, rows, key, sorting, rowClass }) {
  /** @type {(row: Row) => Content} */
  const cells = (row) =>
    columns.map(({ title, kind, cell }, at) =>
      element(
        at === 0 ? "th" : "td",
        { key: title, scope: at === 0 && "row", class: kind, "data-title": title },
        cell(row),
      ),
    );
  const head = element(
    "thead",
    {},
    element(
      "tr",
      {},
      columns.map((column) => columnHead(column, sorting)),
    ),
  );
  const body = element(
    "tbody",
    {},
    rows.map((row) => element("tr", { key: key(row), class: rowClass?.(row) }, cells(row))),
  );
  return element("div.table", {}, element("table", {}, head, body));
}

/**
 * @param {Place} place
 * @param {Page} page
 * @param {string} [parameter]
 */
export function pager(place, { total, offset, limit }, parameter = "offset") {
  if (total <= limit && offset === 0) return null;
  // At either end it stays a link, so that it keeps the focus.
  /** @type {(text: string, to: number) => Content} */
  const step = (text, to) =>
    element(
      "a.button",
      { key: text, href: linkWith(place, { [parameter]: to }), "aria-disabled": to === offset && "true" },
      text,
    );
  const last = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  const range = offset < total ? `${count(offset + 1)}–${count(Math.min(total, offset + limit))}` : "None";
  return element(
    "div.pager",
    { key: parameter },
    element("span.muted", {}, `${range} of ${count(total)}`),
    step("Previous", Math.min(last, Math.max(0, offset - limit))),
    step("Next", offset + limit < total ? offset + limit : offset),
  );
}

/**
 * One page of a list that the API gives whole.
 * @template Row
 * @param {Place} place
 * @param {Row[]} all
 * @param {string} parameter
 * @param {number} [limit]
 */
export function pageOf(place, all, parameter, limit = DETAIL_ROWS) {
  const wanted = offsetIn(place, parameter);
  const offset = wanted < all.length ? wanted : 0;
  return {
    rows: all.slice(offset, offset + limit),
    links: pager(place, { total: all.length, offset, limit }, parameter),
  };
}
