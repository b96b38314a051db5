// All that a view shows follows from the URL's fragment, `#/CLUSTER/SECTION[/ITEM][?QUERY]`, so links can be shared.

/** @typedef {{cluster: string, section: string, item: string, query: URLSearchParams}} Place */
/** @typedef {Record<string, string | number | null>} Changes */

/**
 * Leaves a `path` from the API as it is, and keeps a typed one from being more than one segment.
 * @param {string} text
 */
function segment(text) {
  return /^(\.|%2e){1,2}$/i.test(text) ? `~${text}` : text.replace(/[^\w.~%-]/gu, encodeURIComponent);
}

/** @returns {Place} */
export function currentPlace() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [cluster, section, ...item] = path.split("/");
  return {
    cluster: segment(cluster),
    section: section || "groups",
    item: segment(item.join("/").replace(/\/$/, "")),
    query: new URLSearchParams(query.join("?")),
  };
}

/**
 * Empty values are left out.
 * @param {Changes} values
 */
export function queryText(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "";
}

/**
 * @param {{cluster: string}} from
 * @param {string} section
 * @param {string} [item] A `path` from the API.
 * @param {Changes} [query]
 */
export function linkTo({ cluster }, section, item = "", query = {}) {
  return `#/${cluster}/${section}${item && `/${item}`}${queryText(query)}`;
}

/**
 * The same view with another query.
 * @param {Place} place
 * @param {Changes} changes
 */
export function linkWith(place, changes) {
  return linkTo(place, place.section, place.item, { ...Object.fromEntries(place.query), ...changes });
}

/**
 * @param {Place} place
 * @param {string} name
 */
export function offsetIn(place, name) {
  const text = place.query.get(name) ?? "";
  return /^\d{1,9}$/.test(text) ? Number(text) : 0;
}
