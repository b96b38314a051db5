// The card that shows a group's partitions: a heat map for each topic, and a table of the selected partitions.

/** @import { GroupDetail, Position, SubscriptionDetail } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
import { cellsOf, heatMap } from "../components/heat-map.js";
import { statusBadge, timeLag } from "../components/lag-columns.js";
import { paginate } from "../components/pager.js";
import { table } from "../components/table.js";
import { card, emptyState, muted, name } from "../components/widgets.js";
import { DASH, count, countWithNoun } from "../format.js";
import { linkTo, linkWithQuery } from "../route.js";
import { worstPartitionFirst, worstSubscriptionFirst } from "../status.js";
import { element } from "../virtual-dom.js";
import { instanceName, selectedInstances } from "./group-instances.js";

const HEAT_MAPS_PER_PAGE = 6;
/** A smaller lag never fills a cell, so that a small lag looks small even when it is the group's largest. */
const MIN_FULL_CELL_LAG = 100;

/**
 * @param {GroupDetail} group
 * @returns {Array<Column<Position>>}
 */
function columns({ instances }) {
  const instancesByMemberId = new Map(instances?.map((instance) => [instance.member_id, instance]));
  /** @param {Position} position */
  const instanceCell = ({ member_id }) => {
    const instance = member_id !== null && instancesByMemberId.get(member_id);
    return instance ? [name(instanceName(instance)), " ", muted(name(instance.host))] : muted(DASH);
  };
  return [
    { title: "Partition", cell: (position) => [muted(name(position.topic)), ` ${position.partition}`] },
    { title: "Status", cell: (position) => statusBadge(position.status) },
    { title: "Time lag", kind: "number", cell: (position) => element("b", {}, timeLag(position)) },
    { title: "Offset lag", kind: "number", cell: (position) => count(position.lag) },
    { title: "Committed offset", kind: "number", cell: (position) => count(position.commit) },
    { title: "End offset", kind: "number", cell: (position) => count(position.end) },
    { title: "Instance", kind: "wide", cell: instanceCell },
  ];
}

/**
 * Returns the positions of the heat map cell or the instance that the URL selects, or `null` if it selects neither.
 * @param {Route} route
 * @param {GroupDetail} group
 */
function selectedPositions(route, group) {
  const cellId = route.query.get("cell");
  if (cellId !== null) {
    const cells = group.topics.flatMap(cellsOf);
    return cells.find((cell) => cell.ids.includes(cellId))?.positions ?? [];
  }
  return selectedInstances(route, group)?.flatMap((instance) => instance.partitions) ?? null;
}

/**
 * @param {Route} route
 * @param {SubscriptionDetail} topic
 * @param {number} fullCellLag
 * @param {Set<string | null> | null} selectedMembers
 */
function topicHeatMap(route, topic, fullCellLag, selectedMembers) {
  const link = element("a", { href: linkTo(route, "topics", topic.topic_path) }, name(topic.topic));
  const partitionCount = countWithNoun(topic.partitions.length, "partition");
  const totals = `${partitionCount} · lag ${count(topic.lag)} · ${timeLag(topic)}`;
  const title = element("h3", {}, link, " ", muted(totals));
  return element("div.topic", { key: topic.topic_path }, title, heatMap(route, topic, fullCellLag, selectedMembers));
}

/**
 * @param {Route} route
 * @param {number} selectedCount
 * @param {number} totalCount
 */
function selectionNote(route, selectedCount, totalCount) {
  const href = linkWithQuery(route, { cell: null, instance: null, partitions: null });
  const text = `Showing ${count(selectedCount)} of ${countWithNoun(totalCount, "partition")}. `;
  return element("p.footnote", {}, text, element("a", { href }, "Show all"));
}

/**
 * @param {Route} route
 * @param {GroupDetail} group
 */
export function partitionsCard(route, group) {
  if (group.topics.length === 0) {
    const detail = "The group has no known committed offset or assignment.";
    return card("Partitions", null, emptyState("No partitions", detail));
  }
  const positions = group.topics.flatMap((topic) => topic.partitions);
  const fullCellLag = positions.reduce((largest, position) => Math.max(largest, position.lag ?? 0), MIN_FULL_CELL_LAG);
  const topicPage = paginate(route, group.topics.toSorted(worstSubscriptionFirst), "topics", HEAT_MAPS_PER_PAGE);
  const selected = selectedPositions(route, group);
  const instances = selectedInstances(route, group);
  const selectedMembers = instances && new Set(instances.map((instance) => instance.member_id));
  const positionPage = paginate(route, (selected ?? positions).toSorted(worstPartitionFirst), "partitions");
  return card(
    "Partitions",
    muted("The fuller a cell, the greater its lag"),
    topicPage.rows.map((topic) => topicHeatMap(route, topic, fullCellLag, selectedMembers)),
    topicPage.pager,
    selected && selectionNote(route, selected.length, positions.length),
    table({ columns: columns(group), rows: positionPage.rows, key: (row) => `${row.topic} ${row.partition}` }),
    positionPage.pager,
  );
}
