// How lagline itself is doing: the last cycle's phases, the plugins and the brokers.

/** @import { Broker, Cluster, Contents, Plugin } from "./api.js" */
/** @import { View } from "./main.js" */
/** @import { Place } from "./place.js" */
/** @import { Column } from "./table.js" */
import { element } from "./dom.js";
import { DASH, bytes, count, counted, dateAndTime, duration, elapsed, legible } from "./format.js";
import { badge, bar, card, emptyState, heading, muted, name, tiles } from "./parts.js";
import { pageOf, table } from "./table.js";

/** @type {Record<string, string | undefined>} */
const PHASES = {
  offsets: "Metadata, and start and end offsets",
  groups: "Groups, commits and members",
  refresh: "End offsets again, where needed",
  trends: "Lag in seconds, rates and status",
};

/**
 * @param {number} longest It fills the bar, in the phases' table and the plugins' alike.
 * @returns {Column<{seconds: number | null}>}
 */
function timeColumn(longest) {
  return {
    title: "Time",
    kind: "wide",
    cell: ({ seconds }) =>
      element("span.timing", {}, element("b", {}, elapsed(seconds)), bar((seconds ?? 0) / longest)),
  };
}

/**
 * @param {Cluster["phases"]} rows
 * @param {number} longest
 */
function phases(rows, longest) {
  if (rows.length === 0)
    return card("Phases", null, emptyState("No phases", "A replay has none, and nor has a start without a snapshot."));
  /** @type {Array<Column<Cluster["phases"][number]>>} */
  const columns = [
    { title: "Phase", cell: (phase) => phase.name },
    { title: "Work", kind: "wide", cell: (phase) => muted(PHASES[phase.name]) },
    timeColumn(longest),
  ];
  return card("Phases", muted("Of the last snapshot"), table({ columns, rows, key: (phase) => phase.name }));
}

/**
 * @param {Plugin[]} rows
 * @param {number} longest
 */
function plugins(rows, longest) {
  if (rows.length === 0) return card("Plugins", null, emptyState("No plugins", "--plugin adds one."));
  /** @param {Plugin} plugin */
  const state = ({ error, seconds }) => {
    if (error !== null) return badge("bad", "warning", "Failing");
    return seconds === null ? badge("plain", "clock", "Not run yet") : badge("good", "check", "OK");
  };
  /** @type {Array<Column<Plugin>>} */
  const columns = [
    {
      title: "Plugin",
      cell: (plugin) => [name(plugin.name), plugin.error && element("span.error", {}, legible(plugin.error, 2000))],
    },
    { title: "State", cell: state },
    { title: "Failures", kind: "number", cell: (plugin) => count(plugin.failures) },
    { title: "Memory", kind: "number", cell: (plugin) => bytes(plugin.memory_bytes) },
    timeColumn(longest),
  ];
  return card(
    "Plugins",
    muted("In the order in which they run"),
    table({ columns, rows, key: (plugin) => plugin.name }),
  );
}

/**
 * @param {Place} place
 * @param {string[]} all
 */
function troubles(place, all) {
  const { rows, links } = pageOf(place, all, "troubles");
  const list = element(
    "ul.troubles",
    {},
    rows.map((trouble) => element("li.error", {}, legible(trouble, 2000))),
  );
  return all.length > 0 && card("Errors", muted("In the last cycle"), list, links);
}

/**
 * @param {Place} place
 * @param {Contents} snapshot
 */
function brokers(place, snapshot) {
  /** @param {Broker} broker */
  const state = ({ fenced, answering }) => {
    if (fenced) return badge("warn", "slash", "Fenced");
    return answering ? badge("good", "check", "Answering") : badge("bad", "warning", "Not answering");
  };
  /** @type {Array<Column<Broker>>} */
  const columns = [
    { title: "Broker", cell: (broker) => String(broker.id) },
    { title: "State", cell: state },
    { title: "Rack", cell: (broker) => (broker.rack === null ? muted(DASH) : name(broker.rack)) },
    { title: "Address", kind: "wide", cell: (broker) => name(broker.address) },
  ];
  const { rows, links } = pageOf(place, snapshot.brokers, "brokers");
  const about = [snapshot.kafka_version && `Kafka ${snapshot.kafka_version}`, snapshot.cluster_id]
    .filter(Boolean)
    .join(" · ");
  return card("Brokers", about && muted(legible(about)), table({ columns, rows, key: (broker) => broker.id }), links);
}

/** @type {View} */
export const pipelineView = {
  worksWhenStale: true,
  head: () => [heading("Pipeline")],
  async load({ place, cluster }) {
    const { snapshot } = cluster;
    const longest = Math.max(...[...cluster.phases, ...cluster.plugins].map((step) => step.seconds ?? 0));
    const content = [
      heading("Pipeline"),
      tiles([
        ["Snapshot's age", duration(cluster.age_seconds), snapshot ? dateAndTime(snapshot.as_of) : "No fresh one"],
        ["Cycle time", elapsed(cluster.cycle_seconds), "Of the last snapshot"],
        ["Cycles", count(cluster.cycles), `${count(cluster.failed_cycles)} failed`],
        [
          "Positions",
          count(snapshot?.positions ?? null),
          snapshot && `${counted(snapshot.groups, "group")}, ${counted(snapshot.topics, "topic")}`,
        ],
      ]),
      troubles(place, cluster.troubles),
      phases(cluster.phases, longest),
      plugins(cluster.plugins, longest),
      snapshot && brokers(place, snapshot),
    ];
    return { title: "Pipeline", content };
  },
};
