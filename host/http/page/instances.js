// A group's instances.

/** @import { GroupDetail, Instance } from "./api.js" */
/** @import { Context } from "./main.js" */
/** @import { Column } from "./table.js" */
import { element } from "./dom.js";
import { FIGURE_COLUMNS, STATUSES } from "./figures.js";
import { count, counted } from "./format.js";
import { card, emptyState, muted, name, searchBox } from "./parts.js";
import { linkWith } from "./place.js";
import { pageOf, table } from "./table.js";

const INSTANCES_AT_ONCE = 10;

/**
 * A static member's id is as a rule its pod's name.
 * @param {Instance} instance
 */
export function instanceName(instance) {
  return instance.instance_id ?? instance.client_id;
}

/**
 * The worst instance, if the group has its status from that one.
 * @param {GroupDetail} group
 */
export function culpritOf({ status, instances }) {
  const worst = instances?.[0];
  return status !== "ok" && status !== "unknown" && worst?.status === status ? worst : null;
}

/**
 * @param {Context} context
 * @param {GroupDetail} group
 */
export function instancesCard(context, group) {
  const { place } = context;
  if (group.instances === null)
    return card("Instances", null, emptyState("Not known", "The group could not be described."));
  if (group.instances.length === 0)
    return card("Instances", null, emptyState("No instances", "No consumer is in this group."));

  const search = place.query.get("search")?.toLowerCase() ?? "";
  const matching = group.instances.filter(({ client_id, instance_id, host, member_id }) =>
    [client_id, instance_id, host, member_id].some((text) => text?.toLowerCase().includes(search)),
  );
  const { rows, links } = pageOf(place, matching, "offset", INSTANCES_AT_ONCE);
  const culprit = culpritOf(group);

  /** @param {Instance} instance */
  const identity = (instance) => {
    const isChosen = place.query.get("instance") === instance.member_id;
    const href = linkWith(place, { instance: isChosen ? null : instance.member_id, cell: null, partitions: null });
    const ids = instance.instance_id === null ? [] : [name(instance.client_id), " · "];
    return [
      element("a.row-link", { href, "aria-current": isChosen && "true" }, name(instanceName(instance))),
      instance === culprit && element("span.pointer", {}, "Look here"),
      element("span.subtitle", {}, ids, name(instance.member_id)),
    ];
  };
  /** @type {Array<Column<Instance>>} */
  const columns = [
    { title: "Instance", cell: identity },
    { title: "Host", cell: (instance) => name(instance.host) },
    FIGURE_COLUMNS.status,
    FIGURE_COLUMNS.timeLag,
    FIGURE_COLUMNS.lag,
    FIGURE_COLUMNS.trend,
    FIGURE_COLUMNS.catchUp,
    { title: "Partitions", kind: "number", cell: (instance) => count(instance.partition_count) },
  ];
  /** @param {Instance} instance */
  const rowClass = (instance) => instance === culprit && `marked ${STATUSES[instance.status].tone}`;
  const { unassigned } = group;
  const unheld = unassigned?.partitions.length ?? 0;
  return card(
    "Instances",
    [
      muted(group.instances.length > 1 && `${count(group.instances.length)}, worst first`),
      searchBox(context, "Search instances", "Client, pod or host"),
    ],
    rows.length > 0
      ? table({ columns, rows, key: (instance) => instance.member_id, rowClass })
      : emptyState("No instance matches"),
    links,
    unassigned &&
      unheld > 0 &&
      element(
        "p.footnote",
        {},
        `No instance owns ${counted(unheld, "partition")}, with a lag of ${count(unassigned.lag)}.`,
      ),
  );
}
