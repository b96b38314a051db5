// The card that lists a group's instances.

/** @import { GroupDetail, Instance } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { ViewContext } from "./view-types.js" */
import { LAG_COLUMNS } from "../components/lag-columns.js";
import { paginate } from "../components/pager.js";
import { searchBox } from "../components/search-box.js";
import { table } from "../components/table.js";
import { card, emptyState, muted, name } from "../components/widgets.js";
import { count, countWithNoun } from "../format.js";
import { linkWithQuery } from "../route.js";
import { statusStyle } from "../status.js";
import { element } from "../virtual-dom.js";

const INSTANCES_PER_PAGE = 10;

/**
 * A static member's `group.instance.id` is preferred, because it is usually the name of the pod.
 * @param {Instance} instance
 */
export function instanceName(instance) {
  return instance.instance_id ?? instance.client_id;
}

/**
 * Returns the worst instance if the group is unhealthy because of that instance, and otherwise `null`.
 * @param {GroupDetail} group
 */
export function instanceCausingStatus({ status, instances }) {
  if (status === "ok" || status === "unknown") return null;
  const worst = instances?.[0];
  return worst?.status === status ? worst : null;
}

/**
 * The instance to point at: the one that the cause names or, without a cause, the one that causes the status.
 * @param {GroupDetail} group
 */
function suspectedInstance(group) {
  if (!group.cause) return instanceCausingStatus(group);
  const [named] = group.cause.ended === null ? group.cause.subject.instances : [];
  const isNamed = (/** @type {Instance} */ instance) =>
    instanceName(instance) === named?.name && instance.host === named.host;
  return group.instances?.find(isNamed) ?? null;
}

/**
 * The ways in which the URL can name an instance. A restart changes the member id, and may change the host.
 * @param {Instance} instance
 */
function keysOf(instance) {
  return [instanceName(instance), `${instanceName(instance)}@${instance.host}`, instance.member_id];
}

/**
 * The instances that the URL selects, or `null` if it selects none.
 * @param {Route} route
 * @param {GroupDetail} group
 */
export function selectedInstances(route, { instances }) {
  const key = route.query.get("instance");
  return key === null ? null : (instances ?? []).filter((instance) => keysOf(instance).includes(key));
}

/**
 * @param {Route} route
 * @param {Instance} instance
 * @param {Instance[]} allInstances
 * @param {boolean} isHighlighted
 */
function instanceCell(route, instance, allInstances, isHighlighted) {
  const keys = keysOf(instance);
  const isSelected = keys.some((key) => key === route.query.get("instance"));
  const others = allInstances.filter((other) => other !== instance && instanceName(other) === keys[0]);
  const lastingKey = keys.find((key) => key !== "" && !others.some((other) => keysOf(other).includes(key))) ?? null;
  const href = linkWithQuery(route, { instance: isSelected ? null : lastingKey, cell: null, partitions: null });
  const clientId = instance.instance_id !== null && [name(instance.client_id), " · "];
  return [
    element("a.row-link", { href, "aria-current": isSelected && "true" }, name(instanceName(instance))),
    isHighlighted && element("span.pointer", {}, "Look here"),
    element("span.subtitle", {}, clientId, name(instance.member_id)),
  ];
}

/**
 * @param {Route} route
 * @param {Instance[]} rows
 * @param {GroupDetail} group
 */
function instanceTable(route, rows, group) {
  if (rows.length === 0) return emptyState("No instance matches");
  const highlighted = suspectedInstance(group);
  const allInstances = group.instances ?? [];
  /** @type {Array<Column<Instance>>} */
  const columns = [
    { title: "Instance", cell: (instance) => instanceCell(route, instance, allInstances, instance === highlighted) },
    { title: "Host", cell: (instance) => name(instance.host) },
    ...Object.values(LAG_COLUMNS),
    { title: "Partitions", kind: "number", cell: (instance) => count(instance.partition_count) },
  ];
  /** @param {Instance} instance */
  const rowClass = (instance) => instance === highlighted && `highlighted ${statusStyle(instance.status).tone}`;
  return table({ columns, rows, key: (instance) => instance.member_id, rowClass });
}

/** @param {GroupDetail} group */
function unassignedNote({ unassigned }) {
  if (!unassigned || unassigned.partitions.length === 0) return null;
  const partitions = countWithNoun(unassigned.partitions.length, "unassigned partition");
  return element("p.footnote", {}, `The group has ${partitions}, with a lag of ${count(unassigned.lag)}.`);
}

/**
 * @param {ViewContext} context
 * @param {GroupDetail} group
 */
export function instancesCard(context, group) {
  const { route } = context;
  const { instances } = group;
  if (instances === null) return card("Instances", null, emptyState("Unknown", "The group could not be described."));
  if (instances.length === 0) return card("Instances", null, emptyState("No instances", "The group has no members."));

  const search = route.query.get("search")?.trim().toLowerCase() ?? "";
  const matching = instances.filter(({ client_id, instance_id, host, member_id }) =>
    [client_id, instance_id, host, member_id].some((text) => text?.toLowerCase().includes(search)),
  );
  const page = paginate(route, matching, "offset", INSTANCES_PER_PAGE);
  const besideTitle = [
    muted(instances.length > 1 && `${count(instances.length)}, worst first`),
    searchBox(context, "Search instances", "Client, pod or host"),
  ];
  const list = instanceTable(route, page.rows, group);
  return card("Instances", besideTitle, list, page.pager, unassignedNote(group));
}
