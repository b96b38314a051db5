// The list of firing and pending alerts.

/** @import { Alert, AlertList } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { View } from "./view-types.js" */
import { LIST_PAGE_SIZE, pager } from "../components/pager.js";
import { MAX_SEARCH_LENGTH } from "../components/search-box.js";
import { table } from "../components/table.js";
import { badge, emptyState, heading, labelList, muted, name, rowLink } from "../components/widgets.js";
import { DASH, count, dateAndTime, printable } from "../format.js";
import { linkTo, pageOffset, queryString } from "../route.js";
import { element } from "../virtual-dom.js";

const HIDDEN_LABELS = ["alertname", "alert_key", "consumergroup"];

/** @param {Alert} alert */
function alertCell(alert) {
  const { summary } = alert.annotations;
  const labels = Object.entries(alert.labels).filter(([key]) => !HIDDEN_LABELS.includes(key));
  return [
    name(alert.name),
    summary && element("span.summary", {}, printable(summary, 400)),
    labelList(Object.fromEntries(labels), 8),
  ];
}

/** @param {Alert} alert */
function stateCell({ state, held }) {
  const stateBadge = state === "firing" ? badge("bad", "warning", "Firing") : badge("warn", "clock", "Pending");
  return [stateBadge, held && element("span.subtitle", {}, "Held because data is missing")];
}

/**
 * An alert has its group's name but not the group's `path` field, so the link searches for the name.
 * @param {Route} route
 * @param {Alert} alert
 */
function groupCell(route, alert) {
  const group = alert.labels.consumergroup;
  if (group === undefined) return muted(DASH);
  return rowLink(linkTo(route, "groups", "", { search: group.slice(0, MAX_SEARCH_LENGTH) }), group);
}

/**
 * @param {Route} route
 * @param {Alert[]} alerts
 */
function alertTable(route, alerts) {
  if (alerts.length === 0) {
    return emptyState("No alerts", "Plugins raise alerts. For example, --plugin alert reports stuck consumers.");
  }
  /** @type {Array<Column<Alert>>} */
  const columns = [
    { title: "Alert", cell: alertCell },
    { title: "State", cell: stateCell },
    { title: "Group", cell: (alert) => groupCell(route, alert) },
    { title: "Since", kind: "wide", cell: (alert) => dateAndTime(alert.fired_at ?? alert.raised_at) },
    { title: "Raised by", cell: (alert) => name(alert.source) },
  ];
  return table({ columns, rows: alerts, key: (alert) => `${alert.source} ${alert.key}` });
}

/** @type {View} */
export const alertListView = {
  worksWithoutSnapshot: true,
  header: () => [heading("Alerts")],
  async load({ route, get }) {
    /** @type {(offset: number) => Promise<AlertList>} */
    const getPage = (offset) => get(`alerts${queryString({ sort: "state", offset, limit: LIST_PAGE_SIZE })}`);
    let page = await getPage(pageOffset(route, "offset"));
    // Alerts may have resolved since the link to a later page was made.
    if (page.offset > 0 && page.alerts.length === 0) page = await getPage(0);
    const content = [
      heading("Alerts", muted(`${count(page.firing)} firing, ${count(page.total - page.firing)} pending`)),
      element("section.card", {}, alertTable(route, page.alerts), pager(route, page)),
    ];
    return { title: "Alerts", content };
  },
};
