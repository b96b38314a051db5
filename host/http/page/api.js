// Asks the JSON API. The types name the fields that the page uses; api/v1/openapi.json has them all.

/** @typedef {Record<string, string>} Labels */
/** @typedef {{total: number, offset: number, limit: number}} Page */
/** @typedef {"ok" | "unknown" | "abandoned" | "falling-behind" | "stalled" | "stopped" | "rewound" | "losing-data"} Status */
/** @typedef {"caught-up" | "recovering" | "steady" | "growing"} Trend */
/**
 * @typedef {{status: Status, lag: number | null, lag_seconds: number | null, lag_uncertainty_seconds: number | null,
 *   stalled_seconds: number | null, consumed_per_second: number | null, produced_per_second: number | null,
 *   trend: Trend | null, catch_up_seconds: number | null, retention_headroom_seconds: number | null,
 *   lost: number | null, uncommitted_partitions: number, unknown_partitions: number}} Figures
 */
/**
 * @typedef {Figures & {group: string, path: string, labels: Labels, type: string, state: string | null,
 *   members: number | null, rebalances: number | null, topic_count: number}} Group
 */
/**
 * @typedef {{topic: string, partition: number, member_id: string | null, commit: number | null, end: number | null,
 *   status: Status, lag: number | null, lag_seconds: number | null}} Position
 */
/**
 * @typedef {Figures & {member_id: string, instance_id: string | null, client_id: string, host: string,
 *   partition_count: number | null, partitions: Position[]}} Instance
 */
/**
 * @typedef {Figures & {group: string, group_path: string, topic: string, topic_path: string,
 *   members: number | null}} Subscription
 */
/** @typedef {Subscription & {partitions: Position[]}} SubscriptionDetail */
/**
 * @typedef {Group & {topics: SubscriptionDetail[], instances: Instance[] | null,
 *   unassigned: {lag: number | null, partitions: Position[]} | null}} GroupDetail
 */
/** @typedef {{at: string, lag: number | null, lag_seconds: number | null}} Sample */
/**
 * @typedef {{topic: string, path: string, labels: Labels, internal: boolean, partition_count: number,
 *   replication_factor: number, offline_partitions: number, under_min_isr_partitions: number | null,
 *   retained_offsets: number | null, produced_per_second: number | null, size_bytes: number | null,
 *   group_count: number | null}} Topic
 */
/**
 * @typedef {{partition: number, leader: number | null, replicas: number, in_sync: number, start: number | null,
 *   end: number | null, produced_per_second: number | null}} Partition
 */
/** @typedef {Topic & {settings: Labels | null, partitions: Partition[], groups: Subscription[]}} TopicDetail */
/**
 * @typedef {{key: string, name: string, source: string, state: string, held: boolean, labels: Labels,
 *   annotations: Labels, raised_at: string, fired_at: string | null}} Alert
 */
/** @typedef {{id: number, address: string, rack: string | null, answering: boolean, fenced: boolean}} Broker */
/**
 * @typedef {{as_of: string, cluster_id: string | null, kafka_version: string | null, brokers: Broker[], topics: number,
 *   groups: number, positions: number, unknown_groups: number, listing_complete: boolean}} Contents
 */
/** @typedef {{name: string, seconds: number | null, memory_bytes: number, error: string | null, failures: number}} Plugin */
/**
 * @typedef {{name: string, path: string, up: boolean, stale: boolean, age_seconds: number | null,
 *   snapshot: Contents | null, shard: {index: number, count: number} | null, cycles: number, failed_cycles: number,
 *   cycle_seconds: number | null, phases: Array<{name: string, seconds: number}>, plugins: Plugin[],
 *   troubles: string[], firing_alerts: number}} Cluster
 */
/** @typedef {{clusters: Cluster[], version: string}} Overview */

const PATIENCE_MS = 10_000;

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {number | null} [shard]
   */
  constructor(status, message, shard = null) {
    super(message);
    this.status = status;
    this.shard = shard;
  }
}

/** No answer came, or none from lagline, as when a proxy answers for it. */
export class Unreachable extends Error {}

/**
 * @param {string} path What follows `api/v1/`.
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function ask(path, signal) {
  // A page that was opened with a password in its URL may not fetch relative to that.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  let response, body;
  try {
    response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
    body = await response.json();
  } catch {
    throw new Unreachable(response ? `The answer was HTTP ${response.status} without figures.` : "No answer came.");
  }
  if (response.ok) return body;
  if (typeof body?.error !== "string") throw new Unreachable(`The answer was HTTP ${response.status}.`);
  throw new Refusal(response.status, body.error, body.shard);
}
