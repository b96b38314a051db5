// The list of topics.

/** @import { Topic, TopicList } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { View, ViewContext } from "./view-types.js" */
import { labelSelector } from "../components/label-selector.js";
import { LIST_PAGE_SIZE, pager } from "../components/pager.js";
import { searchBox } from "../components/search-box.js";
import { sortingOf, table } from "../components/table.js";
import { topicHealth, topicLabels } from "../components/topic-badges.js";
import { emptyState, heading, labelList, rowLink } from "../components/widgets.js";
import { bytes, count, rate } from "../format.js";
import { linkTo, listFilters, pageOffset, queryString } from "../route.js";
import { element } from "../virtual-dom.js";

/** @param {ViewContext} context */
function header(context) {
  return [heading("Topics", labelSelector(context.route), searchBox(context, "Search topics", "Topic or label"))];
}

/**
 * @param {Route} route
 * @returns {Array<Column<Topic>>}
 */
function columns(route) {
  return [
    {
      title: "Topic",
      sort: "name",
      cell: (topic) => [rowLink(linkTo(route, "topics", topic.path), topic.topic), labelList(topicLabels(topic), 3)],
    },
    { title: "Health", cell: topicHealth },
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
}

/** @type {View} */
export const topicListView = {
  header,
  async load(context) {
    const { route } = context;
    const sorting = sortingOf(route, "name");
    const { sort, order } = sorting;
    const { search, labels } = listFilters(route);
    const offset = pageOffset(route, "offset");
    const query = queryString({ search, labels, sort, order, offset, limit: LIST_PAGE_SIZE });
    /** @type {TopicList} */
    const page = await context.get(`topics${query}`);

    let list;
    if (page.total > 0) {
      list = table({ columns: columns(route), rows: page.topics, key: (topic) => topic.path, sorting });
    } else {
      list = emptyState(search || labels ? "No topic matches" : "No topics");
    }
    return { title: "Topics", content: [...header(context), element("section.card", {}, list, pager(route, page))] };
  },
};
