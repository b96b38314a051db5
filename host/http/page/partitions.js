// A group's partitions: a heat map for each topic, and a table of those that are picked.

/** @import { GroupDetail, Position } from "./api.js" */
/** @import { Place } from "./place.js" */
/** @import { Column } from "./table.js" */
import { element } from "./dom.js";
import { isLowerBound, statusBadge, timeLag, worstFirst, worstPartitionFirst } from "./figures.js";
import { DASH, count, counted, duration } from "./format.js";
import { cellsOf, heatMap } from "./heat-map.js";
import { instanceName } from "./instances.js";
import { card, emptyState, muted, name } from "./parts.js";
import { linkTo, linkWith } from "./place.js";
import { pageOf, table } from "./table.js";

const MAPS_AT_ONCE = 6;
/** So that a small lag looks small. */
const LEAST_FULL_LAG = 100;

/**
 * @param {GroupDetail} group
 * @returns {Array<Column<Position>>}
 */
function columns({ instances, topics }) {
  const owners = new Map(instances?.map((instance) => [instance.member_id, instance]));
  // A position has no uncertainty of its own, so its topic's stands in.
  const unbounded = new Set(topics.filter(isLowerBound).flatMap((topic) => topic.partitions));
  /** @param {Position} position */
  const owner = ({ member_id }) => {
    const instance = member_id !== null && owners.get(member_id);
    return instance ? [name(instanceName(instance)), " ", muted(name(instance.host))] : muted(DASH);
  };
  /** @param {Position} position */
  const waited = (position) =>
    `${position.lag_seconds && unbounded.has(position) ? "≥ " : ""}${duration(position.lag_seconds)}`;
  return [
    { title: "Partition", cell: (position) => [muted(name(position.topic)), ` ${position.partition}`] },
    { title: "Status", cell: (position) => statusBadge(position.status) },
    { title: "Time lag", kind: "number", cell: (position) => element("b", {}, waited(position)) },
    { title: "Offset lag", kind: "number", cell: (position) => count(position.lag) },
    { title: "Commit", kind: "number", cell: (position) => count(position.commit) },
    { title: "End", kind: "number", cell: (position) => count(position.end) },
    { title: "Instance", kind: "wide", cell: owner },
  ];
}

/**
 * Those of the cell or the instance that the link names, or `null` if it names none.
 * @param {Place} place
 * @param {GroupDetail} group
 */
function picked({ query }, group) {
  const [cell, instance] = [query.get("cell"), query.get("instance")];
  if (cell !== null) return group.topics.flatMap(cellsOf).find(({ id }) => id === cell)?.positions ?? [];
  if (instance !== null) return group.instances?.find(({ member_id }) => member_id === instance)?.partitions ?? [];
  return null;
}

/**
 * @param {Place} place
 * @param {GroupDetail} group
 */
export function partitionsCard(place, group) {
  if (group.topics.length === 0) {
    return card("Partitions", null, emptyState("No partitions", "No commit or assignment of this group is known."));
  }
  const all = group.topics.flatMap((topic) => topic.partitions);
  const fullLag = all.reduce((greatest, position) => Math.max(greatest, position.lag ?? 0), LEAST_FULL_LAG);
  const topics = pageOf(place, group.topics.toSorted(worstFirst), "topics", MAPS_AT_ONCE);
  const maps = topics.rows.map((topic) => {
    const link = element("a", { href: linkTo(place, "topics", topic.topic_path) }, name(topic.topic));
    const totals = muted(
      `${counted(topic.partitions.length, "partition")} · lag ${count(topic.lag)} · ${timeLag(topic)}`,
    );
    return element(
      "div.topic",
      { key: topic.topic_path },
      element("h3", {}, link, " ", totals),
      heatMap(place, topic, fullLag),
    );
  });

  const chosen = picked(place, group);
  const { rows, links } = pageOf(place, (chosen ?? all).toSorted(worstPartitionFirst), "partitions");
  const showAll = element("a", { href: linkWith(place, { cell: null, instance: null, partitions: null }) }, "Show all");
  return card(
    "Partitions",
    muted("The fuller a cell, the greater its lag"),
    maps,
    topics.links,
    chosen &&
      element("p.footnote", {}, `Showing ${count(chosen.length)} of ${counted(all.length, "partition")}. `, showAll),
    table({ columns: columns(group), rows, key: (position) => `${position.topic} ${position.partition}` }),
    links,
  );
}
