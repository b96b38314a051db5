// Parses and builds the URL fragment, `#/CLUSTER/SECTION[/ITEM][?QUERY]`. It holds all of a view's state, so that links
// can be shared.

/** @typedef {{cluster: string, section: string, item: string, query: URLSearchParams}} Route */
/** @typedef {Record<string, string | number | null>} QueryValues */

/**
 * Makes typed text a single segment of a URL path. A `path` field from the API is returned unchanged.
 * @param {string} text
 */
function pathSegment(text) {
  const isDotSegment = /^(\.|%2e){1,2}$/i.test(text);
  return isDotSegment ? `~${text}` : text.replace(/[^\w.~%-]/gu, encodeURIComponent);
}

/** @returns {Route} */
export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [cluster, section, ...item] = path.split("/");
  return {
    cluster: pathSegment(cluster),
    section: section || "groups",
    item: pathSegment(item.join("/").replace(/\/$/, "")),
    query: new URLSearchParams(query.join("?")),
  };
}

/**
 * Values that are `null`, empty or 0 are left out.
 * @param {QueryValues} values
 */
export function queryString(values) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value) query.append(name, String(value));
  }
  return query.size > 0 ? `?${query}` : "";
}

/**
 * @param {{cluster: string}} route
 * @param {string} section
 * @param {string} [item] The `path` field of a group or topic from the API.
 * @param {QueryValues} [query]
 */
export function linkTo({ cluster }, section, item = "", query = {}) {
  const path = item ? `${cluster}/${section}/${item}` : `${cluster}/${section}`;
  return `#/${path}${queryString(query)}`;
}

/**
 * Links to the same view with some query parameters changed.
 * @param {Route} route
 * @param {QueryValues} changes
 */
export function linkWithQuery(route, changes) {
  return linkTo(route, route.section, route.item, { ...Object.fromEntries(route.query), ...changes });
}

/**
 * Reads the index of a page's first row from a query parameter. A missing or invalid value is 0.
 * @param {Route} route
 * @param {string} parameter
 */
export function pageOffset(route, parameter) {
  const text = route.query.get(parameter) ?? "";
  return /^\d{1,9}$/.test(text) ? Number(text) : 0;
}

/**
 * The parameters by which every list can be narrowed.
 * @param {Route} route
 */
export function listFilters({ query }) {
  return { search: query.get("search")?.trim() ?? null, labels: query.get("labels") };
}

/** @type {Route | null} */
let lastList = null;

/** @param {Route} route The route that is being shown. */
export function rememberList(route) {
  if (!route.item && route.section !== "pipeline") lastList = route;
}

/**
 * Links to a list. The list that was shown last keeps its search and its order, and the others keep its label selector.
 * @param {Route} route
 * @param {string} section
 */
export function linkToList(route, section) {
  if (lastList?.cluster !== route.cluster || section === "pipeline") return linkTo(route, section);
  const isGoingBack = route.item !== "" && lastList.section === section;
  return isGoingBack ? linkWithQuery(lastList, {}) : linkTo(route, section, "", { labels: lastList.query.get("labels") });
}
