// lagline's own health: the errors and phases of the last cycle, the plugins, the outputs and the brokers.

/** @import { Broker, Cluster, Output, Phase, Plugin, SnapshotSummary } from "../api.js" */
/** @import { Column } from "../components/table.js" */
/** @import { Route } from "../route.js" */
/** @import { View } from "./view-types.js" */
import { paginate } from "../components/pager.js";
import { table } from "../components/table.js";
import { badge, card, emptyState, heading, muted, name, tiles } from "../components/widgets.js";
import { DASH, bytes, count, countWithNoun, dateAndTime, duration, preciseDuration, printable } from "../format.js";
import { element } from "../virtual-dom.js";

/** @type {Record<string, string | undefined>} */
const PHASE_DESCRIPTIONS = {
  offsets: "Fetches metadata, start offsets and end offsets",
  groups: "Fetches groups, members and committed offsets",
  refresh: "Fetches end offsets again where needed",
  trends: "Computes time lag, rates and status",
};

/** @param {Cluster} cluster */
function summaryTiles(cluster) {
  const { snapshot } = cluster;
  const contents = snapshot && `${countWithNoun(snapshot.groups, "group")}, ${countWithNoun(snapshot.topics, "topic")}`;
  return tiles([
    ["Snapshot age", duration(cluster.age_seconds), snapshot ? dateAndTime(snapshot.as_of) : "No fresh snapshot"],
    ["Cycle time", preciseDuration(cluster.cycle_seconds), "Last successful cycle"],
    ["Cycles", count(cluster.cycles), `${count(cluster.failed_cycles)} failed`],
    ["Positions", count(snapshot?.positions ?? null), contents],
  ]);
}

/**
 * @param {number} fullBarSeconds The time that fills a bar. Phases and plugins share it, so that their bars compare.
 * @returns {Column<{seconds: number | null}>}
 */
function timeColumn(fullBarSeconds) {
  /** @param {{seconds: number | null}} row */
  const cell = ({ seconds }) => {
    const share = seconds ? seconds / fullBarSeconds : 0;
    const bar = element("span.bar", { "aria-hidden": "true", style: { "--share": share } });
    return element("span.timing", {}, element("b", {}, preciseDuration(seconds)), bar);
  };
  return { title: "Time", kind: "wide", cell };
}

/**
 * @param {Phase[]} phases
 * @param {number} fullBarSeconds
 */
function phasesCard(phases, fullBarSeconds) {
  if (phases.length === 0) {
    const detail = "Phases appear after the first successful cycle. A replay has no phases.";
    return card("Phases", null, emptyState("No phases", detail));
  }
  /** @type {Array<Column<Phase>>} */
  const columns = [
    { title: "Phase", cell: (phase) => phase.name },
    { title: "Work", kind: "wide", cell: (phase) => muted(PHASE_DESCRIPTIONS[phase.name]) },
    timeColumn(fullBarSeconds),
  ];
  return card("Phases", muted("Last successful cycle"), table({ columns, rows: phases, key: (phase) => phase.name }));
}

/** @param {Plugin} plugin */
function pluginState({ error, seconds }) {
  if (error !== null) return badge("bad", "warning", "Failing");
  if (seconds === null) return badge("plain", "clock", "Not run yet");
  return badge("good", "check", "OK");
}

/**
 * @param {Plugin[]} plugins
 * @param {number} fullBarSeconds
 */
function pluginsCard(plugins, fullBarSeconds) {
  if (plugins.length === 0) return card("Plugins", null, emptyState("No plugins", "Add a plugin with --plugin."));
  /** @type {Array<Column<Plugin>>} */
  const columns = [
    {
      title: "Plugin",
      cell: (plugin) => [name(plugin.name), plugin.error && element("span.error", {}, printable(plugin.error, 2000))],
    },
    { title: "State", cell: pluginState },
    { title: "Failures", kind: "number", cell: (plugin) => count(plugin.failures) },
    { title: "Memory", kind: "number", cell: (plugin) => bytes(plugin.memory_bytes) },
    timeColumn(fullBarSeconds),
  ];
  const list = table({ columns, rows: plugins, key: (plugin) => plugin.name });
  return card("Plugins", muted("Listed in the order in which they run"), list);
}

/** @param {Output} output */
function outputState({ failing }) {
  if (failing === null) return badge("plain", "clock", "Not used yet");
  return failing ? badge("bad", "warning", "Failing") : badge("good", "check", "OK");
}

/** @param {Output[]} outputs */
function outputsCard(outputs) {
  if (outputs.length === 0) return null;
  /** @type {Array<Column<Output>>} */
  const columns = [
    { title: "Output", cell: (output) => name(output.name) },
    { title: "State", cell: outputState },
    { title: "Failures", kind: "number", cell: (output) => count(output.failures) },
  ];
  const list = table({ columns, rows: outputs, key: (output) => output.name });
  return card("Outputs and reloads", muted("The state is that of the last attempt. The log has the reasons"), list);
}

/**
 * @param {Route} route
 * @param {string[]} errors
 */
function errorsCard(route, errors) {
  if (errors.length === 0) return null;
  const { rows, pager } = paginate(route, errors, "troubles");
  const items = rows.map((error) => element("li.error", {}, printable(error, 2000)));
  return card("Errors", muted("Last cycle"), element("ul.errors", {}, items), pager);
}

/** @param {Broker} broker */
function brokerState({ fenced, answering: isResponding }) {
  if (fenced) return badge("warn", "slash", "Fenced");
  return isResponding ? badge("good", "check", "Responding") : badge("bad", "warning", "Not responding");
}

/**
 * @param {Route} route
 * @param {SnapshotSummary} snapshot
 */
function brokersCard(route, snapshot) {
  /** @type {Array<Column<Broker>>} */
  const columns = [
    { title: "Broker", cell: (broker) => String(broker.id) },
    { title: "State", cell: brokerState },
    { title: "Rack", cell: (broker) => (broker.rack === null ? muted(DASH) : name(broker.rack)) },
    { title: "Address", kind: "wide", cell: (broker) => name(broker.address) },
  ];
  const facts = [];
  if (snapshot.kafka_version) facts.push(`Kafka ${snapshot.kafka_version}`);
  if (snapshot.cluster_id) facts.push(snapshot.cluster_id);
  const besideTitle = facts.length > 0 && muted(printable(facts.join(" · ")));
  const { rows, pager } = paginate(route, snapshot.brokers, "brokers");
  return card("Brokers", besideTitle, table({ columns, rows, key: (broker) => broker.id }), pager);
}

/** @type {View} */
export const pipelineView = {
  worksWithoutSnapshot: true,
  header: () => [heading("Pipeline")],
  async load({ route, cluster }) {
    const stepSeconds = [...cluster.phases, ...cluster.plugins].map((step) => step.seconds ?? 0);
    const fullBarSeconds = Math.max(...stepSeconds);
    const content = [
      heading("Pipeline"),
      summaryTiles(cluster),
      errorsCard(route, cluster.troubles),
      outputsCard(cluster.outputs),
      phasesCard(cluster.phases, fullBarSeconds),
      pluginsCard(cluster.plugins, fullBarSeconds),
      cluster.snapshot && brokersCard(route, cluster.snapshot),
    ];
    return { title: "Pipeline", content };
  },
};
