// The list of topics, and one topic.

/** @import { Page, Partition, Subscription, Topic } from "./api.js" */
/** @import { Context, View } from "./main.js" */
/** @import { Column } from "./table.js" */
import { wholeTopic } from "./detail.js";
import { element } from "./dom.js";
import { FIGURE_COLUMNS, worstFirst } from "./figures.js";
import { bytes, count, legible, rate } from "./format.js";
import { badge, card, emptyState, heading, labelList, muted, name, rowLink, searchBox, tiles } from "./parts.js";
import { linkTo, offsetIn, queryText } from "./place.js";
import { LIST_ROWS, pageOf, pager, sortingIn, table } from "./table.js";

/** @param {Topic} topic */
function health({ offline_partitions: offline, under_min_isr_partitions: underMinimum }) {
  if (offline > 0) return badge("bad", "warning", `${count(offline)} offline`);
  return underMinimum
    ? badge("warn", "warning", `${count(underMinimum)} under min ISR`)
    : badge("good", "check", "Online");
}

/** @param {Topic} topic */
function labelsOf({ labels, internal }) {
  return internal ? { internal: "true", ...labels } : labels;
}

/** @param {Context} context */
function listHead(context) {
  return [heading("Topics", searchBox(context, "Search topics", "Topic or label"))];
}

/** @type {View} */
export const topicsView = {
  head: listHead,
  async load(context) {
    const { place } = context;
    const sorting = sortingIn(place, "name");
    const { sort, order } = sorting;
    const search = place.query.get("search");
    const query = queryText({ search, sort, order, offset: offsetIn(place, "offset"), limit: LIST_ROWS });
    /** @type {Page & {topics: Topic[]}} */
    const answer = await context.ask(`topics${query}`);
    /** @type {Array<Column<Topic>>} */
    const columns = [
      {
        title: "Topic",
        sort: "name",
        cell: (topic) => [rowLink(linkTo(place, "topics", topic.path), topic.topic), labelList(labelsOf(topic), 3)],
      },
      { title: "Health", cell: health },
      { title: "Partitions", kind: "number", sort: "partition_count", cell: (topic) => count(topic.partition_count) },
      {
        title: "Produced",
        kind: "number",
        sort: "produced_per_second",
        cell: (topic) => rate(topic.produced_per_second),
      },
      { title: "Retained", kind: "number", sort: "retained_offsets", cell: (topic) => count(topic.retained_offsets) },
      { title: "Size", kind: "number", sort: "size_bytes", cell: (topic) => bytes(topic.size_bytes) },
      { title: "Groups", kind: "number", sort: "group_count", cell: (topic) => count(topic.group_count) },
    ];
    const list = table({ columns, rows: answer.topics, key: (topic) => topic.path, sorting });
    const nothing = emptyState(search ? "No topic matches" : "No topics");
    const content = element("section.card", {}, answer.total > 0 ? list : nothing, pager(place, answer));
    return { title: "Topics", content: [...listHead(context), content] };
  },
};

/** @type {Array<Column<Partition>>} */
const PARTITION_COLUMNS = [
  { title: "Partition", cell: (row) => String(row.partition) },
  { title: "Leader", cell: (row) => (row.leader === null ? badge("bad", "warning", "None") : `Broker ${row.leader}`) },
  { title: "In sync", kind: "number", cell: (row) => `${row.in_sync} of ${row.replicas}` },
  { title: "Start", kind: "number", cell: (row) => count(row.start) },
  { title: "End", kind: "number", cell: (row) => count(row.end) },
  { title: "Produced", kind: "number", cell: (row) => rate(row.produced_per_second) },
];

/** @param {Context} context */
function topicHead({ place }) {
  return [element("a.back", { href: linkTo(place, "topics") }, "All topics")];
}

/** @type {View} */
export const topicView = {
  head: topicHead,
  async load(context) {
    const { place } = context;
    const topic = await wholeTopic(context.ask, `topics/${place.item}`);
    const groups = pageOf(place, topic.groups.toSorted(worstFirst), "groups");
    const partitions = pageOf(place, topic.partitions, "partitions");
    /** @type {Array<Column<Subscription>>} */
    const columns = [
      { title: "Group", cell: (row) => rowLink(linkTo(place, "groups", row.group_path), row.group) },
      ...Object.values(FIGURE_COLUMNS),
      { title: "Instances", kind: "number", cell: (row) => count(row.members) },
    ];
    const groupList = table({ columns, rows: groups.rows, key: (row) => row.group_path });
    const partitionList = table({ columns: PARTITION_COLUMNS, rows: partitions.rows, key: (row) => row.partition });
    const content = [
      ...topicHead(context),
      heading(
        [name(topic.topic), health(topic)],
        element("p.facts", {}, labelList({ ...topic.settings, ...labelsOf(topic) })),
      ),
      tiles([
        ["Produced", rate(topic.produced_per_second), "Offsets a second"],
        ["Retained", count(topic.retained_offsets), "Offsets in the log"],
        ["Partitions", count(topic.partition_count), `Replication factor ${topic.replication_factor}`],
        ["Size", bytes(topic.size_bytes), topic.size_bytes === null ? "Needs --sizes.interval" : "Of all replicas"],
      ]),
      card(
        "Groups",
        muted("On this topic, worst first"),
        groups.rows.length > 0 ? groupList : emptyState("No group is known to read it"),
        groups.links,
      ),
      card("Partitions", null, partitionList, partitions.links),
    ];
    return { title: legible(topic.topic, 80), content };
  },
};
