// Writes recordings, and serves them with `lagline replay`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { eventually, requiredEnv } from "./browser.js";

const START_MS = Date.UTC(2026, 0, 1);
export const TOPIC = "orders";

function totals(lag, partitions) {
  const none = { ahead: 0, lost: 0, commits: 0, without_start: 0, uncommitted: 0, unknown: 0 };
  return { ...none, lag: lag * partitions, worst_lag: lag, with_commit: partitions, with_lag: partitions };
}

function trend({ status = "ok", seconds = 1, ...rest }) {
  return {
    status,
    time_lag: { seconds, at_least: seconds, at_most: seconds },
    consume_rate: status === "ok" ? 10 : 0,
    produce_rate: 10,
    catch_up: "infinite",
    ...rest,
  };
}

/**
 * Builds a snapshot of groups that consume one topic. A group has a `name`, and may have `clients`, a `lag` for each
 * partition, and fields of its trend. A client has an `id`, and may have a `host` and fields of its own trend.
 * Partitions are assigned to the clients round-robin.
 */
export function snapshot(groups, { second = 0, partitions = 1 } = {}) {
  const numbers = Array.from({ length: partitions }, (_, number) => number);
  const rows = { groups: [], members: [], subscriptions: [], positions: [] };
  const sorted = groups.toSorted((one, other) => Buffer.compare(Buffer.from(one.name), Buffer.from(other.name)));
  for (const [group, { name, clients = [], lag = 5, ...groupTrend }] of sorted.entries()) {
    const figures = { totals: totals(lag, partitions), trend: trend(groupTrend) };
    const counts = { member_count: clients.length, assigned_member_count: clients.length };
    const facts = { kind: "classic", state: "Stable", commits_read: true, has_lag: true };
    rows.groups.push({ name, ...facts, ...counts, ...figures });
    rows.subscriptions.push({ group, topic: 0, ...figures });
    const members = clients.map(({ id, host = "/10.0.0.1", ...clientTrend }, index) => {
      const assigned = Math.ceil((partitions - index) / clients.length);
      const names = { id: `${id}-${index}`, client_id: id, host };
      const memberTrend = trend({ ...groupTrend, ...clientTrend });
      return { group, ...names, partition_count: assigned, totals: totals(lag, assigned), trend: memberTrend };
    });
    for (const partition of numbers) {
      const position = { subscription: group, partition, commit: 1_000_000 - lag, lag: { offsets: lag } };
      if (members.length === 0) {
        rows.positions.push({ ...position, trend: figures.trend });
      } else {
        const owner = partition % members.length;
        rows.positions.push({ ...position, member: rows.members.length + owner, trend: members[owner].trend });
      }
    }
    rows.members.push(...members);
  }
  const log = { leader: { broker: 1, epoch: 0, preferred: true }, replicas: 1, in_sync: 1, consumed: true };
  return {
    snapshot: {
      taken_at_unix_ms: START_MS + second * 1000,
      collected_in_ms: 10,
      summary: { brokers: 1, listing_complete: true, unknown_groups: 0, unsupported_groups: 0, imprecise_positions: 0 },
      brokers: [{ id: 1, address: "kafka:9092", answering: true }],
      topics: [{ name: TOPIC, id: [0, 1], internal: false, partition_count: partitions }],
      partitions: numbers.map((number) => ({
        topic: 0,
        number,
        ...log,
        start: 0,
        readable: 1_000_000,
        end: 1_000_000,
      })),
      ...rows,
    },
  };
}

export function failure(second) {
  return { failure: { at_unix_ms: START_MS + second * 1000, some_broker_answered: false } };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * Starts lagline on a recording of `cycles`, and resolves once it serves the last cycle. lagline is stopped when the
 * test ends. `plugins` maps each plugin to its settings.
 */
export async function replay(test, cycles, { flags = [], plugins = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "lagline-page-"));
  const write = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const lines = [{ lagline_recording: { version: 1 } }, ...cycles].map((line) => gzipSync(`${JSON.stringify(line)}\n`));
  const address = `127.0.0.1:${await freePort()}`;
  const pluginFlags = Object.entries(plugins).map(
    ([plugin, settings], index) => `--plugin=${plugin}=${write(`${index}.yaml`, settings)}`,
  );
  const command = [
    "replay",
    write("recording.gz", Buffer.concat(lines)),
    "--speed=max",
    `--web.listen-address=${address}`,
    ...pluginFlags,
    ...flags,
  ];
  const lagline = spawn(requiredEnv("LAGLINE_BINARY"), command, { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  lagline.stderr.on("data", (text) => (log += text));
  const closed = once(lagline, "close");
  const stop = () => {
    lagline.kill();
    return closed;
  };
  test.after(() => stop().finally(() => rmSync(folder, { recursive: true })));

  const url = `http://${address}/`;
  await eventually(async () => {
    if (lagline.exitCode !== null) return;
    const status = await fetch(`${url}api/v1/status`).then(
      (response) => response.json(),
      () => null,
    );
    if (status?.cycles !== cycles.length) throw new Error(`the replay has not ended:\n${log}`);
  });
  if (lagline.exitCode !== null) throw new Error(`lagline has exited:\n${log}`);
  return { url, stop };
}
