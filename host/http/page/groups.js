// The list of groups.

/** @import { Group, Page, Status } from "./api.js" */
/** @import { Context, View } from "./main.js" */
/** @import { Place } from "./place.js" */
/** @import { Column } from "./table.js" */
import { element } from "./dom.js";
import { FIGURE_COLUMNS, STATUSES, WORST_FIRST } from "./figures.js";
import { count } from "./format.js";
import { emptyState, heading, icon, labelList, rowLink, searchBox } from "./parts.js";
import { linkTo, linkWith, offsetIn, queryText } from "./place.js";
import { LIST_ROWS, pager, sortingIn, table } from "./table.js";

/** @typedef {Partial<Record<Status, number>>} Tally */

/** @param {Context} context */
function head(context) {
  return [heading("Consumer groups", searchBox(context, "Search groups", "Group, label, topic, client or host"))];
}

/**
 * @param {Place} place
 * @param {Tally} tally
 */
function statusFilter(place, tally) {
  const chosen = place.query.get("status")?.split(",") ?? [];
  const total = Object.values(tally).reduce((sum, each) => sum + each, 0);
  const all = element(
    "a.chip",
    { href: linkWith(place, { status: null, offset: null }), "aria-current": chosen.length === 0 && "true" },
    "All ",
    element("b", {}, count(total)),
  );
  const chips = WORST_FIRST.filter((status) => tally[status] || chosen.includes(status)).map((status) => {
    const { tone, shape, word, meaning } = STATUSES[status];
    const isChosen = chosen.includes(status);
    const href = linkWith(place, { status: isChosen ? null : status, offset: null });
    const props = { key: status, class: tone, href, title: meaning, "aria-current": isChosen && "true" };
    return element("a.chip", props, icon(shape), `${word} `, element("b", {}, count(tally[status] ?? 0)));
  });
  return element("nav.chips", { "aria-label": "Filter by status" }, all, chips);
}

/**
 * @param {Place} place
 * @returns {Array<Column<Group>>}
 */
function columns(place) {
  return [
    {
      title: "Group",
      sort: "name",
      cell: (group) => [rowLink(linkTo(place, "groups", group.path), group.group), labelList(group.labels, 3)],
    },
    { ...FIGURE_COLUMNS.status, sort: "worst" },
    { ...FIGURE_COLUMNS.timeLag, sort: "lag_seconds" },
    { ...FIGURE_COLUMNS.lag, sort: "lag" },
    FIGURE_COLUMNS.trend,
    { ...FIGURE_COLUMNS.catchUp, sort: "catch_up_seconds" },
    { title: "Instances", kind: "number", sort: "members", cell: (group) => count(group.members) },
  ];
}

/** @type {View} */
export const groupsView = {
  head,
  async load(context) {
    const { place } = context;
    const sorting = sortingIn(place, "worst");
    const [search, status] = [place.query.get("search"), place.query.get("status")];
    const { sort, order } = sorting;
    const query = queryText({ search, status, sort, order, offset: offsetIn(place, "offset"), limit: LIST_ROWS });
    /** @type {Page & {groups: Group[], statuses: Tally}} */
    const answer = await context.ask(`groups${query}`);
    const nothing =
      search || status
        ? emptyState("No group matches", element("a", { href: linkTo(place, "groups") }, "Show all groups"))
        : emptyState("No consumer groups", "A group appears once it has a member or a commit.");
    const list = table({ columns: columns(place), rows: answer.groups, key: (group) => group.path, sorting });
    const content = element("section.card", {}, answer.total > 0 ? list : nothing, pager(place, answer));
    return { title: "Groups", content: [...head(context), statusFilter(place, answer.statuses), content] };
  },
};
