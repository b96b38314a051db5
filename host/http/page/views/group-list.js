// The list of consumer groups.

/** @import { Group, GroupList } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { View, ViewContext } from "./view-types.js" */
import { causeCell } from "../components/cause.js";
import { icon } from "../components/icons.js";
import { labelSelector, selectableLabels } from "../components/label-selector.js";
import { LAG_COLUMNS } from "../components/lag-columns.js";
import { LIST_PAGE_SIZE, pager } from "../components/pager.js";
import { searchBox } from "../components/search-box.js";
import { sortingOf, table } from "../components/table.js";
import { emptyState, heading, rowLink } from "../components/widgets.js";
import { count } from "../format.js";
import { linkTo, linkWithQuery, listFilters, pageOffset, queryString } from "../route.js";
import { STATUSES_WORST_FIRST, statusStyle } from "../status.js";
import { element } from "../virtual-dom.js";

/** @param {ViewContext} context */
function header(context) {
  const search = searchBox(context, "Search groups", "Group, label, topic, member or host");
  return [heading("Consumer groups", labelSelector(context.route), search)];
}

/**
 * @param {Route} route
 * @param {GroupList["statuses"]} countsByStatus
 */
function statusFilter(route, countsByStatus) {
  const selected = route.query.get("status")?.split(",") ?? [];
  const total = Object.values(countsByStatus).reduce((sum, groupCount) => sum + groupCount, 0);
  const allLink = linkWithQuery(route, { status: null, offset: null });
  const allProps = { href: allLink, "aria-current": selected.length === 0 && "true" };
  const chips = [element("a.chip", allProps, "All ", element("b", {}, count(total)))];
  for (const status of STATUSES_WORST_FIRST) {
    const groupCount = countsByStatus[status] ?? 0;
    const isSelected = selected.includes(status);
    if (groupCount === 0 && !isSelected) continue;
    const { tone, iconName, label, meaning } = statusStyle(status);
    const href = linkWithQuery(route, { status: isSelected ? null : status, offset: null });
    const props = { key: status, class: tone, href, title: meaning, "aria-current": isSelected && "true" };
    chips.push(element("a.chip", props, icon(iconName), `${label} `, element("b", {}, count(groupCount))));
  }
  return element("nav.chips", { "aria-label": "Filter by status" }, chips);
}

/**
 * @param {Route} route
 * @returns {Array<Column<Group>>}
 */
function columns(route) {
  return [
    {
      title: "Group",
      sort: "name",
      cell: (group) => [rowLink(linkTo(route, "groups", group.path), group.group), selectableLabels(route, group.labels, 3)],
    },
    { ...LAG_COLUMNS.status, sort: "worst" },
    { title: "Cause", cell: (group) => causeCell(group.cause) },
    { ...LAG_COLUMNS.timeLag, sort: "lag_seconds" },
    { ...LAG_COLUMNS.offsetLag, sort: "lag" },
    LAG_COLUMNS.trend,
    { ...LAG_COLUMNS.catchUp, sort: "catch_up_seconds" },
    { title: "Instances", kind: "number", sort: "members", cell: (group) => count(group.members) },
  ];
}

/** @type {View} */
export const groupListView = {
  header,
  async load(context) {
    const { route } = context;
    const sorting = sortingOf(route, "worst");
    const { sort, order } = sorting;
    const { search, labels } = listFilters(route);
    const status = route.query.get("status");
    const offset = pageOffset(route, "offset");
    const query = queryString({ search, labels, status, sort, order, offset, limit: LIST_PAGE_SIZE });
    /** @type {GroupList} */
    const page = await context.get(`groups${query}`);

    let list;
    if (page.total > 0) {
      list = table({ columns: columns(route), rows: page.groups, key: (group) => group.path, sorting });
    } else if (search || labels || status) {
      list = emptyState("No group matches", element("a", { href: linkTo(route, "groups") }, "Show all groups"));
    } else {
      list = emptyState("No consumer groups", "A group appears once it has a member or a committed offset.");
    }
    const listCard = element("section.card", {}, list, pager(route, page));
    return { title: "Groups", content: [...header(context), statusFilter(route, page.statuses), listCard] };
  },
};
