// Pending and firing alerts.

/** @import { Alert, Page } from "./api.js" */
/** @import { View } from "./main.js" */
/** @import { Place } from "./place.js" */
/** @import { Column } from "./table.js" */
import { element } from "./dom.js";
import { DASH, count, dateAndTime, legible } from "./format.js";
import { MAX_SEARCH_LENGTH, badge, emptyState, heading, labelList, muted, name, rowLink } from "./parts.js";
import { linkTo, offsetIn, queryText } from "./place.js";
import { LIST_ROWS, pager, table } from "./table.js";

const UNLISTED_LABELS = ["alertname", "alert_key", "consumergroup"];

/** @param {Alert} alert */
function state({ state, held }) {
  const mark = state === "firing" ? badge("bad", "warning", "Firing") : badge("warn", "clock", "Pending");
  return [mark, held && element("span.subtitle", {}, "Held for lack of data")];
}

/**
 * @param {Place} place
 * @returns {Array<Column<Alert>>}
 */
function columns(place) {
  /** @param {Alert} alert */
  const about = ({ name: title, labels, annotations: { summary } }) => [
    name(title),
    summary && element("span.summary", {}, legible(summary, 400)),
    labelList(Object.fromEntries(Object.entries(labels).filter(([key]) => !UNLISTED_LABELS.includes(key))), 8),
  ];
  // An alert has its group's name but not its path, so the link is a search.
  /** @param {Alert} alert */
  const group = ({ labels: { consumergroup } }) =>
    consumergroup === undefined
      ? muted(DASH)
      : rowLink(linkTo(place, "groups", "", { search: consumergroup.slice(0, MAX_SEARCH_LENGTH) }), consumergroup);
  return [
    { title: "Alert", cell: about },
    { title: "State", cell: state },
    { title: "Group", cell: group },
    { title: "Since", kind: "wide", cell: (alert) => dateAndTime(alert.fired_at ?? alert.raised_at) },
    { title: "Raised by", cell: (alert) => name(alert.source) },
  ];
}

/** @type {View} */
export const alertsView = {
  worksWhenStale: true,
  head: () => [heading("Alerts")],
  async load({ place, ask }) {
    /** @type {(offset: number) => Promise<Page & {alerts: Alert[], firing: number}>} */
    const askFrom = (offset) => ask(`alerts${queryText({ sort: "state", offset, limit: LIST_ROWS })}`);
    let page = await askFrom(offsetIn(place, "offset"));
    // Alerts may have been resolved since the link to a later page was made.
    if (page.offset > 0 && page.alerts.length === 0) page = await askFrom(0);
    const { alerts: rows, firing, total } = page;
    const list = table({ columns: columns(place), rows, key: (alert) => `${alert.source} ${alert.key}` });
    const nothing = emptyState("No alerts", "Plugins raise them, as --plugin alert does for stuck consumers.");
    const content = [
      heading("Alerts", muted(`${count(firing)} firing, ${count(total - firing)} pending`)),
      element("section.card", {}, rows.length > 0 ? list : nothing, pager(place, page)),
    ];
    return { title: "Alerts", content };
  },
};
