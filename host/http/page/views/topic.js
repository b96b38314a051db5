// One topic: its configs, the groups that consume it, and its partitions.

/** @import { Partition, Subscription, TopicDetail } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { View, ViewContext } from "./view-types.js" */
import { getWholeTopic } from "../api-paging.js";
import { LAG_COLUMNS } from "../components/lag-columns.js";
import { paginate } from "../components/pager.js";
import { table } from "../components/table.js";
import { topicHealth, topicLabels } from "../components/topic-badges.js";
import { badge, card, emptyState, heading, labelList, muted, name, rowLink, tiles } from "../components/widgets.js";
import { bytes, count, printable, rate } from "../format.js";
import { linkTo, linkToList } from "../route.js";
import { worstSubscriptionFirst } from "../status.js";
import { element } from "../virtual-dom.js";

/** @type {Array<Column<Partition>>} */
const PARTITION_COLUMNS = [
  { title: "Partition", cell: (row) => String(row.partition) },
  { title: "Leader", cell: (row) => (row.leader === null ? badge("bad", "warning", "None") : `Broker ${row.leader}`) },
  { title: "In-sync replicas", kind: "number", cell: (row) => `${row.in_sync} of ${row.replicas}` },
  { title: "Start offset", kind: "number", cell: (row) => count(row.start) },
  { title: "End offset", kind: "number", cell: (row) => count(row.end) },
  { title: "Produced", kind: "number", cell: (row) => rate(row.produced_per_second) },
];

/** @param {ViewContext} context */
function header({ route }) {
  return [element("a.back", { href: linkToList(route, "topics") }, "All topics")];
}

/** @param {TopicDetail} topic */
function summaryTiles(topic) {
  return tiles([
    ["Produced", rate(topic.produced_per_second), "Offsets per second"],
    ["Retained", count(topic.retained_offsets), "Offsets in the log"],
    ["Partitions", count(topic.partition_count), `Replication factor ${topic.replication_factor}`],
    ["Size", bytes(topic.size_bytes), topic.size_bytes === null ? "Needs --sizes.interval" : "Total of all replicas"],
  ]);
}

/**
 * @param {Route} route
 * @param {TopicDetail} topic
 */
function groupsCard(route, topic) {
  const note = muted("Lag on this topic, worst first");
  if (topic.groups.length === 0) return card("Groups", note, emptyState("No known group consumes this topic"));
  /** @type {Array<Column<Subscription>>} */
  const columns = [
    { title: "Group", cell: (row) => rowLink(linkTo(route, "groups", row.group_path), row.group) },
    ...Object.values(LAG_COLUMNS),
    { title: "Instances", kind: "number", cell: (row) => count(row.members) },
  ];
  const { rows, pager } = paginate(route, topic.groups.toSorted(worstSubscriptionFirst), "groups");
  return card("Groups", note, table({ columns, rows, key: (row) => row.group_path }), pager);
}

/**
 * @param {Route} route
 * @param {TopicDetail} topic
 */
function partitionsCard(route, topic) {
  const { rows, pager } = paginate(route, topic.partitions, "partitions");
  return card("Partitions", null, table({ columns: PARTITION_COLUMNS, rows, key: (row) => row.partition }), pager);
}

/** @type {View} */
export const topicView = {
  header,
  async load(context) {
    const { route, get } = context;
    const topic = await getWholeTopic(get, `topics/${route.item}`);
    const configsAndLabels = element("p.facts", {}, labelList({ ...topic.settings, ...topicLabels(topic) }));
    const content = [
      ...header(context),
      heading([name(topic.topic), topicHealth(topic)], configsAndLabels),
      summaryTiles(topic),
      groupsCard(route, topic),
      partitionsCard(route, topic),
    ];
    return { title: printable(topic.topic, 80), content };
  },
};
