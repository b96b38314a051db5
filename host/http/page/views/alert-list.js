// The list of firing and pending alerts.

/** @import { Alert, AlertList } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { View, ViewContext } from "./view-types.js" */
import { labelSelector, selectableLabels } from "../components/label-selector.js";
import { LIST_PAGE_SIZE, pager } from "../components/pager.js";
import { searchBox } from "../components/search-box.js";
import { table } from "../components/table.js";
import { badge, emptyState, heading, muted, name, rowLink } from "../components/widgets.js";
import { DASH, count, dateAndTime, printable } from "../format.js";
import { linkTo, listFilters, pageOffset, queryString } from "../route.js";
import { element } from "../virtual-dom.js";

const HIDDEN_LABELS = ["alertname", "alert_key", "consumergroup", "topic"];

/**
 * @param {Route} route
 * @param {Alert} alert
 */
function alertCell(route, alert) {
  const { summary, cause } = alert.annotations;
  const labels = Object.entries(alert.labels).filter(([key]) => !HIDDEN_LABELS.includes(key));
  return [
    name(alert.name),
    summary && element("span.summary", {}, printable(summary, 400)),
    cause && element("span.summary", {}, muted(printable(cause, 600))),
    selectableLabels(route, Object.fromEntries(labels), 8),
  ];
}

/** @param {Alert} alert */
function stateCell({ state, held }) {
  const stateBadge = state === "firing" ? badge("bad", "warning", "Firing") : badge("warn", "clock", "Pending");
  return [stateBadge, held && element("span.subtitle", {}, "Held because data is missing")];
}

/**
 * @param {Route} route
 * @param {Alert} alert
 */
function groupCell(route, { labels, group_path: path }) {
  // An alert has no label whose value is empty, so the group with the empty name has only its path.
  if (path !== null) return rowLink(linkTo(route, "groups", path), labels.consumergroup ?? "");
  return labels.consumergroup === undefined ? muted(DASH) : name(labels.consumergroup);
}

/**
 * @param {Route} route
 * @param {Alert} alert
 */
function topicCell(route, { labels, topic_path: path }) {
  if (labels.topic === undefined) return muted(DASH);
  return path === null ? name(labels.topic) : element("a", { href: linkTo(route, "topics", path) }, name(labels.topic));
}

/**
 * @param {Route} route
 * @param {Alert[]} alerts
 */
function alertTable(route, alerts) {
  if (alerts.length === 0) {
    if (Object.values(listFilters(route)).some(Boolean)) return emptyState("No alert matches");
    return emptyState("No alerts", "Plugins raise alerts. For example, --plugin alert reports stuck consumers.");
  }
  /** @type {Array<Column<Alert>>} */
  const columns = [
    { title: "Alert", cell: (alert) => alertCell(route, alert) },
    { title: "State", cell: stateCell },
    { title: "Group", cell: (alert) => groupCell(route, alert) },
    { title: "Topic", cell: (alert) => topicCell(route, alert) },
    { title: "Since", kind: "wide", cell: (alert) => dateAndTime(alert.fired_at ?? alert.raised_at) },
    { title: "Raised by", cell: (alert) => name(alert.source) },
  ];
  return table({ columns, rows: alerts, key: (alert) => `${alert.source} ${alert.key}` });
}

/** @param {ViewContext} context */
function header(context) {
  return [heading("Alerts", labelSelector(context.route), searchBox(context, "Search alerts", "Alert, group or text"))];
}

/** @type {View} */
export const alertListView = {
  worksWithoutSnapshot: true,
  header,
  async load(context) {
    const { route, get } = context;
    const query = { ...listFilters(route), sort: "severity", limit: LIST_PAGE_SIZE };
    /** @type {(offset: number) => Promise<AlertList>} */
    const getPage = (offset) => get(`alerts${queryString({ ...query, offset })}`);
    let page = await getPage(pageOffset(route, "offset"));
    // Alerts may have resolved since the link to a later page was made.
    if (page.offset > 0 && page.alerts.length === 0) page = await getPage(0);
    const content = [
      ...header(context),
      element("p.facts", {}, muted(`${count(page.firing)} firing, ${count(page.total - page.firing)} pending`)),
      element("section.card", {}, alertTable(route, page.alerts), pager(route, page)),
    ];
    return { title: "Alerts", content };
  },
};
