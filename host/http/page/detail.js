// Fetches one group or one topic whole. Where lagline refuses that as too large, it is put together from pages.

/** @import { GroupDetail, Instance, Page, Position, TopicDetail } from "./api.js" */
import { Refusal } from "./api.js";
import { WORST_FIRST } from "./figures.js";

/** @typedef {(path: string) => Promise<any>} Ask */

const TOO_LARGE = 422;
const ROWS_A_PAGE = 20_000;

/**
 * @param {Ask} ask
 * @param {string} path
 * @returns {Promise<any>} `null` if the response would be too large.
 */
async function askIfItFits(ask, path) {
  try {
    return await ask(path);
  } catch (error) {
    if (error instanceof Refusal && error.status === TOO_LARGE) return null;
    throw error;
  }
}

/**
 * Long names make rows large, so the pages shrink until they fit.
 * @param {Ask} ask
 * @param {string} path
 * @returns {Promise<any[]>}
 */
async function pagesOf(ask, path) {
  const pages = [];
  let limit = ROWS_A_PAGE;
  let offset = 0;
  let total = 1;
  while (offset < total) {
    const pagePath = `${path}?offset=${offset}&limit=${limit}`;
    /** @type {Page | null} */
    const page = limit > 1 ? await askIfItFits(ask, pagePath) : await ask(pagePath);
    if (page === null) {
      limit = Math.ceil(limit / 4);
      continue;
    }
    pages.push(page);
    offset += limit;
    total = page.total;
  }
  return pages;
}

/**
 * The pages may come from different snapshots, so a row can be on two of them.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} keyOf
 */
function distinct(rows, keyOf) {
  return [...new Map(rows.map((row) => [keyOf(row), row])).values()];
}

/** @param {Array<{partitions: Position[]}>} parts */
function partitionsOf(parts) {
  return parts.flatMap((part) => part.partitions);
}

/**
 * Joins the parts of each topic or instance whose partitions run over several pages.
 * @template {{partitions: Position[]}} Row
 * @param {Row[]} parts
 * @param {(row: Row) => string} keyOf
 * @returns {Row[]}
 */
function joined(parts, keyOf) {
  /** @type {Map<string, Row[]>} */
  const byKey = new Map();
  for (const part of parts) byKey.set(keyOf(part), [...(byKey.get(keyOf(part)) ?? []), part]);
  return [...byKey.values()].map((own) => ({ ...own[0], partitions: partitionsOf(own) }));
}

/**
 * The order in which lagline gives the instances of a whole group.
 * @param {Instance} one
 * @param {Instance} other
 */
function worstInstanceFirst(one, other) {
  /** @param {Instance} instance */
  const waited = ({ lag_seconds, lag }) => lag_seconds ?? (lag ? Number.MAX_VALUE : 0);
  const byStatus = WORST_FIRST.indexOf(one.status) - WORST_FIRST.indexOf(other.status);
  return byStatus || waited(other) - waited(one) || (other.lag ?? -1) - (one.lag ?? -1);
}

/**
 * @param {Ask} ask
 * @param {string} path
 * @returns {Promise<GroupDetail>}
 */
export async function wholeGroup(ask, path) {
  const whole = await askIfItFits(ask, path);
  if (whole) return whole;
  /** @type {GroupDetail[]} */
  const pages = await pagesOf(ask, path);
  const [first] = pages;
  const topics = pages.flatMap((page) => page.topics);
  const instances = pages.flatMap((page) => page.instances ?? []);
  const unassigned = pages.flatMap((page) => page.unassigned ?? []);
  return {
    ...first,
    topics: joined(topics, (topic) => topic.topic_path),
    instances: first.instances && joined(instances, (instance) => instance.member_id).sort(worstInstanceFirst),
    unassigned: first.unassigned && { ...first.unassigned, partitions: partitionsOf(unassigned) },
  };
}

/**
 * @param {Ask} ask
 * @param {string} path
 * @returns {Promise<TopicDetail>}
 */
export async function wholeTopic(ask, path) {
  const whole = await askIfItFits(ask, path);
  if (whole) return whole;
  /** @type {TopicDetail[]} */
  const pages = await pagesOf(ask, path);
  const partitions = pages.flatMap((page) => page.partitions);
  const groups = pages.flatMap((page) => page.groups);
  return {
    ...pages[0],
    partitions: distinct(partitions, (row) => row.partition),
    groups: distinct(groups, (row) => row.group_path),
  };
}
