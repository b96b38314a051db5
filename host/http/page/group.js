// One group: how far behind it is, where, and whether it is recovering.

/** @import { GroupDetail, Sample } from "./api.js" */
/** @import { Context, View } from "./main.js" */
import { historyCharts } from "./chart.js";
import { wholeGroup } from "./detail.js";
import { element } from "./dom.js";
import { STATUSES, catchUp, isLowerBound, statusBadge, timeLag, trend } from "./figures.js";
import { count, counted, duration, legible, rate } from "./format.js";
import { culpritOf, instanceName, instancesCard } from "./instances.js";
import { callout, heading, labelList, muted, name, tiles } from "./parts.js";
import { partitionsCard } from "./partitions.js";
import { linkTo } from "./place.js";

/** @param {Context} context */
function head({ place }) {
  return [element("a.back", { href: linkTo(place, "groups") }, "All groups")];
}

/** @param {GroupDetail} group */
function facts(group) {
  const all = [
    `${group.type} group`,
    group.state && legible(group.state),
    counted(group.topic_count, "topic"),
    group.rebalances && counted(group.rebalances, "rebalance"),
  ];
  return element("p.facts", {}, muted(all.filter(Boolean).join(" · ")), labelList(group.labels));
}

/**
 * Says in words where to look.
 * @param {GroupDetail} group
 */
function verdict(group) {
  if (group.status === "ok") return null;
  const { tone, shape, word, meaning } = STATUSES[group.status];
  const culprit = culpritOf(group);
  const lost = group.lost ? ` ${counted(group.lost, "offset")} lost.` : "";
  if (!culprit) {
    const unheld = group.type === "share" ? 0 : group.unassigned?.partitions.length;
    const held = unheld ? ` ${counted(unheld, "partition")} without an instance.` : "";
    const title = group.status === "unknown" ? "Its status is unknown" : `This group is ${word.toLowerCase()}`;
    return callout(tone, shape, title, meaning, lost, held);
  }
  const alike = (group.instances ?? []).filter((instance) => instance.status === culprit.status).length - 1;
  return callout(
    tone,
    shape,
    [name(instanceName(culprit)), " on ", name(culprit.host), ` is ${word.toLowerCase()}`],
    culprit.status === "stalled" && culprit.stalled_seconds
      ? `Records wait, and its commit has stood still for ${duration(culprit.stalled_seconds)}.`
      : meaning,
    lost,
    culprit.lag && group.lag ? ` It holds ${Math.round((100 * culprit.lag) / group.lag)}% of the group's lag.` : "",
    alike > 0 && ` The same goes for ${counted(alike, "other instance")}.`,
  );
}

/** @param {GroupDetail} group */
function keyFigures(group) {
  const uncertainty = group.lag_uncertainty_seconds;
  const precision = isLowerBound(group) ? "A lower bound" : uncertainty ? `Within ${duration(uncertainty)}` : null;
  const gaps = [
    group.unknown_partitions > 0 && `${counted(group.unknown_partitions, "partition")} unreadable`,
    group.uncommitted_partitions > 0 && `${counted(group.uncommitted_partitions, "partition")} without a commit`,
  ];
  return tiles([
    ["Time lag", timeLag(group), precision ?? "Oldest unread record"],
    ["Offset lag", count(group.lag), gaps.filter(Boolean).join(", ") || "Over all partitions"],
    ["Trend", trend(group), `In ${rate(group.produced_per_second)}, out ${rate(group.consumed_per_second)}`],
    ["Catch-up", catchUp(group), "At the present rates"],
    ["Retention headroom", duration(group.retention_headroom_seconds), "Until unread records may go"],
  ]);
}

/** @type {View} */
export const groupView = {
  head,
  async load(context) {
    const path = `groups/${context.place.item}`;
    /** @type {[GroupDetail, {samples: Sample[]}]} */
    const [group, { samples }] = await Promise.all([wholeGroup(context.ask, path), context.ask(`${path}/history`)]);
    const content = [
      ...head(context),
      heading([name(group.group), statusBadge(group.status)], facts(group)),
      verdict(group),
      keyFigures(group),
      historyCharts(samples),
      instancesCard(context, group),
      partitionsCard(context.place, group),
    ];
    return { title: legible(group.group, 80), content };
  },
};
