// Tables whose column headers are links that sort them.

/** @import { Route } from "../route.js" */
/** @import { Content } from "../virtual-dom.js" */
import { linkWithQuery } from "../route.js";
import { element } from "../virtual-dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {"number" | "wide"} [kind] The CSS class of the column's cells.
 * @property {string} [sort] The value of the API's `sort` parameter that sorts by this column.
 */
/** @typedef {{route: Route, sort: string, order: string}} Sorting */

/** @param {string} sort */
function defaultOrder(sort) {
  return sort === "name" ? "asc" : "desc";
}

/**
 * @param {Route} route
 * @param {string} defaultSort
 * @returns {Sorting}
 */
export function sortingOf(route, defaultSort) {
  const sort = route.query.get("sort") || defaultSort;
  return { route, sort, order: route.query.get("order") || defaultOrder(sort) };
}

/**
 * @param {Column<never>} column
 * @param {Sorting | undefined} sorting
 */
function columnHeader({ title, kind, sort }, sorting) {
  const props = { key: title, scope: "col", class: kind };
  if (!sort || !sorting) return element("th", props, title);
  const isSorted = sort === sorting.sort;
  const reversedOrder = sorting.order === "asc" ? "desc" : "asc";
  // A click on the sorted column reverses the order. The default order is left out of the link.
  const order = isSorted && reversedOrder !== defaultOrder(sort) ? reversedOrder : null;
  const link = element("a", { href: linkWithQuery(sorting.route, { sort, order, offset: null }) }, title);
  const ariaSort = sorting.order === "asc" ? "ascending" : "descending";
  return element("th.sortable", { ...props, "aria-sort": isSorted && ariaSort }, link);
}

/**
 * The first column is each row's header.
 * @template Row
 * @param {{columns: Array<Column<Row>>, rows: Row[], key: (row: Row) => string | number, sorting?: Sorting,
 *   rowClass?: (row: Row) => string | false}} table
 */
export function table({ columns, rows, key, sorting, rowClass }) {
  const headers = columns.map((column) => columnHeader(column, sorting));
  const bodyRows = rows.map((row) => {
    const cells = columns.map(({ title, kind, cell }, index) => {
      const props = { key: title, class: kind, "data-title": title };
      return index === 0 ? element("th", { ...props, scope: "row" }, cell(row)) : element("td", props, cell(row));
    });
    return element("tr", { key: key(row), class: rowClass?.(row) }, cells);
  });
  const head = element("thead", {}, element("tr", {}, headers));
  return element("div.table", {}, element("table", {}, head, element("tbody", {}, bodyRows)));
}
