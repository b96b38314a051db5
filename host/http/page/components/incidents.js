// A table of incidents: changes of status and cause, alerts and rebalances.

/** @import { Get, Incident, IncidentList } from "../api.js" */
/** @import { QueryValues, Route } from "../route.js" */
/** @import { Column } from "./table.js" */
import { DASH, countWithNoun, dateAndTime, printable, timeOfDay } from "../format.js";
import { linkTo, queryString } from "../route.js";
import { element } from "../virtual-dom.js";
import { causeTitle } from "./cause.js";
import { statusBadge } from "./lag-columns.js";
import { table } from "./table.js";
import { badge, emptyState, muted, name, rowLink } from "./widgets.js";

/** @param {Incident} incident */
function changeCell({ event, status, cause, alert, topic, rebalances, at, until }) {
  if (status !== null) return ["Status: ", statusBadge(status)];
  if (cause) return [`Cause: ${causeTitle(cause)}`, element("span.summary", {}, muted(printable(cause.summary, 600)))];
  if (alert !== null) {
    const state = event === "alert-fired" ? badge("bad", "warning", "Fired") : badge("good", "check", "Resolved");
    return [state, " ", name(alert), topic !== null && muted(" on "), topic !== null && name(topic)];
  }
  if (rebalances === null) return "Caught up";
  return [countWithNoun(rebalances, "rebalance"), until !== null && until !== at && muted(` until ${timeOfDay(Date.parse(until))}`)];
}

/**
 * @param {Get} get
 * @param {string} path
 * @param {QueryValues} query
 * @returns {Promise<IncidentList>}
 */
export function getIncidents(get, path, query) {
  return get(`${path}${queryString(query)}`);
}

/**
 * @param {Route} route
 * @param {Incident[]} incidents
 * @param {boolean} showsGroups
 */
export function incidentTable(route, incidents, showsGroups) {
  if (incidents.length === 0) return emptyState("No incidents", "lagline keeps the incidents of the last 7 days.");
  /** @type {Array<Column<Incident>>} */
  const columns = [{ title: "Change", cell: changeCell }];
  if (showsGroups) {
    /** @param {Incident} incident */
    const cell = ({ group, group_path: path }) =>
      group !== null && path !== null ? rowLink(linkTo(route, "groups", path), group) : muted(DASH);
    columns.push({ title: "Group", kind: "wide", cell });
  }
  columns.push({ title: "When", kind: "wide", cell: (incident) => dateAndTime(incident.at) });
  return table({ columns, rows: incidents, key: (row) => `${row.at} ${row.group_path} ${row.event} ${row.alert}` });
}
