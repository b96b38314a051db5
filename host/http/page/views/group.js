// One consumer group: how far behind it is, where the lag is, and whether it is recovering.

/** @import { GroupDetail, GroupHistory, IncidentList, Instance } from "../api.js" */
/** @import { Route } from "../route.js" */
/** @import { View, ViewContext } from "./view-types.js" */
import { getWholeGroup } from "../api-paging.js";
import { causeCard } from "../components/cause.js";
import { getIncidents, incidentTable } from "../components/incidents.js";
import { lagCharts } from "../components/lag-charts.js";
import { catchUp, isLowerBound, statusBadge, timeLag, trend } from "../components/lag-columns.js";
import { pager } from "../components/pager.js";
import { scalingCard } from "../components/scaling.js";
import { callout, card, heading, labelList, muted, name, tiles } from "../components/widgets.js";
import { count, countWithNoun, duration, printable, rate } from "../format.js";
import { linkToList, linkWithQuery, pageOffset, queryString } from "../route.js";
import { statusStyle } from "../status.js";
import { element } from "../virtual-dom.js";
import { instanceCausingStatus, instanceName, instancesCard } from "./group-instances.js";
import { partitionsCard } from "./group-partitions.js";

const INCIDENTS_PER_PAGE = 10;

/** @param {ViewContext} context */
function header({ route }) {
  return [element("a.back", { href: linkToList(route, "groups") }, "All groups")];
}

/** @param {GroupDetail} group */
function facts(group) {
  const texts = [`${group.type} group`];
  if (group.state) texts.push(printable(group.state));
  texts.push(countWithNoun(group.topic_count, "topic"));
  if (group.rebalances) texts.push(countWithNoun(group.rebalances, "rebalance"));
  return element("p.facts", {}, muted(texts.join(" · ")), labelList(group.labels));
}

/**
 * Explains a status that one instance causes.
 * @param {GroupDetail} group
 * @param {Instance} instance
 */
function instanceCallout(group, instance) {
  const { tone, iconName, label, meaning } = statusStyle(group.status);
  const title = [name(instanceName(instance)), " on ", name(instance.host), ` is ${label.toLowerCase()}`];
  const sentences = [];
  if (instance.status === "stalled" && instance.stalled_seconds) {
    const bound = instance.stalled_uncertainty_seconds === null ? "at least " : "";
    const stalledFor = `${bound}${duration(instance.stalled_seconds)}`;
    sentences.push(
      instance.stuck_partitions === 0
        ? `Records have waited for ${stalledFor} on a partition that this instance has never committed.`
        : `Records are waiting, and the committed offset has not advanced for ${stalledFor}.`,
    );
  } else {
    sentences.push(meaning);
  }
  if (group.lost) sentences.push(`The group has lost ${countWithNoun(group.lost, "offset")}.`);
  if (instance.lag && group.lag) {
    sentences.push(`This instance has ${Math.round((100 * instance.lag) / group.lag)}% of the group's lag.`);
  }
  const others = (group.instances ?? []).filter((other) => other !== instance && other.status === instance.status);
  if (others.length > 0) sentences.push(`The same is true of ${countWithNoun(others.length, "other instance")}.`);
  return callout(tone, iconName, title, sentences.join(" "));
}

/**
 * Explains a status that no single instance causes.
 * @param {GroupDetail} group
 */
function groupCallout(group) {
  const { tone, iconName, label, meaning } = statusStyle(group.status);
  const title = group.status === "unknown" ? "This group's status is unknown" : `This group is ${label.toLowerCase()}`;
  const sentences = [meaning];
  if (group.lost) sentences.push(`The group has lost ${countWithNoun(group.lost, "offset")}.`);
  const unassignedCount = group.unassigned?.partitions.length ?? 0;
  if (unassignedCount > 0 && group.type !== "share") {
    sentences.push(`The group has ${countWithNoun(unassignedCount, "unassigned partition")}.`);
  }
  return callout(tone, iconName, title, sentences.join(" "));
}

/** @param {GroupDetail} group */
function statusCallout(group) {
  if (group.status === "ok") return null;
  const instance = instanceCausingStatus(group);
  return instance ? instanceCallout(group, instance) : groupCallout(group);
}

/** @param {GroupDetail} group */
function timeLagNote(group) {
  if (isLowerBound(group)) return "A lower bound";
  if (group.lag_seconds && (group.lag_uncertainty_seconds ?? 0) >= group.lag_seconds && group.status === "unknown") {
    return "At most: only transaction markers may be left";
  }
  if (group.unchecked_partitions) return "Assumes that timestamps are in order";
  if (group.lag_uncertainty_seconds) return `Accurate to ${duration(group.lag_uncertainty_seconds)}`;
  return "Age of the oldest unread record";
}

/** @param {GroupDetail} group */
function offsetLagNote({ unknown_partitions: unknown, uncommitted_partitions: uncommitted }) {
  const gaps = [];
  if (unknown > 0) gaps.push(`${countWithNoun(unknown, "partition")} could not be read`);
  if (uncommitted > 0) gaps.push(`${countWithNoun(uncommitted, "partition")} without a committed offset`);
  return gaps.length > 0 ? gaps.join(", ") : "Total of all partitions";
}

/** @param {GroupDetail} group */
function summaryTiles(group) {
  const rates = `Produced ${rate(group.produced_per_second)}, consumed ${rate(group.consumed_per_second)}`;
  return tiles([
    ["Time lag", timeLag(group), timeLagNote(group)],
    ["Offset lag", count(group.lag), offsetLagNote(group)],
    ["Trend", trend(group), rates],
    ["Catch-up", catchUp(group), "At the current rates"],
    ["Retention headroom", duration(group.retention_headroom_seconds), "Until unread records may expire"],
  ]);
}

/** @param {Route} route */
function chartRanges(route) {
  const selected = route.query.get("range");
  /** @type {(range: string | null, title: string) => ReturnType<typeof element>} */
  const chip = (range, title) => {
    const props = { key: title, href: linkWithQuery(route, { range }), "aria-current": range === selected && "true" };
    return element("a.chip", props, title);
  };
  return element("nav.chips", { "aria-label": "Range of the charts" }, chip(null, "Recent"), chip("day", "24 hours"));
}

/** @type {View} */
export const groupView = {
  header,
  async load(context) {
    const { route, get } = context;
    const path = `groups/${route.item}`;
    /** @type {[GroupDetail, GroupHistory, IncidentList]} */
    const [group, history, timeline] = await Promise.all([
      getWholeGroup(get, path),
      get(`${path}/history${queryString({ range: route.query.get("range") })}`),
      getIncidents(get, `${path}/incidents`, { offset: pageOffset(route, "incidents"), limit: INCIDENTS_PER_PAGE }),
    ]);
    const content = [
      ...header(context),
      heading([name(group.group), statusBadge(group.status)], facts(group)),
      // The worst instance may only be waiting, so the status is not put down to one when the cause is known.
      group.cause ? causeCard(route, group.cause) : statusCallout(group),
      group.cause && group.lost ? groupCallout(group) : null,
      summaryTiles(group),
      chartRanges(route),
      lagCharts(history.samples),
      scalingCard(group.scaling),
      instancesCard(context, group),
      partitionsCard(route, group),
      card("Timeline", null, incidentTable(route, timeline.incidents, false), pager(route, timeline, "incidents")),
    ];
    return { title: printable(group.group, 80), content };
  },
};
